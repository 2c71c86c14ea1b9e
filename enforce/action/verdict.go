package action

import (
	"cmp"
	"slices"
	"strings"
)

// Decision is what happens to an action. Later ones are stricter.
type Decision uint8

// The decisions.
const (
	Allow Decision = iota
	Warn
	Ask
	Deny
)

func (d Decision) String() string { return [...]string{"allow", "warn", "ask", "deny"}[d] }

// Score is how safe an action is, from 0 to 100.
type Score int

// Decision returns the band that the score lies in.
func (s Score) Decision() Decision {
	switch {
	case s <= 10:
		return Deny
	case s < 50:
		return Ask
	case s < 80:
		return Warn
	}
	return Allow
}

// Finding is one rule's objection.
type Finding struct {
	Rule  string
	Score Score
	// Reason tells the model what would be lost, and a safer way.
	Reason string
}

// Verdict is the answer to an action. The zero value allows.
type Verdict struct {
	// Findings are ordered strictest first.
	Findings []Finding
}

// Failure denies an action that could not be judged.
func Failure(cause error) Verdict {
	return Verdict{[]Finding{{Rule: "nemesis/failure", Reason: "This call could not be judged: " + cause.Error() + "."}}}
}

// Add records a finding, unless its rule has one already.
func (v *Verdict) Add(finding Finding) {
	if !slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Rule == finding.Rule }) {
		v.Findings = append(v.Findings, finding)
		slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.Score, b.Score) })
	}
}

// Score is that of the strictest finding.
func (v Verdict) Score() Score {
	if len(v.Findings) == 0 {
		return 100
	}
	return v.Findings[0].Score
}

// Decision is that of the strictest finding.
func (v Verdict) Decision() Decision { return v.Score().Decision() }

// Reason joins the reasons of the findings that led to the decision.
func (v Verdict) Reason() string {
	var reasons []string
	for _, f := range v.Findings {
		if f.Score.Decision() == v.Decision() {
			reasons = append(reasons, f.Reason+" ["+f.Rule+"]")
		}
	}
	return strings.Join(reasons, " ")
}
