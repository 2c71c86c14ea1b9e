package inside

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Libcontainer could do what this file does, but only one step after another
// on the way to the command. Here it happens while libcontainer and PID 1 start.

const inert = unix.MS_NOSUID | unix.MS_NOEXEC | unix.MS_NODEV

// mountPseudo mounts the kernel's filesystems, except /proc, which only a
// process in the PID namespace can.
func mountPseudo(root string) error {
	if err := errors.Join(
		os.Mkdir(root+"/sys", 0o755), os.Mkdir(root+"/dev/pts", 0o755),
		unix.Mount("sysfs", root+"/sys", "sysfs", inert|unix.MS_RDONLY, ""),
	); err != nil {
		return fmt.Errorf("mount /sys in the jail: %w; a container that hides parts of /sys cannot hold a jail", err)
	}
	if err := errors.Join(
		unix.Mount("cgroup2", root+"/sys/fs/cgroup", "cgroup2", inert|unix.MS_RDONLY, ""),
		unix.Mount("devpts", root+"/dev/pts", "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, "newinstance,ptmxmode=0666,mode=0620"),
	); err != nil {
		return fmt.Errorf("mount the jail's cgroup and terminals: %w", err)
	}
	return nil
}

// pseudoCovers protect the parts of /proc and /sys that check only the uid, and
// so are within reach of root without any capability.
var pseudoCovers = rootfs.Plan{
	{Kind: rootfs.Freeze, Path: "/proc/sys"},
	{Kind: rootfs.Freeze, Path: "/proc/sysrq-trigger"},
	{Kind: rootfs.Freeze, Path: "/proc/irq"},
	{Kind: rootfs.Freeze, Path: "/proc/bus"},
	{Kind: rootfs.Freeze, Path: "/proc/fs"},
	{Kind: rootfs.Hide, Path: "/proc/keys"},
	{Kind: rootfs.Hide, Path: "/proc/timer_list"},
	{Kind: rootfs.Hide, Path: "/proc/sched_debug"},
	{Kind: rootfs.Hide, Path: "/proc/acpi"},
	{Kind: rootfs.Hide, Path: "/proc/scsi"},
	{Kind: rootfs.Hide, Path: "/proc/asound"},
	{Kind: rootfs.Hide, Path: "/sys/firmware"},
	{Kind: rootfs.Hide, Path: "/sys/devices/virtual/powercap"},
}
