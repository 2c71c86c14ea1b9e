package enforce

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/enforce/watch"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// The rules of the defender. The first two are built-in rules, whose verdicts the watcher follows too.
const (
	MaliciousRule  = "scan/malicious"
	SuspiciousRule = "scan/suspicious"
	QuarantineRule = "nemesis/quarantine"
)

// Fate is what the defender did about a file.
type Fate uint8

// The fates.
const (
	// Noted is a file that is only suspicious.
	Noted Fate = iota
	// Reported is malicious, but was left in place on purpose.
	Reported
	Quarantined
	// Loose is malicious, and could not be moved.
	Loose
	// Unread could not be scanned.
	Unread
)

// Sighting is one file that the defender has something to say about.
type Sighting struct {
	Name   string
	Fate   Fate
	Reason string
}

// Defender returns the watcher of a project, from now on. session gives the one that
// is at work there, and untrusted are the folders that the agent can change.
func (s *Service) Defender(session func() *Session, untrusted []string) *watch.Watcher {
	const coarsestTick = 10 * time.Millisecond
	return &watch.Watcher{
		Project: session().Project, Since: time.Now().Add(-coarsestTick),
		Found: func(ctx context.Context, suspect quarantine.Suspect) {
			s.found(ctx, session(), suspect, repo.Git{Untrusted: untrusted})
		},
		Failed: func(name string, err error) {
			session().sight(Sighting{name, Unread, "It could not be scanned: " + action.Printable(err.Error(), 300) + "."}, store.Event{Verdict: action.Warn.String(), Score: action.WarnScore})
		},
	}
}

