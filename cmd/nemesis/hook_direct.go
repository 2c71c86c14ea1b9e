package main

import (
	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func hookDirectCommand() *cobra.Command {
	return &cobra.Command{
		Use:    hookbridge.DirectCommand,
		Short:  "Judge one tool call for nemesis-hook, outside a jail",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			answer := enforce.HostGuard().Answer(cmd.Context(), cmd.InOrStdin())
			_, err := cmd.OutOrStdout().Write(answer.Encode())
			return err
		},
	}
}
