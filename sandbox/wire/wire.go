// Package wire carries values and file descriptors between the processes of
// one session. Values travel as gob, which keeps arguments and paths byte-exact
// where JSON would not.
package wire

import (
	"encoding/gob"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// maxFiles is the kernel's limit for one message.
const maxFiles = 253

// Conn is one end of a connection. Any goroutine may send; one at a time may receive.
type Conn struct {
	socket  *net.UnixConn
	sending sync.Mutex
	encoder *gob.Encoder
	decoder *gob.Decoder
	rights  []byte // to go with the next write
	files   []*os.File
}

// Pair returns a connection, and its other end for a child process.
func Pair() (*Conn, *os.File, error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	conn, err := Open(os.NewFile(uintptr(fds[0]), "wire"))
	return conn, os.NewFile(uintptr(fds[1]), "wire"), err
}

// Open takes over an inherited end.
func Open(file *os.File) (*Conn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return nil, errors.Join(fmt.Errorf("%s is not a Unix socket", file.Name()), conn.Close())
	}
	c := &Conn{socket: socket}
	c.encoder, c.decoder = gob.NewEncoder(stream{c}), gob.NewDecoder(stream{c})
	return c, nil
}

// Send sends a value and copies of the descriptors.
func (c *Conn) Send(value any, fds ...int) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	if len(fds) > 0 {
		c.rights = unix.UnixRights(fds...)
	}
	return c.encoder.Encode(value)
}

// Receive reads the next value. It returns io.EOF once the other end is closed.
func (c *Conn) Receive(value any) error { return c.decoder.Decode(value) }

// Files hands over the descriptors that have arrived, in the order sent. Those
// sent with a value have arrived once it is received.
func (c *Conn) Files() []*os.File {
	files := c.files
	c.files = nil
	return files
}

// Close ends the connection, and any Receive that waits on it.
func (c *Conn) Close() error { return c.socket.Close() }

type stream struct{ *Conn }

func (s stream) Write(p []byte) (int, error) {
	n, _, err := s.socket.WriteMsgUnix(p, s.rights, nil)
	s.rights = nil
	if err == nil && n < len(p) {
		var more int
		more, err = s.socket.Write(p[n:])
		n += more
	}
	return n, err
}

func (s stream) Read(p []byte) (int, error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	n, used, _, _, err := s.socket.ReadMsgUnix(p, control)
	if err != nil {
		return 0, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:used])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i]) // no other kind is enabled
		for _, fd := range fds {
			s.files = append(s.files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return n, err
}
