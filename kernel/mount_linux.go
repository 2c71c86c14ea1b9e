package kernel

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// OpenExact opens path, relative to dir, as an O_PATH descriptor. It fails with
// ELOOP if a parent is a symbolic link, and opens a final link itself, so
// whoever can write to the tree cannot redirect a mount.
func OpenExact(dir int, path string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	fd, err := unix.Openat2(dir, path, &how)
	return fd, os.NewSyscallError("open", err)
}

// CloneTree returns a detached copy of the mounts at and below source, with the
// MOUNT_ATTR flags in attributes set on all of them.
func CloneTree(source int, attributes uint64) (int, error) {
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return -1, os.NewSyscallError("open_tree", err)
	}
	// Private: what the host mounts later must not appear, writable, in the copy.
	attr := unix.MountAttr{Attr_set: attributes, Propagation: unix.MS_PRIVATE}
	if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &attr); err != nil {
		return -1, errors.Join(os.NewSyscallError("mount_setattr", err), unix.Close(tree))
	}
	return tree, nil
}

// NewTmpfs returns a detached, empty tmpfs whose root has the given octal mode.
func NewTmpfs(mode string, attributes int) (int, error) {
	context, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(context)
	if err := errors.Join(unix.FsconfigSetString(context, "mode", mode), unix.FsconfigCreate(context)); err != nil {
		return -1, os.NewSyscallError("fsconfig", err)
	}
	tree, err := unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes|unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
	return tree, os.NewSyscallError("fsmount", err)
}

// Attach mounts a detached tree on target.
func Attach(tree, target int) error {
	err := unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	return os.NewSyscallError("move_mount", err)
}
