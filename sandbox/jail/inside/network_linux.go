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
}

// capture sets up the network namespace that it runs in, which must be new.
func capture(network jail.Network) (captured, error) {
	ranges, remote := network.Ranges, network.Remote
	if err := route(ranges); err != nil {
		return captured{}, fmt.Errorf("set up the jail's network: %w", err)
	}
	resolver, err := listen(unix.SOCK_DGRAM, network.Nameserver)
	if err != nil {
		return captured{}, err
	}
	c := captured{Sockets: []int{resolver}}
	if proxy, err := redirect(ranges); err == nil {
		c.Sockets, c.EveryPort, remote = append(c.Sockets, proxy), true, nil
	}
	addresses := slices.Concat(remote, network.Local, []netip.AddrPort{network.Nameserver})
	for i, address := range addresses {
		// A listener on every address already serves its port on loopback.
		anyAddress := netip.AddrPortFrom(netip.IPv4Unspecified(), address.Port())
		if slices.Contains(addresses[:i], address) || address.Addr().Is4() && slices.Contains(addresses[:i], anyAddress) {
			continue
		}
		socket, err := listen(unix.SOCK_STREAM, address)
		if err == nil {
			c.Sockets = append(c.Sockets, socket)
		} else if address.Addr().Is4() { // IPv6 may be switched off
			return captured{}, err
		}
	}
	return c, nil
}

func route(ranges []netip.Prefix) error {
	handle, err := netlink.NewHandle(unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	defer handle.Close()
	lo := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}}
	if err := handle.LinkSetUp(lo); err != nil {
		return err
	}
	// getaddrinfo with AI_ADDRCONFIG finds nothing on a machine whose only address is 127.0.0.1.
	if err := handle.AddrAdd(lo, &netlink.Addr{IPNet: ipNet(netip.PrefixFrom(ranges[0].Addr(), 32))}); err != nil {
		return err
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

// redirect sends all TCP for the ranges to one listener, which it returns once
// a connection to another port has arrived there.
func redirect(ranges []netip.Prefix) (int, error) {
	// The connection is left open: closing it waits for an RCU grace period.
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return -1, err
	}
	table := conn.AddTable(&nftables.Table{Family: nftables.TableFamilyIPv4, Name: "nemesis"})
	chain := conn.AddChain(&nftables.Chain{
		Name: "capture", Table: table, Type: nftables.ChainTypeFilter,
		Hooknum: nftables.ChainHookPrerouting, Priority: nftables.ChainPriorityMangle,
	})
	const destinationOffset = 16
	for _, prefix := range ranges {
		conn.AddRule(&nftables.Rule{Table: table, Chain: chain, Exprs: []expr.Any{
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
	if err := conn.Flush(); err != nil {
		return -1, err
	}
	keptOpen = conn
	proxy, err := listen(unix.SOCK_STREAM, netip.AddrPortFrom(loopback4, proxyPort))
	if err != nil {
		return -1, err
	}
	if err := prove(proxy, ranges[0]); err != nil {
		return -1, errors.Join(err, unix.Close(proxy))
	}
	return proxy, nil
}

// keptOpen keeps the garbage collector from closing the nftables connection.
var keptOpen *nftables.Conn //nolint:unused // see above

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
