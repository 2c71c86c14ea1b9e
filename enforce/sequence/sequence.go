// Package sequence follows chains of steps across the tool calls of one session.
// The chains are rules; see [policy.Chain].
package sequence

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// MaxMarks is how many steps of a session are remembered.
const MaxMarks = 1000

// Mark notes that a step of a chain was taken.
type Mark struct {
	Time time.Time
	Rule string
	// Step counts from 0, or is forget.
	Step int
	// Key is what the chain's steps have in common, or "".
	Key string
	// Call is the id of the tool call, and Summary its text.
	Call, Summary string
}

// forget, as a Step, ends a chain.
const forget = -1

// Memory is the marks of one session that still count. It is not safe for concurrent use.
type Memory struct{ marks []Mark }

// Add takes marks in their order.
func (m *Memory) Add(marks ...Mark) {
	for _, mark := range marks {
		if mark.Step == forget {
			m.marks = slices.DeleteFunc(m.marks, func(old Mark) bool { return old.Rule == mark.Rule && old.Key == mark.Key })
		} else if m.marks = append(m.marks, mark); len(m.marks) > MaxMarks {
			m.marks = m.marks[1:]
		}
	}
}

// Latest returns the newest mark of a rule's first step that still counts.
func (m *Memory) Latest(rule string) (Mark, bool) {
	for _, mark := range slices.Backward(m.marks) {
		if mark.Rule == rule && mark.Step == 0 {
			return mark, true
		}
	}
	return Mark{}, false
}

// Call is a tool call, before it runs or after.
type Call struct {
	ID, Summary string
	Time        time.Time
	Effects     []action.Effect
	Facts       policy.Facts
	// Verdict is that of the other rules, before it runs.
	Verdict action.Verdict
	// Outcome is set after it has run.
	Outcome *action.Outcome
}

// Observe returns the findings of the chains that a call completes, and the marks that it leaves.
func (m *Memory) Observe(chains []*policy.Rule, call Call) (findings []action.Finding, marks []Mark) {
	matcher := policy.NewMatcher(call.Effects, call.Facts)
	denied := call.Verdict.Decision() == action.Deny
	for _, rule := range chains {
		w := walk{rule: rule, Call: &call, matcher: matcher}
		for _, mark := range m.marks {
			if mark.Rule == rule.ID && mark.Step < len(rule.Chain.Steps) && call.Time.Sub(mark.Time) <= rule.Chain.Window() {
				w.live.marks = append(w.live.marks, mark)
			}
		}
		if call.Outcome != nil {
			w.forgetApproved()
		}
		for i := 0; i < len(call.Effects) && len(w.left) < MaxMarks && !call.Facts.Failed(); i++ {
			w.effect(&call.Effects[i])
		}
		if marks = append(marks, w.left...); w.finding != nil {
			findings, denied = append(findings, *w.finding), denied || w.finding.Score.Decision() == action.Deny
		}
	}
	// A call that is denied does not happen.
	marks = slices.DeleteFunc(marks, func(mark Mark) bool {
		rule := chains[slices.IndexFunc(chains, func(r *policy.Rule) bool { return r.ID == mark.Rule })]
		return denied && (mark.Step == forget || mark.Step >= len(rule.Chain.Steps) || rule.Chain.Steps[mark.Step].Outcome != policy.Stopped)
	})
	m.Add(marks...)
	return findings, marks
}

// walk follows one chain through one call.
type walk struct {
	*Call
	rule    *policy.Rule
	matcher *policy.Matcher
	live    Memory
	left    []Mark
	finding *action.Finding
}

func (w *walk) mark(step int, key string) {
	mark := Mark{w.Time, w.rule.ID, step, key, w.ID, w.Summary}
	w.live.Add(mark)
	w.left = append(w.left, mark)
}

// forgetApproved ends the chains that this call was asked about, since the user has let it run.
func (w *walk) forgetApproved() {
	steps := w.rule.Chain.Steps
	for _, mark := range slices.Clone(w.live.marks) {
		if w.ID != "" && mark.Call == w.ID && (mark.Step == len(steps)-1 || steps[mark.Step].Outcome == policy.Stopped) {
			w.mark(forget, mark.Key)
		}
	}
}

