package enforce

import (
	"errors"
	"flag"
	"testing"
)

// TestMain makes the property tests repeatable; -rapid.seed still overrides it.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "500"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}
