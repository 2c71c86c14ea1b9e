package enforce

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/budget"
	"github.com/nemesis-sandbox/nemesis/enforce/judge"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/redact"
	"github.com/nemesis-sandbox/nemesis/enforce/sequence"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// Service is the guard with a memory and with side effects: it follows chains,
// keeps budgets, asks the judge, takes checkpoints and writes the record. It is
// safe for concurrent use.
type Service struct {
	// Guard may be set later, but before the first action.
	Guard *Guard
	Dirs  policy.Dirs
	Store *store.Store
	Desk  approval.Desk
	// Notify, if set, is told of each new request, with the environment of its caller. Seen is told of each call. Neither may block.
	Notify func(r approval.Request, env []string)
	Seen   func(*Session)

	// Brokered, if set, reports whether pushes to a remote go through a jail's broker.
	Brokered func(remote string) bool
	// Diagnose, if set, is given what each tool has printed, and may [Service.Tell] of it.
	Diagnose func(output string)

	// env has the judge's key, and the secrets to redact.
	env []string
	// jail, if set, is the session of every action, whatever the agent says.
	jail *Session
	*memory
}

// memory is what every view of a service shares.
type memory struct {
	judge     judge.Judge
	held      atomic.Int32
	heard     atomic.Bool
	mutex     sync.Mutex
	sessions  map[string]*Session
	passes    []pushPass
	news      []string
	announced []string
}

// NewService takes the judge's key, and the secrets to redact, from this process's environment.
func NewService(dirs policy.Dirs, guard *Guard) *Service {
	s := &Service{Guard: guard, Dirs: dirs, Store: store.Open(dirs), Desk: approval.Of(dirs), env: os.Environ(), memory: &memory{sessions: map[string]*Session{}}}
	s.judge.Cache = s.Store
	return s
}

// For returns the service as another process would have it, that has this folder and environment.
func (s *Service) For(dir string, env []string) *Service {
	view, guard := *s, *s.Guard
	guard.Dir, guard.Env = dir, env
	view.Guard, view.env = &guard, env
	return &view
}

// NotifyDesktop is a [Service].Notify.
func NotifyDesktop(r approval.Request, env []string) { go approval.NotifyDesktop(r, env, nil) }

// HostService is [HostGuard] as a service.
func HostService() (*Service, error) {
	dirs, err := policy.UserDirs()
	return NewService(dirs, HostGuard()), err
}

// Session is what the service remembers about one.
type Session struct {
	*store.Log
	// InProject is false if its Project is only the folder that the agent was in, such as the home.
	InProject bool
	// shared is a session whose next call another process may judge.
	shared bool
	first  *firstCheckpoint // only in a jail

	mutex  sync.Mutex
	loaded bool
	memory sequence.Memory
	meter  budget.Meter
	// stopped are the latest calls that were asked about or denied, of stops in all.
	stopped   []store.Event
	stops     int
	sightings []Sighting

	// tips are the commits that the project had when the session started.
	learningTips sync.Once
	tips         []string
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))[:8]
}

func (s *Service) sessionOf(a action.Action) *Session {
	if s.jail != nil {
		return s.jail
	}
	project := s.Guard.projectOf(a)
	inProject := project != state.NoProject
	if !inProject {
		project = action.Printable(cmp.Or(a.Start, a.Dir, s.Guard.Dir), 1000)
	}
	row := store.Session{ID: digest(a.Agent, a.Session, project), Agent: a.Agent, Project: project, Level: HooksLevel, Started: time.Now()}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.sessions[row.ID] == nil {
		const maxSessions = 1000
		if len(s.sessions) == maxSessions {
			clear(s.sessions)
		}
		s.sessions[row.ID] = s.Resume(row)
		s.sessions[row.ID].InProject = inProject
	}
	return s.sessions[row.ID]
}

// HooksLevel is the level of a session outside a jail.
const HooksLevel = "hooks"

