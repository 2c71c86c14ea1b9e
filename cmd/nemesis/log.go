package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

func logCommand() *cobra.Command {
	var filter store.Filter
	var session string
	var all, follow, asJSON bool
	cmd := &cobra.Command{
		Use:   "log",
		Short: "Show what agents did in this project, and what was stopped",
		Long: `Show the latest of what agents did in this project, oldest first.
In a folder that has had no session, it shows every project.`,
		Example: `  nemesis log --verdict ask,deny --since 2h
  nemesis log --all --search 'terraform destroy'
  nemesis log --follow --json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := openWorkplace()
			if err != nil {
				return err
			}
			defer w.Store.Close()
			if session != "" {
				found, err := w.session(session)
				if filter.Session = found.ID; err != nil {
					return err
				}
			} else if filter.Project, err = w.scope(all); err != nil {
				return err
			}
			if !cmd.Flags().Changed("limit") && asJSON && !follow {
				filter.Limit = 0
			}
			return showLog(cmd, w.Store, filter, follow, asJSON)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&filter.Search, "search", "s", "", "show what has all these `WORDS`; word* matches a start")
	flags.Func("verdict", "show these `VERDICTS`: allow, warn, ask, deny", oneOf(&filter.Verdicts, verdictNames))
	flags.Func("kind", "show these `KINDS`: "+strings.Join(store.Kinds, ", "), oneOf(&filter.Kinds, store.Kinds))
	flags.StringSliceVar(&filter.Rules, "rule", nil, "show what a `RULE`, or a group such as git, matched")
	flags.StringVar(&filter.Agent, "agent", "", "show one `AGENT`")
	flags.StringVar(&session, "session", "", "show the session with this `ID`")
	flags.Func("since", "show what is newer than an `AGE` such as 2h or 7d, or a date", func(text string) (err error) {
		filter.Since, err = parseSince(text)
		return err
	})
	flags.BoolVarP(&all, "all", "a", false, "show every project")
	flags.IntVarP(&filter.Limit, "limit", "n", 100, "show the latest `N`; 0 is all, and the default with --json")
	flags.BoolVarP(&follow, "follow", "f", false, "go on showing what happens")
	jsonFlag(cmd, &asJSON)
	return cmd
}

var verdictNames = []string{"allow", "warn", "ask", "deny"}

func oneOf(list *[]string, choices []string) func(string) error {
	return func(text string) error {
		for word := range strings.SplitSeq(strings.ToLower(text), ",") {
			if word = strings.TrimSpace(word); !slices.Contains(choices, word) {
				return errors.New("use " + strings.Join(choices, ", "))
			}
			*list = append(*list, word)
		}
		return nil
	}
}

func parseAge(text string) (time.Duration, error) {
	age, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * 24 * time.Hour
	}
	if err != nil || age < 0 {
		return 0, errors.New("give an age such as 30m, 12h or 7d")
	}
	return age, nil
}

func parseSince(text string) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.DateTime, "2006-01-02 15:04", time.RFC3339} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	age, err := parseAge(text)
	if err != nil {
		err = fmt.Errorf("%w, or a date such as 2027-01-31", err)
	}
	return time.Now().Add(-age), err
}

// scope is this project, or "" for all.
func (w *workplace) scope(all bool) (string, error) {
	sessions, err := w.Store.Sessions(w.Project, "", 1)
	if all || len(sessions) == 0 {
		return "", err
	}
	return w.Project, err
}

func (w *workplace) session(prefix string) (store.Session, error) {
	sessions, err := w.Store.Sessions("", prefix, 2)
	switch {
	case err != nil:
		return store.Session{}, err
	case len(sessions) != 1:
		return store.Session{}, fmt.Errorf("%s names %s; see `nemesis replay --list`", prefix, count(len(sessions), "session"))
	}
	return sessions[0], nil
}

func showLog(cmd *cobra.Command, record *store.Store, filter store.Filter, follow, asJSON bool) error {
	if filter.Limit < 0 {
		return errors.New("give a limit of 0 or more")
	}
	out, shown := bufio.NewWriter(cmd.OutOrStdout()), 0
	show := func(events []store.Event) error {
		for _, e := range events {
			if shown++; asJSON {
				printJSON(out, e)
			} else if filter.Project == "" && filter.Session == "" {
				fmt.Fprintln(out, when(e.Time), e.Session, action.Printable(e.Project, 200), eventLine(cmd.OutOrStdout(), e))
			} else {
				fmt.Fprintln(out, when(e.Time), e.Session, eventLine(cmd.OutOrStdout(), e))
			}
		}
		return out.Flush()
	}
	var err error
	if filter.Limit > 0 {
		var latest []store.Event
		if latest, err = record.Events(filter); len(latest) > 0 {
			filter.After, err = latest[len(latest)-1].ID, show(latest)
		}
	}
	if err == nil && (follow || filter.Limit == 0) {
		err = record.Each(cmd.Context(), filter, follow, show)
	}
	if err == nil && shown == 0 && !asJSON {
		notice(cmd.ErrOrStderr(), "nothing in the record matches")
	}
	return err
}

// eventLine is one line for a terminal.
func eventLine(out io.Writer, e store.Event) string {
	label := fmt.Sprintf("%-5s", "")
	if at := slices.Index(verdictNames, e.Verdict); at >= 0 {
		label = paint(out, action.Decision(at)) + label[len(e.Verdict):]
	}
	answer := map[string]string{"": "approved and ran: ", "allow": "approved: ", "ask": "unanswered: ", "deny": "refused: "}[e.Verdict]
	what := map[store.Kind]string{
		store.Action: e.Tool + ": ", store.Connection: "connection to ", store.Checkpoint: "checkpoint " + e.Checkpoint + " ", store.Restore: "restored ", store.Approval: answer, store.File: "file ",
	}[e.Kind] + e.Subject
	if (e.Kind == store.Kernel || e.Kind == store.Connection) && e.Tool != "" {
		what += ", by " + e.Tool
	}
	if e.Kind == store.File {
		what += ": " + e.Reason
	}
	if what = action.Printable(what, 200); e.Rules != nil {
		what += " [" + action.Printable(strings.Join(e.Rules, ", "), 200) + "]"
	}
	return label + " " + what
}
