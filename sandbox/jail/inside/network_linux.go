package inside

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

const (
	loopbackIndex = 1
	// proxyPort takes every captured connection. No program has a use for it.
	proxyPort = 1
)

var loopback4 = netip.AddrFrom4([4]byte{127, 0, 0, 1})

type captured struct {
	Sockets []int
	// EveryPort is false on a kernel without nftables' tproxy. Only the allowed
	// ports then have a listener, and the others are refused unrecorded.
	EveryPort bool

	ranges []netip.Prefix
	// rules is left open: closing it waits for an RCU grace period.
	rules *nftables.Conn
	chain *nftables.Chain
}

// capture sets up the network namespace that it runs in, which must be new.
func capture(network jail.Network) (*captured, error) {
	c := &captured{ranges: network.Ranges}
	if err := route(c.ranges, true); err != nil {
		return nil, fmt.Errorf("set up the jail's network: %w", err)
	}
	resolver, err := listen(unix.SOCK_DGRAM, network.Nameserver)
	if err != nil {
		return nil, err
	}
	c.Sockets = []int{resolver}
	if proxy, err := c.startRedirecting(); err == nil {
		c.Sockets, c.EveryPort = append(c.Sockets, proxy), true
	}
	network.Local = append(network.Local, network.Nameserver)
	listeners, err := c.listenAll(network)
	c.Sockets = append(c.Sockets, listeners...)
	return c, err
}

// widen adds the ranges that are new, and returns listeners for the addresses.
func (c *captured) widen(network jail.Network) ([]int, error) {
	fresh := slices.DeleteFunc(network.Ranges, func(prefix netip.Prefix) bool { return slices.Contains(c.ranges, prefix) })
	var err error
	if len(fresh) > 0 {
		if c.ranges = append(c.ranges, fresh...); c.EveryPort {
			err = c.redirect(fresh)
		}
		err = errors.Join(err, route(fresh, false))
	}
	listeners, listenErr := c.listenAll(network)
	return listeners, errors.Join(err, listenErr)
}

func (c *captured) listenAll(network jail.Network) (sockets []int, failure error) {
	addresses := network.Local
	if !c.EveryPort {
		addresses = slices.Concat(network.Remote, addresses)
	}
	for i, address := range addresses {
		// A listener on every address already serves its port on loopback.
		anyAddress := netip.AddrPortFrom(netip.IPv4Unspecified(), address.Port())
		if slices.Contains(addresses[:i], address) || address.Addr().Is4() && slices.Contains(addresses[:i], anyAddress) {
			continue
		}
		socket, err := listen(unix.SOCK_STREAM, address)
		if err == nil {
			sockets = append(sockets, socket)
		} else if address.Addr().Is4() { // IPv6 may be switched off
			failure = errors.Join(failure, err)
		}
	}
	return sockets, failure
}

func route(ranges []netip.Prefix, first bool) error {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer handle.Close()
	if lo := (&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}}); first {
		// getaddrinfo with AI_ADDRCONFIG finds nothing on a machine whose only address is 127.0.0.1.
		err = errors.Join(handle.LinkSetUp(lo), handle.AddrAdd(lo, &netlink.Addr{IPNet: ipNet(netip.PrefixFrom(ranges[0].Addr(), 32))}))
	}
	for _, prefix := range ranges {
		err = errors.Join(err, handle.RouteAdd(&netlink.Route{
			LinkIndex: loopbackIndex, Dst: ipNet(prefix), Src: loopback4.AsSlice(),
			Type: unix.RTN_LOCAL, Table: unix.RT_TABLE_LOCAL, Scope: netlink.SCOPE_HOST,
		}))
	}
	return err
}

func ipNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

// startRedirecting sends all TCP for the ranges to one listener, which it returns once
// a connection to another port has arrived there.
func (c *captured) startRedirecting() (proxy int, err error) {
	if c.rules, err = nftables.New(nftables.AsLasting()); err != nil {
		return -1, err
	}
	c.chain = c.rules.AddChain(&nftables.Chain{
		Name: "capture", Table: c.rules.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "nemesis"}), Type: nftables.ChainTypeFilter,
		Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityMangle,
	})
	if err := c.redirect(c.ranges); err != nil {
		return -1, err
	}
	if proxy, err = listen(unix.SOCK_STREAM, netip.AddrPortFrom(loopback4, proxyPort)); err != nil {
		return -1, err
	}
	if err := prove(proxy, c.ranges[0]); err != nil {
		return -1, errors.Join(err, unix.Close(proxy))
	}
	return proxy, nil
}

func (c *captured) redirect(ranges []netip.Prefix) error {
	const destinationOffset = 16
	for _, prefix := range ranges {
		c.rules.AddRule(&nftables.Rule{Table: c.chain.Table, Chain: c.chain, Exprs: []expr.Any{
			&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
			&expr.Cmp{Register: 1, Data: []byte{unix.IPPROTO_TCP}},
			&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationOffset, Len: 4},
			&expr.Bitwise{SourceRegister: 1, DestRegister: 1, Len: 4, Mask: ipNet(prefix).Mask, Xor: make([]byte, 4)},
			&expr.Cmp{Register: 1, Data: prefix.Addr().AsSlice()},
			&expr.Immediate{Register: 1, Data: loopback4.AsSlice()},
			&expr.Immediate{Register: 2, Data: []byte{0, proxyPort}},
			&expr.TProxy{Family: byte(nftables.TableFamilyIPv4), TableFamily: byte(nftables.TableFamilyIPv4), RegAddr: 1, RegPort: 2},
		}})
	}
	return c.rules.Flush()
}

func prove(proxy int, standIns netip.Prefix) error {
	client, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(client)
	if err := unix.Connect(client, &unix.SockaddrInet4{Addr: standIns.Addr().Next().As4(), Port: proxyPort + 1}); err != nil {
		return err
	}
	accepted, _, err := unix.Accept4(proxy, unix.SOCK_CLOEXEC)
	if err != nil {
		return err
	}
	return unix.Close(accepted)
}

func listen(kind int, address netip.AddrPort) (int, error) {
	family, target := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())})
	if address.Addr().Is4() {
		family, target = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := unix.Socket(family, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("listen on %s in the jail: %w", address, err)
	}
	if address.Port() == proxyPort {
		err = unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_TRANSPARENT, 1)
	}
	if err == nil && kind == unix.SOCK_STREAM { // a port may be granted again while its old connections linger
		err = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
	}
	if err == nil {
		err = unix.Bind(fd, target)
	}
	if err == nil && kind == unix.SOCK_STREAM {
		err = unix.Listen(fd, unix.SOMAXCONN)
	}
	if err != nil {
		return -1, errors.Join(fmt.Errorf("listen on %s in the jail: %w", address, err), unix.Close(fd))
	}
	return fd, nil
}
