package egress

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

const (
	maxConnections = 8192
	dialTimeout    = 30 * time.Second
)

// Appeal lets the user allow a destination while a connection to it waits.
type Appeal interface {
	// CanWait reports whether a name that is not allowed should resolve, since a connection to it would wait.
	CanWait(host string) bool
	// Await returns once the allowlist has the user's answer, or at once if nobody is there to ask.
	Await(ctx context.Context, to Grant)
}

// Gateway answers the jail's DNS and relays its connections.
type Gateway struct {
	// Proxy, if set, names the user's proxy for an address, or none.
	Proxy func(*url.URL) (*url.URL, error)
	// Terminator, if set, takes some destinations over, and trusts the authorities that Roots returns.
	Terminator Terminator
	Roots      func() *x509.CertPool
	// Appeal, if it is to be used, is set before the gateway serves.
	Appeal Appeal

	allowed  atomic.Pointer[Allowlist]
	book     *addressBook
	refusals refusalLog
	slots    chan struct{}
	reaching sync.Mutex
	reached  []Grant
	// listeners holds the sockets by their address in the jail.
	listeners sync.Map
}

// NewGateway returns a gateway that serves nothing yet. It tells refused, which
// may be nil, of each refusal, though not of one that is repeated at once.
func NewGateway(allowed Allowlist, refused func(Refusal)) *Gateway {
	g := &Gateway{book: newAddressBook(), slots: make(chan struct{}, maxConnections), refusals: refusalLog{tell: refused}}
	g.allowed.Store(&allowed)
	return g
}

// Allow replaces the allowlist. Connections that are open stay so. It returns what the jail must now capture too.
func (g *Gateway) Allow(allowed Allowlist) jail.Network {
	before, network := g.allowed.Swap(&allowed).Network(), allowed.Network()
	for _, address := range before.Local {
		if listener, served := g.listeners.Load(address); served && !slices.Contains(network.Local, address) {
			g.listeners.Delete(address)
			if closer, ok := listener.(io.Closer); ok {
				_ = closer.Close() // the port is the jail's own again
			}
		}
	}
	served := func(address netip.AddrPort) bool {
		_, found := g.listeners.Load(address)
		return found
	}
	network.Local, network.Remote = slices.DeleteFunc(network.Local, served), slices.DeleteFunc(network.Remote, served)
	return network
}

// Allows reports whether a destination is listed now.
func (g *Gateway) Allows(to Grant) bool {
	allowed, _ := g.allowed.Load().Allows(to.Host, to.Port)
	return allowed
}

// Serves reports whether a listener in the jail is the gateway's own.
func (g *Gateway) Serves(address netip.AddrPort) bool {
	_, found := g.listeners.Load(netip.AddrPortFrom(address.Addr().Unmap(), address.Port()))
	return found
}

// Serve takes over the sockets that the launcher made, and serves them in the
// background until ctx ends.
func (g *Gateway) Serve(ctx context.Context, sockets []*os.File) error {
	for _, file := range sockets {
		var socket io.Closer
		var err error
		if isDatagram(file) {
			var conn net.PacketConn
			if conn, err = net.FilePacketConn(file); err == nil {
				socket = conn
				go g.serveDatagrams(conn)
			}
		} else {
			var listener net.Listener
			if listener, err = net.FileListener(file); err == nil {
				socket = listener
				if address, ok := listener.Addr().(*net.TCPAddr); ok {
					g.listeners.Store(netip.AddrPortFrom(address.AddrPort().Addr().Unmap(), address.AddrPort().Port()), listener)
				}
				go g.accept(ctx, listener)
			}
		}
		if err = errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("take over the jail's sockets: %w", err)
		}
		context.AfterFunc(ctx, func() { _ = socket.Close() })
	}
	return nil
}

func isDatagram(socket *os.File) bool {
	kind, _ := syscall.GetsockoptInt(int(socket.Fd()), syscall.SOL_SOCKET, syscall.SO_TYPE) // taking it over then fails
	return kind == syscall.SOCK_DGRAM
}

