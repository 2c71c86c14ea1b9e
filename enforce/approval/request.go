// Package approval keeps the questions that wait for the user, and their
// answers. Each is a file in the state folder, which no jail can see. So jails,
// the daemon and the command line meet here, and none depends on another.
package approval

import (
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// State is how far a request has come.
type State string

// The states.
const (
	Waiting  State = "waiting"
	Approved State = "approved"
	Used     State = "used"
	Denied   State = "denied"
	Expired  State = "expired"
)

const (
	// listedFor is how long a request can be answered that no call waits for.
	listedFor = 24 * time.Hour
	// validFor is how long an approval can be used, and an outcome be looked up.
	validFor = time.Hour
)

// Patience is how long a call waits for the dashboard.
const Patience = hookbridge.ApprovalTimeout

// Finding is one rule's objection.
type Finding struct {
	Rule   string `json:"rule"`
	Reason string `json:"reason"`
}

// Request is one question. Its texts are redacted, but otherwise as an agent chose them.
type Request struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	// Kind is action, host or port.
	Kind    string `json:"kind"`
	Project string `json:"project"`
	Dir     string `json:"dir,omitempty"`
	Session string `json:"session"`
	Agent   string `json:"agent"`
	Call    string `json:"call,omitempty"`
	Tool    string `json:"tool,omitempty"`
	// Subject is the command, path, host or port. Content is what a write would put there.
	Subject string `json:"subject"`
	Content string `json:"content,omitempty"`
	// Truncated says that those two are not all.
	Truncated  bool      `json:"truncated,omitempty"`
	Findings   []Finding `json:"findings"`
	Checkpoint string    `json:"checkpoint,omitempty"`
	Created    time.Time `json:"created"`
	// Deadline is set while a call waits for the answer.
	Deadline time.Time `json:"deadline,omitzero"`
	Answered time.Time `json:"answered,omitzero"`

	// Key is what it is bound to. Always is the key of the grant that would stand in for it.
	Key    string `json:"-"`
	Always string `json:"-"`
}

// Rules lists those that objected.
func (r Request) Rules() (rules []string) {
	for _, f := range r.Findings {
		rules = append(rules, f.Rule)
	}
	return rules
}

// Grant is the narrowest that makes the question needless in its project.
func (r Request) Grant() grant.Grant {
	if r.Kind == grant.Action {
		const shown = 1000
		return grant.ForAction(r.Always, r.Rules(), r.Subject[:min(len(r.Subject), shown)], r.Dir)
	}
	return grant.Grant{Kind: r.Kind, Value: r.Subject}
}

// age lets time have its effect, so that a request expires even if nobody watches it.
func (r *Request) age(now time.Time) (forgotten bool) {
	end := r.Deadline
	if end.IsZero() {
		end = r.Created.Add(listedFor)
	}
	if r.State == Waiting && now.After(end) {
		r.State, r.Answered = Expired, end
	}
	return r.State != Waiting && now.Sub(r.Answered).Abs() > validFor
}
