package daemon

import (
	"bufio"
	"bytes"
	"slices"
	"testing"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func FuzzPreamble(f *testing.F) {
	f.Add(hookbridge.Preamble(hookbridge.CallVerb, "/none", "/dir", "A=1", "B=\n"))
	f.Add([]byte("call\x00\x00"))
	f.Fuzz(func(t *testing.T, request []byte) {
		fields, err := readPreamble(bufio.NewReader(bytes.NewReader(request)))
		if err == nil && (len(fields) < 3 || slices.Contains(fields, "")) {
			t.Errorf("got %q", fields)
		}
	})
}
