// Package ports publishes what listens in a jail on the host's loopback.
package ports

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Mapping is a port in the jail, and the one on the host that leads to it.
type Mapping struct {
	Inside uint16 `json:"inside"`
	Host   uint16 `json:"host"`
}

// Publisher serves one jail. Its fields are set before Run.
type Publisher struct {
	// Listening lists the jail's TCP listeners, less the supervisor's own.
	Listening func() ([]netip.AddrPort, error)
	// Dial connects in the jail's network.
	Dial func(context.Context, netip.AddrPort) (*net.TCPConn, error)
	// Reserved reports whether a port of the host's must not be taken, even while it is free.
	Reserved func(port uint16) bool
	// Changed is given all mappings after each change, and those that are new.
	Changed func(all, added []Mapping)

	published map[uint16]*publication
	// last has the host's port that each had before, which a server that restarts gets again.
	last map[uint16]uint16
}

type publication struct {
	host      uint16
	target    netip.AddrPort
	listeners []net.Listener
}

const (
	interval       = 100 * time.Millisecond
	maxPublished   = 64
	maxConnections = 1024
	// firstUnprivileged keeps a jail of root's off the ports of system services.
	firstUnprivileged = 1024
)

var loopback4, loopback6 = netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()

// Run keeps the host's ports in step with the jail's until ctx ends.
func (p *Publisher) Run(ctx context.Context) {
	p.published, p.last = map[uint16]*publication{}, map[uint16]uint16{}
	defer p.update(ctx, nil)
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if listening, err := p.Listening(); err == nil {
			p.update(ctx, targets(listening))
		}
	}
}

// targets picks one address for each port that can be reached on loopback.
func targets(listening []netip.AddrPort) map[uint16]netip.AddrPort {
	found := map[uint16]netip.AddrPort{}
	for _, address := range listening {
		addr := address.Addr().Unmap()
		if addr == netip.IPv4Unspecified() {
			addr = loopback4
		} else if addr.IsUnspecified() {
			addr = loopback6
		}
		if other, taken := found[address.Port()]; addr.IsLoopback() && (!taken || addr.Less(other.Addr())) {
			found[address.Port()] = netip.AddrPortFrom(addr, address.Port())
		}
	}
	return found
}

func (p *Publisher) update(ctx context.Context, wanted map[uint16]netip.AddrPort) {
	changed := false
	for port, published := range p.published {
		if wanted[port] != published.target || p.Reserved(published.host) {
			for _, listener := range published.listeners {
				_ = listener.Close()
			}
			delete(p.published, port)
			changed = true
		}
	}
	var added []Mapping
	for _, port := range slices.Sorted(maps.Keys(wanted)) {
		if p.published[port] != nil || len(p.published) == maxPublished {
			continue
		}
		if published := p.publish(ctx, wanted[port]); published != nil {
			if p.published[port], changed = published, true; p.last[port] != published.host {
				added = append(added, Mapping{port, published.host})
			}
			p.last[port] = published.host
		}
	}
	if changed && ctx.Err() == nil {
		var all []Mapping
		for _, port := range slices.Sorted(maps.Keys(p.published)) {
			all = append(all, Mapping{port, p.published[port].host})
		}
		p.Changed(all, added)
	}
}

func (p *Publisher) publish(ctx context.Context, target netip.AddrPort) *publication {
	const neighbours, elsewhere = 20, 10_000
	candidates := []uint16{p.last[target.Port()], target.Port()}
	for i := range uint16(neighbours) {
		// The next ports up are those that another server would fall back to.
		candidates = append(candidates, (target.Port()%50_000)+elsewhere+i)
	}
	for _, port := range candidates {
		if port < firstUnprivileged || p.Reserved(port) {
			continue
		}
		if listeners := listenOnLoopback(port); listeners != nil {
			slots := make(chan struct{}, maxConnections)
			for _, listener := range listeners {
				go p.accept(ctx, listener, target, slots)
			}
			return &publication{port, target, listeners}
		}
	}
	return nil
}

// listenOnLoopback takes the port in both families or in none, since "localhost" may mean either.
func listenOnLoopback(port uint16) []net.Listener {
	first, err := net.Listen("tcp4", netip.AddrPortFrom(loopback4, port).String())
	if err != nil {
		return nil
	}
	second, err := net.Listen("tcp6", netip.AddrPortFrom(loopback6, port).String())
	switch {
	case err == nil:
		return []net.Listener{first, second}
	case errors.Is(err, syscall.EADDRINUSE):
		_ = first.Close()
		return nil
	}
	return []net.Listener{first} // IPv6 is switched off
}

func (p *Publisher) accept(ctx context.Context, listener net.Listener, target netip.AddrPort, slots chan struct{}) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		client, accepted := conn.(*net.TCPConn)
		if !accepted {
			time.Sleep(interval) // out of descriptors, for now
			continue
		}
		slots <- struct{}{}
		go func() {
			defer func() { <-slots }()
			defer client.Close()
			if server, err := p.Dial(ctx, target); err == nil {
				defer server.Close()
				relay(client, server)
			}
		}()
	}
}

func relay(a, b *net.TCPConn) {
	var both sync.WaitGroup
	for _, pair := range [][2]*net.TCPConn{{a, b}, {b, a}} {
		both.Go(func() {
			if _, err := io.Copy(pair[0], pair[1]); err != nil {
				_, _ = a.Close(), b.Close()
			}
			_ = pair[0].CloseWrite()
		})
	}
	both.Wait()
}
