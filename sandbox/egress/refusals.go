package egress

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/nemesis-sandbox/nemesis/sandbox/throttle"
)

// Refusal is a destination that was refused.
type Refusal struct {
	// Grant names the destination, and would allow it unless Final is set.
	Grant Grant
	Final bool
	// Why is empty if the destination is simply not listed.
	Why string
	// Allowed marks a destination that is listed, but could not be reached.
	Allowed bool
	// By is the process, if the kernel told. Aimed marks a datagram socket that was connected, which sends nothing.
	By    string
	Aimed bool
}

// maxRefusals bounds what a jail can make the supervisor remember.
const maxRefusals = 1000

type refusalLog struct {
	mu   sync.Mutex
	list []Refusal
	tell func(Refusal)
	told throttle.Repeats[Refusal]
}

func (l *refusalLog) add(refusal Refusal) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.told.Admit(refusal) {
		return
	}
	if len(l.list) < maxRefusals && !slices.Contains(l.list, refusal) {
		l.list = append(l.list, refusal)
	}
	if l.tell != nil {
		l.tell(refusal)
	}
}

// Refused notes an attempt on a bare address, which the kernel has refused. by must be safe to print.
func (g *Gateway) Refused(to netip.AddrPort, by string, stream, aimed bool) {
	refusal := Refusal{Grant: Grant{to.Addr().String(), to.Port()}, By: by, Aimed: aimed}
	if _, err := grantAddress(to.Addr(), to.Port()); err != nil {
		refusal.Why, refusal.Final = err.Error(), true
	} else if !stream {
		refusal.Why, refusal.Final = "only TCP leaves the jail", true
	}
	if to.Addr().Is6() {
		refusal.Grant.Host = "[" + refusal.Grant.Host + "]"
	}
	g.refusals.add(refusal)
}

// Refusals lists what was refused so far, each once, oldest first. Its texts
// are safe to print.
func (g *Gateway) Refusals() []Refusal {
	g.refusals.mu.Lock()
	defer g.refusals.mu.Unlock()
	return slices.Clone(g.refusals.list)
}
