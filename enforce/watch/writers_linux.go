package watch

import (
	"os"

	"golang.org/x/sys/unix"
)

// BeingWritten reports whether a process has the file open for writing, in which case the kernel grants no read lease.
func BeingWritten(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // or closing it does
	}
	return err == unix.EAGAIN
}
