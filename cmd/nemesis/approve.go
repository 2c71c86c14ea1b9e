package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
)

func hostService() (*enforce.Service, error) {
	if err := outsideJail(); err != nil {
		return nil, err
	}
	return enforce.HostService()
}

func approveCommand() *cobra.Command {
	var always, asJSON bool
	cmd := &cobra.Command{
		Use: "approve [ID...]", Short: "List what waits for your approval, or approve it",
		Long: `List what waits for your approval, from every project, or approve it.
An action then passes once, in that folder. A host is allowed for one session.`,
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) > 0 {
				return settle(cmd, ids, approval.Approved, always, asJSON)
			}
			service, err := hostService()
			if err != nil || always {
				return cmp.Or(err, errors.New("--always needs an id; see `nemesis approve`"))
			}
			waiting := service.Desk.Waiting()
			if asJSON || len(waiting) == 0 {
				printRows(cmd, waiting, asJSON, "nothing waits for approval", nil)
				return nil
			}
			for _, r := range waiting {
				printRequest(cmd.OutOrStdout(), r)
			}
			notice(cmd.ErrOrStderr(), "answer with `nemesis approve ID`, `nemesis approve --always ID` or `nemesis deny ID`")
			return nil
		},
	}
	cmd.Flags().BoolVar(&always, "always", false, "also allow exactly this in its project from now on")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func denyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "deny ID...", Short: "Refuse what waits for your approval",
		RunE: func(cmd *cobra.Command, ids []string) error {
			if len(ids) == 0 {
				return errors.New("give an id from `nemesis approve`")
			}
			return settle(cmd, ids, approval.Denied, false, asJSON)
		},
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// settle goes on after one that fails.
func settle(cmd *cobra.Command, ids []string, answer approval.State, always, asJSON bool) error {
	service, err := hostService()
	if err != nil {
		return err
	}
	for _, id := range ids {
		r, failure := service.Settle(cmd.Context(), id, answer, always)
		if err = errors.Join(err, failure); failure != nil {
			continue
		}
		printRows(cmd, []approval.Request{r}, asJSON, "", func(r approval.Request) []string {
			extent := ""
			switch {
			case answer != approval.Approved:
			case always:
				extent = " for good (`nemesis allow --remove " + r.Kind + " " + r.Grant().Value + "` takes that back)"
			case r.Kind != grant.Action:
				extent = " for one session"
			case r.Deadline.IsZero():
				extent = " once, if the agent tries again within an hour"
			}
			return []string{string(answer) + extent + ":", r.Subject}
		})
	}
	return err
}

// printRequest cuts nothing, and spells out whatever could disguise it.
func printRequest(out io.Writer, r approval.Request) {
	left := "since " + when(r.Created)
	if !r.Deadline.IsZero() {
		left = fmt.Sprintf("%.0f s left", time.Until(r.Deadline).Seconds())
	}
	dir := cmp.Or(r.Dir, r.Project)
	if dir == action.Unknown {
		dir = "an unknown folder"
	}
	fmt.Fprintf(out, "%s  %s in %s, %s\n", paintAs(out, action.Ask, r.ID), action.Visible(r.Agent), action.Visible(dir), left)
	fmt.Fprintf(out, "    %s: %s\n", action.Visible(cmp.Or(r.Tool, r.Kind)), action.Visible(r.Subject))
	for line := range strings.Lines(r.Content) {
		fmt.Fprintln(out, "    |", action.Visible(strings.TrimSuffix(line, "\n")))
	}
	if r.Truncated {
		fmt.Fprintln(out, "    It is longer than what is shown.")
	}
	for _, f := range r.Findings {
		fmt.Fprintf(out, "    %s [%s]\n", action.Visible(f.Reason), action.Visible(f.Rule))
	}
	if r.Checkpoint != "" {
		fmt.Fprintln(out, "    Checkpoint", r.Checkpoint, "was taken.")
	}
}
