package egress

import (
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/miekg/dns"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// EtcFiles returns the files, by path, that point the jail's programs at its DNS.
func EtcFiles() map[string]string {
	return map[string]string{
		"/etc/resolv.conf":   "nameserver " + nameserver.String() + "\n",
		"/etc/hosts":         "127.0.0.1 localhost " + jail.Hostname + "\n::1 localhost ip6-localhost\n",
		"/etc/hostname":      jail.Hostname + "\n",
		"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
	}
}

// addressBook gives each name a stand-in address for the whole session. A
// lookup asks no other server, so DNS carries nothing out.
type addressBook struct {
	mu     sync.Mutex
	byName map[string]netip.Addr
	byAddr map[netip.Addr]string
	last   netip.Addr
}

func newAddressBook() *addressBook {
	return &addressBook{byName: map[string]netip.Addr{}, byAddr: map[netip.Addr]string{}, last: standIns.Addr()}
}

// address fails once the range is used up.
func (b *addressBook) address(name string) (netip.Addr, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if addr, known := b.byName[name]; known {
		return addr, true
	}
	if !standIns.Contains(b.last.Next()) {
		return netip.Addr{}, false
	}
	b.last = b.last.Next()
	b.byName[name], b.byAddr[b.last] = b.last, name
	return b.last, true
}

// name returns the host that a connection to addr is meant for.
func (b *addressBook) name(addr netip.Addr) string {
	if addr == loopback4 || addr == netip.IPv6Loopback() {
		return Loopback
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if name, known := b.byAddr[addr]; known {
		return name
	}
	return addr.String()
}

// answer returns the reply to a DNS message, or nil if it deserves none.
func (g *Gateway) answer(packet []byte) []byte {
	var query, reply dns.Msg
	if query.Unpack(packet) != nil || query.Response || len(query.Question) != 1 {
		return nil
	}
	reply.SetReply(&query)
	reply.RecursionAvailable, reply.Compress = true, true
	question := query.Question[0]
	name := canonicalName(question.Name)
	switch {
	case !g.allowed.Load().Resolves(name) && (g.Appeal == nil || !validName(name) || !g.Appeal.CanWait(name)):
		reply.Rcode = dns.RcodeNameError
		if validName(name) && (question.Qtype == dns.TypeA || question.Qtype == dns.TypeAAAA) {
			g.refusals.add(Refusal{Grant: Grant{Host: name}})
		}
	case question.Qtype == dns.TypeA:
		addr, ok := g.book.address(name)
		if !ok {
			reply.Rcode = dns.RcodeServerFailure
			break
		}
		header := dns.RR_Header{Name: question.Name, Rrtype: dns.TypeA, Class: dns.ClassINET, Ttl: 300}
		reply.Answer = []dns.RR{&dns.A{Hdr: header, A: addr.AsSlice()}}
	}
	packed, _ := reply.Pack() // nil on failure
	return packed
}

func (g *Gateway) serveDatagrams(conn net.PacketConn) {
	packet := make([]byte, dns.DefaultMsgSize)
	for {
		n, from, err := conn.ReadFrom(packet)
		if err != nil {
			return
		}
		if reply := g.answer(packet[:n]); reply != nil {
			_, _ = conn.WriteTo(reply, from) // the client asks again
		}
	}
}

func (g *Gateway) serveDNSStream(conn net.Conn) {
	for conn.SetDeadline(time.Now().Add(30*time.Second)) == nil {
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil || size > dns.DefaultMsgSize {
			return
		}
		packet := make([]byte, size)
		if _, err := io.ReadFull(conn, packet); err != nil {
			return
		}
		reply := g.answer(packet)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil || reply == nil {
			return
		}
	}
}