// Resume returns a session outside a jail, which the service does not remember.
func (s *Service) Resume(row store.Session) *Session {
	return &Session{Log: s.Store.Log(row, s.env), InProject: true, shared: true}
}

// Handle judges an action and acts on the verdict. An ask or deny is on disk when it returns.
// The report of an outcome is never objected to.
func (s *Service) Handle(ctx context.Context, a action.Action, caller Caller) action.Verdict {
	a.Dir = cmp.Or(a.Dir, s.Guard.Dir)
	session, received := s.sessionOf(a), time.Now()
	if session.Learn(s.env); s.Seen != nil {
		s.Seen(session)
	}
	trace := s.weigh(ctx, session, a, true)
	if a.Outcome != nil {
		return s.scanWritten(ctx, session, trace)
	}
	s.noteSecrets(trace)
	if trace.key != "" {
		if passed, ok := s.permitted(ctx, trace); ok {
			return s.record(session, a, received, passed)
		}
	}
	if trace.Verdict.Decision() == action.Ask {
		return s.ask(ctx, session, a, caller, received, trace)
	}
	return s.record(session, a, received, trace.Verdict)
}

// weigh reaches a verdict, and takes the checkpoint for it. Only the first time does the action count as a step of the session.
func (s *Service) weigh(ctx context.Context, session *Session, a action.Action, first bool) Trace {
	start := time.Now()
	return failClosed(ctx, func(ctx context.Context) (Trace, error) {
		trace, err := s.Guard.trace(ctx, a)
		if err != nil {
			return trace, err
		}
		if first {
			session.follow(a, &trace, s.Store)
		}
		if trace.facts.Err() != nil || a.Outcome != nil {
			return trace, trace.facts.Err()
		}
		holdUp(s.Dirs, a, &trace, session.Sightings())
		s.escalatePushes(&trace)
		// What comes next may be slow, and must leave time to answer.
		ctx, cancel := context.WithDeadlineCause(ctx, start.Add(patience), errImpatient)
		defer cancel()
		s.secondOpinion(ctx, a, &trace, session.Redact)
		if !first || trace.Verdict.Decision() >= action.Ask {
			s.recall(a, &trace)
		}
		if s.protect(ctx, a, &trace, session); trace.key == "" && trace.Verdict.Decision() == action.Ask {
			s.recall(a, &trace)
		}
		return trace, nil
	})
}

const patience = 9 * time.Second

var errImpatient = fmt.Errorf("it would take longer than %s", patience)

// Check is [Guard.Explain] with the judge's opinion, if that is on. It records nothing.
// With a memory, the action is the next of a session.
func (s *Service) Check(ctx context.Context, a action.Action, memory *sequence.Memory) Trace {
	return failClosed(ctx, func(ctx context.Context) (Trace, error) {
		trace, err := s.Guard.trace(ctx, a)
		if err == nil && memory != nil {
			observe(memory, trace.rules.Chains, a, &trace)
		}
		if err == nil {
			holdUp(s.Dirs, a, &trace, nil)
			s.secondOpinion(ctx, a, &trace, func(text string) string {
				return redact.For(s.env, trace.facts.Project).Text(text, 2*judge.MaxCommand)
			})
		}
		return trace, err
	})
}

func (s *Service) secondOpinion(ctx context.Context, a action.Action, trace *Trace, redact func(string) string) {
	if trace.rules.Judge == nil || a.Kind != action.Run || trace.Verdict.Decision() >= action.Ask {
		return
	}
	if doubts := judge.Doubts(trace.Effects, trace.rules); doubts != nil {
		if finding := s.judge.Opinion(ctx, trace.rules.Judge, s.env, redact(a.Subject), doubts); finding.Score.Decision() > action.Allow {
			trace.Verdict.Add(finding)
		}
	}
}

