// Package seeded makes property tests repeatable.
package seeded

import (
	"errors"
	"flag"
	"strconv"
	"testing"
)

// Run is the body of a TestMain. -rapid.seed and -rapid.checks still override it.
func Run(m *testing.M, checks int) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", strconv.Itoa(checks)), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}
