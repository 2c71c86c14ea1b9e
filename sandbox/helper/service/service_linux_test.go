package service

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/integration/must"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// converse sends bytes, but no cgroup, and returns all that comes back.
func converse(t *testing.T, request []byte) []byte {
	t.Helper()
	near, far, err := wire.Ends(unix.SOCK_STREAM)
	if err != nil {
		t.Fatal(err)
	}
	s, client := &service{byUser: map[uint32]int{}}, must.Get(wire.Socket(near))
	defer client.Close()
	s.admit(t.Context(), must.Get(wire.Socket(far)))
	_, _ = client.Write(request) // the helper may hang up first
	_ = client.CloseWrite()
	answer, _ := io.ReadAll(client)
	if s.sessions.Wait(); !s.isIdle() {
		t.Error("the session is still counted")
	}
	return answer
}

func TestAnEndlessOrderIsCutOff(t *testing.T) {
	order := func(padding int) []byte { return []byte(`{"Flush": true` + strings.Repeat(" ", padding) + "}") }
	if small, large := converse(t, order(1<<20)), converse(t, order(9<<20)); len(small) == 0 || len(large) > 0 {
		t.Errorf("the answers are %q and %q", small, large)
	}
}

func FuzzNoOrderSucceedsWithoutACgroup(f *testing.F) {
	f.Add([]byte(`{"Attach": {"Version": 1, "LSM": true}, "Addresses": [{"Allowed": 1}]}`))
	f.Add([]byte(`{"Files": {"Marks": [{}]}, "Flush": true} {"Harmless": [{}]}`))
	f.Fuzz(func(t *testing.T, request []byte) {
		for line := range bytes.Lines(converse(t, request)) {
			var report protocol.Report
			if json.Unmarshal(line, &report) != nil || report.Answer == nil || report.Answer.Error == "" {
				t.Errorf("got %s", line)
			}
		}
	})
}
