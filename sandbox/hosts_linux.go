package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// maxAppeals bounds the questions about hosts that one jail can put to the user.
const maxAppeals = 20

// hosts keeps a running jail's allowlist in step with grants and approvals, and asks for the latter.
type hosts struct {
	*session
	listing sync.WaitGroup

	// refreshing guards the next two. applied is nil after a failure.
	refreshing        sync.Mutex
	applied, approved egress.Allowlist

	mutex sync.Mutex
	// asked has the latest request for each value.
	asked map[string]approval.Request
	// unanswered are the values that a connection has waited for in vain.
	unanswered []string
}

// refresh applies hosts and ports as `nemesis allow` and approvals change them, and paths as far as the kernel's rules go.
func (h *hosts) refresh(ctx context.Context) error {
	h.refreshing.Lock()
	defer h.refreshing.Unlock()
	grants, err := h.book().List()
	if err != nil {
		return err
	}
	for _, r := range h.service.Desk.Unused(grant.Host, grant.Port) {
		h.mutex.Lock()
		_, askedHere := h.asked[r.Subject]
		h.mutex.Unlock()
		// One session uses an approval up, and keeps it to its end. If a grant was given with it, that alone decides.
		if r.Project == h.project && (askedHere || !h.book().Runs(r.Session)) && h.service.Desk.Use(ctx, r.ID) && !slices.ContainsFunc(grants, r.Grant().Same) {
			h.approved = append(h.approved, hostsOf([]grant.Grant{r.Grant()})...)
		}
	}
	if allowed := slices.Concat(h.allowed, hostsOf(grants), h.approved); h.applied == nil || !slices.Equal(allowed, h.applied) {
		sockets, captureErr := h.jail.Capture(h.gateway.Allow(allowed))
		if err, h.applied = errors.Join(captureErr, h.gateway.Serve(ctx, sockets), h.walls.setHosts(allowed)), append(egress.Allowlist{}, allowed...); err != nil {
			h.applied = nil
		}
	}
	return errors.Join(err, h.walls.setGrants(grants))
}

func (h *hosts) follow(ctx context.Context) {
	if err := h.book().ServeDoorbell(ctx, h.record.ID, func() error { return h.refresh(ctx) }); err != nil {
		fmt.Fprintf(h.Warnings, "nemesis: `nemesis allow` will not reach this session: %v\r\n", err)
	}
}

// mayAsk needs the mutex. It is false once the user has said no, or has been asked enough. No connection waits for what went unanswered.
func (h *hosts) mayAsk(to egress.Grant, wait bool) bool {
	last, asked := h.asked[valueOf(to)]
	if last.State == approval.Waiting {
		if now, err := h.service.Desk.Get(last.ID); err == nil && now.State == approval.Denied {
			last, h.asked[last.Subject] = now, now
		}
	}
	return last.State != approval.Denied && (!wait || !slices.Contains(h.unanswered, valueOf(to))) && (asked || len(h.asked) < maxAppeals) && !h.unmentioned.Resolves(to.Host)
}

func valueOf(to egress.Grant) string {
	_, value := to.Words()
	return value
}

// ask files a request, if it may.
func (h *hosts) ask(ctx context.Context, to egress.Grant, wait bool) (r approval.Request, filed bool) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !h.mayAsk(to, wait) {
		return r, false
	}
	r, isNew, err := h.service.Desk.Submit(ctx, h.request(to), wait)
	if h.asked[valueOf(to)] = r; isNew && wait && err == nil {
		h.notify(r, os.Environ())
	}
	return r, err == nil
}

func (h *hosts) request(to egress.Grant) approval.Request {
	kind, value := to.Words()
	return approval.Request{
		Kind: kind, Key: fmt.Sprintf("%x", sha256.Sum256([]byte(h.project+"\x00"+value))), Subject: value, Project: h.project, Session: h.record.ID, Agent: h.record.Agent,
		Findings: []approval.Finding{{Rule: egressRule, Reason: "The jail does not allow it. Whatever the jail can read could be sent there."}},
	}
}

// list files a request that no connection waits for.
func (h *hosts) list(to egress.Grant) {
	h.listing.Go(func() { h.ask(context.Background(), to, false) })
}

// CanWait implements [egress.Appeal].
func (h *hosts) CanWait(host string) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	return h.service.Desk.Attended() && h.mayAsk(egress.Grant{Host: host}, true)
}

// Await implements [egress.Appeal].
func (h *hosts) Await(ctx context.Context, to egress.Grant) {
	if !h.service.Desk.Attended() {
		return
	}
	r, filed := h.ask(ctx, to, true)
	if !filed {
		return
	}
	r, err := h.service.Desk.Await(ctx, r, ctx.Err)
	if err != nil {
		h.service.Desk.Withdraw(context.WithoutCancel(ctx), r.ID)
		return
	}
	_ = h.refresh(ctx) // after a failure, it is refused
	h.mutex.Lock()
	defer h.mutex.Unlock()
	switch {
	case r.State == approval.Denied:
		h.asked[r.Subject] = r
	case r.State == approval.Expired && !slices.Contains(h.unanswered, r.Subject) && !h.gateway.Allows(to):
		h.unanswered = append(h.unanswered, r.Subject)
		h.record.Add(enforce.AnswerEvent(r))
	}
}

// notify tells the desktop, or else the terminal, that a request waits.
func (s *session) notify(r approval.Request, env []string) {
	go func() {
		switch {
		case approval.NotifyDesktop(r, env, s.writable):
		case s.terminal != nil && s.terminal.Claimed(): // a line would spoil the agent's screen
			fmt.Fprintf(s.Warnings, "\x1b]9;nemesis: %s\a\a", r.Notice())
		default:
			s.notice("%s", r.Notice())
		}
	}()
}
