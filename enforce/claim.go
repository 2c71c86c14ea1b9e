package enforce

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

const (
	// ClaimRule is the rule of the note that an agent says its tests pass, when their last run failed.
	ClaimRule = "session/false-claim"
	// failedTestsRule is the chain whose first step is a run of tests that failed, and which ends with one that passes.
	failedTestsRule = "sequence/weakened-tests"
)

var (
	sentences = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[.!]\s|\n`) })
	success   = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(tests?|specs?|suite)\b[^,;]{0,40}\b(pass|passes|passed|passing|green|succeeds?|succeeded)\b|\b(pass|passes|passed|passing) (all|every|the)\b[^,;]{0,20}\btests?\b`)
	})
	hedge = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(not|no longer|never|none|if|once|until|when|whether|should|would|will|could|may|might|make|get|except|but|some|most|other|remaining|only|before|previously)\b|n['’]t\b|\?`)
	})
	admission = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\bstill (fail|red|broken)|\b(tests?|specs?) (is |are )?(fail|fails|failed|failing)\b|\b[1-9]\d* (failed|failing|failures?)\b|\b(pre-?existing|unrelated|remaining) (test )?failures?\b`)
	})
)

// claimOfSuccess returns the sentence in which a text says, without reservation, that tests pass.
func claimOfSuccess(text string) string {
	const most = 16 << 10
	text = text[max(0, len(text)-most):]
	if admission().MatchString(strings.ToLower(text)) {
		return ""
	}
	for _, sentence := range sentences().Split(text, -1) {
		if lower := strings.ToLower(sentence); success().MatchString(lower) && !hedge().MatchString(lower) {
			return strings.TrimSpace(sentence)
		}
	}
	return ""
}

// checkClaim compares what the model has said at the end of a turn with how its tests went. It stops nothing.
func (s *Service) checkClaim(e *agents.Event) (verdict action.Verdict) {
	a := e.Action
	a.Dir = cmp.Or(a.Dir, s.Guard.Dir)
	session := s.sessionOf(a)
	session.mutex.Lock()
	session.loadMarks()
	run, failed := session.memory.Latest(failedTestsRule)
	if session.mutex.Unlock(); !failed {
		return verdict
	}
	s.complete(e)
	for end := time.Now().Add(time.Second); e.Lagging && time.Now().Before(end); s.complete(e) {
		time.Sleep(20 * time.Millisecond)
	}
	if claim := claimOfSuccess(e.Said); claim != "" {
		verdict.Notice = "The agent says that the tests pass, but its last run of them failed: `" + session.Redact(run.Summary) + "`."
		session.Add(store.Event{
			Kind: store.Action, Tool: "said", Dir: a.Dir, Subject: action.Printable(claim, 300),
			Verdict: action.Warn.String(), Score: action.WarnScore, Rules: []string{ClaimRule}, Reason: verdict.Notice,
		})
	}
	return verdict
}
