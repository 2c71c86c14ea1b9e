package egress

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/miekg/dns"
)

func query(t testing.TB, name string, kind uint16) []byte {
	t.Helper()
	packet, err := new(dns.Msg).SetQuestion(name, kind).Pack()
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func TestDNSAnswersOnlyAllowedNames(t *testing.T) {
	g := NewGateway(allow(t, "*.a.invalid"), nil)
	for _, c := range []struct {
		name  string
		kind  uint16
		code  int
		leads string
	}{
		{"X.a.invalid.", dns.TypeA, dns.RcodeSuccess, "x.a.invalid"},
		{"y.a.invalid.", dns.TypeA, dns.RcodeSuccess, "y.a.invalid"},
		{"x.a.invalid.", dns.TypeAAAA, dns.RcodeSuccess, ""},
		{"x.a.invalid.", dns.TypeTXT, dns.RcodeSuccess, ""},
		{"b.invalid.", dns.TypeA, dns.RcodeNameError, ""},
		{"b.invalid.", dns.TypeAAAA, dns.RcodeNameError, ""},
		{`b\.a.invalid.`, dns.TypeA, dns.RcodeNameError, ""},
		{`\027[2J.a.invalid.`, dns.TypeA, dns.RcodeNameError, ""},
	} {
		var reply dns.Msg
		err := reply.Unpack(g.answer(query(t, c.name, c.kind)))
		leads := ""
		for _, record := range reply.Answer {
			leads += g.book.name(netip.MustParseAddr(dns.Field(record, 1)))
		}
		if err != nil || reply.Rcode != c.code || leads != c.leads {
			t.Errorf("%s: %v\n%v", c.name, err, &reply)
		}
	}
	if got := g.Refusals(); !slices.Equal(got, []Refusal{{Grant: Grant{Host: "b.invalid"}}}) {
		t.Errorf("refused %+v", got)
	}
}

func FuzzDNS(f *testing.F) {
	f.Add(query(f, "a.invalid.", dns.TypeA))
	f.Fuzz(func(t *testing.T, packet []byte) {
		var reply dns.Msg
		if reply.Unpack(NewGateway(nil, nil).answer(packet)) == nil && len(reply.Answer) > 0 {
			t.Errorf("the empty list answers %v", &reply)
		}
	})
}
