// Command nemesis runs a coding agent in a jail.
package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/sandbox"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// exitStatus ends the program with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// An annotation says what a command does under sudo. Without one, it runs as the user who called sudo.
const (
	underSudo   = "sudo"
	staysRoot   = "root"
	keepsHelper = "helper"
)

func main() {
	root := &cobra.Command{
		Use:                "nemesis",
		Short:              "Run a coding agent with its prompts off, without staking your machine",
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
		// Root must not leave files in the user's state, nor keep a state of its own.
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Annotations[underSudo] == staysRoot {
				return nil
			}
			return helper.LeaveSudo(cmd.Annotations[underSudo] == keepsHelper)
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if number, ok := errors.AsType[*strconv.NumError](err); ok {
			err = errors.New(strings.Replace(err.Error(), number.Error(), number.Err.Error(), 1))
		}
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(shellCommand(), checkCommand(), rulesCommand(), trustCommand(), allowCommand(), cleanCommand(),
		checkpointCommand(), undoCommand(), scanCommand(), quarantineCommand(), logCommand(), whyCommand(), replayCommand(),
		approveCommand(), denyCommand(), suggestCommand(), startCommand(), stopCommand(), statusCommand(), dashboardCommand(), daemonCommand(),
		setupCommand(), uninstallCommand(), doctorCommand(), selftestCommand(), hookDirectCommand())
	root.AddCommand(platformCommands()...)
	cmd, err := root.ExecuteC()
	if err != nil && cmd == root && !strings.Contains(err.Error(), "--help") {
		err = fmt.Errorf("%w; see `nemesis --help`", err)
	}
	os.Exit(report(err))
}

// group is a command that only holds others. Unlike cobra's default, it refuses an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// outsideJail refuses a command that would otherwise act on the jail's private home, to no effect.
func outsideJail() error {
	if _, err := os.Lstat(hookbridge.JailSocket); err == nil {
		return errors.New("this works only outside the jail; run it in another terminal")
	}
	return nil
}

func jsonFlag(cmd *cobra.Command, asJSON *bool) {
	cmd.Flags().BoolVar(asJSON, "json", false, "print JSON Lines")
}

// report prints an error as one line, and returns the status to exit with.
func report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	notice(os.Stderr, strings.ReplaceAll(err.Error(), "\n", "; "))
	if failure, ok := errors.AsType[*jail.CommandError](err); ok {
		return failure.Status
	}
	return sandbox.StatusCannotStart
}
