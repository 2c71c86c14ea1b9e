package state

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

// maxEdited is the largest file that an edit is applied to. Of a larger one, only the new text is judged.
const maxEdited = 32 << 20

// Before implements [policy.Facts].
func (s *State) Before(e *action.Effect) string {
	return remember(&s.before, e, func() string {
		content, err := s.Files.Head(e.Target, maxEdited+1)
		if err != nil || len(content) > maxEdited {
			return ""
		}
		return string(content)
	})
}

// After implements [policy.Facts].
func (s *State) After(e *action.Effect) string {
	if e.Edits == nil || e.Has(action.Elsewhere) {
		return ""
	}
	return remember(&s.after, e, func() (text string) {
		if !e.Edits[0].Whole {
			text = s.Before(e)
		}
		for i := 0; i < len(e.Edits) && !s.Failed(); i++ {
			text = applied(text, e.Edits[i])
		}
		return text
	})
}

// applied adds new text at the end if the old is not found, since agents' tools match loosely.
func applied(text string, edit action.Edit) string {
	if edit.Old != "" && !strings.Contains(text, edit.Old) {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	switch found := strings.Count(text, edit.Old); {
	case edit.Whole:
		return edit.New
	case edit.Old == "":
		return text + edit.New
	case found == 0:
		return text + "\n" + edit.New
	case edit.All && len(text)+found*len(edit.New) <= 2*maxEdited:
		return strings.ReplaceAll(text, edit.Old, edit.New)
	}
	return strings.Replace(text, edit.Old, edit.New, 1)
}

// scanned finds a write whose result has a severity.
func scanned(severity scan.Severity) test {
	return func(s *State, e *action.Effect) string {
		signals := remember(&s.signals, e, func() scan.Signals {
			text := s.After(e)
			if text == "" {
				return nil
			}
			signals, err := scan.Text(s.ctx, append(s.targets(e), e.Target)[0], text)
			if s.err = cmp.Or(s.err, err); signals != nil && s.Cleared != nil && s.Cleared(text) {
				return nil
			}
			return signals
		})
		if signals.Severity() != severity {
			return ""
		}
		return fmt.Sprintf("%s (%s)", signals, signals[0].Evidence)
	}
}
