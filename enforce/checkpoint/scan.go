package checkpoint

import (
	"context"
	"fmt"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	maxEntries = 1_000_000
	maxDepth   = 200
)

var errTooManyFiles = &limitError{"it has more than the limit of 1,000,000 files"}

// scanner lists a folder that an agent may be changing at that moment. It
// descends by descriptor and follows no link, so it cannot be led outside.
type scanner struct {
	ctx       context.Context //nolint:containedctx // lives as long as one scan
	root      *os.Root
	maxFile   int64
	started   int64        // in nanoseconds
	outermost *repo.Ignore // the user's own rules, which also hold in a nested repository
	// untracked is a project without git, in which nothing else would keep caches out.
	untracked bool
	// restoring is the scan before a restore. It makes readable what the guide holds and its owner has locked.
	restoring bool

	entries    atomic.Int64
	relisted   atomic.Bool
	lastChange atomic.Int64
	// rules sums the digests of the ignore files.
	rules   atomic.Uint64
	helpers errgroup.Group

	mutex sync.Mutex
	// unread are the files and links whose content is not known yet.
	unread []unread
	// missed says why something that was named is not held.
	missed error
}

type unread struct {
	path    string
	node    *node
	size    int64
	earlier objectID
	named   bool
	// novel is a file that the guide lacks.
	novel bool
}

// place is what holds for one entry, and is passed down from its folder.
type place struct {
	path  string
	depth int
	// earlier is the entry in the last scan. guide is the entry in a checkpoint
	// that this scan is compared with: it holds what that holds, and no less.
	earlier, guide *node
	wanted         *wanted
	ignore         *repo.Ignore
	// excluded is an entry that is ignored, or in a folder that is.
	excluded, inExcluded bool
	// named is at or below a named path, and doomed below a folder that a file will replace.
	named, doomed bool
	gitData       bool
	// nested is the repository inside the project that the entry lies in, if any.
	nested *nestedRepo
}

func (s *scanner) scan(top place) (*node, error) {
	dir, err := s.root.Open(".")
	if err != nil {
		return nil, err
	}
	var st unix.Stat_t
	if err := unix.Fstat(int(dir.Fd()), &st); err != nil {
		return nil, err
	}
	s.helpers.SetLimit(runtime.GOMAXPROCS(0))
	s.started = time.Now().UnixNano()
	n := &node{kind: folder, stamp: s.stampOf(&st)}
	top.named = top.wanted.named
	s.folder(dir, n, top)
	_ = s.helpers.Wait() // none returns an error
	switch {
	case s.entries.Load() > maxEntries:
		return nil, errTooManyFiles
	case n.kind != folder:
		return nil, fmt.Errorf("%s cannot be listed", s.root.Name())
	}
	return n, context.Cause(s.ctx)
}

// stampOf is zero for an entry so fresh that a change right now might leave its times as they are.
func (s *scanner) stampOf(st *unix.Stat_t) stamp {
	for last := s.lastChange.Load(); st.Ctim.Nano() > last && !s.lastChange.CompareAndSwap(last, st.Ctim.Nano()); {
		last = s.lastChange.Load()
	}
	tick := 50 * time.Millisecond
	if st.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	if st.Ctim.Nano() > s.started-int64(tick) {
		return stamp{}
	}
	return stamp{st.Size, st.Mtim.Nano(), st.Ctim.Nano(), st.Ino}
}

func (n *node) unchangedSince(earlier *node) bool {
	return earlier.is(n.kind) && n.stamp != stamp{} && n.stamp == earlier.stamp
}

func (s *scanner) names(dir *os.File, n *node, at *place) (names []string, err error) {
	switch {
	case at.guide != nil && at.guide.partial && !at.doomed:
		n.partial = true
		for i := range at.guide.children {
			names = append(names, at.guide.children[i].name)
		}
	case at.excluded && !at.named && !at.doomed && !at.guide.is(folder):
		n.partial = true
		for name := range at.wanted.below {
			names = append(names, name)
		}
	case n.unchangedSince(at.earlier) && !at.earlier.partial:
		names = make([]string, len(at.earlier.children))
		for i := range names {
			names[i] = at.earlier.children[i].name
		}
		return names, nil
	default:
		s.relisted.Store(true)
		names, err = dir.Readdirnames(-1)
	}
	slices.Sort(names)
	return names, err
}

