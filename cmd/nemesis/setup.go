package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/redact"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/sandbox"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
)

// hooking is what setup and uninstall have in common.
type hooking struct {
	install.Run
	project, managed bool

	machine install.Machine
	named   []*agents.Agent
	out     io.Writer
	changed int
}

func (h *hooking) flags(cmd *cobra.Command) {
	cmd.Annotations = map[string]string{underSudo: staysRoot} // until the level is known
	for _, agent := range agents.All {
		cmd.ValidArgs = append(cmd.ValidArgs, agent.Name)
	}
	cmd.Args = cobra.ArbitraryArgs
	cmd.Flags().BoolVar(&h.project, "project", false, "in this project's settings")
	cmd.Flags().BoolVar(&h.managed, "managed", false, "in the machine's managed settings, which needs root")
	cmd.Flags().BoolVar(&h.Dry, "dry-run", false, "show the changes, and make none")
	cmd.MarkFlagsMutuallyExclusive("project", "managed")
}

func (h *hooking) level() install.Level {
	if h.project {
		return install.Project
	} else if h.managed {
		return install.Managed
	}
	return install.User
}

func (h *hooking) prepare(cmd *cobra.Command, names []string) error {
	if err := outsideJail(); err != nil {
		return err
	}
	if !h.managed {
		if err := helper.LeaveSudo(false); err != nil {
			return err
		}
	} else if self, _ := os.Executable(); os.Geteuid() != 0 && !h.Dry {
		return fmt.Errorf("this needs root; run `sudo %s %s`, or add --dry-run", self, strings.Join(os.Args[1:], " "))
	}
	for _, name := range names {
		agent, err := agents.Named(strings.ToLower(name))
		if err != nil {
			return err
		}
		if !slices.Contains(h.named, agent) {
			h.named = append(h.named, agent)
		}
	}
	dirs, err := policy.UserDirs()
	if err != nil {
		return err
	}
	h.Ledger, h.Show, h.out = install.LedgerIn(dirs.State), h.show, plainText{cmd.OutOrStdout()}
	if h.machine, err = sandbox.HostMachine(); err != nil {
		return err
	}
	switch {
	case h.project && h.machine.Project == "":
		return errors.New("this folder is no project; change to one, or drop --project")
	case h.managed:
		syscall.Umask(0o022) // every user's agent must read it
		if caller, err := user.Lookup(os.Getenv("SUDO_USER")); err == nil {
			h.machine.Home = caller.HomeDir
		}
		h.Ledger, h.machine.Project, h.machine.WorkDir = install.ManagedLedger, "", ""
	}
	return nil
}

func (h *hooking) say(agent, format string, args ...any) {
	fmt.Fprintf(h.out, "%-12s %s\n", agent, fmt.Sprintf(format, args...))
}

func (h *hooking) show(p install.Place, c install.Change) {
	h.changed++
	verb := "change"
	if c.Before == nil {
		verb = "create"
	} else if c.After == nil {
		verb = "remove"
	}
	if !h.Dry {
		backup := ""
		if _, err := os.Stat(h.Ledger.Backup(c.Path)); err == nil && verb == "change" && len(c.After) > len(c.Before) {
			backup = " (backup: " + h.Ledger.Backup(c.Path) + ")"
		}
		h.say(p.Agent, "%sd %s%s", verb, c.Path, backup)
		return
	}
	if h.say(p.Agent, "would %s %s", verb, c.Path); c.After == nil {
		return
	}
	for line := range bytes.Lines(diff.Diff("", c.Before, "", c.After)) {
		if text := strings.TrimRight(string(line), "\r\n"); (text[0] == '+' || text[0] == '-') && text != "+++ " && text != "--- " {
			fmt.Fprintln(h.out, "   ", redact.Redactor{}.Text(text, 4000))
		}
	}
}