// scanWritten scans what a call has written, so that the next one is held up even where no watcher runs, or it lags.
func (s *Service) scanWritten(ctx context.Context, session *Session, trace Trace) (verdict action.Verdict) {
	const patience = 2 * time.Second // then it is left to the watcher
	if trace.facts == nil {
		return verdict
	}
	names := trace.facts.Written(trace.Effects)
	if names == nil {
		return verdict
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	known := session.Sightings()
	s.Defender(func() *Session { return session }, trace.facts.Jail).Scan(ctx, names)
	for _, sighting := range session.Sightings() {
		if _, written := slices.BinarySearch(names, sighting.Name); written && sighting.Fate == Quarantined && !slices.Contains(known, sighting) {
			verdict.Notice = action.Printable(sighting.Name, 200) + " is in quarantine. " + sighting.Reason
		}
	}
	return verdict
}

func (s *Service) found(ctx context.Context, session *Session, suspect quarantine.Suspect, git repo.Git) {
	if quarantine.Cleared(s.Dirs, suspect.Content()) {
		return
	}
	malicious, rule := suspect.Signals.Severity() == scan.Malicious, SuspiciousRule
	if malicious {
		rule = MaliciousRule
	}
	// Rules that do not load change nothing.
	decision, on := action.Deny, true
	if rules, err := s.Guard.Policy(session.Project); err == nil {
		decision, on = rules.VerdictOf(rule)
	}
	what := fmt.Sprintf("It is %s: %s.", suspect.Signals.Severity(), suspect.Signals)
	committed := sync.OnceValue(func() bool { return session.hasCommitted(ctx, suspect, git) })
	if suspect.Signals.OnlyRunsOnHost() {
		if committed() { // as after a switch of branch
			return
		}
		what = "It is new, and could run something outside the jail (" + suspect.Signals[0].Evidence + ")."
	}
	sighting, event := Sighting{suspect.Name, Reported, what}, store.Event{Verdict: action.Warn.String(), Score: action.WarnScore, Rules: []string{rule}}
	switch {
	case !on:
		return
	case !malicious:
		sighting.Fate = Noted
	case decision < action.Ask:
		sighting.Reason += " Your rules leave it in place."
	case committed():
		sighting.Reason += " It is as it was committed before the session, and stays in place."
	case suspect.Unfinished:
		sighting.Fate, sighting.Reason, event.Verdict, event.Score = Loose, what+" It cannot be moved while a process is writing to it.", action.Deny.String(), 0
	default:
		item, err := quarantine.Of(s.Dirs, suspect.Root.Name()).Hold(ctx, suspect, session.ID)
		event.Verdict, event.Score = action.Deny.String(), 0
		switch {
		case errors.Is(err, quarantine.ErrChanged) || err != nil && ctx.Err() != nil:
			return
		case err != nil:
			sighting.Fate, sighting.Reason = Loose, what+" It could not be quarantined: "+action.Printable(err.Error(), 300)+"."
		default:
			sighting.Fate, sighting.Reason, event.Mend = Quarantined, what+" Review it with `nemesis quarantine show "+item.ID+"`.", "nemesis quarantine restore "+item.ID
		}
	}
	if sighting.Fate == Quarantined && suspect.Signals.OnlyRunsOnHost() {
		s.Tell(action.Printable(suspect.Name, 200) + " is held for the user's review, since it could run something outside the jail. Tell them, and do not make it again.")
	}
	session.sight(sighting, event)
}

// hasCommitted reports whether a commit from before the session has the file's bytes.
func (n *Session) hasCommitted(ctx context.Context, suspect quarantine.Suspect, git repo.Git) bool {
	return n.committed(ctx, suspect.Root, suspect.Name, git, func(ctx context.Context, r repo.Repo, tips []string, name string) bool {
		return git.Holds(ctx, r, tips, name, suspect.File, suspect.Info.Size())
	})
}

// committed puts a question to the repository that a file is in, with its commits from before the session and the file's path there.
func (n *Session) committed(ctx context.Context, root *os.Root, name string, git repo.Git, holds func(context.Context, repo.Repo, []string, string) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	r, isRepo := repo.Open(n.Project)
	if !isRepo || root.Name() != n.Project {
		return false
	}
	n.learningTips.Do(func() {
		if n.first != nil {
			select {
			case <-n.first.done:
				if n.first.err == nil {
					n.tips, _ = n.first.vault.Tips(ctx, n.first.taken) // then no commit counts
					return
				}
			case <-time.After(time.Second):
			}
		}
		// A commit's date is whatever its author says, so this is second best.
		out, _ := git.Run(ctx, r, "rev-list", "-1", "--before="+n.Started.Add(-time.Second).Format(time.RFC3339), "HEAD", "--")
		n.tips = strings.Fields(out)
	})
	// A submodule's commit is the one that the repository around it had.
	tips := n.tips
	for at := 0; at < len(name) && len(tips) > 0; at++ {
		if name[at] != '/' {
			continue
		}
		if inner, isRepo := repo.Open(r.WorkTree + "/" + name[:at]); isRepo && rootfs.RealPath(inner.CommonDir) == rootfs.RealPath(r.CommonDir) {
			r, name, at = inner, name[at+1:], -1 // a linked work tree has the same commits
		} else if isRepo {
			out, _ := git.Run(ctx, r, "--no-replace-objects", "rev-parse", "--verify", "-q", tips[0]+":"+name[:at]) // it may be no submodule
			r, tips, name, at = inner, strings.Fields(out), name[at+1:], -1
		}
	}
	return holds(ctx, r, tips, name)
}

// sight records a sighting, unless it repeats the last one of that file.
func (n *Session) sight(sighting Sighting, event store.Event) {
	const maxSightings = 1000
	n.mutex.Lock()
	defer n.mutex.Unlock()
	switch at := slices.IndexFunc(n.sightings, func(old Sighting) bool { return old.Name == sighting.Name && old.Fate != Quarantined }); {
	case at >= 0 && n.sightings[at] == sighting:
		return
	case at >= 0:
		n.sightings[at] = sighting
	case len(n.sightings) < maxSightings || sighting.Fate == Loose && len(n.sightings) < 2*maxSightings:
		n.sightings = append(n.sightings, sighting)
	}
	event.Kind, event.Dir, event.Subject, event.Reason = store.File, n.Project, sighting.Name, sighting.Reason
	n.Add(event)
}

// Sightings lists what the defender has found in the session.
func (n *Session) Sightings() []Sighting {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return slices.Clone(n.sightings)
}

// holdUp denies whatever could change or run something, while malware from the project waits for the user.
func holdUp(dirs policy.Dirs, a action.Action, trace *Trace, sightings []Sighting) {
	if a.Kind != action.Run && !slices.ContainsFunc(trace.Effects, func(e action.Effect) bool {
		return e.Kind == action.Writes || e.Kind == action.Deletes || e.Kind == action.Runs
	}) {
		return
	}
	deny := func(reason string) { trace.Verdict.Add(action.Finding{Rule: QuarantineRule, Reason: reason}) }
	for _, sighting := range sightings {
		if sighting.Fate != Loose {
			continue
		}
		if _, err := trace.facts.Files.Lstat(filepath.Join(trace.facts.Project, sighting.Name)); err == nil {
			deny("Commands and writes are paused because of " + action.Printable(sighting.Name, 200) + ". " + sighting.Reason + " Stop, and ask the user to remove it.")
		}
	}
	shelf := quarantine.Of(dirs, trace.facts.Project)
	if pending, err := shelf.Pending(); err != nil {
		deny("The quarantine cannot be read: " + action.Printable(err.Error(), 300) + ". Ask the user.")
	} else if pending > 0 && shelf.HoldsMalware() {
		what := fmt.Sprint(pending, " files are")
		if items, _ := shelf.List(); pending == 1 && len(items) == 1 { // `nemesis quarantine list` says what is wrong
			what = fmt.Sprintf("%s (%s) is", action.Printable(items[0].Name(), 200), items[0].Signals)
		}
		deny("Commands and writes are paused, since " + what + " in quarantine as malware. Stop, and tell the user to run `nemesis quarantine list` in their own terminal, and then to purge or restore.")
	}
}
