package inside

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/opencontainers/cgroups"
	"github.com/opencontainers/runc/libcontainer"
	"github.com/opencontainers/runc/libcontainer/configs"
	"github.com/sirupsen/logrus"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// Where libcontainer puts the extra files.
const (
	initFD      = 3
	assembledFD = 4
)

// startInit has libcontainer make the remaining namespaces, enter root, and
// start PID 1 from a sealed view of this program. It enters root once a byte
// arrives on assembled; see [runContainerInit].
func startInit(stage, root string, supervisor, assembled *os.File) (pid int, err error) {
	defer supervisor.Close()
	defer assembled.Close()
	logrus.SetOutput(io.Discard)
	// The launcher was born in the jail's cgroup. Left to itself, libcontainer
	// would move PID 1 to another, which takes up to 20 ms and escapes the
	// caller's limits. A read-only hierarchy makes it leave PID 1 where it is.
	// The tmpfs lies between, since a filesystem cannot be mounted right on itself.
	if err := errors.Join(
		unix.Mount("tmpfs", "/sys/fs/cgroup", "tmpfs", inert, ""), unix.Mount("cgroup2", "/sys/fs/cgroup", "cgroup2", inert|unix.MS_RDONLY, ""),
	); err != nil {
		return 0, fmt.Errorf("mount the jail's cgroup: %w", err)
	}
	// Mapping uid 0 of the parent namespace takes CAP_SETFCAP; see identity_linux.c.
	onlySetfcap := []string{"CAP_SETFCAP"}
	config := &configs.Config{
		Rootfs:          root,
		RootPropagation: unix.MS_REC | unix.MS_PRIVATE,
		Readonlyfs:      true,
		Hostname:        jail.Hostname,
		NoNewPrivileges: true,
		RootlessCgroups: true,
		Cgroups:         &cgroups.Cgroup{Name: "nemesis", Rootless: true, Resources: &cgroups.Resources{}},
		Capabilities:    &configs.Capabilities{Bounding: onlySetfcap, Effective: onlySetfcap, Permitted: onlySetfcap},
		Namespaces:      configs.Namespaces{{Type: configs.NEWNS}, {Type: configs.NEWPID}, {Type: configs.NEWIPC}, {Type: configs.NEWUTS}},
		Mounts:          []*configs.Mount{{Source: "proc", Device: "proc", Destination: "/proc", Flags: inert}},
	}
	// The state folder is on the launcher's tmpfs, so nothing outlives the session.
	container, err := libcontainer.Create(filepath.Join(stage, "state"), "jail", config)
	if err != nil {
		return 0, fmt.Errorf("configure the jail: %w", err)
	}
	process := &libcontainer.Process{
		Init:       true,
		Args:       []string{selfExe},
		Env:        []string{jail.InitVariable + "=" + os.Getenv(jail.InitVariable), "HOME=/", "GOMAXPROCS=2"},
		ExtraFiles: []*os.File{supervisor, assembled},
	}
	if err := container.Run(process); err != nil {
		return 0, fmt.Errorf("start the jail: %w", err)
	}
	return process.Pid()
}

// runContainerInit is libcontainer's process in the new namespaces.
func runContainerInit() {
	if n, _ := unix.Read(assembledFD, make([]byte, 1)); n != 1 {
		os.Exit(1) // the launcher has failed, and says why
	}
	unix.CloseOnExec(assembledFD)
	libcontainer.Init()
}
