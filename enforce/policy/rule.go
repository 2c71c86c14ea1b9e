package policy

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// The struct tags in this package define the file formats: the decoder, the
// JSON Schemas and the compiled built-in rules all follow them.

// RuleFile is a file of rules.
type RuleFile struct {
	Name        string  `json:"name" doc:"Names the file, and the rules in it that have no id."`
	Version     string  `json:"version" doc:"For display."`
	Description string  `json:"description" doc:"For display."`
	Rules       []*Rule `json:"rules"`
}

// Rule objects to effects.
type Rule struct {
	ID          string      `json:"id" doc:"A rule with the id of an earlier one overrides it, and inherits the fields that it omits."`
	Description string      `json:"description,omitempty" doc:"For display."`
	Category    string      `json:"category,omitempty" doc:"For display."`
	Action      Outcome     `json:"action,omitempty" doc:"The verdict. The default is review, which asks."`
	Severity    Severity    `json:"severity,omitempty" doc:"The score within the verdict's band. off disables the rule."`
	Reason      Reason      `json:"reason,omitempty" doc:"What would be lost, and a safer way. May hold {command}, {program}, {target} and {detail}, or for a chain {steps}."`
	Escalate    *bool       `json:"escalate,omitempty" doc:"The agent's own prompt may not answer this ask."`
	Selector    []*Selector `json:"selector,omitempty" doc:"What the rule matches. Of several, one must hold."`
	Chain       *Chain      `json:"chain,omitempty" doc:"In place of selector: steps that a session takes in order."`
	Conditions  *Conditions `json:"conditions,omitempty" doc:"The older form of selector."`
	Unless      []*Selector `json:"unless,omitempty" doc:"Exceptions. An override adds to those that it inherits."`
	Example     string      `json:"example,omitempty" doc:"For display."`
	Examples    Examples    `json:"examples,omitzero" doc:"Commands for nemesis rules test."`

	Pattern  Ignored `json:"pattern,omitempty" doc:"Has no effect; use selector.rawPattern."`
	Enabled  Ignored `json:"enabled,omitempty" doc:"Has no effect; use severity: off."`
	Disabled Ignored `json:"disabled,omitempty" doc:"Has no effect; use severity: off."`

	// Source is where it was last defined or overridden. Defined leaves out a mere setting of its verdict.
	Source  Source `json:"-"`
	Defined Source `json:"-"`
	Off     bool   `json:"-"`
	// unnamed rules have a made-up id, which overrides nothing.
	unnamed bool
}

// Examples are commands that a rule must match, and near misses that it must not.
type Examples struct {
	Match []string `json:"match,omitempty"`
	Miss  []string `json:"miss,omitempty"`
}

// Ignored is a key that files in the Aegis format may have, to no effect.
type Ignored bool

// Outcome is a rule's action.
type Outcome string

func (Outcome) choices() []string { return []string{"allow", "warn", "review", "ask", "block", "deny"} }

// Decision is the verdict that the action stands for.
func (o Outcome) Decision() action.Decision {
	switch o {
	case "allow":
		return action.Allow
	case "warn":
		return action.Warn
	case "block", "deny":
		return action.Deny
	}
	return action.Ask
}

// Severity orders the rules that have one verdict.
type Severity string

const off = "off"

func (Severity) choices() []string { return []string{off, "warn", "error", "block"} }

// scores has a row for each decision, and a column for warn, error and block.
var scores = [...][3]action.Score{action.Allow: {95, 90, 85}, action.Warn: {70, 60, 50}, action.Ask: {40, 25, 15}, action.Deny: {10, 5, 0}}

// Score is the safety score of an action that the rule matches.
func (r *Rule) Score() action.Score {
	return scores[r.Action.Decision()][max(0, slices.Index(r.Severity.choices(), string(r.Severity))-1)]
}

// SeverityOf is the severity that gives a score, or the nearest.
func SeverityOf(score action.Score) Severity {
	if score == 100 {
		return off
	}
	row := scores[score.Decision()]
	return Severity(Severity("").choices()[1+slices.IndexFunc(append(row[:2:2], 0), func(s action.Score) bool { return score >= s })])
}

// Reason is a text, which a file may give in several languages.
type Reason string