func setupCommand() *cobra.Command {
	var h hooking
	var system, remove bool
	cmd := &cobra.Command{
		Use: "setup [AGENT...]", Short: "Hook your agents, so that the guard judges their tool calls without a jail",
		Long: `Hook your agents, so that the guard judges their tool calls without a jail.

Without an AGENT, it takes those that it finds installed. It adds to their
settings, keeps a backup, and proves that the hook answers. It exits with 1 if
an agent is left unprotected. "nemesis uninstall" takes the hooks out again.

With --system it installs what needs root instead: a helper that systemd starts
on demand and that attaches BPF programs to your jails, and, where AppArmor
withholds user namespaces, a profile that grants them to nemesis.`,
		Example: "  nemesis setup --dry-run\n  nemesis setup claude codex\n  sudo nemesis setup --system",
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case system && len(args) > 0:
				return errors.New("--system takes no agent; use --managed to hook one for every user")
			case system:
				return setupSystem(cmd, remove, h.Dry)
			case remove:
				return errors.New("--remove goes with --system; use `nemesis uninstall` to remove hooks")
			}
			if err := h.prepare(cmd, args); err != nil {
				return err
			}
			return h.setup(cmd)
		},
	}
	h.flags(cmd)
	cmd.Flags().BoolVar(&system, "system", false, "install the root helper and the AppArmor profile")
	cmd.Flags().BoolVar(&remove, "remove", false, "with --system, remove them instead, which stops the jails that the helper serves")
	cmd.MarkFlagsMutuallyExclusive("system", "project", "managed")
	return cmd
}

func (h *hooking) setup(cmd *cobra.Command) error {
	chosen := h.named
	if chosen == nil {
		if chosen = slices.DeleteFunc(slices.Clone(agents.All), func(a *agents.Agent) bool { return !h.machine.Has(a) }); len(chosen) == 0 {
			return errors.New("no agent was found; install one, or name it: " + strings.Join(cmd.ValidArgs, ", "))
		}
	}
	if !h.Dry && !h.managed {
		if err := h.prepareUser(); err != nil {
			return err
		}
	}
	status := 0
	for _, agent := range chosen {
		before := h.changed
		place, err := h.machine.Place(agent, h.level())
		if err == nil {
			err = h.Setup(cmd.Context(), place)
		}
		switch {
		case errors.Is(err, install.ErrNoLevel):
			h.say(agent.Name, "skipped: it has no %s level; run `nemesis setup %s`", h.level(), agent.Name)
			status = max(status, min(1, len(h.named)))
		case err != nil:
			h.say(agent.Name, "NOT PROTECTED: %s", action.Printable(err.Error(), 1000))
			status = 1
		case h.Dry && h.changed == before:
			h.say(agent.Name, "nothing to change")
		case h.Dry && place.NeedsTrust():
			h.say(agent.Name, "would have it trust the hook, in %s", filepath.Join(place.Home, "config.toml"))
		case !h.Dry:
			h.say(agent.Name, "protected: the hook answers")
		}
	}
	if h.changed > 0 && !h.Dry {
		h.advise(cmd.ErrOrStderr())
	}
	return exitStatus(status)
}

func (h *hooking) prepareUser() error {
	dirs, _ := policy.UserDirs() // prepare has had them
	if err := dirs.OpenState(); err != nil {
		return err
	}
	// Config that a tool manages may be read-only, and needs no example.
	if path, err := enforce.WriteExampleRules(filepath.Join(dirs.Config, policy.RulesDir)); err == nil {
		h.say("rules", "created %s, an example that is not in force", path)
	}
	return nil
}

func (h *hooking) advise(out io.Writer) {
	notice(out, "restart agents that are running; a hook stops mistakes, and only `nemesis shell` contains a hostile process")
	if h.project {
		notice(out, "these files name "+h.machine.Bridge+"; if you commit them, everyone needs it at that path")
	}
	if info, err := os.Stat(h.machine.Bridge); h.managed && err == nil {
		if owner, _ := info.Sys().(*syscall.Stat_t); owner.Uid != 0 {
			notice(out, h.machine.Bridge+" is not root's, so its owner's agents can replace it; run `sudo make install`, and set up again")
		}
	}
}
