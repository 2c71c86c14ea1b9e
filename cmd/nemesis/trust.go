package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func trustCommand() *cobra.Command {
	var remove bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let this project's policy loosen rules",
		Long: `Let this project's policy, as it is now, loosen and switch off rules.
Until then it can only add and tighten them. Any change to its files ends the trust.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dirs, project, err := here()
			if err != nil {
				return err
			}
			if remove {
				return dirs.Distrust(project)
			}
			paths, loosened, err := dirs.Trust(project)
			if err != nil {
				return err
			}
			rows := newTable(cmd.OutOrStdout())
			defer rows.flush()
			for _, path := range paths {
				rows.row("trusted", path)
			}
			for _, rule := range loosened {
				rows.row("loosens", fmt.Sprintf("%s: %s (%s)", rule.ID, rule.Summary().Verdict, rule.Source))
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&remove, "remove", false, "withdraw the trust")
	return cmd
}
