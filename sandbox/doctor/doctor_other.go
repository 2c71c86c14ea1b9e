//go:build !linux

package doctor

import (
	"context"
	"errors"
)

var kernelChecks = []check{{"jail", true, func(context.Context) (string, error) {
	return "", errors.New("only Linux has one; here the guard, the defender and checkpoints stop mistakes, and a dev container can contain an agent")
}}}

// Selftest tries the layers that this machine has.
func Selftest(ctx context.Context) ([]Row, error) { return SelftestHooks(ctx) }
