package main

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/daemon"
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
				hook, _, _ := hookbridge.ReadRequest(cmd.InOrStdin()) // only its agent matters
				_, err = cmd.OutOrStdout().Write(hook.Refusal(err).Encode())
				return err
			}
			var notifying sync.WaitGroup
			defer notifying.Wait()
			service.Notify = func(r approval.Request, env []string) { notifying.Go(func() { approval.NotifyDesktop(r, env, nil) }) }
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // so that the request of a bridge that has gone is withdrawn
			err = service.Reply(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout(), func() error {
				if daemon.HasDashboard(service.Dirs) {
					_ = daemon.Spawn(service.Dirs) // the command line can answer too
				}
				return nil
			})
			// The bridge has its answer now, and this process outlives it. The daemon learns from the record which project to watch.
			_ = syscall.Shutdown(syscall.Stdout, syscall.SHUT_WR)
			if !service.Heard() {
				return errors.Join(err, service.Store.Flush())
			}
			return errors.Join(err, service.Store.Flush(), daemon.Spawn(service.Dirs), service.Finish(cmd.Context()))
		},
	}
}
