package kernel

import (
	"encoding/binary"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The filter runs in an interpreter here, so calls that would be harmful, or of
// another ABI, can be tried. The integration tests run it in the kernel.
func TestSyscallFilter(t *testing.T) {
	const arch = unix.AUDIT_ARCH_X86_64
	machine, err := bpf.NewVM(syscallFilter(arch))
	if err != nil {
		t.Fatal(err)
	}
	type call struct{ arch, number, arg0, arg1 uint32 }
	want := map[call]unix.Errno{
		{arch, unix.SYS_READ, 0, 0}:                                  0,
		{arch, unix.SYS_CLONE, unix.CLONE_VM | unix.CLONE_THREAD, 0}: 0,
		{arch, unix.SYS_UNSHARE, unix.CLONE_FS, 0}:                   0,
		{arch, unix.SYS_SOCKET, unix.AF_INET6, 0}:                    0,
		{arch, unix.SYS_IOCTL, 0, unix.TIOCGWINSZ}:                   0,
		{arch, unix.SYS_CLONE, unix.CLONE_NEWUSER, 0}:                unix.EPERM,
		{arch, unix.SYS_UNSHARE, unix.CLONE_NEWNET, 0}:               unix.EPERM,
		{arch, unix.SYS_IOCTL, 0, unix.TIOCSTI}:                      unix.EPERM,
		{arch, unix.SYS_IOCTL, 0, unix.TIOCLINUX}:                    unix.EPERM,
		{arch, unix.SYS_SOCKET, unix.AF_VSOCK, 0}:                    unix.EAFNOSUPPORT,
		{arch, unix.SYS_READ | x32Bit, 0, 0}:                         unix.ENOSYS,
		{unix.AUDIT_ARCH_I386, unix.SYS_READ, 0, 0}:                  unix.ENOSYS,
	}
	for _, number := range refusedCalls {
		want[call{arch, number, 0, 0}] = unix.EPERM
	}
	for _, number := range absentCalls {
		want[call{arch, number, 0, 0}] = unix.ENOSYS
	}
	for c, errno := range want {
		data := make([]byte, 64) // the interpreter loads big-endian words
		for offset, word := range map[int]uint32{offsetCall: c.number, offsetArch: c.arch, offsetArgs: c.arg0, offsetArgs + 8: c.arg1} {
			binary.BigEndian.PutUint32(data[offset:], word)
		}
		verdict := unix.SECCOMP_RET_ERRNO | int(errno)
		if errno == 0 {
			verdict = unix.SECCOMP_RET_ALLOW
		}
		if got, err := machine.Run(data); err != nil || got != verdict {
			t.Errorf("%+v: got %#x, %v; want %#x", c, got, err, verdict)
		}
	}
}
