//go:build !linux

package watch

import "os"

// BeingWritten cannot tell.
func BeingWritten(*os.File) bool { return false }