func (r *Rule) validate(d *decoder) error {
	r.Source, r.Defined = d.source(), d.source()
	if r.Severity == off {
		r.Severity, r.Off = "", true
	}
	if r.Conditions != nil && r.Selector == nil {
		r.Selector = []*Selector{r.Conditions.selector()}
	}
	if r.Conditions = nil; r.Chain != nil && (r.Selector != nil || r.Unless != nil) {
		return errors.New("a chain takes the place of selector and unless; put them in its steps")
	}
	if slices.ContainsFunc(r.Unless, func(s *Selector) bool { return reflect.ValueOf(*s).IsZero() }) {
		return errors.New("an empty unless excepts everything; fill it in, or remove it")
	}
	return nil
}

// over returns the rule that results when r overrides base, which may be nil.
func (r Rule) over(base *Rule) (*Rule, error) {
	if base != nil {
		r.Defined = cmp.Or(r.Defined, base.Defined, base.Source)
		r.Description, r.Category = cmp.Or(r.Description, base.Description), cmp.Or(r.Category, base.Category)
		r.Action, r.Severity = cmp.Or(r.Action, base.Action), cmp.Or(r.Severity, base.Severity)
		r.Reason, r.Escalate = cmp.Or(r.Reason, base.Reason), cmp.Or(r.Escalate, base.Escalate)
		if !r.selects() {
			r.Selector, r.Chain, r.Unless = base.Selector, base.Chain, slices.Concat(base.Unless, r.Unless)
		}
	}
	if r.Chain != nil && r.Unless != nil { // an override's exceptions are to the last step
		chain, last := *r.Chain, *r.Chain.Steps[len(r.Chain.Steps)-1]
		last.Unless, r.Unless = slices.Concat(last.Unless, r.Unless), nil
		chain.Steps = append(slices.Clone(chain.Steps[:len(chain.Steps)-1]), &last)
		r.Chain = &chain
	}
	hasEffect := func(s *Selector) bool { return s.Effect != nil }
	switch {
	case !r.selects() && !r.Off && !bool(r.Pattern):
		return nil, fmt.Errorf("there is no rule %s to override; take an id from `nemesis rules list`, or give a new rule a selector in a rule file", r.ID)
	case slices.ContainsFunc(r.Unless, hasEffect) && !slices.ContainsFunc(r.Selector, hasEffect):
		return nil, errors.New("unless names an effect, but the selector names none; give the selector an effect too")
	}
	return &r, nil
}

func (r *Rule) selects() bool { return r.Selector != nil || r.Chain != nil }

// Finding fills the rule's reason in. The detail of a chain is its steps.
func (r *Rule) Finding(e *action.Effect, detail string) action.Finding {
	const maxPart, maxReason = 200, 1000
	command := strings.TrimSpace(e.Binary + " " + strings.Join(e.Args[:min(len(e.Args), maxPart)], " "))
	template := cmp.Or(string(r.Reason), r.Description, "A rule of the user's matches {command}.")
	if r.Chain != nil && !strings.Contains(template, "{steps}") {
		template += " The session {steps}."
	}
	reason := strings.NewReplacer(
		"{command}", "`"+action.Printable(cmp.Or(command, e.Program), maxPart/2)+"`",
		"{program}", action.Printable(cmp.Or(e.Program, e.Binary), maxPart),
		"{steps}", detail,
		"{target}", action.Printable(e.Target, maxPart),
		"{detail}", action.Printable(cmp.Or(detail, e.Target), maxPart),
	).Replace(template)
	return action.Finding{
		Rule: action.Printable(r.ID, maxPart), Effect: e, Score: r.Score(), Escalate: r.Escalate != nil && *r.Escalate,
		Reason: action.Printable(strings.TrimSpace(reason), maxReason),
	}
}

// Summary is a rule as listings show it.
type Summary struct {
	ID          string   `json:"id"`
	Verdict     string   `json:"verdict"`
	Enabled     bool     `json:"enabled"`
	Severity    Severity `json:"severity"`
	Category    string   `json:"category"`
	Description string   `json:"description"`
	Layer       Layer    `json:"layer"`
	File        string   `json:"file,omitempty"`
	Line        int      `json:"line,omitempty"`
	// Origin is the layer that defines it, whichever has set its verdict.
	Origin Layer `json:"origin"`
}

// Summary describes the rule.
func (r *Rule) Summary() Summary {
	verdict := r.Action.Decision().String()
	if r.Off {
		verdict = off
	}
	group, _, _ := strings.Cut(r.ID, "/")
	return Summary{r.ID, verdict, !r.Off, cmp.Or(r.Severity, "warn"), cmp.Or(r.Category, group), r.Description, r.Source.Layer, r.Source.File, r.Source.Line, cmp.Or(r.Defined.Layer, r.Source.Layer)}
}
