// Package suggest proposes narrow grants and rules from the user's past answers
// and from refused hosts. It applies nothing by itself.
package suggest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/redact"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// Suggestion is a grant for one project, or a rule file of the user's.
type Suggestion struct {
	// ID follows from what would be applied, so that accepting one applies just what was read.
	ID      string `json:"id"`
	Summary string `json:"summary"`
	// Why sums the evidence up, and Evidence has its latest events.
	Why      string        `json:"why"`
	Evidence []store.Event `json:"evidence"`

	Project string       `json:"project,omitempty"`
	Grant   *grant.Grant `json:"grant,omitempty"`
	Rule    string       `json:"rule,omitempty"`
}

// How much evidence it takes.
const (
	often     = 2
	habitual  = 3
	reach     = 30 * 24 * time.Hour
	maxEvents = 20_000
)

func propose(s Suggestion, evidence []store.Event) Suggestion {
	const shown = 5
	s.ID = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %v %q", s.Project, s.Grant, s.Rule)))[:8]
	s.Evidence = evidence[max(0, len(evidence)-shown):]
	return s
}

// groups keeps the order of the events. It leaves out those whose key is the zero value.
func groups[K comparable](events []store.Event, key func(store.Event) K) [][]store.Event {
	var zero K
	found := map[K][]store.Event{}
	for _, e := range events {
		if k := key(e); k != zero {
			found[k] = append(found[k], e)
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b []store.Event) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0].ID, b[0].ID)) })
}

func answered(events []store.Event, answer string) []store.Event {
	return slices.DeleteFunc(slices.Clone(events), func(e store.Event) bool { return e.Kind != store.Approval || store.AnswerOf(e.Verdict) != answer })
}

// Find looks at the last 30 days of a project, or with "" of all.
func Find(ctx context.Context, guard *enforce.Guard, dirs policy.Dirs, record *store.Store, project string) ([]Suggestion, error) {
	var events []store.Event
	for _, kind := range []store.Kind{store.Connection, store.Approval} {
		some, err := record.Events(store.Filter{Project: project, Kinds: []string{string(kind)}, Since: time.Now().Add(-reach), Limit: maxEvents})
		if err != nil {
			return nil, err
		}
		events = append(events, some...)
	}
	rules, err := (&policy.Loader{Dirs: dirs}).Load("")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(hosts(events), commands(ctx, guard, events), families(events, rules)), func(s Suggestion) bool {
		if s.Grant == nil {
			draft, _ := dirs.Open(s.file(dirs)) // accepting it then says why
			return draft.Version != ""
		}
		given, _ := grant.Of(dirs, s.Project).List() // as above
		return slices.ContainsFunc(given, s.Grant.Same)
	}), nil
}

func hosts(events []store.Event) (found []Suggestion) {
	for _, group := range groups(events, func(e store.Event) (key [3]string) {
		if words, named := strings.CutPrefix(e.Mend, "nemesis allow "); named && e.Kind == store.Connection && e.Verdict == action.Deny.String() {
			kind, value, _ := strings.Cut(words, " ")
			return [3]string{e.Project, kind, value}
		} else if e.Kind == store.Approval && (e.Tool == grant.Host || e.Tool == grant.Port) && e.Call == "" && e.Dir == "" {
			return [3]string{e.Project, e.Tool, e.Subject}
		}
		return key
	}) {
		g, approvals := grant.Grant{Kind: group[0].Tool, Value: group[0].Subject}, len(answered(group, store.Granted))
		if words := strings.Fields(group[0].Mend); group[0].Kind == store.Connection {
			g = grant.Grant{Kind: words[2], Value: words[3]}
		}
		// A jail can be refused as often as it likes, so it is sessions that count.
		sessions := len(groups(group, func(e store.Event) string { return e.Session }))
		if len(answered(group, store.Refused)) == 0 && (approvals > 0 || sessions >= often) {
			found = append(found, propose(Suggestion{
				Project: group[0].Project, Grant: &g, Summary: "Allow " + g.Kind + " " + g.Value,
				Why: fmt.Sprintf("Sessions that tried it: %d. Times that you approved it: %d.", sessions, approvals),
			}, group))
		}
	}
	return found
}

// isCommand is false where the record does not have the whole of it.
func isCommand(e store.Event) bool {
	return e.Kind == store.Approval && e.Tool == "Bash" && !strings.Contains(e.Subject, redact.Mask) && !strings.HasSuffix(e.Subject, "…")
}

// approvals tells the answers that nemesis took from those that an agent says were given at its prompt, which it could make up.
func approvals(granted []store.Event) string {
	text := fmt.Sprintf("It was approved %d times, and never refused.", len(granted))
	if hearsay := slices.DeleteFunc(slices.Clone(granted), func(e store.Event) bool { return e.Reason != "" }); len(hearsay) > 0 {
		text += fmt.Sprintf(" For %d of those there is only the agent's word.", len(hearsay))
	}
	return text
}

func commands(ctx context.Context, guard *enforce.Guard, events []store.Event) (found []Suggestion) {
	for _, group := range groups(events, func(e store.Event) (key [3]string) {
		if isCommand(e) {
			return [3]string{e.Project, e.Dir, e.Subject}
		}
		return key
	}) {
		if granted := answered(group, store.Granted); len(granted) >= often && len(answered(group, store.Refused)) == 0 {
			e := granted[len(granted)-1]
			key, now := guard.GrantKey(ctx, action.Action{Kind: action.Run, Start: e.Project, Dir: e.Dir, Subject: e.Subject})
			g, why := grant.ForAction(key, e.Rules, e.Subject, e.Dir), approvals(granted)
			if key == "" || now.Decision() == action.Deny {
				continue
			} else if now.Decision() == action.Ask { // its script may have changed since
				why += " Now: " + now.Reason()
			}
			found = append(found, propose(Suggestion{
				Project: e.Project, Grant: &g, Summary: "Let exactly `" + e.Subject + "` pass in " + e.Dir, Why: why,
			}, granted))
		}
	}
	return found
}

func (s Suggestion) file(dirs policy.Dirs) string {
	return dirs.RuleFile("suggested-" + s.ID + ".yaml")
}

// Accept applies the suggestion, and says where.
func (s Suggestion) Accept(ctx context.Context, dirs policy.Dirs) (where string, err error) {
	if s.Grant == nil {
		_, err = dirs.Save(ctx, policy.Draft{Path: s.file(dirs), Text: s.Rule})
		return s.file(dirs), err
	}
	book := grant.Of(dirs, s.Project)
	if err = book.Change(ctx, []grant.Grant{*s.Grant}, false); err == nil {
		book.Ring()
	}
	return s.Project, err
}
