package main

import (
	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
)

func uninstallCommand() *cobra.Command {
	var h hooking
	cmd := &cobra.Command{
		Use: "uninstall [AGENT...]", Short: "Take the hooks out of your agents' settings",
		Long: `Take the hooks out of your agents' settings, and out of every project that you
have set up. A file that has not changed since is put back byte for byte.
Your rules, the record, checkpoints and quarantine stay.`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := h.prepare(cmd, args); err != nil {
				return err
			}
			status := 0
			for _, place := range h.hooked() {
				if err := h.Uninstall(place); err != nil {
					h.say(place.Agent, "NOT REMOVED: %s", action.Printable(err.Error(), 1000))
					status = 1
				}
			}
			if h.changed == 0 && status == 0 {
				notice(cmd.ErrOrStderr(), "no hook is installed there")
			}
			h.noticeManaged(cmd)
			return exitStatus(status)
		},
	}
	h.flags(cmd)
	return cmd
}

func (h *hooking) chosen() []*agents.Agent {
	if h.named == nil {
		return agents.All
	}
	return h.named
}

// hooked lists the places that the ledger knows, and those where the hook may have been put by hand.
func (h *hooking) hooked() (places []install.Place) {
	known := h.Ledger.Places(h.machine)
	for _, agent := range h.chosen() {
		here, err := h.machine.Place(agent, h.level())
		for _, p := range known {
			if p.Agent == agent.Name && !h.project && !p.Is(here) {
				places = append(places, p)
			}
		}
		if err == nil {
			places = append(places, here)
		}
	}
	return places
}

func (h *hooking) noticeManaged(cmd *cobra.Command) {
	for _, agent := range h.chosen() {
		if place, err := h.machine.Place(agent, install.Managed); err == nil && !h.managed && !h.project {
			if changes, _ := place.Remove(); changes != nil {
				notice(cmd.ErrOrStderr(), "the machine's managed settings still have hooks; remove those with `sudo nemesis uninstall --managed`")
				return
			}
		}
	}
}
