package action

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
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

// The scores of findings that come from no rule file.
const (
	AskScore  = 40
	WarnScore = 70
)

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
	// Escalate says that the agent's own prompt may not answer an ask.
	Escalate bool
	// Effect is what the rule matched, if it is about one.
	Effect *Effect
}

// Verdict is the answer to an action. The zero value allows.
type Verdict struct {
	// Findings are ordered strictest first.
	Findings []Finding
	// Checkpoint is the one that was taken first, and Recovery says how to restore it.
	Checkpoint, Recovery string
	// Notice is for the user, about an action that is not stopped.
	Notice string
	// Approval is the id of the request that an ask has become. Refusal, if set, turns the ask into a denial, and says why.
	Approval, Refusal string
}

// FailureRule is the rule of a [Failure].
const FailureRule = "nemesis/failure"

// Failure denies an action that could not be judged.
func Failure(cause error) Verdict {
	return Verdict{Findings: []Finding{{Rule: FailureRule, Reason: "This call could not be judged: " + Printable(cause.Error(), 1000) + "."}}}
}

// Add records a finding. Of two from one rule, the stricter is kept.
func (v *Verdict) Add(finding Finding) {
	if i := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Rule == finding.Rule }); i < 0 {
		v.Findings = append(v.Findings, finding)
	} else if kept := &v.Findings[i]; finding.Score < kept.Score {
		finding.Escalate = finding.Escalate || kept.Escalate
		*kept = finding
	} else {
		kept.Escalate = kept.Escalate || finding.Escalate
	}
	slices.SortStableFunc(v.Findings, func(a, b Finding) int { return cmp.Compare(a.Score, b.Score) })
}

// Score is that of the strictest finding.
func (v Verdict) Score() Score {
	if len(v.Findings) == 0 {
		return 100
	}
	return v.Findings[0].Score
}

// Decision is that of the strictest finding, unless there is a Refusal.
func (v Verdict) Decision() Decision {
	if v.Refusal != "" {
		return Deny
	}
	return v.Score().Decision()
}

// Escalated reports whether an ask needs more than the agent's own prompt.
func (v Verdict) Escalated() bool {
	return v.Decision() == Ask && slices.ContainsFunc(v.Findings, func(f Finding) bool { return f.Escalate })
}

// Rules lists the rules that objected.
func (v Verdict) Rules() []string {
	ids := make([]string, len(v.Findings))
	for i, f := range v.Findings {
		ids[i] = f.Rule
	}
	return ids
}

// Reason joins the reasons of the findings that led to the decision.
func (v Verdict) Reason() string {
	var reasons []string
	for _, f := range v.Findings {
		if f.Score.Decision() == v.Score().Decision() {
			reasons = append(reasons, f.Reason+" ["+f.Rule+"]")
		}
	}
	if v.Recovery != "" && v.Decision() >= Ask {
		reasons = append(reasons, v.Recovery)
	}
	return strings.TrimSpace(strings.Join(append(reasons, v.Refusal), " "))
}

// Printable shortens text from a command or a file name, and keeps it from
// controlling the terminal that it is shown on.
func Printable(text string, maxRunes int) string {
	runes := []rune(text[:min(len(text), 4*maxRunes+4)])
	for i, r := range runes {
		if unicode.IsSpace(r) {
			runes[i] = ' '
		} else if !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes], '…')
	}
	return string(runes)
}

// Visible is for text that the user decides on. It drops nothing, and spells out what cannot be seen or would reorder the line.
func Visible(text string) string {
	var out strings.Builder
	for i, r := range text {
		invisible := !unicode.IsPrint(r) || unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) || r == '\u2800'
		switch {
		case r == '\n':
			out.WriteString("⟨newline⟩")
		case invisible:
			fmt.Fprintf(&out, "⟨%U⟩", r)
		case r == ' ' && strings.HasSuffix(text[:i], "                "): // enough of them would push the rest off the screen
			if !strings.HasPrefix(text[i+1:], " ") {
				out.WriteString("⟨spaces⟩")
			}
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
