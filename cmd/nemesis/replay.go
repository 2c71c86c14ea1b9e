package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

func replayCommand() *cobra.Command {
	var list, all, asJSON bool
	cmd := &cobra.Command{
		Use: "replay [SESSION]", Short: "Show one session in order; nothing is run", Args: cobra.MaximumNArgs(1),
		Long: "Show one session in order, with its verdicts and checkpoints. Without an id, it is this project's latest. Nothing is run.",
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := openWorkplace()
			if err != nil {
				return err
			}
			defer w.Store.Close()
			if len(args) > 0 {
				session, err := w.session(args[0])
				if err != nil {
					return err
				}
				return replay(cmd, w.Store, session, asJSON)
			}
			const maxListed = 1000
			project, err := w.scope(all)
			sessions, listErr := w.Store.Sessions(project, "", maxListed)
			switch sessions = slices.DeleteFunc(sessions, func(s store.Session) bool { return s.Agent == enforce.User }); {
			case err != nil || listErr != nil:
				return cmp.Or(err, listErr)
			case list:
				printRows(cmd, sessions, asJSON, "there are no sessions", sessionCells)
				return nil
			case len(sessions) == 0:
				return errors.New("there are no sessions; start one with `nemesis shell`")
			}
			return replay(cmd, w.Store, sessions[0], asJSON)
		},
	}
	cmd.Flags().BoolVar(&list, "list", false, "list the latest sessions")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "take the sessions of every project")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func sessionCells(s store.Session) []string {
	ending := ""
	if s.Status != nil {
		ending = fmt.Sprintf("status %d after %s", *s.Status, s.Ended.Sub(s.Started).Round(time.Second))
	}
	return []string{s.ID, when(s.Started), s.Agent, s.Level, s.Project, ending, s.Command}
}

func replay(cmd *cobra.Command, record *store.Store, session store.Session, asJSON bool) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	defer out.Flush()
	if !asJSON {
		header := newTable(out)
		header.row(slices.DeleteFunc(sessionCells(session), func(cell string) bool { return cell == "" })...)
		header.flush()
	}
	return record.Each(cmd.Context(), store.Filter{Session: session.ID}, false, func(events []store.Event) error {
		for _, e := range events {
			if asJSON {
				printJSON(out, e)
				continue
			}
			fmt.Fprintln(out, e.Time.Local().Format(time.TimeOnly), eventLine(cmd.OutOrStdout(), e))
			if e.Reason != "" && e.Kind != store.File {
				fmt.Fprintf(out, "%15s%s\n", "", action.Printable(e.Reason, 4000))
			}
		}
		return nil
	})
}
