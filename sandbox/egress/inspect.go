package egress

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// inspector forwards what a client sends, once it names an allowed host. Hosts
// share addresses at a CDN, so the address alone does not say who answers.
type inspector struct {
	client  net.Conn
	server  io.Writer
	to      Grant
	allowed Allowlist
	reader  *bufio.Reader
}

const (
	tlsHandshake = 0x16
	// requestLineWait is how long text may take to turn out to be HTTP, on a
	// port where other protocols are allowed too.
	requestLineWait = 250 * time.Millisecond
)

// forward returns nil when the client has finished sending.
func (in *inspector) forward() error {
	in.reader = bufio.NewReader(in.client)
	if _, through := in.server.(proxied); through { // which would take a request for any host
		return in.forwardHTTP()
	}
	// An address or a loopback port is one server, whatever name it is called by.
	if isAddress(in.to.Host) || in.to.Host == Loopback {
		return in.forwardRest()
	}
	first, err := in.reader.Peek(1)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	case first[0] == tlsHandshake:
		return in.forwardTLS()
	case slices.Contains(webPorts, in.to.Port) || in.startsRequest():
		return in.forwardHTTP()
	}
	return in.forwardRest()
}

// forwardRest sends everything else unread.
func (in *inspector) forwardRest() error {
	if n := in.reader.Buffered(); n > 0 {
		if _, err := io.CopyN(in.server, in.reader, int64(n)); err != nil {
			return err
		}
	}
	_, err := io.Copy(in.server, in.client)
	return err
}

// startsRequest reports whether an HTTP/1 request line comes next.
func (in *inspector) startsRequest() bool {
	_ = in.client.SetReadDeadline(time.Now().Add(requestLineWait))
	defer func() { _ = in.client.SetReadDeadline(time.Time{}) }()
	for want := 1; ; want = in.reader.Buffered() + 1 {
		_, err := in.reader.Peek(want)
		seen, _ := in.reader.Peek(in.reader.Buffered())
		line, _, whole := bytes.Cut(bytes.TrimLeft(seen, "\r\n"), []byte("\n"))
		method, _, spaced := bytes.Cut(line, []byte(" "))
		switch {
		case len(bytes.Trim(bytes.ToUpper(method), "ABCDEFGHIJKLMNOPQRSTUVWXYZ-")) > 0:
			return false
		case whole:
			return bytes.Contains(line, []byte(" HTTP/1."))
		case err != nil:
			return spaced && errors.Is(err, bufio.ErrBufferFull)
		}
	}
}

// check refuses a name, from the field called source, that is not allowed on
// this connection's port.
func (in *inspector) check(name, source string) error {
	if name = canonicalName(name); name == in.to.Host && isAddress(name) {
		return nil
	}
	if !validName(name) {
		return in.refuse("its " + source + " names no host")
	}
	if allowed, _ := in.allowed.Allows(name, in.to.Port); !allowed {
		return &refusalError{Refusal{Grant: Grant{name, in.to.Port}, Why: "named in the " + source + " of a connection to " + in.to.Host}}
	}
	return nil
}

func (in *inspector) refuse(why string) error {
	return &refusalError{Refusal{Grant: in.to, Why: why, Final: true}}
}

func withoutPort(authority string) string {
	host, port, _ := strings.Cut(authority, ":")
	if strings.Trim(port, "0123456789") != "" {
		return ""
	}
	return host
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
