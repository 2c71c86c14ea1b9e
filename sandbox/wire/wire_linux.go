// Package wire carries values and file descriptors between the processes of
// one session. Values travel as gob, which keeps arguments and paths byte-exact
// where JSON would not. But gob is not hardened against a hostile sender, so
// between users they travel as JSON of a bounded size.
package wire

import (
	"encoding/gob"
	"encoding/json"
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
	encoder interface{ Encode(any) error }
	decoder interface{ Decode(any) error }
	// limit is how many bytes one value may have, or 0. The value that is arriving has had received.
	limit, received int
	rights          []byte // to go with the next write
	files           []*os.File
}

// Pair returns a connection, and its other end for a child process.
func Pair() (*Conn, *os.File, error) {
	near, far, err := Ends(unix.SOCK_STREAM)
	if err != nil {
		return nil, nil, err
	}
	conn, err := Open(near)
	return conn, far, err
}

// Ends makes two connected Unix sockets of a kind.
func Ends(kind int) (near, far *os.File, err error) {
	fds, err := unix.Socketpair(unix.AF_UNIX, kind|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	return os.NewFile(uintptr(fds[0]), "wire"), os.NewFile(uintptr(fds[1]), "wire"), nil
}

// Open takes over an inherited end.
func Open(file *os.File) (*Conn, error) {
	socket, err := Socket(file)
	if err != nil {
		return nil, err
	}
	c := &Conn{socket: socket}
	c.encoder, c.decoder = gob.NewEncoder(stream{c}), gob.NewDecoder(stream{c})
	return c, nil
}

// Socket takes over a file that must be a Unix socket.
func Socket(file *os.File) (*net.UnixConn, error) {
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, err
	}
	socket, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return nil, errors.Join(fmt.Errorf("%s is not a Unix socket", file.Name()), conn.Close())
	}
	return socket, nil
}

// BetweenUsers is for a connection whose ends do not trust each other.
func BetweenUsers(socket *net.UnixConn) *Conn {
	c := &Conn{socket: socket, limit: 4 << 20}
	c.encoder, c.decoder = json.NewEncoder(stream{c}), json.NewDecoder(stream{c})
	return c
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
func (c *Conn) Receive(value any) error {
	c.received = 0
	return c.decoder.Decode(value)
}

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
	if s.limit > 0 && (s.received > s.limit || len(s.files) > maxFiles) {
		return 0, errors.New("a message is too large")
	}
	n, files, err := Read(s.socket, p)
	s.received, s.files = s.received+n, append(s.files, files...)
	return n, err
}

// Read returns some bytes, and the descriptors that came with them.
func Read(socket *net.UnixConn, p []byte) (n int, files []*os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4*maxFiles))
	n, used, _, _, err := socket.ReadMsgUnix(p, control)
	if err != nil {
		return 0, nil, err
	}
	messages, err := unix.ParseSocketControlMessage(control[:used])
	for i := range messages {
		fds, _ := unix.ParseUnixRights(&messages[i]) // no other kind is enabled
		for _, fd := range fds {
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	return n, files, err
}
