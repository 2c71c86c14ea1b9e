// Command nemesis runs a coding agent in a jail.
package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/sandbox"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// exitStatus ends the program with a status and no message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	jail.TakeRole()
	root := &cobra.Command{
		Use:                "nemesis",
		Short:              "Run a coding agent with its prompts off, without staking your machine",
		SilenceErrors:      true,
		SilenceUsage:       true,
		DisableSuggestions: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	root.AddCommand(shellCommand(), hookDirectCommand())
	cmd, err := root.ExecuteC()
	if err != nil && cmd == root && !strings.Contains(err.Error(), "--help") {
		err = fmt.Errorf("%w; see `nemesis --help`", err)
	}
	os.Exit(report(err))
}

// report prints an error as one line, and returns the status to exit with.
func report(err error) int {
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	// A path in the message may have been chosen by an agent.
	line := strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, strings.ReplaceAll(err.Error(), "\n", "; "))
	fmt.Fprintln(os.Stderr, "nemesis:", line)
	if failure, ok := errors.AsType[*jail.CommandError](err); ok {
		return failure.Status
	}
	return sandbox.StatusCannotStart
}
