package hookbridge

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path"
	"strings"
	"syscall"
)

// DirectCommand is the subcommand of nemesis that answers one request on its
// standard streams.
const DirectCommand = "hook-direct"

// Ask relays a payload to the guard: the supervisor in a jail, and otherwise the
// daemon, or failing that the nemesis program that was installed with the
// bridge. Any failure is a refusal. waiting is called while the user is being asked.
func Ask(hook Hook, payload io.Reader, waiting func()) Answer {
	request := bytes.NewBufferString(greeting + strings.Join(hook.Args(), " ") + "\n")
	n, err := request.ReadFrom(io.LimitReader(payload, MaxPayload+1))
	if err == nil && n > MaxPayload {
		err = ErrTooLarge
	}
	if err != nil {
		return hook.Refusal(err)
	}
	answer, err := relay(request.Bytes(), waiting)
	if err != nil {
		return hook.Refusal(err)
	}
	return answer
}

// relay never searches PATH, which the project may have a say in.
func relay(request []byte, waiting func()) (Answer, error) {
	if syscall.Access(JailDir, 0) == nil {
		socket, err := Dial(JailSocket)
		if err != nil {
			return Answer{}, errors.New("the guard is out of reach (" + err.Error() + "); start nemesis shell again")
		}
		return Exchange(socket, request, waiting)
	}
	self, err := os.Executable()
	if err != nil {
		return Answer{}, err
	}
	program := path.Join(path.Dir(self), "nemesis")
	if answer, err := askDaemon(program, request, waiting); err == nil {
		return answer, nil
	}
	socket, err := startGuard(program)
	if err != nil {
		return Answer{}, err
	}
	return Exchange(socket, request, waiting)
}

// Exchange sends a request over a connected socket, reads the answer, and
// closes the socket.
func Exchange(socket int, request []byte, waiting func()) (Answer, error) {
	conn := os.NewFile(uintptr(socket), "the guard")
	defer conn.Close()
	if _, err := conn.Write(request); err != nil {
		return Answer{}, err
	}
	if err := syscall.Shutdown(socket, syscall.SHUT_WR); err != nil {
		return Answer{}, err
	}
	for start := make([]byte, 512); ; waiting() {
		n, err := conn.Read(start)
		if errors.Is(err, io.EOF) {
			err = ErrTruncated
		}
		if err != nil {
			return Answer{}, err
		}
		message := start[:n]
		for len(message) > 0 && message[0] == Waiting {
			message = message[1:]
		}
		if len(message) > 0 {
			rest, err := io.ReadAll(conn)
			if err != nil {
				return Answer{}, err
			}
			return DecodeAnswer(append(message, rest...))
		}
	}
}

func startGuard(program string) (int, error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return -1, err
	}
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	defer syscall.Close(pair[1])
	// It gets none of the agent's pipes, which would keep the agent waiting if it hung.
	// It writes the record after its answer, so it must not end with the hook's process group.
	theirs := uintptr(pair[1])
	attr := &syscall.ProcAttr{Env: os.Environ(), Files: []uintptr{theirs, theirs, theirs}, Sys: &syscall.SysProcAttr{Setsid: true}}
	if _, err := syscall.ForkExec(program, []string{program, DirectCommand}, attr); err != nil {
		return -1, errors.New("cannot start " + program + " (" + err.Error() + "); install nemesis beside nemesis-hook")
	}
	return pair[0], nil
}
