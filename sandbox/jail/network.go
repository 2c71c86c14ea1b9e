package jail

import "net/netip"

// Hostname is the jail's own.
const Hostname = "nemesis"

// Network is what a jail can reach. All of it ends at sockets that the supervisor serves.
type Network struct {
	Nameserver netip.AddrPort
	// Ranges get a route. The first holds the stand-in addresses of names.
	Ranges []netip.Prefix
	// Local are ports on loopback. Remote ones need a listener only without nftables.
	Local, Remote []netip.AddrPort
}
