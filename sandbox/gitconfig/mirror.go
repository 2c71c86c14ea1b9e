package gitconfig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// In a jail, a link to a private copy is mounted over each repository's config. Git follows
// a link before it locks a file, so it changes the copy, and the real file is out of its reach.

// Mirror keeps one config and its copy in step. It is not safe for concurrent use.
type Mirror struct {
	Repo repo.Repo
	// Path is the real file, and Copy that of the copy, below the jail's folder for those.
	Path, Copy string
	// Launch is what it had when the jail started.
	Launch repo.Config
	// Kept are the jail's changes that have not reached the host.
	Kept []Change

	// host and copy are the texts as they were last seen.
	host, copy string
	// behind says that the copy still lacks a change of the host's.
	behind bool
	// covered is the file that has the mount.
	covered os.FileInfo
}

const (
	maxConfig = 4 << 20
	// maxChanges bounds the runs of git for one write of the jail's.
	maxChanges = 200
)

// NewMirror fails for a config that does not parse.
func NewMirror(r repo.Repo, path, private string) (*Mirror, error) {
	text, err := repo.ReadFile(path)
	launch, parseErr := repo.ParseConfig(text)
	m := &Mirror{Repo: r, Path: path, Copy: private, Launch: launch, host: text, copy: text}
	m.Covered()
	return m, cmp.Or(err, parseErr)
}

// Covered notes that the present file has the mount.
func (m *Mirror) Covered() { m.covered, _ = os.Lstat(m.Path) }

// Replaced reports whether another has taken its place since.
func (m *Mirror) Replaced() bool {
	now, err := os.Lstat(m.Path)
	return err == nil && !os.SameFile(now, m.covered)
}

// Text is what the copy starts with.
func (m *Mirror) Text() string { return m.host }

func readIn(root *os.Root, name string) (string, error) {
	content, err := rootfs.ReadHead(func(flag int) (*os.File, error) { return root.OpenFile(name, flag, 0) }, maxConfig)
	return string(content), err
}

// lock takes a file's lock as git does.
func lock(root *os.Root, name string) (*os.File, error) {
	for end := time.Now().Add(time.Second); ; time.Sleep(2 * time.Millisecond) {
		file, err := root.OpenFile(name+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if !errors.Is(err, os.ErrExist) || time.Now().After(end) {
			return file, err
		}
	}
}

// Sync takes the copy's harmless changes to the host, and the host's to the copy. copies is the jail's folder for those.
func (m *Mirror) Sync(ctx context.Context, git repo.Git, copies *os.Root) error {
	if text, err := readIn(copies, m.Copy); err == nil && text != m.copy {
		if err := m.takeCopy(ctx, git, text); err != nil {
			return err
		}
	}
	host, err := repo.ReadFile(m.Path)
	// A file without the mount may be the jail's work, and must be left for Distrust.
	if err != nil || host == m.host && !m.behind || m.Replaced() {
		return nil //nolint:nilerr // the host's git says what is wrong
	}
	if _, invalid := repo.ParseConfig(host); invalid != nil {
		return nil //nolint:nilerr // the host is still writing it
	}
	m.host, m.behind = host, false
	fresh, err := Edited(ctx, git, host, m.Kept)
	if err != nil {
		return err
	}
	file, err := lock(copies, m.Copy)
	if err != nil {
		return nil //nolint:nilerr // the jail has spoilt its own copy
	}
	_, err = file.WriteString(fresh)
	// If the jail has written meanwhile, the next Sync sees that first.
	if text, _ := readIn(copies, m.Copy); cmp.Or(err, file.Close()) != nil || text != m.copy {
		m.behind = true
		return copies.Remove(m.Copy + ".lock")
	}
	m.copy = fresh
	return copies.Rename(m.Copy+".lock", m.Copy)
}

// takeCopy deals with a new text of the copy's.
func (m *Mirror) takeCopy(ctx context.Context, git repo.Git, text string) error {
	now, invalid := repo.ParseConfig(text)
	if invalid != nil {
		return nil //nolint:nilerr // the jail's git says what is wrong
	}
	before, _ := repo.ParseConfig(m.copy)
	changes := Changes(before, now)
	if len(changes) > maxChanges {
		return fmt.Errorf("the jail has changed more than %d keys at once", maxChanges)
	}
	err := m.writeBack(ctx, git, changes)
	if err == nil {
		m.copy = text
	}
	return err
}

func (m *Mirror) writeBack(ctx context.Context, git repo.Git, changes []Change) error {
	// What was kept may pass now, as tracking does once its remote has.
	changes = slices.Concat(slices.DeleteFunc(slices.Clone(m.Kept), func(old Change) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return c.Key == old.Key })
	}), changes)
	return m.rewrite(ctx, git, func(host repo.Config) ([]Change, error) {
		changes = slices.DeleteFunc(changes, func(c Change) bool {
			return slices.Equal(c.Values, host.All(c.Key)) || strings.HasSuffix(c.Key, markEnding)
		})
		passed, kept := Vet(changes, host, m.Launch)
		m.Kept = kept[:min(len(kept), maxChanges)]
		return slices.Concat(passed, marks(passed, ""), dangling(host, passed)), nil
	})
}

