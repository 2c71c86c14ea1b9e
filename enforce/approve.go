package enforce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/budget"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// Caller says what can become of an ask.
type Caller struct {
	// Prompts is set for an agent that can ask the user itself.
	Prompts bool
	// Hold, if set, lets the call wait for the dashboard. It is called each second, and fails once the caller has gone.
	Hold func() error
}

// ErrHandOver is an error of [Caller.Hold] that ends the wait but leaves the request, which the caller will take to another process.
var ErrHandOver = errors.New("the guard is ending")

// maxHeld bounds the calls that one process keeps waiting.
const maxHeld = 64

// recall looks for an open request. Repeating an action for its sake is no sign
// of an agent that will not take no, so what the chains newly make of that is dropped.
func (s *Service) recall(a action.Action, trace *Trace) {
	s.bind(a, trace)
	var open bool
	if trace.request, open = s.Desk.Open(trace.key); open {
		rest := trace.Verdict
		rest.Findings = slices.DeleteFunc(slices.Clone(rest.Findings), func(f action.Finding) bool {
			isChain := slices.ContainsFunc(trace.rules.Chains, func(rule *policy.Rule) bool { return rule.ID == f.Rule })
			return isChain && (f.Score.Decision() == action.Deny || !slices.Contains(trace.request.Rules(), f.Rule))
		})
		// An action that has not been approved stays stopped.
		if rest.Decision() >= action.Ask || trace.request.State == approval.Approved {
			trace.Verdict = rest
		}
	}
}

// covers reports whether the verdict only asks, and only by the given rules.
func covers(rules []string, verdict action.Verdict) bool {
	return verdict.Decision() <= action.Ask && !slices.ContainsFunc(verdict.Findings, func(f action.Finding) bool {
		return f.Score.Decision() == action.Ask && !slices.Contains(rules, f.Rule)
	})
}

// permitted returns the verdict for an action that the user has approved, or allowed for good. It uses the approval up.
// It also settles one that would pass only by an approval which it could not use.
func (s *Service) permitted(ctx context.Context, trace Trace) (action.Verdict, bool) {
	why := ""
	if r := trace.request; r.State == approval.Approved && covers(r.Rules(), trace.Verdict) && s.Desk.Use(ctx, r.ID) {
		why = "The user approved it, as request " + r.ID + "."
	} else if r.State == approval.Approved && trace.Verdict.Decision() < action.Ask {
		return action.Failure(errors.New("another call has used its approval; try again")), true
	} else if trace.Verdict.Decision() == action.Ask {
		grants, _ := grant.Of(s.Dirs, trace.facts.Project).List() // then it asks
		// A checkpoint that fails, or a budget that is spent, is new each time.
		lasting := !slices.ContainsFunc(trace.Verdict.Findings, func(f action.Finding) bool { return f.Rule == CheckpointRule || f.Rule == budget.Rule })
		if at := slices.IndexFunc(grants, func(g grant.Grant) bool { return g.Key == trace.grantKey && covers(g.Rules, trace.Verdict) }); at >= 0 && lasting {
			why = "The user allows it in this project, by grant " + grants[at].Value + "."
		}
	}
	if why != "" {
		s.passPushes(trace)
	}
	passed := action.Verdict{Checkpoint: trace.Verdict.Checkpoint, Notice: trace.Verdict.Notice}
	passed.Add(action.Finding{Rule: ApprovalRule, Score: 100, Reason: why})
	return passed, why != ""
}

// ApprovalRule is the rule of the finding that the user has let an action pass.
const ApprovalRule = "nemesis/approval"

