package inside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	// notes is a writable tmpfs for the files that steps generate.
	notes = rootfs.Vault + "/notes"
	// pins is where pinned folders are stacked.
	pins = rootfs.Vault + "/pins"

	writableAttr = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnlyAttr = writableAttr | unix.MOUNT_ATTR_RDONLY
	// A device can be written through a read-only mount, but root cannot chmod the host's.
	deviceAttr = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_RDONLY
)

// mounter carries out plans. Libcontainer's own mounts follow links and create
// missing mount points, and an agent chooses what is in the project and in the
// private home. So each step works on descriptors opened without following any.
type mounter struct {
	root    int
	sockets []int
	// emptied are hidden folders, made read-only when the plan is complete.
	emptied []int
}

func newMounter(root string) (*mounter, error) {
	fd, err := unix.Open(root, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	return &mounter{root: fd}, os.NewSyscallError("open "+root, err)
}

// stageRoot mounts the jail's empty root below stage, and returns its path. It
// is shared, so what is mounted in it also reaches the mount namespace that
// libcontainer has copied in the meantime.
func stageRoot(stage string) (string, error) {
	unix.Umask(0)
	root := filepath.Join(stage, "root")
	const flags = unix.MS_NOSUID | unix.MS_NODEV
	if err := unix.Mount("tmpfs", stage, "tmpfs", flags, "mode=755"); err != nil {
		return "", fmt.Errorf("mount a tmpfs on %s: %w", stage, err)
	}
	if err := errors.Join(
		os.Mkdir(root, 0o755),
		unix.Mount("tmpfs", root, "tmpfs", flags, "mode=755"),
		unix.Mount("", root, "", unix.MS_SHARED, ""),
		os.Mkdir(root+rootfs.OwnDir, 0o755), os.Mkdir(root+rootfs.Vault, 0), os.Mkdir(root+pins, 0o700),
	); err != nil {
		return "", fmt.Errorf("prepare the jail's root: %w", err)
	}
	return root, nil
}

// assemble fills the root, and returns the plan's sockets.
func assemble(root string, plan rootfs.Plan) ([]int, error) {
	m, err := newMounter(root)
	if err != nil {
		return nil, err
	}
	defer unix.Close(m.root)
	err = m.apply(append(rootfs.Plan{{Kind: rootfs.Scratch, Path: notes, Create: true}}, plan...))
	if errors.Is(err, unix.ENOSYS) {
		err = fmt.Errorf("%w; the jail needs Linux 5.12 or later", err)
	}
	if err == nil {
		err = mountPseudo(root)
	}
	return m.sockets, err
}

func (m *mounter) apply(plan rootfs.Plan) error {
	for _, step := range plan {
		err := m.step(step)
		// What has gone since the plan was made needs no cover.
		covers := step.Kind == rootfs.Hide || step.Kind == rootfs.Freeze || step.Kind == rootfs.Redirect || step.Kind == rootfs.Pin
		if err != nil && (!covers || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENOTDIR) && !errors.Is(err, fs.ErrPermission)) {
			return fmt.Errorf("mount %q in the jail: %w", step.Path, err)
		}
	}
	defer func() { closeAll(m.emptied); m.emptied = nil }()
	for _, tree := range m.emptied {
		if err := unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnlyAttr}); err != nil {
			return os.NewSyscallError("mount_setattr", err)
		}
	}
	return nil
}

