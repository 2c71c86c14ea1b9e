package ruleset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// NewCanary makes the file that the first mark is for. It is in no folder.
func NewCanary() (*os.File, error) {
	fd, err := unix.MemfdCreate(CanaryName, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), CanaryName), nil
}

// RefusesFile reports whether the LSM programs keep this process from opening the canary again.
func RefusesFile(canary *os.File) bool {
	fd, err := unix.Open(fmt.Sprintf("/proc/self/fd/%d", canary.Fd()), unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Close(fd)
	}
	return errors.Is(err, unix.EPERM)
}

// RefusesAddress reports whether the cgroup programs keep this process from sending to [CanaryAddress].
func RefusesAddress() bool {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(socket)
	return errors.Is(unix.Sendto(socket, nil, 0, &unix.SockaddrInet4{Addr: CanaryAddress.Addr().As4(), Port: int(CanaryAddress.Port())}), unix.EPERM)
}

// VersionOf takes what [os.Lstat] returns.
func VersionOf(info fs.FileInfo) Version {
	st, _ := info.Sys().(*syscall.Stat_t)
	return Version{Inode: st.Ino, Size: st.Size, Seconds: st.Ctim.Sec, Nanoseconds: uint64(st.Ctim.Nsec)}
}