// effect tries the later steps first, so that it counts for one step only.
func (w *walk) effect(e *action.Effect) {
	chain := w.rule.Chain
	for i := len(chain.Steps) - 1; i > 0; i-- {
		if key, reached := w.reached(i-1, e); reached && w.takes(chain.Steps[i], e) {
			if w.repeats(i, key); i == len(chain.Steps)-1 && w.finding == nil {
				finding := w.rule.Finding(e, w.story(key))
				w.finding = &finding
			}
			return
		}
	}
	for _, end := range chain.Until {
		for _, mark := range slices.Clone(w.live.marks) {
			if mark.Step == 0 && w.linked(mark.Key, e) && w.takes(end, e) {
				w.mark(forget, mark.Key)
			}
		}
	}
	if w.takes(chain.Steps[0], e) {
		w.repeats(0, w.keyOf(e))
	}
}

// repeats marks a step, unless that would add nothing to what is known.
func (w *walk) repeats(step int, key string) {
	const fresh = time.Minute
	steps := w.rule.Chain.Steps
	counted := steps[step].Times > 1 || step == len(steps)-1
	if !slices.ContainsFunc(w.live.marks, func(m Mark) bool {
		return m.Step == step && m.Key == key && w.Time.Sub(m.Time) < fresh && (!counted || m.Call == w.ID && m.Summary == w.Summary)
	}) {
		w.mark(step, key)
	}
}

// reached finds a run of the chain that has got past a step, and that the effect belongs to.
func (w *walk) reached(step int, e *action.Effect) (key string, found bool) {
	for _, mark := range slices.Backward(w.live.marks) {
		if mark.Step == step && w.linked(mark.Key, e) && (w.rule.Chain.Steps[step].Times <= 1 || len(w.spellings(step, mark.Key)) >= w.rule.Chain.Steps[step].Times) {
			return mark.Key, true
		}
	}
	return "", false
}

// spellings are the different calls that took a step. Of one that must be taken several times, this call is none.
func (w *walk) spellings(step int, key string) (texts []string) {
	wanted := max(1, w.rule.Chain.Steps[step].Times)
	for _, m := range slices.Backward(w.live.marks) {
		if m.Step == step && m.Key == key && (wanted == 1 || m.Summary != w.Summary) && !slices.Contains(texts, m.Summary) {
			if texts = append(texts, m.Summary); len(texts) == wanted {
				break
			}
		}
	}
	slices.Reverse(texts)
	return texts
}

func (w *walk) story(key string) string {
	const shown, longest = 3, 80
	var parts []string
	for i, step := range w.rule.Chain.Steps {
		texts := w.spellings(i, key)
		if i == len(w.rule.Chain.Steps)-1 {
			texts = []string{w.Summary}
		}
		texts = texts[max(0, len(texts)-shown):]
		for j := range texts {
			texts[j] = "`" + action.Printable(texts[j], longest) + "`"
		}
		parts = append(parts, fmt.Sprintf("(%d) %s: %s", i+1, step.Name, strings.Join(texts, ", ")))
	}
	return strings.Join(parts, "; ")
}

func (w *walk) takes(step *policy.Step, e *action.Effect) bool {
	afterwards := step.Outcome == policy.Failed || step.Outcome == policy.Passed
	switch {
	case afterwards != (w.Outcome != nil), step.Outcome == policy.Stopped && w.stoppedBy(e) == "", !w.matcher.Takes(step, e):
		return false
	case afterwards:
		return w.rule.Chain.HasFailed(w.Outcome) == (step.Outcome == policy.Failed)
	}
	return true
}

func (w *walk) stoppedBy(e *action.Effect) (rule string) {
	for _, f := range w.Verdict.Findings {
		if f.Effect == e && f.Score.Decision() >= action.Ask {
			return f.Rule
		}
	}
	return ""
}

// keyOf is the path that an effect is on. Any other is known by a digest of its target, or of its command less the flags.
func (w *walk) keyOf(e *action.Effect) string {
	switch {
	case w.rule.Chain.Same == "":
		return ""
	case path.IsAbs(e.Target) && e.Kind != action.Connects:
		return path.Clean(strings.TrimRight(e.Target, "*"))
	}
	words := []string{string(e.Kind), e.Target}
	if e.Kind == action.Runs {
		words = append(slices.DeleteFunc(slices.Clone(e.Args), func(arg string) bool { return strings.HasPrefix(arg, "-") }), e.Binary)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ToLower(strings.Join(words, "\x00")))))[:16]
}

func (w *walk) linked(key string, e *action.Effect) bool {
	if w.rule.Chain.Same == policy.SameFolder {
		return rootfs.Within(e.Dir, key) && !e.Kind.OnFiles() || rootfs.Within(w.keyOf(e), key)
	}
	return key == w.keyOf(e)
}
