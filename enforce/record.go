package enforce

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// RecordRule is the rule of the finding that the record cannot be written.
const RecordRule = "nemesis/record"

const maxStopped = 20

// refuse denies, and records, a call that could not even be read.
func (s *Service) refuse(a action.Action, cause error) action.Verdict {
	return s.record(s.sessionOf(a), a, time.Now(), action.Failure(cause))
}

// record returns the verdict to give. While nothing can be recorded, nothing passes unasked.
func (s *Service) record(session *Session, a action.Action, received time.Time, verdict action.Verdict) action.Verdict {
	unrecorded := func(err error) {
		verdict.Add(action.Finding{Rule: RecordRule, Score: action.AskScore, Reason: "This call is not recorded: " + action.Printable(err.Error(), 500) + "."})
	}
	if err := s.Store.Err(); err != nil && s.Store.Flush() != nil {
		unrecorded(err)
	}
	event := store.Event{
		Time: received, Kind: store.Action, Tool: a.Tool, Call: a.Call, Dir: a.Dir, Subject: subjectOf(a),
		Verdict: verdict.Score().Decision().String(), Score: int(verdict.Score()), Rules: verdict.Rules(), Reason: verdict.Reason(), Checkpoint: verdict.Checkpoint,
	}
	if verdict.Approval != "" {
		event.Mend = ApproveCommand + verdict.Approval
	} else if verdict.Decision() >= action.Ask {
		event.Mend = s.mendFor(verdict)
	}
	if session.Add(event); verdict.Decision() < action.Ask {
		return verdict
	}
	if err := s.Store.Sync(); err != nil {
		unrecorded(err)
	}
	session.mutex.Lock()
	defer session.mutex.Unlock()
	event.Subject = session.Redact(summaryOf(a))
	session.stopped, session.stops = append(session.stopped[max(0, len(session.stopped)+1-maxStopped):], event), session.stops+1
	return verdict
}

// ApproveCommand starts the mend of a call that has a request. Its id follows.
const ApproveCommand = "nemesis approve "

func subjectOf(a action.Action) string {
	if a.Kind != action.MCP {
		return strings.Join(append([]string{a.Subject}, a.Others...), " ")
	}
	arguments := map[string]any{}
	for name, texts := range a.Arguments {
		if arguments[name] = texts; len(texts) == 1 {
			arguments[name] = texts[0]
		}
	}
	delete(arguments, "content")
	encoded, _ := json.Marshal(arguments) // texts always encode
	return a.Subject + " " + string(encoded)
}

// unstop takes a call that has been approved off the list of those that were stopped.
func (n *Session) unstop(call string) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for at, e := range slices.Backward(n.stopped) {
		if e.Call == call {
			n.stopped, n.stops = slices.Delete(n.stopped, at, at+1), n.stops-1
			return
		}
	}
}

// mendFor says how the user can let such calls pass.
func (s *Service) mendFor(verdict action.Verdict) string {
	var settings []string
	for _, f := range verdict.Findings {
		if f.Score.Decision() >= action.Ask && f.Effect != nil { // the others name their own mend
			settings = append(settings, strconv.Quote(f.Rule)+": warn")
		}
	}
	if settings == nil {
		return ""
	}
	return fmt.Sprintf("run it yourself, or for good put `rules: {%s}` in %s", strings.Join(settings, ", "), filepath.Join(s.Dirs.Config, policy.ConfigFile))
}

// Stopped returns the latest calls that did not go ahead, and the number of all.
func (n *Session) Stopped() (latest []store.Event, all int) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return slices.Clone(n.stopped), n.stops
}

// Tidy applies retention where it is due: to the record and every project once a
// day, and to this project's checkpoints whenever they have grown.
func (s *Service) Tidy(ctx context.Context, project string) error {
	rules, err := (&policy.Loader{Dirs: s.Dirs}).Load("")
	if err != nil {
		return err
	}
	vaults, marker := []*checkpoint.Vault{checkpoint.Open(s.Dirs, project, nil)}, filepath.Join(s.Dirs.State, "tidied")
	last, err := os.Stat(marker)
	daily := err == nil && time.Since(last.ModTime()).Abs() > 24*time.Hour
	if err != nil || daily {
		err = policy.ReplaceFile(marker, nil)
	}
	if size, sizeErr := s.Store.Size(); daily || sizeErr == nil && size > rules.Record.Bytes+rules.Record.Bytes/10 {
		err = errors.Join(err, s.Store.Trim(ctx, rules.Record))
	}
	if daily {
		vaults = append(vaults, checkpoint.All(s.Dirs)...)
	}
	for _, vault := range vaults {
		if ctx.Err() == nil && vault.Due(rules.Checkpoints) {
			_, failure := vault.Prune(ctx, rules.Checkpoints)
			err = errors.Join(err, failure)
		}
	}
	return err
}

// Finish is for a process that has answered one call and will end: it writes the record, and tidies.
func (s *Service) Finish(ctx context.Context) error {
	err := s.Store.Flush()
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, session := range s.sessions {
		err = errors.Join(err, s.Tidy(ctx, session.Project))
	}
	return err
}