// rewrite changes the real file in place, since replacing it would take the jail's mount off it.
func (m *Mirror) rewrite(ctx context.Context, git repo.Git, choose func(host repo.Config) ([]Change, error)) error {
	dir, err := os.OpenRoot(filepath.Dir(m.Path))
	if err != nil {
		return err
	}
	defer dir.Close()
	name := filepath.Base(m.Path)
	locked, err := lock(dir, name)
	if err != nil {
		return err
	}
	defer dir.Remove(name + ".lock") //nolint:errcheck // git names a lock that is left
	_ = locked.Close()
	file, err := rootfs.OpenRegular(func(int) (*os.File, error) {
		return dir.OpenFile(name, os.O_RDWR|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	})
	if err != nil {
		return err
	}
	defer file.Close()
	old, err := io.ReadAll(io.LimitReader(file, maxConfig))
	host, invalid := repo.ParseConfig(string(old))
	if err = cmp.Or(err, invalid); err != nil {
		return err
	}
	changes, err := choose(host)
	if err != nil || changes == nil {
		return err
	}
	text, err := Edited(ctx, git, string(old), changes)
	if err != nil {
		return err
	}
	// In one write of at least the old length, a reader finds no remains of the old text.
	if _, err = file.WriteAt([]byte(text+strings.Repeat("\n", max(0, len(old)-len(text)))), 0); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	if string(old) == m.host && len(m.Kept) == 0 { // then the copy needs nothing back
		m.host = text
	}
	return err
}

// Distrust is for a real file that the jail could have written while it had no mount on it. The change is far more
// likely the user's, so only what could run something or lead elsewhere is taken back, and returned.
func (m *Mirror) Distrust(ctx context.Context, git repo.Git) (undone []Change, err error) {
	known, _ := repo.ParseConfig(m.host)
	err = m.rewrite(ctx, git, func(host repo.Config) (back []Change, _ error) {
		changes, usersOwn := Changes(known, host), UsersAddresses(known)
		passed, kept := Vet(changes, known, m.Launch)
		// A remote that has only been renamed is still the user's.
		renamed := func(c Change) bool {
			return repo.IsAddress(c.Key) && known.Get(c.Key) == "" && len(c.Values) == 1 && slices.Contains(usersOwn, c.Values[0])
		}
		for _, c := range kept {
			switch {
			case strings.HasSuffix(c.Key, markEnding):
				urls := addresses(host, strings.TrimSuffix(c.Key, markEnding))
				if urls != nil && (known.Get(c.Key) != "" || slices.Contains(usersOwn, urls[0])) {
					back = append(back, Change{c.Key, known.All(c.Key)})
				}
			case c.Values != nil && !renamed(c) && harmful(c, host):
				undone, back = append(undone, c), append(back, Change{c.Key, known.All(c.Key)})
			}
		}
		passed = slices.DeleteFunc(passed, func(c Change) bool { return c.Values == nil || renamed(c) })
		return slices.Concat(back, marks(passed, unsure), dangling(host, slices.Concat(changes, back))), nil
	})
	return undone, err
}
