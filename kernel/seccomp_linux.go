package kernel

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// refusedCalls fail with EPERM. Most need a capability that the jail lacks
// anyway; refusing them here keeps their kernel code out of reach.
var refusedCalls = []uint32{
	// Mounts and namespaces.
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_SETNS,
	unix.SYS_OPEN_TREE, unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_MOUNT_SETATTR,
	unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT, unix.SYS_FSPICK,
	// Opens a file without walking a path, and so past any mount.
	unix.SYS_OPEN_BY_HANDLE_AT,
	// The user's keyrings hold Kerberos tickets and disk keys.
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	// Common ingredients of kernel exploits.
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
	// The machine itself.
	unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD, unix.SYS_REBOOT, unix.SYS_SYSLOG, unix.SYS_ACCT,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE,
	unix.SYS_SWAPON, unix.SYS_SWAPOFF, unix.SYS_QUOTACTL, unix.SYS_QUOTACTL_FD,
	unix.SYS_SETTIMEOFDAY, unix.SYS_CLOCK_SETTIME,
}

// absentCalls fail with ENOSYS, which makes libc and libuv fall back to calls
// whose arguments a filter can read.
var absentCalls = []uint32{
	unix.SYS_CLONE3,
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER,
}

// socketFamilies are those that a network namespace confines. AF_VSOCK, for
// one, would reach the hypervisor.
var socketFamilies = []uint32{unix.AF_UNIX, unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}

// keystrokeIoctls push input into a terminal.
var keystrokeIoctls = []uint32{unix.TIOCSTI, unix.TIOCLINUX}

const (
	namespaceFlags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
	x32Bit = 0x40000000

	// Offsets in struct seccomp_data. Every supported architecture is little-endian.
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

var auditArches = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// FilterSyscalls installs the jail's seccomp filter on every thread of this
// process, for good, and proves it with a refused call.
func FilterSyscalls() error {
	arch, known := auditArches[runtime.GOARCH]
	if !known {
		return fmt.Errorf("no seccomp filter for %s: %w", runtime.GOARCH, errors.ErrUnsupported)
	}
	raw, err := bpf.Assemble(syscallFilter(arch))
	if err != nil {
		return fmt.Errorf("assemble the seccomp filter: %w", err)
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, in := range raw {
		filter[i] = unix.SockFilter{Code: in.Op, Jt: in.Jt, Jf: in.Jf, K: in.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("set no-new-privileges: %w", err)
	}
	// SPEC_ALLOW: kernels before 5.16 otherwise slow every filtered process down.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return fmt.Errorf("load the seccomp filter: %w", errno)
	}
	// Unfiltered, this descriptor is EBADF or EINVAL.
	if err := unix.Setns(-1, 0); !errors.Is(err, unix.EPERM) {
		return errors.New("the seccomp filter loaded but refuses nothing")
	}
	return nil
}

// syscallFilter refuses every call of a foreign ABI (i386, x32), whose numbers
// would otherwise slip past the tables.
func syscallFilter(arch uint32) []bpf.Instruction {
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	noNamespaces := []bpf.Instruction{
		loadArg(0), bpf.JumpIf{Cond: bpf.JumpBitsSet, Val: namespaceFlags, SkipFalse: 1}, fail(unix.EPERM), allow,
	}
	return slices.Concat(
		[]bpf.Instruction{
			bpf.LoadAbsolute{Off: offsetArch, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: arch, SkipTrue: 1}, fail(unix.ENOSYS),
			bpf.LoadAbsolute{Off: offsetCall, Size: 4},
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: x32Bit, SkipFalse: 1}, fail(unix.ENOSYS),
		},
		when(refusedCalls, fail(unix.EPERM)),
		when(absentCalls, fail(unix.ENOSYS)),
		when([]uint32{unix.SYS_CLONE, unix.SYS_UNSHARE}, noNamespaces...),
		when([]uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR}, byArg(0, socketFamilies, allow, fail(unix.EAFNOSUPPORT))...),
		when([]uint32{unix.SYS_IOCTL}, byArg(1, keystrokeIoctls, fail(unix.EPERM), allow)...),
		[]bpf.Instruction{allow},
	)
}

// when runs body, which must return, if the accumulator is one of values.
func when(values []uint32, body ...bpf.Instruction) []bpf.Instruction {
	code := make([]bpf.Instruction, 0, len(values)+len(body))
	for i, value := range values {
		jump := bpf.JumpIf{Cond: bpf.JumpEqual, Val: value, SkipTrue: uint8(len(values) - 1 - i)}
		if i == len(values)-1 {
			jump.SkipFalse = uint8(len(body))
		}
		code = append(code, jump)
	}
	return append(code, body...)
}

func byArg(index uint32, values []uint32, listed, otherwise bpf.Instruction) []bpf.Instruction {
	return slices.Concat([]bpf.Instruction{loadArg(index)}, when(values, listed), []bpf.Instruction{otherwise})
}

// loadArg loads the low half of an argument, which is all that the kernel
// reads of the ones filtered here.
func loadArg(index uint32) bpf.Instruction {
	return bpf.LoadAbsolute{Off: offsetArgs + 8*index, Size: 4}
}

func fail(errno unix.Errno) bpf.Instruction {
	return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
}
