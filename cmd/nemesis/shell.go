package main

import (
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/sandbox"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

func shellCommand() *cobra.Command {
	var options sandbox.Options
	var quiet bool
	cmd := &cobra.Command{
		Use:                   "shell [flags] [-- COMMAND...]",
		DisableFlagsInUseLine: true,
		Annotations:           map[string]string{underSudo: keepsHelper},
		Short:                 "Run a command, or your shell, in the jail",
		Long: `Run a command, or your shell, in the jail.

The project is writable, the system and your toolchains are read-only, and the
rest of your home is absent. The network is closed, except for the agent's own
hosts and your package registries.

It exits with the command's status, or 124 after --timeout, 125 if nemesis could
not start, and 126 or 127 if the command could not.`,
		Example: `  nemesis shell -- claude --dangerously-skip-permissions
  nemesis shell --allow-host '*.example.com' --allow-port 5432 -- npm test`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.Command, options.Notices, options.Warnings = args, cmd.ErrOrStderr(), cmd.ErrOrStderr()
			if len(args) == 0 {
				options.Command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh")}
			}
			if quiet {
				options.Notices = io.Discard
			}
			status, err := sandbox.Run(options)
			if err != nil {
				return err
			}
			return exitStatus(status)
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.SortFlags = false
	flags.Func("allow-host", "allow `HOST[:PORT]`; a bare host means ports 80 and 443, and *.name everything below it", grants(&options, egress.ParseGrant))
	flags.Func("allow-port", "allow port `N` on this machine's loopback", grants(&options, func(text string) (egress.Grant, error) {
		port, err := egress.ParsePort(text)
		return egress.Grant{Host: egress.Loopback, Port: port}, err
	}))
	flags.BoolVar(&options.NoDefaultHosts, "no-default-hosts", false, "allow neither the agent's hosts nor the package registries")
	flags.BoolVar(&options.Learn, "learn", false, "let every public host through, and print the grants that the run needed")
	flags.BoolVar(&options.NoPublish, "no-publish", false, "do not publish the jail's listening ports on this machine's loopback")
	flags.Func("allow-read", "show `PATH`, read-only", paths(&options.Read))
	flags.Func("allow-write", "show `PATH`, writable", paths(&options.Write))
	flags.Func("allow-token", "add the token in a variable to requests for one server, as `NAME=HOST`; the jail gets a placeholder", func(text string) error {
		token, err := sandbox.ParseToken(text)
		options.Tokens = append(options.Tokens, token)
		return err
	})
	flags.Func("allow-access", "give the jail `docker|gpu`; Docker's socket is as good as the whole machine", func(name string) error {
		options.Access = append(options.Access, name)
		return sandbox.CheckAccess(name)
	})
	flags.Func("env", "pass in or set the variable `NAME[=VALUE]`", func(text string) error {
		if name, _, _ := strings.Cut(text, "="); name == "" {
			return errors.New("give NAME or NAME=VALUE")
		}
		options.Env = append(options.Env, text)
		return nil
	})
	flags.Func("agent", "use the profile of `AGENT`, when a shell or script will start it", func(name string) (err error) {
		if options.Agent, err = agents.Named(name); err == nil && options.Agent.Commands == nil {
			return errors.New("it has no command line to run in a jail; use `nemesis setup " + name + "`")
		}
		return err
	})
	flags.Func("require", "refuse to run below `LEVEL`", level(&options.Require))
	flags.Func("level", "run at `LEVEL`: kernel, jail, or hooks for no containment", level(&options.Level))
	flags.Func("memory", "limit memory to `SIZE`, such as 512M or 4G", func(text string) (err error) {
		options.Limits.Memory, err = parseMemory(text)
		return err
	})
	flags.Func("cpus", "limit processor time to that of `N` CPUs, such as 2 or 0.5", func(text string) (err error) {
		if options.Limits.CPUs, err = strconv.ParseFloat(text, 64); err != nil || !(options.Limits.CPUs >= 0.01 && options.Limits.CPUs <= 100_000) {
			return errors.New("give a number of 0.01 or more, such as 2 or 0.5")
		}
		return nil
	})
	flags.Func("pids", "limit processes and threads to `N` (default 4096, more on large machines), or max for no limit", func(text string) (err error) {
		if options.Limits.Pids, err = strconv.Atoi(text); text == "max" {
			options.Limits.Pids = sandbox.NoPidsLimit
		} else if err != nil || options.Limits.Pids < 1 || options.Limits.Pids > 4_000_000 {
			return errors.New("give a number from 1 to 4000000, or max")
		}
		return nil
	})
	flags.Func("timeout", "end the command after `DURATION`, such as 90s or 30m", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "s"
		}
		if options.Timeout, err = time.ParseDuration(text); err != nil || options.Timeout < 0 {
			return errors.New("give a duration such as 90s or 30m")
		}
		return nil
	})
	flags.BoolVarP(&quiet, "quiet", "q", false, "print neither the level nor the closing summary")
	return cmd
}

// parseMemory counts in powers of 1024, as Docker and systemd do.
func parseMemory(text string) (int64, error) {
	const least, most = 32 << 20, 1 << 50
	parts := regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$`).FindStringSubmatch(strings.ToLower(text))
	if parts == nil {
		return 0, errors.New("give a size such as 512M or 4G")
	}
	size, _ := strconv.ParseFloat(parts[1], 64) // too large is infinite
	if parts[2] != "" {
		size = math.Ldexp(size, 10*(1+strings.Index("kmgt", parts[2])))
	}
	if size < least || size > most {
		return 0, errors.New("give a size from 32M to 1024T, with its unit")
	}
	return int64(size), nil
}

// grants reads a flag that takes one grant, or several with commas between.
func grants(options *sandbox.Options, parse func(string) (egress.Grant, error)) func(string) error {
	return func(list string) error {
		for text := range strings.SplitSeq(list, ",") {
			grant, err := parse(strings.TrimSpace(text))
			if err != nil {
				return err
			}
			options.Allow = append(options.Allow, grant)
		}
		return nil
	}
}

func paths(list *[]string) func(string) error {
	return func(path string) error {
		if path == "" {
			return errors.New("give a path")
		}
		*list = append(*list, path)
		return nil
	}
}

func level(target *sandbox.Level) func(string) error {
	return func(name string) (err error) {
		*target, err = sandbox.ParseLevel(name)
		return err
	}
}
