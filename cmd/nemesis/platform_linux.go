package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/sandbox/doctor"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
)

func setupSystem(cmd *cobra.Command, remove, dryRun bool) (err error) {
	if self, _ := os.Executable(); os.Geteuid() != 0 && !dryRun {
		return fmt.Errorf("this needs root; run `sudo %s setup --system`, or add --dry-run", self)
	}
	steps, skipped := helper.PlanRemove(), []error(nil)
	if !remove {
		if steps, skipped, err = helper.PlanInstall(); err != nil {
			return err
		}
	}
	syscall.Umask(0o022)
	for _, step := range steps {
		if fmt.Fprintln(cmd.OutOrStdout(), step); !dryRun {
			if err := step.Apply(); err != nil {
				return err
			}
		}
	}
	if skipped == nil && !dryRun && !remove {
		notice(cmd.ErrOrStderr(), "done; `nemesis doctor` shows what this machine now gives")
	} else if steps == nil && remove {
		notice(cmd.ErrOrStderr(), "nothing is installed")
	}
	return errors.Join(skipped...)
}

func platformCommands() []*cobra.Command { return []*cobra.Command{probeCommand()} }

func probeCommand() *cobra.Command {
	return &cobra.Command{
		Use: doctor.ProbeCommand, Short: "Try acts for doctor and selftest", Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return doctor.Probe(cmd.InOrStdin(), cmd.OutOrStdout()) },
	}
}