func (g *Gateway) accept(ctx context.Context, listener net.Listener) {
	for ctx.Err() == nil {
		g.slots <- struct{}{}
		conn, err := listener.Accept()
		client, isTCP := conn.(*net.TCPConn)
		if err != nil || !isTCP {
			if <-g.slots; errors.Is(err, net.ErrClosed) {
				return
			}
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		go func() {
			defer func() { <-g.slots }()
			defer client.Close()
			g.handle(ctx, client)
		}()
	}
}

// handle serves one connection. Its local address is the one that the client dialled.
func (g *Gateway) handle(ctx context.Context, client *net.TCPConn) {
	local, _ := client.LocalAddr().(*net.TCPAddr)
	addr, port := local.AddrPort().Addr().Unmap(), local.AddrPort().Port()
	if addr == nameserver {
		g.serveDNSStream(client)
		return
	}
	if err := g.relay(ctx, client, Grant{g.book.name(addr), port}); err != nil {
		_ = client.SetLinger(0) // a reset, which no client takes for an empty answer
	}
}

// refusalError is a policy decision, as opposed to a network failure.
type refusalError struct{ Refusal }

func (e *refusalError) Error() string { return "refused " + e.Grant.Host }

func (g *Gateway) record(err error) {
	if refused, ok := errors.AsType[*refusalError](err); ok {
		g.refusals.add(refused.Refusal)
	}
}

// relay dials before the client has spoken, because in many protocols the
// server speaks first. No byte of the client's goes out unchecked.
func (g *Gateway) relay(ctx context.Context, client *net.TCPConn, to Grant) error {
	if err := g.admit(ctx, to); err != nil {
		g.record(err)
		return err
	} else if g.Terminator != nil && g.Terminator.Takes(to) {
		return g.Terminator.Serve(ctx, client, to, func() *http.Transport { return g.transport(to) })
	}
	server, err := g.dial(ctx, to)
	if err != nil {
		g.record(err)
		return err
	}
	defer server.Close()
	inbound := make(chan error, 1)
	go func() { inbound <- finish(client, server, copyAll(client, server)) }()
	in := inspector{client: client, server: server, to: to, allowed: *g.allowed.Load()}
	err = in.forward()
	g.record(err) // before the client can see it and exit
	return errors.Join(finish(server, client, err), <-inbound)
}

func (g *Gateway) noteReached(to Grant) {
	g.reaching.Lock()
	defer g.reaching.Unlock()
	if len(g.reached) < maxRefusals && !slices.Contains(g.reached, to) {
		g.reached = append(g.reached, to)
	}
}

// Reached lists where connections have gone.
func (g *Gateway) Reached() []Grant {
	g.reaching.Lock()
	defer g.reaching.Unlock()
	return slices.Clone(g.reached)
}

func copyAll(dst *net.TCPConn, src stream) error {
	_, err := dst.ReadFrom(src) // splices
	return err
}

// finish passes the end of one direction on: an orderly one as a half-close, a
// failure as a reset of both connections.
func finish(dst, src stream, err error) error {
	if err == nil {
		return dst.CloseWrite()
	}
	// If dst only stopped listening, what it has sent must still reach src.
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	for _, conn := range []stream{dst, src} {
		if plain, isTCP := conn.(*net.TCPConn); isTCP {
			_ = plain.SetLinger(0)
		}
		_ = conn.Close()
	}
	return err
}

func (g *Gateway) admit(ctx context.Context, to Grant) error {
	if g.Appeal != nil && !g.Allows(to) && !isStandIn(to.Host) {
		g.Appeal.Await(ctx, to)
	}
	if !g.Allows(to) {
		return &refusalError{Refusal{Grant: to, Final: isStandIn(to.Host)}}
	}
	return nil
}

// dial is for a destination that has been admitted.
func (g *Gateway) dial(ctx context.Context, to Grant) (stream, error) {
	_, exact := g.allowed.Load().Allows(to.Host, to.Port)
	server, err := g.connect(ctx, to, exact)
	if _, refused := errors.AsType[*refusalError](err); err == nil {
		g.noteReached(to)
	} else if !refused && ctx.Err() == nil {
		g.refusals.add(Refusal{Grant: to, Why: WhyUnreachable(err), Final: true, Allowed: true})
	}
	return server, err
}

func (g *Gateway) connect(ctx context.Context, to Grant, exact bool) (stream, error) {
	if proxy, _ := g.proxyFor(to); proxy != nil {
		if err := checkBehindProxy(ctx, to, exact); err != nil {
			return nil, err
		}
		// Most proxies tunnel only to web ports, and a database nearby needs none.
		if server, err := dialProxy(ctx, proxy, to); err == nil || slices.Contains(webPorts, to.Port) {
			return server, err
		}
	}
	// Checked on the very address that is dialled, so no DNS answer can change in between.
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, address string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return checkAddress(target.Addr(), to, exact)
	}}
	hosts := []string{to.Host}
	if to.Host == Loopback {
		hosts = []string{loopback4.String(), netip.IPv6Loopback().String()}
	}
	var failure error
	for _, host := range hosts {
		conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(host, strconv.Itoa(int(to.Port))))
		if server, connected := conn.(*net.TCPConn); connected {
			return server, nil
		}
		failure = err
	}
	return nil, failure
}

// WhyUnreachable words the failure of a dial, with nothing that the jail must not know.
func WhyUnreachable(err error) string {
	if failure, byProxy := errors.AsType[proxyError](err); byProxy {
		return string(failure)
	}
	if _, unresolved := errors.AsType[*net.DNSError](err); unresolved {
		return "its name does not resolve"
	}
	if errno, failed := errors.AsType[syscall.Errno](err); failed {
		return errno.Error()
	}
	return "no answer"
}

func isStandIn(host string) bool {
	addr, err := netip.ParseAddr(host)
	return err == nil && standIns.Contains(addr)
}
