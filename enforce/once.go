package enforce

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// An agent may have the hook in several files, its own and another agent's, and then
// sends each call by all those routes, at once or in turn. Judged twice, a call would
// use its approval up and be denied, and would count twice in chains. So the first
// leaves its verdict in a slot for the others. Slots are files, because without a
// daemon each route has a process of its own.

// twinWindow is how long after its verdict a call can still come by another route.
const twinWindow = 2 * time.Second

type slot struct {
	// Call is a digest of what it would do, and ID the agent's own, which not every route gives.
	Call, ID string
	Routes   []string
	// Settled is zero while the call is judged.
	Settled time.Time
	Verdict action.Verdict
}

func callKey(e *agents.Event) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %d %q %q %q %q %q %q", e.Agent, e.Session, e.Phase, e.Kind, e.Dir, e.Subject, e.Others, e.Said, e.Arguments)
	for _, edit := range e.Edits {
		fmt.Fprintf(hash, "%d %d %t %t", len(edit.Old), len(edit.New), edit.All, edit.Whole)
		_, _ = io.WriteString(hash, edit.Old+edit.New) // a hash takes everything
	}
	if e.Kind == action.MCP || e.Kind == action.Other {
		fmt.Fprintf(hash, "%q %s", e.Tool, encodeInput(e.Input))
	}
	if e.Outcome != nil {
		fmt.Fprint(hash, e.Outcome.Failed)
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// once returns the verdict that the call has just had by another route, or else decides. Whatever goes wrong, it decides.
func (s *Service) once(e *agents.Event, hold func() error, decide func(hold func() error) action.Verdict) action.Verdict {
	key := callKey(e)
	if s.jail != nil { // a jail cannot leave verdicts for calls outside it
		key += s.jail.ID
	}
	file, err := s.openSlot(key[:2])
	if err != nil {
		return decide(hold)
	}
	defer file.Close()
	if !awaitSlot(file, key, hold) {
		return decide(hold)
	}
	kept, id := readSlot(file), action.Printable(e.Call, 200)
	if kept.Call == key && (kept.ID == id || kept.ID == "" || id == "") && time.Since(kept.Settled).Abs() < twinWindow && !slices.Contains(kept.Routes, e.Route) {
		kept.Routes = append(kept.Routes, e.Route)
		writeSlot(file, kept)
		return kept.Verdict
	}
	writeSlot(file, slot{Call: key})
	// That one route has stopped waiting is no verdict for the others.
	gone, watched := error(nil), hold
	if hold != nil {
		watched = func() error { gone = hold(); return gone }
	}
	verdict := decide(watched)
	if gone != nil {
		return verdict
	}
	kept = slot{Call: key, ID: id, Routes: []string{e.Route}, Settled: time.Now()}
	if verdict.Decision() >= action.Ask {
		session := s.sessionOf(e.Action)
		kept.Verdict = action.Verdict{Recovery: verdict.Recovery, Refusal: verdict.Refusal}
		for _, f := range verdict.Findings {
			kept.Verdict.Add(action.Finding{Rule: f.Rule, Score: f.Score, Escalate: f.Escalate, Reason: session.Redact(f.Reason)})
		}
	}
	writeSlot(file, kept)
	return verdict
}

func (s *Service) openSlot(name string) (*os.File, error) {
	dir := filepath.Join(s.Dirs.State, "calls")
	file, err := os.OpenFile(dir+"/"+name, os.O_RDWR|os.O_CREATE, 0o600)
	if os.IsNotExist(err) && s.Dirs.OpenState() == nil && os.MkdirAll(dir, 0o700) == nil {
		return os.OpenFile(dir+"/"+name, os.O_RDWR|os.O_CREATE, 0o600)
	}
	return file, err
}

// awaitSlot locks a slot. It waits for the same call, which may be waiting for the user, but only for a moment for another.
func awaitSlot(file *os.File, key string, hold func() error) bool {
	const moment = 5 * time.Millisecond
	start, held := time.Now(), time.Now()
	for pause := 100 * time.Microsecond; ; pause = min(2*pause, 20*time.Millisecond) {
		if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != syscall.EWOULDBLOCK {
			return err == nil
		}
		if waited := time.Since(start); waited > moment && readSlot(file).Call != key || waited > hookbridge.WaitingTimeout {
			return false
		}
		if time.Sleep(pause); hold != nil && time.Since(held) > time.Second {
			if held = time.Now(); hold() != nil {
				return false
			}
		}
	}
}

// readSlot passes over what a longer content has left at the end.
func readSlot(file *os.File) (kept slot) {
	const most = 1 << 20
	if json.NewDecoder(io.NewSectionReader(file, 0, most)).Decode(&kept) != nil {
		return slot{}
	}
	return kept
}

func writeSlot(file *os.File, kept slot) {
	content, _ := json.Marshal(kept) // plain values always encode
	if _, err := file.WriteAt(content, 0); err != nil {
		_ = file.Truncate(0) // half of an old verdict must not be read with half of a new one
	}
}
