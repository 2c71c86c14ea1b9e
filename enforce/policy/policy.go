// Package policy holds what nemesis objects to: the one table of sensitive
// files, the rules, and the layers of files that rules come from.
package policy

import (
	"fmt"
	"slices"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// Policy is the rules and settings in force. It does not change, and is safe for concurrent use.
type Policy struct {
	// Rules includes those that are off. An id occurs twice if an untrusted project overrides it.
	Rules []*Rule
	// Chains are the rules that have one, and are on.
	Chains []*Rule
	Settings
	// Notices are remarks on the files, each starting with its place.
	Notices []string
	// Withheld are the project's overrides that wait for `nemesis trust`.
	Withheld []*Rule

	// Each selector is filed under what it needs of an effect, so that a decision tries few.
	filed map[heading][]entry
}

type heading struct {
	kind    action.EffectKind
	program string // "" for any
}

type entry struct {
	rule     *Rule
	selector *Selector
}

func (p *Policy) file() {
	p.filed = map[heading][]entry{}
	for _, rule := range p.Rules {
		if rule.Chain != nil && !rule.Off {
			p.Chains = append(p.Chains, rule)
		}
		for _, s := range rule.Selector {
			for _, h := range s.headings() {
				if !rule.Off {
					p.filed[h] = append(p.filed[h], entry{rule, s})
				}
			}
		}
	}
}

func (s *Selector) headings() []heading {
	var headings []heading
	switch {
	case s.Effect != nil:
		for _, kind := range action.EffectKinds {
			if s.Effect.Kind == nil || slices.Contains(s.Effect.Kind, EffectKind(kind.Name)) {
				headings = append(headings, heading{kind: kind.Name})
			}
		}
	case s.Binary == nil || slices.Contains(s.Binary, "*"):
		headings = []heading{{kind: action.Runs}}
	default:
		for _, name := range s.Binary {
			headings = append(headings, heading{action.Runs, programKey(name)})
		}
	}
	return headings
}

// Decide judges the effects of one action. The verdict is incomplete if facts has failed.
func (p *Policy) Decide(effects []action.Effect, facts Facts) action.Verdict {
	var verdict action.Verdict
	var matched []*Rule
	t := &NewMatcher(effects, facts).trial
	try := func(entries []entry) {
		for _, e := range entries {
			if t.detail = ""; slices.Contains(matched, e.rule) || !e.selector.holds(t) {
				continue
			}
			if detail := t.detail; !slices.ContainsFunc(e.rule.Unless, func(s *Selector) bool { return s.describes(t) }) {
				matched = append(matched, e.rule)
				verdict.Add(e.rule.Finding(t.Effect, detail))
			}
		}
	}
	for i := 0; i < len(effects) && !facts.Failed(); i++ {
		t.Effect = &effects[i]
		try(p.filed[heading{kind: t.Kind}])
		if t.Kind == action.Runs {
			try(p.filed[heading{t.Kind, programKey(t.Binary)}])
		}
	}
	return verdict
}

// VerdictOf returns a rule's, and whether it is on.
func (p *Policy) VerdictOf(id string) (decision action.Decision, on bool) {
	for _, rule := range p.Rules {
		if rule.ID == id && !rule.Off {
			decision, on = max(decision, rule.Action.Decision()), true
		}
	}
	return decision, on
}

// Names reports whether some rule is about a program.
func (p *Policy) Names(program string) bool {
	return p.filed[heading{action.Runs, programKey(program)}] != nil
}

func pipelines(effects []action.Effect) map[*action.Piece][]*action.Effect {
	runs := map[*action.Piece][]*action.Effect{}
	for i := range effects {
		if e := &effects[i]; e.Kind == action.Runs {
			runs[e.Piece] = append(runs[e.Piece], e)
		}
	}
	return runs
}

// Only returns the policy that has one rule alone.
func Only(rule *Rule) *Policy {
	p := &Policy{Rules: []*Rule{rule}}
	p.file()
	return p
}

// Layer is where a rule comes from. Later ones outrank earlier ones.
type Layer string

// The layers.
const (
	BuiltIn Layer = "built-in"
	User    Layer = "user"
	Project Layer = "project"
)

// Source is a place in a file.
type Source struct {
	Layer Layer
	File  string
	Line  int
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}

// FileError is a fault in a rule or config file.
type FileError struct {
	Source
	Err error
}

func (e *FileError) Error() string { return e.String() + ": " + e.Err.Error() }

func (e *FileError) Unwrap() error { return e.Err }
