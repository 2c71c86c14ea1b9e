package egress

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"
)

// maxHello bounds a ClientHello with all its record headers.
const maxHello = 128 << 10

func (in *inspector) forwardTLS() error {
	var hello bytes.Buffer
	name, err := serverName(io.TeeReader(io.LimitReader(in.reader, maxHello), &hello))
	if err != nil {
		return in.refuse("its TLS ClientHello is malformed")
	}
	if err := in.check(name, "TLS ClientHello"); err != nil {
		return err
	}
	if _, err := hello.WriteTo(in.server); err != nil {
		return err
	}
	return in.forwardRest()
}

var errHelloRead = errors.New("ClientHello read")

// serverName reads a whole ClientHello, however it is split into records, by
// starting a handshake and abandoning it. The name is "" if there is none.
func serverName(r io.Reader) (string, error) {
	var name string
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, errHelloRead
	}}
	if err := tls.Server(muteConn{reader: r}, config).Handshake(); !errors.Is(err, errHelloRead) {
		return "", err
	}
	return name, nil
}

// muteConn is as much of a connection as reading a ClientHello uses.
type muteConn struct {
	net.Conn
	reader io.Reader
}

func (c muteConn) Read(p []byte) (int, error) { return c.reader.Read(p) }
func (muteConn) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
