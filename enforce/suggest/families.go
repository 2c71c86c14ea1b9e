package suggest

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// words splits a command that is nothing but words. Of any other it returns nil.
func words(command string) []string {
	if strings.ContainsFunc(command, func(r rune) bool { return r > '~' || r < ' ' || strings.ContainsRune("\"'`$\\;&|<>(){}[]*?!#~", r) }) {
		return nil
	}
	return strings.Fields(command)
}

func commonStart(events []store.Event) []string {
	start := words(events[0].Subject)
	for _, e := range events {
		other := words(e.Subject)
		for len(start) > len(other) || !slices.Equal(start, other[:len(start)]) {
			start = start[:len(start)-1]
		}
	}
	return start
}

// template is the shape of commands that differ only in how their last word ends, as a pattern and in words.
// There is none if they differ more, since an exception for those could cover all that the rule is for.
func template(events []store.Event) (pattern, shown string) {
	const shortestStem = 3
	start := commonStart(events)
	if slices.ContainsFunc(events, func(e store.Event) bool { return len(words(e.Subject)) != len(start)+1 }) {
		return "", ""
	}
	stem := words(events[0].Subject)[len(start)]
	for _, e := range events {
		for !strings.HasPrefix(words(e.Subject)[len(start)], stem) {
			stem = stem[:len(stem)-1]
		}
	}
	if stem = strings.TrimRight(stem, "0123456789"); len(stem) < shortestStem || stem[0] == '-' {
		return "", ""
	}
	text := strings.Join(append(start, stem), " ")
	return "^" + regexp.QuoteMeta(text) + `[\w-]+$`, text + "…"
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // a text always encodes, and JSON is YAML
	return string(encoded)
}

// families proposes rules for commands that start alike, and that the user always answers alike.
func families(events []store.Event, rules *policy.Policy) (found []Suggestion) {
	for _, group := range groups(events, func(e store.Event) (key [3]string) {
		// A flag is no subcommand: `rm -rf` is not one habit.
		if w := words(e.Subject); isCommand(e) && len(w) >= 2 && len(e.Rules) == 1 && !strings.Contains(w[0], "=") && w[1][0] != '-' {
			return [3]string{e.Rules[0], w[0], w[1]}
		}
		return key
	}) {
		granted, refused, id := answered(group, store.Granted), answered(group, store.Refused), group[0].Rules[0]
		switch varied := len(groups(granted, func(e store.Event) string { return e.Subject })); {
		case !slices.ContainsFunc(rules.Rules, func(rule *policy.Rule) bool { return rule.ID == id && rule.Chain == nil && !rule.Off }):
		case varied >= habitual && len(refused) == 0:
			if pattern, shown := template(granted); pattern != "" {
				found = append(found, propose(Suggestion{
					Summary: "Stop asking about `" + shown + "` by " + id + ", in every project", Why: approvals(granted),
					Rule: fmt.Sprintf("rules:\n  - id: %s\n    unless: %s\n", quoted(id), selector(words(granted[0].Subject)[0], pattern)),
				}, granted))
			}
		case len(refused) >= habitual && len(granted) == 0:
			start := commonStart(refused)
			found = append(found, propose(Suggestion{
				Summary: "Deny `" + strings.Join(start, " ") + " …` without asking, in every project",
				Why:     fmt.Sprintf("You refused it %d times, and never approved it.", len(refused)),
				Rule: fmt.Sprintf("rules:\n  - id: %s\n    action: block\n    reason: \"The user does not permit {command}.\"\n    selector: %s\n",
					quoted("refused/"+strings.Join(start[:2], "-")), selector(start[0], "^"+regexp.QuoteMeta(strings.Join(start, " "))+"( |$)")),
			}, refused))
		}
	}
	return found
}

// selector matches a command that is alone in its pipeline.
func selector(binary, pattern string) string {
	return fmt.Sprintf("{binary: %s, hasPipes: false, rawPattern: %s}", quoted(binary), quoted(pattern))
}