// folder fills n in, and closes dir. Its subfolders may be finished in the background.
func (s *scanner) folder(dir *os.File, n *node, at place) {
	defer dir.Close()
	names, err := s.names(dir, n, &at)
	if err != nil || s.entries.Add(int64(len(names))) > maxEntries || s.ctx.Err() != nil {
		s.leaveOut(n, &at, err)
		return
	}
	if !at.gitData {
		s.readRules(names, &at)
	}
	// An ignored file that a restore brings back must be known as absent, for that restore to be undone.
	var missing []string
	for i := 0; s.restoring && at.guide != nil && i < len(at.guide.children); i++ {
		held := &at.guide.children[i]
		if _, listed := slices.BinarySearch(names, held.name); !listed && held.held() && (at.excluded || s.ignores(&at, held)) {
			missing = append(missing, held.name)
		}
	}
	if missing != nil {
		names = slices.Sorted(slices.Values(append(names, missing...)))
	}
	n.rules, n.children = at.ignore.Digest(), make([]node, 0, len(names))
	sameRules := at.earlier != nil && at.earlier.rules == n.rules
	earlier, guide, fd := cursorIn(at.earlier), cursorIn(at.guide), int(dir.Fd())
	for _, name := range names {
		var st unix.Stat_t
		err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW)
		child := node{name: name, kind: kinds[st.Mode&unix.S_IFMT>>12], mode: uint16(st.Mode & 0o7777), stamp: s.stampOf(&st)}
		if _, awaited := slices.BinarySearch(missing, name); err == unix.ENOENT && (n.partial || awaited) {
			n.children = append(n.children, node{name: name, kind: absent})
		}
		if err == unix.ENOENT || err == nil && child.kind == leftOut {
			continue // gone, or a socket, pipe or device
		}
		next := at
		next.inExcluded, next.doomed = at.excluded, at.doomed || guide.seek(name).is(absent)
		next.depth, next.wanted, next.earlier, next.guide = at.depth+1, at.wanted.child(name), earlier.seek(name), guide.seek(name).orNil()
		child.wasFolder = child.kind == folder
		if sameRules && next.earlier != nil && next.earlier.wasFolder == child.wasFolder {
			child.ignored = next.earlier.ignored
		} else {
			child.ignored = s.ignores(&at, &child)
		}
		if child.ignored && !at.excluded && !at.gitData && at.nested != nil {
			next.wanted = at.nested.want(path.Join(at.path, name), next.wanted)
		}
		n.children = append(n.children, child) // within its capacity, so pointers to it last
		added := &n.children[len(n.children)-1]
		if next.excluded, next.named = at.excluded || child.ignored, at.named || next.wanted.named; !holds(added, &next) {
			*added = node{name: name, ignored: child.ignored, wasFolder: child.wasFolder}
		} else if child.kind == file && child.unchangedSince(next.earlier) {
			added.id = next.earlier.id
		} else if next.path = path.Join(at.path, name); err != nil {
			s.leaveOut(added, &next, err)
		} else {
			s.entry(fd, added, &st, next)
		}
	}
}

var kinds = [16]kind{unix.S_IFREG >> 12: file, unix.S_IFLNK >> 12: link, unix.S_IFDIR >> 12: folder}

