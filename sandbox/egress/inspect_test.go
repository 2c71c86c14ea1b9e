package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"
)

type scriptedConn struct {
	net.Conn
	reader io.Reader
	writer io.Writer
}

func (c scriptedConn) Read(p []byte) (int, error)    { return c.reader.Read(p) }
func (c scriptedConn) Write(p []byte) (int, error)   { return c.writer.Write(p) }
func (scriptedConn) SetReadDeadline(time.Time) error { return nil }

// forwarded returns what the server gets from a client that sends a byte at a time.
func forwarded(port uint16, sent string) (string, error) {
	var server bytes.Buffer
	to := Grant{"a.invalid", port}
	in := inspector{client: scriptedConn{reader: iotest.OneByteReader(strings.NewReader(sent))}, server: &server, to: to, allowed: Allowlist{to}}
	err := in.forward()
	return server.String(), err
}

// clientHello is split into records of the given size.
func clientHello(name string, recordSize int) string {
	var sent bytes.Buffer
	_ = tls.Client(scriptedConn{reader: &bytes.Buffer{}, writer: &sent}, &tls.Config{ServerName: name, InsecureSkipVerify: true}).Handshake()
	size := int(sent.Bytes()[3])<<8 | int(sent.Bytes()[4])
	var records []byte
	for body := sent.Bytes()[5 : 5+size]; len(body) > 0; {
		n := min(recordSize, len(body))
		records, body = append(append(records, tlsHandshake, 3, 1, byte(n>>8), byte(n)), body[:n]...), body[n:]
	}
	return string(records)
}

const (
	get     = "GET / HTTP/1.1\r\nHost: a.invalid\r\n\r\n"
	post    = "POST / HTTP/1.1\r\nHost: a.invalid\r\n"
	upgrade = "GET / HTTP/1.1\r\nHost: a.invalid\r\nUpgrade: websocket\r\n\r\n"
	other   = "GET / HTTP/1.1\r\nHost: b.invalid\r\n\r\n"
)

// Each case is what passes unchanged, and what is then refused.
var conversations = []struct {
	port             uint16
	passes, refusing string
}{
	{443, clientHello("a.invalid", 1<<14) + "then anything", ""},
	{443, clientHello("A.invalid", 7), ""},
	{443, "", clientHello("b.invalid", 7)},
	{443, "", clientHello("", 1<<14)},
	{443, "", clientHello("a.invalid\x00.b.invalid", 1<<14)},
	{22, "", clientHello("b.invalid", 1<<14)},
	{443, "", "SSH-2.0-x\r\n"},
	{22, "SSH-2.0-x\r\n", ""},
	{6379, "GET key\r\n", ""},
	{80, get + "GET / HTTP/1.1\r\nhost: A.invalid.:80\r\n\r\n", other},
	{8080, get, other},
	{8080, "", "\r\n" + other},
	{80, post + "Content-Length: 35\r\n\r\n" + other + get, ""},
	{80, post + "Transfer-Encoding: chunked\r\n\r\n23;x\r\n" + other + "\r\n0\r\nA: b\r\n\r\n", other},
	{80, upgrade + "\x81\x00 frames", ""},
	{80, upgrade, other},
	{80, upgrade, "get / HTTP/1.1\r\nHost: b.invalid\r\n\r\n"},
	{80, "", "GET / HTTP/1.0\r\n\r\n"},
	{80, "", "PRI * HTTP/2.0\r\n\r\n"},
	{80, "", "GET http://b.invalid/ HTTP/1.1\r\nHost: a.invalid\r\n\r\n"},
	{80, "", "CONNECT b.invalid:443 HTTP/1.1\r\nHost: a.invalid\r\n\r\n"},
	{80, "", post + "Host: b.invalid\r\n\r\n"},
	{80, "", post + "Host : b.invalid\r\n\r\n"},
	{80, "", post + "X: y\rHost: b.invalid\r\n\r\n"},
	{80, "", post + " .b.invalid\r\n\r\n"},
	{80, "", "GET / HTTP/1.1\r\nHost: a.invalid:@b.invalid\r\n\r\n"},
	{80, "", post + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"},
	{80, "", post + "Content-Length: +1\r\n\r\nx"},
	{80, "", post + "X: " + strings.Repeat("x", maxHead) + "\r\n\r\n"},
}

func TestOnlyAllowedNamesAreForwarded(t *testing.T) {
	for _, c := range conversations {
		if got, err := forwarded(c.port, c.passes+c.refusing); got != c.passes || (err != nil) != (c.refusing != "") {
			t.Errorf("port %d, %.200q:\nforwarded %.200q, %v", c.port, c.passes+c.refusing, got, err)
		}
	}
}

// Whatever is sent to a web port, Go's own server finds no other host in what is forwarded.
func FuzzWebPort(f *testing.F) {
	for _, c := range conversations {
		if sent := c.passes + c.refusing; len(sent) < 4096 {
			f.Add(sent)
		}
	}
	f.Fuzz(func(t *testing.T, sent string) {
		got, _ := forwarded(80, sent)
		if !strings.HasPrefix(sent, got) {
			t.Fatalf("forwarded %q", got)
		}
		for reader := bufio.NewReader(strings.NewReader(got)); ; {
			request, err := http.ReadRequest(reader)
			if err != nil {
				return
			}
			if canonicalName(withoutPort(request.Host)) != "a.invalid" {
				t.Fatalf("forwarded a request for %q", request.Host)
			}
			if _, err := io.Copy(io.Discard, request.Body); err != nil {
				return
			}
		}
	})
}
