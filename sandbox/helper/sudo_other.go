//go:build !linux

package helper

// prepareSession has nothing to leave where there is no jail.
func prepareSession(_, _ int) (string, error) { return "", nil }
