package watch

import (
	"context"
	"errors"
	"hash/maphash"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

var seed = maphash.MakeSeed()

// versionOf differs whenever a file's name, and so its format, or its content does.
func versionOf(name string, st *unix.Stat_t) uint64 {
	type version struct {
		name          string
		inode         uint64
		size, changed int64
	}
	return maphash.Comparable(seed, version{name, st.Ino, st.Size, st.Ctim.Nano()})
}

// walker descends by descriptor and follows no link.
type walker struct {
	*Watcher
	ctx     context.Context //nolint:containedctx // lives as long as one walk
	root    *os.Root
	visit   func(name string)
	helpers errgroup.Group
}

// walk watches the folders at and below a path, and visits the files that need a scan.
func (w *Watcher) walk(ctx context.Context, root *os.Root, name string, visit func(name string)) {
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		w.fail(name, err)
		return
	}
	k := &walker{Watcher: w, ctx: ctx, root: root, visit: visit}
	k.helpers.SetLimit(runtime.GOMAXPROCS(0))
	k.folder(dir, name)
	_ = k.helpers.Wait() // none returns an error
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.listed = w.listed || name == "." && ctx.Err() == nil
}

func (w *Watcher) walkIfNew(ctx context.Context, root *os.Root, name string, info fs.FileInfo, visit func(name string)) {
	st, _ := info.Sys().(*syscall.Stat_t)
	w.mutex.Lock()
	known := w.folders[name] == st.Ino
	if w.mutex.Unlock(); !known {
		w.walk(ctx, root, name, visit)
	}
}

func (w *Watcher) fail(name string, err error) {
	// It has gone, or has been replaced by something whose own event follows.
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) && !errors.Is(err, syscall.ELOOP) {
		w.Failed(name, err)
	}
}

// enter watches a folder before it is listed, and reports whether it is new. Files that came with a new one keep their old times.
func (w *Watcher) enter(name string, inode uint64) (isNew bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.folders == nil {
		w.folders = map[string]uint64{}
	}
	if w.folders[name] == inode {
		return false
	}
	if w.folders[name] = inode; w.notify != nil {
		if w.maxWatches > 0 && len(w.folders) > w.maxWatches || !w.affordFolder(name) {
			w.blind = true
		} else if err := w.notify.Add(path.Join(w.Project, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			w.blind = true
		}
	}
	return w.listed
}

func (k *walker) folder(dir *os.File, name string) {
	defer dir.Close()
	var st unix.Stat_t
	fd := int(dir.Fd())
	if err := unix.Fstat(fd, &st); err != nil || k.ctx.Err() != nil || slices.Contains(k.Skipped, name) {
		return
	}
	since := k.Since.UnixNano()
	if k.enter(name, st.Ino) {
		since = 0
	}
	entries, err := dir.Readdirnames(-1)
	if err != nil {
		k.fail(name, err)
	}
	for _, entry := range entries {
		switch err := unix.Fstatat(fd, entry, &st, unix.AT_SYMLINK_NOFOLLOW); {
		case err != nil:
			k.fail(path.Join(name, entry), err)
		case st.Mode&unix.S_IFMT == unix.S_IFDIR:
			k.descend(fd, entry, path.Join(name, entry), st.Ctim.Nano() >= since)
		case st.Mode&unix.S_IFMT == unix.S_IFREG && st.Ctim.Nano() >= since:
			if file := path.Join(name, entry); !k.hasScanned(versionOf(file+k.alias(file), &st)) {
				k.visit(file)
			}
		case st.Mode&unix.S_IFMT == unix.S_IFLNK:
			if k.Linked != nil && st.Ctim.Nano() >= since {
				k.Linked(k.ctx, k.root, path.Join(name, entry))
			}
			if target, isAlias := k.follow(path.Join(name, entry)); isAlias && (st.Ctim.Nano() >= since || k.changedSince(target)) {
				k.visit(target)
			}
		}
	}
}

func (k *walker) descend(parent int, entry, name string, changed bool) {
	fd, err := unix.Openat(parent, entry, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		if changed {
			k.fail(name, err)
		}
		return
	}
	dir := os.NewFile(uintptr(fd), name)
	if !k.helpers.TryGo(func() error { k.folder(dir, name); return nil }) {
		k.folder(dir, name)
	}
}

// follow notes a link that gives a file of the project the name of an instruction file.
func (w *Watcher) follow(link string) (target string, isAlias bool) {
	const maxAliases = 1000
	if !scan.IsInstructions(link) {
		return "", false
	}
	trail, err := rootfs.Resolve(rootfs.OS{}, path.Join(w.Project, link))
	if target, isAlias = strings.CutPrefix(trail.Real, w.Project+"/"); err != nil || !isAlias || !trail.Mode.IsRegular() {
		return "", false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.aliases == nil || len(w.aliases) == maxAliases {
		w.aliases = map[string]string{}
	}
	w.aliases[target] = link
	return target, true
}

func (w *Watcher) changedSince(name string) bool {
	var st unix.Stat_t
	return unix.Lstat(path.Join(w.Project, name), &st) == nil && st.Ctim.Nano() >= w.Since.UnixNano()
}

// alias is "" for most files.
func (w *Watcher) alias(name string) string {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.aliases[name]
}

func (w *Watcher) hasScanned(version uint64) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, found := w.scanned[version]
	return found
}

func (w *Watcher) markScanned(version uint64) {
	const maxRemembered = 1 << 20
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.scanned == nil || len(w.scanned) == maxRemembered {
		w.scanned = map[uint64]struct{}{}
	}
	w.scanned[version] = struct{}{}
}