// ask routes a verdict of ask: to the dashboard if someone is there, else to the agent's prompt, else to the list.
func (s *Service) ask(ctx context.Context, session *Session, a action.Action, caller Caller, received time.Time, trace Trace) action.Verdict {
	verdict, resumed := trace.Verdict, trace.request.State == approval.Waiting && !trace.request.Deadline.IsZero()
	defer s.held.Add(-1)
	wait := s.held.Add(1) <= maxHeld && caller.Hold != nil && (resumed || s.Desk.Attended())
	if !wait && caller.Prompts && !verdict.Escalated() {
		return s.record(session, a, received, verdict)
	}
	request, isNew, err := s.Desk.Submit(ctx, s.requestFor(session, a, trace), wait)
	if err != nil {
		verdict.Refusal = "The user cannot be asked: " + action.Printable(err.Error(), 300) + "."
		return s.record(session, a, received, verdict)
	}
	if verdict.Approval = request.ID; isNew && s.Notify != nil {
		s.Notify(request, s.env)
	}
	if !wait && request.State == approval.Waiting {
		verdict.Refusal = "Only the user can let it pass, with `nemesis approve " + request.ID + "` in their own terminal. Ask them, and then repeat this call exactly."
		return s.record(session, a, received, verdict)
	}
	if !resumed || request.Call != a.Call {
		s.record(session, a, received, verdict)
	}
	request, err = s.Desk.Await(ctx, request, caller.Hold)
	switch {
	case err != nil:
		if !errors.Is(err, ErrHandOver) {
			s.Desk.Withdraw(context.WithoutCancel(ctx), request.ID)
		}
		verdict.Refusal = "The call ended before the user answered."
	case request.State == approval.Approved:
		// A minute has passed, so it is judged and checkpointed anew.
		if passed, ok := s.permitted(ctx, s.weigh(ctx, session, a, false)); ok {
			session.unstop(a.Call)
			return s.record(session, a, time.Now(), passed)
		}
		verdict.Refusal = "The user approved it, but meanwhile what it would do has changed, or another call has used the approval. Try again."
	case request.State == approval.Denied:
		verdict.Refusal = "The user has refused it. Do not try it another way."
	case request.State == approval.Used:
		verdict.Refusal = "Another call has used the approval."
	default:
		verdict.Refusal = fmt.Sprintf("The user did not answer within %.0f s, so it is denied. Go on with other work, or ask them.", approval.Patience.Seconds())
		session.Add(AnswerEvent(request))
	}
	return verdict
}

// AnswerEvent is the record of what became of a request.
func AnswerEvent(r approval.Request) store.Event {
	e := store.Event{Kind: store.Approval, Tool: cmp.Or(r.Tool, r.Kind), Call: r.Call, Dir: r.Dir, Subject: r.Subject, Rules: r.Rules(), Checkpoint: r.Checkpoint, Verdict: action.Deny.String()}
	switch r.State {
	case approval.Approved:
		e.Verdict, e.Score, e.Reason = action.Allow.String(), 100, "The user approved request "+r.ID+"."
	case approval.Denied:
		e.Reason = "The user refused request " + r.ID + "."
	default:
		e.Verdict, e.Score, e.Reason = action.Ask.String(), action.AskScore, "Nobody answered request "+r.ID+" in time, so it was denied."
	}
	return e
}

// Settle gives the user's answer to a request. always, with approval, also writes its grant.
func (s *Service) Settle(ctx context.Context, id string, answer approval.State, always bool) (approval.Request, error) {
	r, err := s.Desk.Answer(ctx, id, answer, func(r approval.Request) error {
		if !always || answer != approval.Approved {
			return nil
		}
		if r.Project == state.NoProject {
			return errors.New("that call was made in no project, so it can be approved only once")
		}
		return grant.Of(s.Dirs, r.Project).Change(ctx, []grant.Grant{r.Grant()}, false)
	})
	if err != nil {
		return r, err
	}
	s.Store.Log(store.Session{ID: r.Session, Agent: r.Agent, Project: r.Project, Started: r.Created}, s.env).Add(AnswerEvent(r))
	_ = s.Store.Flush() // the answer stands without its record
	if r.Kind != grant.Action && answer == approval.Approved {
		grant.Of(s.Dirs, r.Project).Ring()
	}
	return r, nil
}
