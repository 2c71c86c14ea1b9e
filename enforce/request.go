package enforce

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
)

// grantKey names an exact action in an exact folder, with all that it is known to do.
func grantKey(a action.Action, trace *Trace) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q", filepath.Clean(a.Dir), a.Kind, a.Subject)
	for _, other := range a.Others {
		fmt.Fprintf(hash, " %q", other)
	}
	// Beside the subject of the other kinds, an agent gives only such things as a description, which a retry may word anew.
	if a.Kind == action.MCP || a.Kind == action.Write || a.Kind == action.Other {
		fmt.Fprintf(hash, "%q %s", a.Tool, encodeInput(a.Input))
	}
	for i := range trace.Effects {
		e := &trace.Effects[i]
		push := trace.facts.PushOf(e)
		fmt.Fprintf(hash, "%q %d %q %q %q %q %q %q %q", e.Kind, e.Traits, e.Dir, e.Target, e.Names, e.Binary, e.Args, push.Addresses, push.Branches)
		if e.Kind == action.Rewinds {
			fmt.Fprintf(hash, "%q", trace.facts.Branch(e))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// GrantKey returns the key of the grant that would let an action pass as things are now, or "" if it cannot be judged.
func (g *Guard) GrantKey(ctx context.Context, a action.Action) (string, action.Verdict) {
	trace := failClosed(ctx, func(ctx context.Context) (Trace, error) {
		trace, err := g.trace(ctx, a)
		if err == nil {
			trace.grantKey = grantKey(a, &trace)
		}
		return trace, err
	})
	return trace.grantKey, trace.Verdict
}

// bind sets the keys. That of an approval also covers each byte of the scripts that were read.
func (s *Service) bind(a action.Action, trace *Trace) {
	trace.grantKey = grantKey(a, trace)
	trace.key = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s %q %t %q", trace.grantKey, trace.facts.Project, s.jail != nil, trace.scripts)))
}

func encodeInput(input map[string]json.RawMessage) string {
	// Decoding sorts the keys at every depth.
	values := map[string]any{}
	for name, raw := range input {
		var value any
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it was decoded once already
		values[name] = value
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(values) // as above
	return strings.TrimSpace(text.String())
}

// contentOf is what the user must see of an action, beside its subject.
func contentOf(a action.Action) string {
	if a.Kind == action.MCP {
		return encodeInput(a.Input)
	}
	var parts []string
	for _, edit := range a.Edits {
		switch {
		case edit.Old != "" && edit.All:
			parts = append(parts, "Replacing every:", edit.Old, "with:", edit.New)
		case edit.Old != "":
			parts = append(parts, "Replacing:", edit.Old, "with:", edit.New)
		case edit.Whole && edit.New == "":
			parts = append(parts, "The file is left empty.")
		case edit.New == "":
			return encodeInput(a.Input)
		default:
			parts = append(parts, edit.New)
		}
	}
	return strings.Join(parts, "\n")
}

func (s *Service) requestFor(session *Session, a action.Action, trace Trace) approval.Request {
	const most = 64 << 10
	r := approval.Request{
		Kind: grant.Action, Key: trace.key, Always: trace.grantKey, Project: trace.facts.Project, Dir: session.Redact(a.Dir), Session: session.ID, Agent: a.Agent,
		Call: action.Printable(a.Call, 100), Tool: action.Printable(a.Tool, 100), Checkpoint: trace.Verdict.Checkpoint,
	}
	var cut [2]bool
	r.Subject, cut[0] = session.RedactWords(subjectOf(a), most)
	r.Content, cut[1] = session.RedactWords(contentOf(a), most)
	r.Truncated = cut[0] || cut[1]
	for _, f := range trace.Verdict.Findings {
		if f.Score.Decision() != action.Ask {
			continue
		}
		if f.Effect != nil {
			if push := trace.facts.PushOf(f.Effect); strings.Join(push.Branches, "") != "" {
				f.Reason += " It goes to " + action.Printable(strings.Join(push.Branches, ", ")+" on "+push.Remote, 300) + "."
			}
		}
		reason, _ := session.RedactWords(f.Reason, most)
		r.Findings = append(r.Findings, approval.Finding{Rule: f.Rule, Reason: reason})
	}
	return r
}