// follow applies what depends on the session's past: chains, and the budget.
func (n *Session) follow(a action.Action, trace *Trace, record *store.Store) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	n.loadMarks()
	marks := observe(&n.memory, trace.rules.Chains, a, trace)
	if n.shared && marks != nil {
		n.AddMarks(marks)
		_ = record.Flush() // the next call must find them; a failure asks
	}
	if a.Outcome != nil {
		n.noteApproval(a, record)
	} else if trace.rules.Budget.Tokens > 0 {
		n.keepBudget(a, trace, record)
	}
}

// loadMarks needs the session's mutex.
func (n *Session) loadMarks() {
	if n.shared && !n.loaded {
		marks, _ := n.Marks() // a failure asks, when the call is recorded
		n.memory.Add(marks...)
	}
	n.loaded = true
}

// observe adds the findings of chains to the verdict, and returns the new marks.
func observe(memory *sequence.Memory, chains []*policy.Rule, a action.Action, trace *Trace) []sequence.Mark {
	const longest = 300
	findings, marks := memory.Observe(chains, sequence.Call{
		ID: action.Printable(a.Call, 100), Summary: action.Printable(summaryOf(a), longest), Time: time.Now(),
		Effects: trace.Effects, Facts: trace.facts, Verdict: trace.Verdict, Outcome: a.Outcome,
	})
	for _, finding := range findings {
		trace.Verdict.Add(finding)
	}
	return marks
}

func (n *Session) keepBudget(a action.Action, trace *Trace, record *store.Store) {
	key := "budget " + n.ID
	if n.shared && n.meter.Files == nil {
		_ = json.Unmarshal([]byte(record.Recall(key)), &n.meter) // or it reads from the start
	}
	agent, err := agents.Named(a.Agent)
	if err == nil && agent.Usage == nil {
		err = errors.New(agent.Title + " tells a hook nothing of its usage")
	} else if err == nil {
		err = n.meter.Read(trace.facts.Files, a.Transcript, agent.Usage)
	}
	if err != nil {
		reason := "The session's tokens cannot be counted: " + action.Printable(err.Error(), 300) + ". Ask the user, who can remove the budget from nemesis's config.yaml."
		trace.Verdict.Add(action.Finding{Rule: budget.Rule, Score: action.AskScore, Reason: reason})
	}
	if n.meter.Judge(trace.rules.Budget, &trace.Verdict); n.shared {
		kept, _ := json.Marshal(n.meter) // plain values always encode
		record.Remember(key, string(kept))
	}
}

func summaryOf(a action.Action) string {
	if a.Kind == action.Run {
		return a.Subject
	}
	return a.Tool + " " + a.Subject
}

// noteApproval records that a call ran although it was asked about.
func (n *Session) noteApproval(a action.Action, record *store.Store) {
	asked := n.stopped
	if n.shared && a.Call != "" {
		asked, _ = record.Events(store.Filter{Session: n.ID, Verdicts: []string{action.Ask.String()}, Limit: maxStopped}) // then it goes unnoted
	}
	isCall := func(e store.Event) bool { return e.Call == a.Call }
	at := slices.IndexFunc(asked, isCall)
	if at < 0 || a.Call == "" {
		return
	}
	e := asked[at]
	if !n.shared {
		n.stopped, n.stops = slices.Delete(n.stopped, at, at+1), n.stops-1
	} else if noted, _ := record.Events(store.Filter{Session: n.ID, Kinds: []string{string(store.Approval)}, Limit: maxStopped}); slices.ContainsFunc(noted, isCall) {
		return
	}
	if strings.HasPrefix(e.Mend, ApproveCommand) {
		return // the user has answered elsewhere, which is recorded
	}
	n.Add(store.Event{Kind: store.Approval, Tool: e.Tool, Call: e.Call, Dir: e.Dir, Subject: e.Subject, Score: e.Score, Rules: e.Rules, Checkpoint: e.Checkpoint})
}