func (s *scanner) readRules(names []string, at *place) {
	if _, nested := slices.BinarySearch(names, ".git"); nested && at.depth > 0 {
		dir := path.Join(s.root.Name(), at.path)
		at.ignore, at.nested = s.outermost, &nestedRepo{at.path + "/", sync.OnceValue(func() []string {
			if r, found := repo.Open(dir); found {
				return r.TrackedNames()
			}
			return nil
		})}
	}
	if _, found := slices.BinarySearch(names, ".gitignore"); found && !at.excluded {
		const maxRules = 4 << 20
		text, _ := rootfs.ReadHead(func(flag int) (*os.File, error) { return s.root.OpenFile(path.Join(at.path, ".gitignore"), flag, 0) }, maxRules) // without it, more is held
		at.ignore = at.ignore.With(at.path, string(text))
		s.rules.Add(at.ignore.Digest())
	}
}

func (s *scanner) ignores(in *place, n *node) bool {
	if in.gitData {
		return strings.HasSuffix(n.name, ".lock") || strings.HasPrefix(n.name, "tmp_") || n.name == "lfs" && in.depth == 0
	}
	return s.untracked && state.IsCache(n.name) || in.ignore.Matches(in.path, n.name, n.kind == folder)
}

// holds decides whether an entry belongs in the checkpoint.
func holds(n *node, at *place) bool {
	switch {
	case at.depth == 1 && n.name == ".git" && n.kind == folder && !at.gitData:
		return false // it is scanned by itself
	case at.guide != nil:
		return at.guide.kind != leftOut
	case !at.excluded, at.doomed, at.wanted.tracked, at.wanted.below != nil && n.kind == folder:
		return true
	}
	return at.named && (at.gitData && !n.ignored || !at.gitData && !at.disposable(n.name))
}

// disposable judges an excluded entry. Among data, a name such as "out" proves nothing.
func (at *place) disposable(name string) bool {
	return state.IsCache(name) || !at.inExcluded && state.IsOutput(name)
}

// entry takes in a folder, a link, or a file that has changed.
func (s *scanner) entry(parent int, n *node, st *unix.Stat_t, at place) {
	if need := [...]uint16{file: 0o400, link: 0, folder: 0o500, leftOut: 0}[n.kind]; s.restoring && (at.guide != nil || at.gitData) && n.mode&need != need {
		if s.root.Chmod(at.path, fileMode(n.mode|need)) == nil {
			n.mode, n.stamp = n.mode|need, stamp{}
		}
	}
	switch {
	case n.kind == folder:
		s.descend(parent, n, at)
	case st.Size > s.maxFile && at.guide == nil:
		s.leaveOut(n, &at, &limitError{fmt.Sprintf("it is larger than the limit of %d MiB", s.maxFile>>20)})
	case n.kind == link && n.unchangedSince(at.earlier):
		n.id, n.mode = at.earlier.id, 0
	default:
		u := unread{path: at.path, node: n, size: st.Size, named: at.named, novel: at.guide == nil && !at.gitData}
		if n.kind == link {
			n.mode = 0
		}
		if at.earlier.is(n.kind) {
			u.earlier = at.earlier.id
		}
		s.mutex.Lock()
		s.unread = append(s.unread, u)
		s.mutex.Unlock()
	}
}

func (s *scanner) descend(parent int, n *node, at place) {
	fd, err := -1, error(&limitError{"it lies deeper than the limit of 200 folders"})
	if at.depth <= maxDepth {
		fd, err = unix.Openat(parent, n.name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		s.leaveOut(n, &at, err)
		return
	}
	at.doomed = at.doomed || at.guide != nil && at.guide.kind != folder
	at.gitData = at.gitData || n.name == ".git"
	// Only what git tracks in build output is held, even below a named path.
	at.named = at.named && (!at.excluded || at.gitData || !at.disposable(n.name))
	dir := os.NewFile(uintptr(fd), at.path)
	if !s.helpers.TryGo(func() error { s.folder(dir, n, at); return nil }) {
		s.folder(dir, n, at)
	}
}

func (s *scanner) leaveOut(n *node, at *place, why error) {
	*n = node{name: n.name, ignored: n.ignored, wasFolder: n.wasFolder}
	if at.named && why != nil && !os.IsNotExist(why) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.missed = fmt.Errorf("%s cannot be held: %w", at.path, why)
	}
}
