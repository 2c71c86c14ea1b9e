// Package world gives the end-to-end tests and the benchmarks a machine of
// their own: a network with only loopback, an /etc with the test's names, and
// throwaway users.
package world

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

const (
	stageVariable = "NEMESIS_WORLD_STAGE"
	dirVariable   = "NEMESIS_WORLD"
	// helperDir has the socket of the machine's own root helper, which a world hides.
	helperDir = "/run/nemesis"
)

// Names lead to 127.0.0.1 in the world.
var Names = []string{"allowed.test", "second.test", "unlisted.test", "sub.wild.test", "model.test", "registry.test"}

// ErrNoNamespaces means that the machine refuses to make a world.
var ErrNoNamespaces = errors.New("this machine refuses user namespaces")

// Dir is the world's scratch folder, or "" outside a world.
func Dir() string { return os.Getenv(dirVariable) }

// Run starts this program again in a new world, and returns its exit status.
// prepare fills the scratch folder while the real network is still there; what
// it puts below "etc" is laid over /etc. The program must call [Settle] first.
func Run(prepare func(dir string) error) (int, error) {
	// Not /tmp, where some programs treat a home differently.
	dir, err := os.MkdirTemp("/var/tmp", "nemesis-world-")
	if err != nil {
		return 0, err
	}
	defer removeAll(dir)
	hosts := "127.0.0.1 localhost\n127.0.0.1 " + strings.Join(Names, "\n127.0.0.1 ") + "\n"
	accounts, err := os.ReadFile("/etc/passwd")
	if err := errors.Join(
		err, os.Chmod(dir, 0o755), os.Mkdir(filepath.Join(dir, "etc"), 0o755),
		os.WriteFile(filepath.Join(dir, "etc/passwd"), fmt.Appendf(accounts, "worker:x:%[1]d:%[1]d::/nonexistent:/bin/sh\n", withAccount), 0o644),
		os.WriteFile(filepath.Join(dir, "etc/hosts"), []byte(hosts), 0o644), prepare(dir),
	); err != nil {
		return 0, err
	}
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"=settle", dirVariable+"="+dir)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		return 0, fmt.Errorf("%w: %w", ErrNoNamespaces, err)
	}
	if cmd.ProcessState.ExitCode() == statusRefused {
		return 0, ErrNoNamespaces
	}
	return cmd.ProcessState.ExitCode(), nil
}

const statusRefused = 77

// removeAll also removes what Go's module cache has made read-only.
func removeAll(dir string) {
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

// Settle sets a new world up, and starts the program once more without the
// capabilities that this took. At any other time it does nothing.
func Settle() error {
	if os.Getenv(stageVariable) != "settle" {
		return nil
	}
	runtime.LockOSThread()
	if unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "") != nil {
		os.Exit(statusRefused)
	}
	etc := filepath.Join(Dir(), "etc")
	var err error
	if _, missing := os.Stat(helperDir); missing == nil && os.Getenv("NEMESIS_TEST_HELPER") == "" {
		err = unix.Mount("tmpfs", helperDir, "tmpfs", 0, "")
	}
	if unix.Mount("overlay", "/etc", "overlay", unix.MS_RDONLY, "lowerdir="+etc+":/etc") != nil {
		err = errors.Join(err, unix.Mount(etc+"/hosts", "/etc/hosts", "", unix.MS_BIND, ""))
	}
	if err := errors.Join(err,
		netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}),
		os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0),
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		os.Setenv(stageVariable, "settled"),
	); err != nil {
		return err
	}
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}
