// Package egress is the jail's only way out. The jail's network has no route
// anywhere; its DNS gives each allowed name a stand-in address, and the
// supervisor relays the TCP connections that are made to those.
package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Loopback is the Host of a grant for a port on the host's loopback.
const Loopback = "localhost"

var webPorts = []uint16{80, 443}

// Grant allows connections to one host, or to a family of them.
type Grant struct {
	// Host is a name, an IPv4 address, "*.name" for everything below a name,
	// or "*" for every public name.
	Host string
	// Port 0 means 80 and 443.
	Port uint16
}

// ParseGrant reads HOST[:PORT].
func ParseGrant(text string) (Grant, error) {
	if strings.Contains(text, "/") {
		return Grant{}, errors.New("give a host, as in example.com or example.com:8443, with no scheme or path")
	}
	grant := Grant{Host: text}
	if host, port, err := net.SplitHostPort(text); err == nil {
		if grant.Port, err = ParsePort(port); err != nil {
			return Grant{}, err
		}
		grant.Host = host
	}
	grant.Host = canonicalName(grant.Host)
	if addr, err := netip.ParseAddr(strings.Trim(grant.Host, "[]")); err == nil {
		return grantAddress(addr, grant.Port)
	}
	everything := grant.Host == "*" && !strings.Contains(text, ".")
	if !everything && !validName(strings.TrimPrefix(grant.Host, "*.")) {
		return Grant{}, errors.New("give a host name in ASCII, as in example.com or *.example.com")
	}
	return grant, nil
}

func grantAddress(addr netip.Addr, port uint16) (Grant, error) {
	switch {
	case addr == netip.IPv6Loopback() || addr == loopback4:
		return Grant{Loopback, port}, nil
	case !addr.Is4():
		return Grant{}, errors.New("the jail has no IPv6; give the host's name")
	case Dialable(addr, true) != nil:
		return Grant{}, Dialable(addr, true)
	case standIns.Contains(addr) || addr == nameserver:
		return Grant{}, errors.New("the jail uses this address itself; give the host's name")
	}
	return Grant{addr.String(), port}, nil
}

// ParsePort reads a port number.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("a port is a number from 1 to 65535")
	}
	return uint16(port), nil
}

// GrantForURL allows the server of an http or https URL, and no more.
func GrantForURL(text string) (Grant, bool) {
	u, err := url.Parse(text)
	if err != nil || strings.Contains(u.Host, "*") {
		return Grant{}, false
	}
	port, web := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if u.Port() != "" {
		port = u.Port()
	}
	grant, err := ParseGrant(net.JoinHostPort(u.Hostname(), port))
	return grant, web && err == nil
}

func (g Grant) ports() []uint16 {
	if g.Port == 0 {
		return webPorts
	}
	return []uint16{g.Port}
}

func (g Grant) names(host string) bool {
	suffix, wildcard := strings.CutPrefix(g.Host, "*")
	return host == g.Host || wildcard && validName(host) && strings.HasSuffix(host, suffix)
}

// Allowlist is a set of grants. An empty one allows nothing.
type Allowlist []Grant

// Resolves reports whether some port of a canonical name is allowed.
func (a Allowlist) Resolves(host string) bool {
	return slices.ContainsFunc(a, func(g Grant) bool { return g.names(host) })
}

// Allows reports whether a canonical name may be reached on a port, and whether
// it is listed exactly rather than through a wildcard.
func (a Allowlist) Allows(host string, port uint16) (allowed, exact bool) {
	for _, g := range a {
		if g.names(host) && slices.Contains(g.ports(), port) {
			allowed, exact = true, exact || g.Host == host
		}
	}
	return allowed, exact
}

// canonicalName lowers ASCII letters only: Unicode folding would turn the
// Kelvin sign into a k that no server sees.
func canonicalName(name string) string {
	lower := []byte(strings.TrimSuffix(name, "."))
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}

// validName accepts a canonical host name, and nothing that a resolver might
// read as an address, such as 2130706433 or 0x7f.1.
func validName(name string) bool {
	const maxName, maxLabel = 253, 63
	var last string
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabel || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != "" {
			return false
		}
		last = label
	}
	numeric := strings.Trim(last, "0123456789") == "" || strings.HasPrefix(last, "0x") && strings.Trim(last[2:], "0123456789abcdef") == ""
	return len(name) <= maxName && !numeric
}

// String is the grant as ParseGrant reads it.
func (g Grant) String() string {
	if g.Port == 0 {
		return g.Host
	}
	return fmt.Sprintf("%s:%d", g.Host, g.Port)
}

// Words are the kind and the value that give the grant, after `nemesis allow` or --allow-.
func (g Grant) Words() (kind, value string) {
	switch {
	case g.Host == Loopback && g.Port != 0:
		return "port", strconv.Itoa(int(g.Port))
	case slices.Contains(webPorts, g.Port):
		return "host", g.Host
	}
	return "host", g.String()
}
