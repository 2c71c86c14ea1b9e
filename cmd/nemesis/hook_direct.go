package main

import (
	"errors"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func hookDirectCommand() *cobra.Command {
	return &cobra.Command{
		Use:         hookbridge.DirectCommand,
		Short:       "Judge one tool call for nemesis-hook, outside a jail",
		Hidden:      true,
		Annotations: map[string]string{underSudo: staysRoot}, // as the agent is
		Args:        cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			service, err := enforce.HostService()
			if err != nil {
				_, err = cmd.OutOrStdout().Write(hookbridge.Refusal(err).Encode())
				return err
			}
			_, err = cmd.OutOrStdout().Write(service.Answer(cmd.Context(), cmd.InOrStdin()).Encode())
			// The bridge has its answer now, and this process outlives it.
			_ = syscall.Shutdown(syscall.Stdout, syscall.SHUT_WR)
			return errors.Join(err, service.Finish(cmd.Context()))
		},
	}
}
