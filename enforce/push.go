package enforce

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// A push from a jail over ssh is judged twice: as a command, if a hook sees that, and by what it sends to the broker.
// The broker cannot know what the user said at an agent's own prompt. So such a push is asked
// about only where nemesis hears the answer, and an approval of the command covers the push that follows.

// pushPass lets one push to a branch through the broker.
type pushPass struct {
	// branch may be a tag, or * for all.
	branch  string
	removes bool
	until   time.Time
}

// escalatePushes keeps the agent's prompt from answering for a push that the broker will see.
func (s *Service) escalatePushes(trace *Trace) {
	for i, f := range trace.Verdict.Findings {
		if s.Brokered != nil && f.Effect != nil && f.Effect.Kind == action.Pushes && s.Brokered(trace.facts.PushOf(f.Effect).Remote) {
			trace.Verdict.Findings[i].Escalate = true
		}
	}
}

// passPushes notes those of a command that the user has approved.
func (s *Service) passPushes(trace Trace) {
	const life = 10 * time.Minute // the command may build and test first
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for i := 0; s.Brokered != nil && i < len(trace.Effects); i++ {
		for _, branch := range trace.facts.PushOf(&trace.Effects[i]).Branches {
			s.passes = append(s.passes, pushPass{branch, trace.Effects[i].Has(action.Removing), time.Now().Add(life)})
		}
	}
}

// usePasses uses up those for each of a push's effects, if all have one.
func (s *Service) usePasses(trace Trace) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.passes = slices.DeleteFunc(s.passes, func(p pushPass) bool { return time.Now().After(p.until) })
	var used []pushPass
	for i := range trace.Effects {
		for _, branch := range trace.facts.PushOf(&trace.Effects[i]).Branches {
			at := slices.IndexFunc(s.passes, func(p pushPass) bool {
				return (p.branch == "*" || p.branch == branch || "tags/"+p.branch == branch) && p.removes == trace.Effects[i].Has(action.Removing)
			})
			if at < 0 {
				return false
			}
			used = append(used, s.passes[at])
		}
	}
	s.passes = slices.DeleteFunc(s.passes, func(p pushPass) bool { return slices.Contains(used, p) })
	return used != nil
}

// JudgePush returns the guard's objection to what the broker has seen a push send.
func (s *Service) JudgePush(ctx context.Context, dir, command string) error {
	a := action.Action{Agent: s.jail.Agent, Kind: action.Run, Tool: "ssh", Dir: dir, Subject: command, Call: rand.Text()}
	trace := s.Guard.Explain(ctx, a)
	verdict := trace.Verdict
	switch {
	case verdict.Decision() == action.Ask && s.usePasses(trace):
		verdict = action.Verdict{Findings: []action.Finding{{Rule: ApprovalRule, Score: 100, Reason: "The user approved the command that made this push."}}}
		fallthrough
	case verdict.Decision() < action.Ask:
		verdict = s.record(s.jail, a, time.Now(), verdict)
	default:
		if verdict = s.Handle(ctx, a, Caller{Hold: ctx.Err}); verdict.Decision() < action.Ask {
			s.usePasses(trace) // those that its own approval has left
		}
	}
	if verdict.Decision() >= action.Ask {
		return errors.New(verdict.Reason())
	}
	return nil
}
