package egress

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
)

func allow(t testing.TB, texts ...string) Allowlist {
	t.Helper()
	var list Allowlist
	for _, text := range texts {
		grant, err := ParseGrant(text)
		if err != nil {
			t.Fatal(text, err)
		}
		list = append(list, grant)
	}
	return list
}

func TestAllowlist(t *testing.T) {
	list := allow(t, "A.invalid.", "*.wild.invalid:22", "127.0.0.1:5432", "192.0.2.1")
	for to, want := range map[Grant]bool{
		{"a.invalid", 80}: true, {"a.invalid", 443}: true, {"x.y.wild.invalid", 22}: true, {Loopback, 5432}: true, {"192.0.2.1", 443}: true,
		{"a.invalid", 22}: false, {"x.a.invalid", 443}: false, {"wild.invalid", 22}: false, {"xwild.invalid", 22}: false, {"x.wild.invalid", 443}: false,
		{"x\x00.wild.invalid", 22}: false, {`x\.wild.invalid`, 22}: false, {".wild.invalid", 22}: false, {Loopback, 80}: false,
	} {
		if got, _ := list.Allows(to.Host, to.Port); got != want {
			t.Errorf("%+v: got %v", to, got)
		}
		if got, _ := Allowlist(nil).Allows(to.Host, to.Port); got {
			t.Errorf("the empty list allows %+v", to)
		}
	}
	for _, host := range []string{"192.0.2.1", "2130706433", "0x7f.0x1"} {
		if allow(t, "*").Resolves(host) {
			t.Errorf("* covers the address %s", host)
		}
	}
	for _, text := range []string{"", "a b", "a..b", "a:0", "a:x", "a:", "a*.b", "*.", "http://a", "é.invalid", "\u212a.invalid", "169.254.169.254", "0.0.0.0", "[2001:db8::1]:80", "198.18.0.1"} {
		if grant, err := ParseGrant(text); err == nil {
			t.Errorf("%q was read as %+v", text, grant)
		}
	}
}

// These addresses are only ever judged, never dialled.
func TestDialable(t *testing.T) {
	for want, addresses := range map[error]string{
		nil:             "192.0.2.1 2001:db8::1 64:ff9b::192.0.2.1",
		ErrPrivate:      "127.0.0.1 ::1 10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 198.18.0.1 fd00::1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::",
		ErrNeverDialled: "169.254.169.254 ::ffff:169.254.169.254 64:ff9b::169.254.169.254 fe80::1%eth0 0.0.0.0 0.1.2.3 :: 224.0.0.1 255.255.255.255 100.100.100.200 168.63.129.16 fd00:ec2::254",
	} {
		for text := range strings.FieldsSeq(addresses) {
			addr := netip.MustParseAddr(text)
			wildcard, exact := Dialable(addr, false), Dialable(addr, true)
			if !errors.Is(wildcard, want) || (exact != nil) != errors.Is(want, ErrNeverDialled) {
				t.Errorf("%s: %v through a wildcard, %v by exact name", text, wildcard, exact)
			}
		}
	}
}
