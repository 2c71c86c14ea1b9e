package main

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/daemon"
	"github.com/nemesis-sandbox/nemesis/enforce/dashboard"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/sandbox"
)

func daemonCommand() *cobra.Command {
	return &cobra.Command{
		Use: daemon.Command, Short: "Be the daemon", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return daemon.Run(cmd.Context()) },
	}
}

func hostDirs() (policy.Dirs, error) {
	dirs, err := policy.UserDirs()
	return dirs, cmp.Or(outsideJail(), err)
}

func startCommand() *cobra.Command {
	var port uint16
	var asJSON bool
	cmd := &cobra.Command{
		Use: "start", Short: "Start the daemon, with its dashboard", Args: cobra.NoArgs,
		Long: `Start the daemon, with its dashboard on loopback. It hosts the guard and the watcher for agents outside a jail.
A hook starts it too, but opens no port. If the port is taken, the dashboard gets another.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, err := hostDirs()
			if err != nil {
				return err
			}
			status, err := daemon.Start(cmd.Context(), dirs, int(port))
			if err == nil {
				printStatus(cmd, status, asJSON)
			}
			return err
		},
	}
	cmd.Flags().Uint16VarP(&port, "port", "p", 0, fmt.Sprintf("put the dashboard on `PORT` (default %d)", daemon.DefaultPort))
	jsonFlag(cmd, &asJSON)
	return cmd
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the daemon; hooks and jails go on working", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, err := hostDirs()
			if err != nil {
				return err
			}
			status, err := daemon.Stop(dirs)
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), map[bool]string{true: "The daemon has stopped.", false: "The daemon was not running."}[status.Running])
			}
			return err
		},
	}
}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status", Short: "List the running jails, and say whether the daemon runs; exit with 1 if it does not", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, err := hostDirs()
			if err != nil {
				return err
			}
			status, err := daemon.Ask(dirs)
			if err != nil {
				return err
			}
			if printStatus(cmd, status, asJSON, sandbox.Jails(dirs)...); !status.Running {
				return exitStatus(1)
			}
			return nil
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func printStatus(cmd *cobra.Command, status daemon.Status, asJSON bool, jails ...sandbox.Running) {
	if status.Problem != "" {
		notice(cmd.ErrOrStderr(), status.Problem)
	}
	out := cmd.OutOrStdout()
	if asJSON {
		printJSON(out, struct {
			daemon.Status
			Jails []sandbox.Running `json:"jails,omitempty"`
		}{status, jails})
		return
	}
	for _, j := range jails {
		fmt.Fprintf(out, "Jail %s: %s in %s, level %s, process %d since %s.\n", j.Session, j.Agent, action.Printable(j.Project, 200), j.Level, j.PID, when(j.Started))
		for _, port := range j.Ports {
			fmt.Fprintf(out, "    Its port %d is at localhost:%d.\n", port.Inside, port.Host)
		}
	}
	if !status.Running {
		fmt.Fprintln(out, "The daemon is not running. The next hook starts it, and so does `nemesis start`.")
		return
	}
	fmt.Fprintf(out, "The daemon is running, as process %d since %s.\n", status.PID, when(status.Started))
	if status.Outdated {
		fmt.Fprintln(out, "It is of another build, and the next call replaces it.")
	}
	if status.URL == "" {
		fmt.Fprintln(out, "The dashboard is closed; `nemesis dashboard` opens it.")
	} else {
		fmt.Fprintf(out, "The dashboard is at %s; `nemesis dashboard` logs you in.\n", status.URL)
	}
	for _, project := range status.Watching {
		fmt.Fprintln(out, "Watching", action.Printable(project, 200))
	}
}

func dashboardCommand() *cobra.Command {
	var printURL bool
	var printToken string
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Open the dashboard in your browser, logged in", Args: cobra.NoArgs,
		Long: `Open the dashboard in your browser, logged in. While a tab is open, agents' questions come there.

The HTTP API takes a token as "Authorization: Bearer TOKEN". Give an agent only the submit token, which cannot approve.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, err := hostDirs()
			if printToken != "" && printToken != "submit" && printToken != "owner" {
				err = errors.New("--print-token takes submit or owner")
			}
			if err != nil {
				return err
			}
			tokens, err := dashboard.LoadTokens(dirs)
			if err != nil {
				return err
			}
			if printToken != "" {
				fmt.Fprintln(cmd.OutOrStdout(), map[string]string{"submit": tokens.Submit, "owner": tokens.Owner}[printToken])
				return nil
			}
			status, err := daemon.Start(cmd.Context(), dirs, 0)
			if err != nil || status.URL == "" {
				return cmp.Or(err, errors.New(status.Problem))
			}
			if status.Problem != "" {
				notice(cmd.ErrOrStderr(), status.Problem)
			}
			if printURL {
				fmt.Fprintln(cmd.OutOrStdout(), status.URL+"#token="+tokens.Owner)
				return nil
			}
			link, err := dashboard.LoginLink(cmd.Context(), status.URL, tokens)
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "This link logs you in once, within two minutes:\n%s\n", link)
				openBrowser(link)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&printURL, "print-url", false, "print a login link that stays valid, and open nothing")
	cmd.Flags().StringVar(&printToken, "print-token", "", "print the API's `KIND` of token: submit or owner")
	cmd.MarkFlagsMutuallyExclusive("print-url", "print-token")
	return cmd
}

// openBrowser says nothing of a failure, since the link is on the screen.
func openBrowser(link string) {
	dirs, project, _ := here()
	if !state.CanBeProject(project, dirs.Home) {
		project = state.NoProject
	}
	if opener, found := policy.TrustedProgram(map[bool]string{true: "open", false: "xdg-open"}[runtime.GOOS == "darwin"], []string{project}); found {
		browser := exec.Command(opener, link)
		browser.Dir, browser.SysProcAttr = "/", &syscall.SysProcAttr{Setsid: true}
		_ = browser.Start()
	}
}
