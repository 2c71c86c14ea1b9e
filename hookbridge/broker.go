package hookbridge

import (
	"io"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// In a jail, the bridge also stands in for programs that need something of the
// user's, under the names below. It sends its folder and its arguments, each
// ended by a NUL and after their count, and then its input. The supervisor's
// broker answers in frames: a kind, a 32-bit big-endian length, and the data.

// Where the stand-ins and their socket are.
const (
	BrokerSocket = JailDir + "/broker.sock"
	// BrokerPath is first on the jail's PATH.
	BrokerPath = JailDir + "/path"
	OpenURL    = "xdg-open"
	GitSSH     = "nemesis-ssh"
	GitSign    = "nemesis-sign"
)

// The kinds of frame.
const (
	// FrameStart asks for the input. If it names a file, that is the input, and the output goes to FILE.sig.
	FrameStart = 'i'
	FrameOut   = 'o'
	FrameErr   = 'e'
	// FrameExit has the status.
	FrameExit = 'x'
	// FrameInstead names a program in the jail that is to run with the same arguments.
	FrameInstead = 'r'
)

// Frame encodes one.
func Frame(kind byte, data []byte) []byte {
	n := len(data)
	return append([]byte{kind, byte(n >> 24), byte(n >> 16), byte(n >> 8), byte(n)}, data...)
}

// StandIn runs as one of those programs, and returns its exit status.
func StandIn(name string, args []string) int {
	status, err := standIn(name, args)
	if err != nil {
		_, _ = os.Stderr.WriteString("nemesis: " + name + " could not reach outside the jail: " + err.Error() + "\n")
		return 1
	}
	return status
}

func standIn(name string, args []string) (int, error) {
	socket, err := Dial(BrokerSocket)
	if err != nil {
		return 0, err
	}
	conn := os.NewFile(uintptr(socket), "the broker")
	dir, _ := syscall.Getwd() // then it is no repository's
	request := strings.Join(append([]string{strconv.Itoa(len(args) + 2), name, dir}, args...), "\x00") + "\x00"
	if _, err := conn.WriteString(request); err != nil {
		return 0, err
	}
	in, out := os.Stdin, os.Stdout
	for header := make([]byte, 5); err == nil; {
		if _, err := io.ReadFull(conn, header); err != nil {
			return 0, err
		}
		data := make([]byte, int(header[1])<<24|int(header[2])<<16|int(header[3])<<8|int(header[4]))
		if _, err := io.ReadFull(conn, data); err != nil {
			return 0, err
		}
		switch header[0] {
		case FrameStart:
			if len(data) > 0 {
				if in, err = os.Open(string(data)); err == nil {
					out, err = os.Create(string(data) + ".sig")
				}
			}
			go func(in *os.File) {
				_, _ = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{in}) // the broker has what it needs, or says so
				_ = syscall.Shutdown(socket, syscall.SHUT_WR)
			}(in)
		case FrameOut:
			_, err = out.Write(data)
		case FrameErr:
			_, err = os.Stderr.Write(data)
		case FrameInstead:
			err = syscall.Exec("/usr/bin/env", append([]string{"env", string(data)}, args...), os.Environ())
		default:
			return int(append(data, 1)[0]), nil
		}
	}
	return 0, err
}
