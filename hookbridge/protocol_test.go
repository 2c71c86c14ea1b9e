package hookbridge

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

func TestRequestLimit(t *testing.T) {
	for size, want := range map[int]error{0: nil, MaxPayload: nil, MaxPayload + 1: ErrTooLarge, 2 * MaxPayload: ErrTooLarge} {
		agent, payload, err := ReadRequest(strings.NewReader(greeting + "claude\n" + strings.Repeat("x", size)))
		if !errors.Is(err, want) || err == nil && (agent != "claude" || len(payload) != size) {
			t.Errorf("%d bytes: got %q, %d bytes, %v", size, agent, len(payload), err)
		}
	}
}

func FuzzProtocol(f *testing.F) {
	f.Add([]byte("nemesis/1 claude\n{}"), []byte("why"), byte(2))
	f.Fuzz(func(t *testing.T, a, b []byte, status byte) {
		if agent, payload, err := ReadRequest(bytes.NewReader(a)); err == nil && greeting+agent+"\n"+string(payload) != string(a) {
			t.Errorf("read %q as %q and %q", a, agent, payload)
		}
		message := Answer{Stdout: a, Stderr: b, Status: status}.Encode()
		if got, err := DecodeAnswer(message); err != nil || !bytes.Equal(got.Stdout, a) || !bytes.Equal(got.Stderr, b) || got.Status != status {
			t.Errorf("came back as %+v, %v", got, err)
		}
		for _, damaged := range [][]byte{nil, message[:len(message)/2], message[:len(message)-1], append(message, 0)} {
			if _, err := DecodeAnswer(damaged); err == nil {
				t.Errorf("accepted %q", damaged)
			}
		}
	})
}
