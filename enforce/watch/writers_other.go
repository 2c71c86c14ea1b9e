//go:build !linux

package watch

import "os"

func beingWritten(*os.File) bool { return false }
