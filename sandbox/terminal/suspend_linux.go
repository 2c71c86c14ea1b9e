package terminal

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// sigaction is large enough for the kernel's struct on every architecture. The
// handler comes first.
type sigaction [4]uintptr

const (
	defaultAction = 0
	ignoreAction  = 1
)

// Suspend stops this process as Ctrl-Z would, with the rest of its job if
// wholeJob is set, and returns when it is continued.
//
// It uses SIGTSTP, which the kernel drops where no shell could ever continue the
// job; SIGSTOP would hang there. Go cannot give a signal that it has caught its
// default action back, so that is done by hand.
func Suspend(wholeJob bool) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	previous := swapAction(sigaction{ignoreAction})
	defer swapAction(previous)
	if wholeJob {
		_ = unix.Kill(0, unix.SIGTSTP)
	}
	swapAction(sigaction{defaultAction})
	// A signal for this very thread takes effect before the call returns.
	_ = unix.Tgkill(unix.Getpid(), unix.Gettid(), unix.SIGTSTP)
}

func swapAction(action sigaction) (previous sigaction) {
	const maskSize = 8
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP),
		uintptr(unsafe.Pointer(&action)), uintptr(unsafe.Pointer(&previous)), maskSize, 0, 0)
	return previous
}
