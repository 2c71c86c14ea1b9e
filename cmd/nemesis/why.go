package main

import (
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

func whyCommand() *cobra.Command {
	var all, asJSON bool
	cmd := &cobra.Command{
		Use: "why [ID]", Short: "Explain the last refusal, and what would allow it", Args: cobra.MaximumNArgs(1),
		Long: "Explain the last refusal in this project, and what would allow it. An ID is that of an event in `nemesis log --json`.",
		RunE: func(cmd *cobra.Command, args []string) error {
			w, err := openWorkplace()
			if err != nil {
				return err
			}
			defer w.Store.Close()
			filter := store.Filter{Verdicts: []string{action.Ask.String(), action.Deny.String()}, Limit: 1}
			if len(args) > 0 {
				id, err := strconv.ParseUint(args[0], 10, 63)
				if filter = (store.Filter{After: int64(id) - 1, Oldest: true, Limit: 1}); err != nil {
					return errors.New("an event's id is a number; see `nemesis log --json`")
				}
			} else if filter.Project, err = w.scope(all); err != nil {
				return err
			}
			events, err := w.Store.Events(filter)
			switch {
			case err != nil:
				return err
			case len(args) > 0 && (len(events) == 0 || events[0].ID != filter.After+1):
				return fmt.Errorf("there is no event %s; see `nemesis log --json`", args[0])
			case len(events) == 0 && !asJSON:
				fmt.Fprintln(cmd.OutOrStdout(), "Nothing has been refused.")
			case len(events) > 0 && asJSON:
				printJSON(cmd.OutOrStdout(), events[0])
			case len(events) > 0:
				explainEvent(cmd.OutOrStdout(), events[0])
			}
			return nil
		},
	}
	cmd.Flags().BoolVarP(&all, "all", "a", false, "take the last of every project")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func explainEvent(out io.Writer, e store.Event) {
	fmt.Fprintf(out, "%s, %s in %s, session %s\n%s\n", when(e.Time), action.Printable(e.Agent, 100), action.Printable(e.Project, 200), e.Session, eventLine(out, e))
	for _, line := range [][2]string{{"Why: ", e.Reason}, {"To allow it: ", e.Mend}} {
		if line[1] != "" {
			fmt.Fprintln(out, line[0]+action.Printable(line[1], 4000))
		}
	}
}
