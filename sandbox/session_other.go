//go:build !linux

package sandbox

import "errors"

func runJailed(Options) (int, error) { return 0, errors.ErrUnsupported }
