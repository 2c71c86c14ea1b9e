package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/throttle"
)

// denialLog records what the BPF programs refuse, and keeps some for the summary.
type denialLog struct {
	record  *enforce.Session
	gateway *egress.Gateway
	walls   *walls
	project string

	mutex        sync.Mutex
	told         throttle.Repeats[[2]string]
	summary      []string
	tell         func(what, mend string)
	repositories []string
}

func (l *denialLog) add(d ruleset.Denial) {
	by, path := action.Printable(d.Process, 16), l.walls.pathOf(d)
	switch {
	case d.Reason == ruleset.UnlistedAddress && d.To != ruleset.CanaryAddress:
		l.gateway.Refused(d.To, by, d.Act == ruleset.Connect, d.Act == ruleset.Aim)
		return
	case path == "":
		return
	case d.Reason == ruleset.NewRepository:
		l.noteRepository(filepath.Dir(path))
		return
	case d.Reason == ruleset.SecretFile:
		l.walls.reconsider(path)
	}
	event := l.explain(d, path)
	event.Tool = fmt.Sprintf("%s (pid %d)", by, d.PID)

	const remembered = 1000
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if !l.told.Admit([2]string{by, event.Subject}) {
		return
	}
	if l.record.Add(event); event.Verdict == action.Deny.String() {
		l.tell("to "+action.Printable(event.Subject, 200), action.Printable(event.Mend, 300))
	}
	line := "the kernel refused to " + action.Printable(event.Subject, 200) + "; to allow it: " + action.Printable(event.Mend, 300)
	if event.Verdict == action.Deny.String() && len(l.summary) < remembered && !slices.Contains(l.summary, line) {
		l.summary = append(l.summary, line)
	}
}

func (l *denialLog) explain(d ruleset.Denial, path string) store.Event {
	name := strings.TrimPrefix(path, l.project+"/")
	event := store.Event{Kind: store.Kernel, Dir: l.project, Subject: d.Act.String() + " " + name, Verdict: action.Deny.String()}
	set := func(rule, reason, mend string) {
		event.Rules, event.Reason, event.Mend = []string{"kernel/" + rule}, reason, mend
	}
	class, what, covering := policy.HostRun, "run or obeyed by a program outside the jail", path
	if d.Reason == ruleset.SecretFile {
		class, what = policy.Secret, "a secret"
	}
	// A grant lifts a rule at the name that the rule is for, which may be a folder above.
	for dir := path; rootfs.Within(dir, l.project) && dir != l.project; dir = filepath.Dir(dir) {
		if row := policy.MatchBelow(dir[len(l.project)+1:]); row != nil && row.Class == class {
			what, covering = row.What, dir
		}
	}
	switch d.Reason {
	case ruleset.SecretFile:
		set("secret", "By its name, this file is "+what+", and the jail did not write it.", "nemesis allow read "+rootfs.Quote(path))
	case ruleset.RefusedProgram:
		event.Subject = "run or read " + name
		set("program", "Your config lists this program.", "remove it from refusePrograms in config.yaml")
	case ruleset.TooDeep:
		set("depth", fmt.Sprintf("A path more than %d names below the project cannot be judged.", ruleset.MaxDepth), "do it outside the jail, or use --level jail")
	case ruleset.Crossing:
		event.Subject, event.Verdict, event.Score = "move a folder to "+name, action.Warn.String(), action.WarnScore
		set("move", "Other rules hold there, so the folder must be copied, as mv then does by itself.", "copy it, and remove the original")
	default:
		set("host-run", "This is "+what+", or leads to such a file.", "nemesis allow write "+rootfs.Quote(covering))
	}
	return event
}

func (l *denialLog) noteRepository(dir string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	const latest = 1000
	l.repositories = append(l.repositories[max(0, len(l.repositories)-latest):], dir)
}

// newRepositories lists those that the jail made and has left, in which the kernel held nothing back.
func (l *denialLog) newRepositories() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(l.repositories))), func(dir string) bool {
		_, err := os.Lstat(dir)
		return err != nil || dir == l.project
	})
}

// finish is called after the last denial.
func (l *denialLog) finish(lost uint64) {
	if lost == 0 {
		return
	}
	text := fmt.Sprintf("%d more refusals by the kernel came too fast to be recorded", lost)
	l.record.Add(store.Event{Kind: store.Kernel, Subject: text, Verdict: action.Warn.String(), Score: action.WarnScore, Rules: []string{"kernel/lost"}})
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.summary = slices.Insert(l.summary, 0, text)
}

func (l *denialLog) lines() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.summary)
}

// inNewRepository reports whether a path lies in one that the jail has made, where the kernel refuses nothing.
func (l *denialLog) inNewRepository(path string) bool {
	return rootfs.WithinAny(path, l.newRepositories())
}
