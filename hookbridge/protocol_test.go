package hookbridge

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestRequestLimit(t *testing.T) {
	for size, want := range map[int]error{0: nil, MaxPayload: nil, MaxPayload + 1: ErrTooLarge, 2 * MaxPayload: ErrTooLarge} {
		agent, payload, err := ReadRequest(strings.NewReader(greeting + "claude\n" + strings.Repeat("x", size)))
		if !errors.Is(err, want) || err == nil && (agent.Agent != "claude" || len(payload) != size) {
			t.Errorf("%d bytes: got %q, %d bytes, %v", size, agent, len(payload), err)
		}
	}
}

func FuzzProtocol(f *testing.F) {
	f.Add([]byte("nemesis/1 claude\n{}"), []byte("why"), byte(2))
	f.Fuzz(func(t *testing.T, a, b []byte, status byte) {
		if agent, payload, err := ReadRequest(bytes.NewReader(a)); err == nil && (!bytes.HasSuffix(a, append([]byte("\n"), payload...)) || HookOf(agent.Args()) != agent) {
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

func TestARefusalIsOneThatItsAgentObeys(t *testing.T) {
	cause := errors.New("a \"quoted\"\\ cause\n\xff")
	for agent, want := range map[string]struct {
		key    string
		status byte
	}{"claude": {"", 2}, "copilot": {"permissionDecision", 2}, "antigravity": {"decision", 0}} {
		for _, event := range []string{"", "PreToolUse"} {
			answer := Hook{Agent: agent, Event: event}.Refusal(cause)
			var output map[string]string
			if _ = json.Unmarshal(answer.Stdout, &output); answer.Status != want.status || want.key != "" && output[want.key] != "deny" || answer.Status != 0 && len(answer.Stderr) == 0 {
				t.Errorf("%s: got %+v", agent, answer)
			}
		}
		if answer := (Hook{Agent: agent, Event: TurnEnd}).Refusal(cause); answer.Status != 0 || string(answer.Stdout) != "{}\n" {
			t.Errorf("%s would be kept from stopping: %+v", agent, answer)
		}
	}
}