func (m *mounter) step(step rootfs.Mount) error {
	switch step.Kind {
	case rootfs.ReadOnly:
		return m.bind(step, readOnlyAttr)
	case rootfs.Writable, rootfs.Private:
		return m.bind(step, writableAttr)
	case rootfs.Device:
		return m.bind(step, deviceAttr)
	case rootfs.Scratch:
		mode := "1777"
		if step.Path == "/dev" {
			mode = "755" // in a sticky folder, the kernel refuses O_CREAT on another user's device
		}
		tree, err := kernel.NewTmpfs(mode, 0)
		return m.attach(tree, err, step, true)
	case rootfs.Dir:
		return m.inParent(step.Path, func(dir int, name string) error { return unix.Mkdirat(dir, name, 0o700) })
	case rootfs.Link:
		return m.inParent(step.Path, func(dir int, name string) error { return link(dir, name, step.Source) })
	case rootfs.File:
		return m.inParent(step.Path, func(dir int, name string) error { return writeNew(dir, name, step.Content) })
	case rootfs.Socket:
		return m.inParent(step.Path, m.listen)
	case rootfs.Hide:
		return m.hide(step)
	case rootfs.Freeze:
		tree, err := m.clone(step.Path)
		return m.attach(tree, err, step, false)
	case rootfs.Redirect:
		link := rootfs.Mount{Kind: rootfs.Link, Path: notes + "/" + uniqueSuffix(), Source: step.Source}
		if err := m.step(link); err != nil {
			return err
		}
		tree, err := m.clone(link.Path)
		return m.attach(tree, err, step, false)
	case rootfs.Pin:
		return m.pin(step.Path)
	}
	return fmt.Errorf("unknown step %d", step.Kind)
}

func (m *mounter) open(path string) (int, error) { return kernel.OpenExact(m.root, "."+path) }

// clone copies the mounts at a path in the jail, read-only.
func (m *mounter) clone(path string) (int, error) {
	source, err := m.open(path)
	if err != nil {
		return -1, err
	}
	defer unix.Close(source)
	return kernel.CloneTree(source, readOnlyAttr)
}

func (m *mounter) bind(step rootfs.Mount, attributes uint64) error {
	source, err := kernel.OpenExact(unix.AT_FDCWD, step.Source)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	tree, err := kernel.CloneTree(source, attributes)
	return m.attach(tree, err, step, fileType(source) == unix.S_IFDIR)
}

// attach mounts a tree, which came with err, at the step's path and closes it.
func (m *mounter) attach(tree int, err error, step rootfs.Mount, isDir bool) error {
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if step.Create {
		if err := m.inParent(step.Path, func(dir int, name string) error { return ensure(dir, name, isDir) }); err != nil {
			return err
		}
	}
	target, err := m.open(step.Path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return kernel.Attach(tree, target)
}

func (m *mounter) hide(step rootfs.Mount) error {
	target, err := m.open(step.Path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	if fileType(target) == unix.S_IFDIR {
		tree, err := kernel.NewTmpfs("755", 0)
		if err != nil {
			return err
		}
		m.emptied = append(m.emptied, tree)
		return kernel.Attach(tree, target)
	}
	note := notes + "/" + uniqueSuffix()
	if err := m.step(rootfs.Mount{Kind: rootfs.File, Path: note, Content: step.Content}); err != nil {
		return fmt.Errorf("write a note: %v", err) //nolint:errorlint // must not pass for a file that has gone
	}
	tree, err := m.clone(note)
	if err != nil {
		return fmt.Errorf("mount a note: %v", err) //nolint:errorlint // as above
	}
	defer unix.Close(tree)
	return kernel.Attach(tree, target)
}

// pin makes a folder a mount point, which cannot be renamed or removed. The
// kernel refuses that if the folder is one through any mount of the namespace,
// so this is done on a second view of it, in the vault. A mount in the project
// itself would make `git mv` into the folder fail with EXDEV.
func (m *mounter) pin(path string) error {
	for range 2 {
		tree, err := m.clone(path)
		if err := m.attach(tree, err, rootfs.Mount{Path: pins}, true); err != nil {
			return err
		}
	}
	return nil
}

func (m *mounter) listen(dir int, name string) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	m.sockets = append(m.sockets, socket)
	// The full path could pass the limit of 107 bytes.
	if err := unix.Bind(socket, &unix.SockaddrUnix{Name: fmt.Sprintf("/proc/self/fd/%d/%s", dir, name)}); err != nil {
		return err
	}
	return unix.Listen(socket, unix.SOMAXCONN)
}
