package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/sandbox/doctor"
)

func doctorCommand() *cobra.Command {
	return examination(&cobra.Command{
		Use: "doctor", Short: "Show what protects this machine, and how to get more",
		Long: `Show what protects this machine, and how to get more. Each facility is proved by using it.
It exits with 1 if something fails that nemesis cannot do without.`,
	}, func(cmd *cobra.Command) ([]doctor.Row, error) { return doctor.Examine(cmd.Context()), nil })
}

func selftestCommand() *cobra.Command {
	var hooks bool
	cmd := examination(&cobra.Command{
		Use: "selftest", Short: "Try harmless canaries against each layer of a real jail",
		Long: `Try harmless canaries against each layer of a real jail, in a throwaway home and project.
Each must fail in the jail and succeed outside it. It exits with 1 if one does not.`,
	}, func(cmd *cobra.Command) ([]doctor.Row, error) {
		if hooks {
			return doctor.SelftestHooks(cmd.Context())
		}
		return doctor.Selftest(cmd.Context())
	})
	cmd.Flags().BoolVar(&hooks, "hooks", false, "try only the layers that need no jail, as on macOS")
	return cmd
}

func examination(cmd *cobra.Command, examine func(*cobra.Command) ([]doctor.Row, error)) *cobra.Command {
	var asJSON bool
	jsonFlag(cmd, &asJSON)
	cmd.Args, cmd.Annotations = cobra.NoArgs, map[string]string{underSudo: keepsHelper}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := outsideJail(); err != nil {
			return err
		}
		rows, err := examine(cmd)
		if err != nil {
			return err
		}
		for _, row := range rows {
			out, word, colour := cmd.OutOrStdout(), "ok  ", action.Allow
			if !row.OK && row.Optional {
				word, colour = "no  ", action.Ask
			} else if !row.OK {
				word, colour = "FAIL", action.Deny
			}
			if asJSON {
				printJSON(out, row)
			} else {
				fmt.Fprintf(out, "%s  %-16s  %s\n", paintAs(out, colour, word), row.Check, action.Printable(row.Detail, 1000))
			}
		}
		if slices.ContainsFunc(rows, func(row doctor.Row) bool { return !row.OK && !row.Optional }) {
			return exitStatus(1)
		}
		return nil
	}
	return cmd
}
