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
	// asked has each value that a request was made for, and whether the user has turned it down.
	asked map[string]bool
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

// mayAsk notes that the user is about to be asked, unless they have said no, or have been asked enough.
func (h *hosts) mayAsk(to egress.Grant, note bool) bool {
	_, value := to.Words()
	h.mutex.Lock()
	defer h.mutex.Unlock()
	refused, asked := h.asked[value]
	may := !refused && (asked || len(h.asked) < maxAppeals) && !h.unmentioned.Resolves(to.Host)
	if may && note {
		h.asked[value] = false
	}
	return may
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
	if h.mayAsk(to, true) {
		h.listing.Go(func() { _, _, _ = h.service.Desk.Submit(context.Background(), h.request(to), false) }) // the summary names the grant too
	}
}

// CanWait implements [egress.Appeal].
func (h *hosts) CanWait(host string) bool {
	return h.mayAsk(egress.Grant{Host: host}, false) && h.service.Desk.Attended()
}

// Await implements [egress.Appeal].
func (h *hosts) Await(ctx context.Context, to egress.Grant) {
	if !h.service.Desk.Attended() || !h.mayAsk(to, true) {
		return
	}
	r, isNew, err := h.service.Desk.Submit(ctx, h.request(to), true)
	if err != nil {
		return
	}
	if isNew {
		h.notify(r, os.Environ())
	}
	if r, err = h.service.Desk.Await(ctx, r, ctx.Err); err != nil {
		h.service.Desk.Withdraw(context.WithoutCancel(ctx), r.ID)
		return
	}
	if _ = h.refresh(ctx); h.gateway.Allows(to) { // after a failure, it is refused
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if r.State == approval.Expired && !h.asked[r.Subject] {
		h.record.Add(enforce.AnswerEvent(r))
	}
	h.asked[r.Subject] = true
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
