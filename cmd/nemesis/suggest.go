package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/suggest"
)

func suggestCommand() *cobra.Command {
	var accept []string
	var all, asJSON bool
	cmd := &cobra.Command{
		Use: "suggest", Short: "Propose grants and rules from your past answers and refused hosts", Args: cobra.NoArgs,
		Long: "Propose narrow grants and rules from the last 30 days of your answers and of refused hosts. Nothing is applied without --accept.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := openWorkplace()
			if err != nil {
				return err
			}
			defer w.Store.Close()
			project, err := w.scope(all)
			found, findErr := suggest.Find(cmd.Context(), enforce.HostGuard(), w.Dirs, w.Store, project)
			switch err = cmp.Or(err, findErr); {
			case err != nil:
				return err
			case accept != nil:
				return acceptSuggestions(cmd, w.Dirs, found, accept)
			case asJSON || len(found) == 0:
				printRows(cmd, found, asJSON, "there is nothing to suggest yet", nil)
				return nil
			}
			out := cmd.OutOrStdout()
			for _, s := range found {
				fmt.Fprintf(out, "%s  %s\n    %s\n", paintAs(out, action.Warn, s.ID), action.Visible(s.Summary), action.Visible(strings.TrimSpace(s.Why+" "+s.Project)))
				for _, e := range s.Evidence {
					fmt.Fprintln(out, "     ", when(e.Time), eventLine(out, e))
				}
				for line := range strings.Lines(s.Rule) {
					fmt.Fprint(out, "    | ", line)
				}
			}
			notice(cmd.ErrOrStderr(), "to apply one: nemesis suggest --accept ID"+map[bool]string{true: " --all"}[all])
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&accept, "accept", nil, "apply the suggestion with this `ID`")
	cmd.Flags().BoolVarP(&all, "all", "a", false, "look at every project")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func acceptSuggestions(cmd *cobra.Command, dirs policy.Dirs, found []suggest.Suggestion, ids []string) (err error) {
	for _, id := range ids {
		at := slices.IndexFunc(found, func(s suggest.Suggestion) bool { return s.ID == id })
		if at < 0 {
			err = errors.Join(err, fmt.Errorf("there is no suggestion %q; see `nemesis suggest`", id))
			continue
		}
		where, failure := found[at].Accept(cmd.Context(), dirs)
		if err = errors.Join(err, failure); failure == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "accepted: %s (%s)\n", action.Visible(found[at].Summary), action.Visible(where))
		}
	}
	return err
}
