// Package hookbridge carries one tool call from an agent's hook to the guard,
// and the answer back. nemesis-hook links this package and starts on every tool
// call, so it imports next to nothing: not net, fmt or encoding/json.
//
// A request is the line "nemesis/1 ARGUMENTS", then the agent's payload up to the
// end of the stream. An answer is one byte of exit status, then the lengths of
// standard output and standard error as 32-bit big-endian numbers, then both.
// While the call waits for the user, the byte [Waiting] comes each second before it.
package hookbridge

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"time"
)

// Where a jail keeps the bridge and the guard's socket. The paths are fixed, so
// that no variable or setting can point the bridge at another guard.
const (
	JailDir    = "/.nemesis"
	JailBridge = JailDir + "/bin/nemesis-hook"
	JailSocket = JailDir + "/guard.sock"
)

// Each wait is shorter than the next, so that nemesis denies before an agent
// gives up on its hook, which some take for consent.
const (
	DecisionTimeout = 10 * time.Second
	BridgeTimeout   = 20 * time.Second
	ApprovalTimeout = 60 * time.Second
	// WaitingTimeout takes the place of BridgeTimeout for a call that waits. It is judged before and after.
	WaitingTimeout = 85 * time.Second
	AgentTimeout   = 90 * time.Second
)

// MaxPayload is the largest payload that is judged.
const MaxPayload = 32 << 20

// Waiting is no exit status of the guard's.
const Waiting = 0xff

// StatusBlocked is the exit status that stops a tool call.
const StatusBlocked = 2

const (
	greeting     = "nemesis/1 "
	maxArguments = 64
	headerSize   = 9
)

// Errors in a request or an answer.
var (
	ErrTooLarge  = errors.New("its payload is larger than the limit of 32 MiB; send less at a time")
	ErrProtocol  = errors.New("nemesis-hook and nemesis do not match; install both from one build")
	ErrTruncated = errors.New("the guard gave no answer")
)

// Answer is what the bridge prints, and how it exits.
type Answer struct {
	Stdout, Stderr []byte
	Status         byte
}

// ReadRequest reads a request.
func ReadRequest(r io.Reader) (hook Hook, payload []byte, err error) {
	request, err := io.ReadAll(io.LimitReader(r, int64(len(greeting)+maxArguments+MaxPayload+2)))
	if err != nil {
		return hook, nil, err
	}
	line, payload, whole := bytes.Cut(request, []byte("\n"))
	name, greeted := bytes.CutPrefix(line, []byte(greeting))
	if !whole || !greeted || len(name) > maxArguments {
		return hook, nil, ErrProtocol
	}
	if hook = HookOf(strings.Fields(string(name))); len(payload) > MaxPayload {
		return hook, nil, ErrTooLarge
	}
	return hook, payload, nil
}

// Encode returns the answer as it travels.
func (a Answer) Encode() []byte {
	message := []byte{a.Status}
	for _, n := range []int{len(a.Stdout), len(a.Stderr)} {
		message = append(message, byte(n>>24), byte(n>>16), byte(n>>8), byte(n))
	}
	return append(append(message, a.Stdout...), a.Stderr...)
}

// DecodeAnswer accepts only a whole answer.
func DecodeAnswer(message []byte) (Answer, error) {
	if len(message) < headerSize {
		return Answer{}, ErrTruncated
	}
	length := func(b []byte) int64 { return int64(b[0])<<24 | int64(b[1])<<16 | int64(b[2])<<8 | int64(b[3]) }
	stdout, stderr, body := length(message[1:]), length(message[5:]), message[headerSize:]
	if stdout+stderr != int64(len(body)) {
		return Answer{}, ErrTruncated
	}
	return Answer{Status: message[0], Stdout: body[:stdout], Stderr: body[stdout:]}, nil
}
