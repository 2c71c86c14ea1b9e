package policy

import (
	"cmp"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// Chain is steps that a session takes in order, in any number of tool calls. Its rule matches the last.
type Chain struct {
	Steps   []*Step  `json:"steps"`
	Same    Link     `json:"same,omitempty" doc:"target: each step has the first one's target. folder: each happens in it."`
	Within  int      `json:"within,omitempty" doc:"The minutes for which a step counts. The default is a day."`
	Until   []*Step  `json:"until,omitempty" doc:"Any of these ends the chain."`
	Failure *Pattern `json:"failure,omitempty" doc:"A command whose output has this has failed, whatever its status."`
}

// Step is one link of a chain.
type Step struct {
	Name     string      `json:"name,omitempty" doc:"What the session did, for the reason."`
	Selector []*Selector `json:"selector,omitempty" doc:"Of several, one must hold."`
	Unless   []*Selector `json:"unless,omitempty"`
	Outcome  Fate        `json:"outcome,omitempty" doc:"stopped: another rule asked or denied, and no selector is needed. failed, passed: it has run."`
	Times    int         `json:"times,omitempty" doc:"How many different calls must take it."`
}

// Link is what the steps of a chain have in common.
type Link string

// SameFolder is the link of steps in the first one's target.
const SameFolder Link = "folder"

func (Link) choices() []string { return []string{"target", string(SameFolder)} }

// Fate is what became of a step.
type Fate string

// The fates.
const (
	Stopped Fate = "stopped"
	Failed  Fate = "failed"
	Passed  Fate = "passed"
)

func (Fate) choices() []string { return []string{string(Stopped), string(Failed), string(Passed)} }

func (c *Chain) validate(*decoder) error {
	const maxSteps = 16
	if len(c.Steps) < 2 || len(c.Steps) > maxSteps {
		return errors.New("a chain has 2 to 16 steps; for one, use selector")
	}
	if last := c.Steps[len(c.Steps)-1]; last.Outcome == Failed || last.Outcome == Passed || last.Times > 1 {
		return errors.New("a chain's last step is judged once, before it runs; remove its outcome or times")
	}
	return nil
}

func (s *Step) validate(*decoder) error {
	if s.Name = cmp.Or(s.Name, "ran"); len(s.Selector) == 0 && s.Outcome != Stopped {
		return errors.New("this step has no selector; add one")
	}
	return nil
}

// Window is how long a step counts.
func (c *Chain) Window() time.Duration {
	const aDay, aYear = 24 * 60, 365 * 24 * 60
	return time.Duration(min(cmp.Or(c.Within, aDay), aYear)) * time.Minute
}

// HasFailed also goes by the output, since a pipe into tail hides the status.
func (c *Chain) HasFailed(o *action.Outcome) bool {
	return o.Failed || c.Failure != nil && c.Failure.finds(o.Output)
}

// Matcher tries steps on the effects of one action.
type Matcher struct{ trial trial }

// NewMatcher returns one.
func NewMatcher(effects []action.Effect, facts Facts) *Matcher {
	return &Matcher{trial{facts: facts, pipelines: sync.OnceValue(func() map[*action.Piece][]*action.Effect { return pipelines(effects) })}}
}

// Takes reports whether an effect is what a step selects.
func (m *Matcher) Takes(step *Step, e *action.Effect) bool {
	t := &m.trial
	t.Effect = e
	return (step.Selector == nil || slices.ContainsFunc(step.Selector, func(s *Selector) bool { return s.holds(t) })) &&
		!slices.ContainsFunc(step.Unless, func(s *Selector) bool { return s.describes(t) })
}
