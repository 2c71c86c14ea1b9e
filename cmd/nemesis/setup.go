package main

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
)

func setupCommand() *cobra.Command {
	var system, remove, dryRun bool
	cmd := &cobra.Command{
		Use: "setup --system", Short: "Install what needs root, once", Args: cobra.NoArgs,
		Long: `Install what needs root, once: a helper that systemd starts on demand and that
attaches BPF programs to your jails, and, where AppArmor withholds user
namespaces, a profile that grants them to nemesis.`,
		Example:     "  sudo nemesis setup --system",
		Annotations: map[string]string{underSudo: staysRoot},
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if !system {
				return errors.New("say what to set up: `sudo nemesis setup --system`")
			}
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
		},
	}
	cmd.Flags().BoolVar(&system, "system", false, "install the root helper and the AppArmor profile")
	cmd.Flags().BoolVar(&remove, "remove", false, "remove them instead, which stops the jails that the helper serves")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the steps, and change nothing")
	return cmd
}
