package egress

import (
	"errors"
	"net/netip"
	"slices"
)

var (
	// standIns is a range set aside for benchmarks, so no real host is in it.
	standIns   = netip.MustParsePrefix("198.18.0.0/15")
	nameserver = netip.AddrFrom4([4]byte{127, 0, 0, 53})
	loopback4  = netip.AddrFrom4([4]byte{127, 0, 0, 1})
)

// Errors of [Dialable].
var (
	ErrNeverDialled = errors.New("link-local, metadata and multicast addresses are never dialled")
	ErrPrivate      = errors.New("a private address is dialled only for a name that is listed exactly")
)

// metadataServices hand out cloud credentials from outside the link-local range.
var metadataServices = prefixes(
	"100.100.100.200/32", // Alibaba
	"168.63.129.16/32",   // Azure
	"192.0.0.192/32",     // Oracle
	"fd00:ec2::/32",      // Amazon
	"fd20:ce::254/128",   // Google
)

// localRanges are not public, though netip does not call them private.
var localRanges = prefixes("100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "fec0::/10", "64:ff9b:1::/48", "2001::/32")

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour   = netip.MustParsePrefix("2002::/16")
)

// Dialable says why the supervisor must not connect to addr. exact tells
// whether the name that led there is listed without a wildcard.
func Dialable(addr netip.Addr, exact bool) error {
	addr = embedded(addr.WithZone(""))
	contains := func(p netip.Prefix) bool { return p.Contains(addr) }
	switch {
	case !addr.IsLoopback() && !addr.IsGlobalUnicast(), thisNetwork.Contains(addr), slices.ContainsFunc(metadataServices, contains):
		return ErrNeverDialled
	case !exact && (addr.IsLoopback() || addr.IsPrivate() || standIns.Contains(addr) || slices.ContainsFunc(localRanges, contains)):
		return ErrPrivate
	}
	return nil
}

// embedded returns the IPv4 address that an IPv6 one stands for, if any.
func embedded(addr netip.Addr) netip.Addr {
	bytes := addr.As16()
	switch {
	case nat64.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[12:]))
	case sixToFour.Contains(addr):
		return netip.AddrFrom4([4]byte(bytes[2:6]))
	}
	return addr.Unmap()
}

func prefixes(texts ...string) []netip.Prefix {
	list := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParsePrefix(text)
	}
	return list
}
