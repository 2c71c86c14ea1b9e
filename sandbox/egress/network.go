package egress

import (
	"net/netip"
	"slices"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

const dnsPort = 53

// Network lists what the jail must capture: only stand-in and granted addresses get a route.
func (a Allowlist) Network() jail.Network {
	ranges := []netip.Prefix{standIns}
	var local, remote []netip.AddrPort
	for _, grant := range a {
		addr, err := netip.ParseAddr(grant.Host)
		if err == nil && !addr.IsLoopback() && !slices.Contains(ranges, netip.PrefixFrom(addr, 32)) {
			ranges = append(ranges, netip.PrefixFrom(addr, 32))
		}
		for _, port := range grant.ports() {
			switch {
			case grant.Host == Loopback:
				local = append(local, netip.AddrPortFrom(loopback4, port), netip.AddrPortFrom(netip.IPv6Loopback(), port))
			case addr.IsLoopback():
				local = append(local, netip.AddrPortFrom(addr, port))
			default:
				remote = append(remote, netip.AddrPortFrom(netip.IPv4Unspecified(), port))
			}
		}
	}
	return jail.Network{Nameserver: netip.AddrPortFrom(nameserver, dnsPort), Ranges: ranges, Local: local, Remote: remote}
}

// Destinations are those beyond its loopback that a jail may connect to. Which
// name and port a stand-in address allows, only the gateway knows.
func (a Allowlist) Destinations() (ranges []netip.Prefix, servers []netip.AddrPort) {
	for _, grant := range a {
		if addr, err := netip.ParseAddr(grant.Host); err == nil {
			for _, port := range grant.ports() {
				servers = append(servers, netip.AddrPortFrom(addr, port))
			}
		}
	}
	return []netip.Prefix{standIns}, servers
}
