package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/watch"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/gitconfig"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// jailCopies is the jail's own /run, where the copies of git's configs are.
const jailCopies = "/run"

// gitConfigs are those of the repositories that a jail starts with.
type gitConfigs struct {
	all []*gitconfig.Mirror
	// copies is open on jailCopies, and outlasts the jail.
	copies *os.Root
	// writes counts the changes to each real file since it was last looked at.
	writes map[string]int
	// troubles are for the summary.
	troubles []string
}

// mirrorConfigs puts a copy in the place of each frozen config, and returns the plan with those steps.
func (s *session) mirrorConfigs(plan rootfs.Plan) rootfs.Plan {
	const maxMirrors = 64
	g := &gitConfigs{writes: map[string]int{}}
	top, isRepo := repo.Open(s.project)
	if s.protector.failure = cmp.Or(s.protector.failure, s.disownNewRepository()); !isRepo {
		s.protector.failure = cmp.Or(s.protector.failure, os.WriteFile(s.noRepository(), nil, 0o600))
	}
	var copies rootfs.Plan
	for i, step := range plan {
		if step.Kind != rootfs.Freeze || filepath.Base(step.Path) != "config" || len(g.all) == maxMirrors {
			continue
		}
		dir := filepath.Dir(step.Path)
		if _, err := os.Lstat(dir + "/HEAD"); err != nil {
			continue
		}
		m, err := gitconfig.NewMirror(top, step.Path, fmt.Sprintf("nemesis/%d/.git/config", len(g.all)))
		if err != nil {
			continue
		}
		if tree := m.Launch.Get("core.worktree"); !isRepo || dir != rootfs.RealPath(top.CommonDir) {
			m.Repo = repo.Repo{WorkTree: filepath.Join(dir, cmp.Or(tree, "..")), GitDir: dir, CommonDir: dir}
		}
		g.all, plan[i] = append(g.all, m), redirection(m)
		copies = append(copies, rootfs.Mount{Kind: rootfs.File, Path: plan[i].Source, Content: m.Text()})
	}
	s.gitConfigs = g
	return append(copies, plan...)
}

// noRepository is a file that exists from the start of a session without one until that has been seen to end.
func (s *session) noRepository() string { return filepath.Join(s.projectState(), "no-repository") }

// disownNewRepository marks the remotes of one that may be such a session's work.
func (s *session) disownNewRepository() error {
	if _, missing := os.Lstat(s.noRepository()); missing != nil {
		return nil //nolint:nilerr // the usual case
	}
	if r, isRepo := repo.Open(s.project); isRepo && rootfs.Within(rootfs.RealPath(r.CommonDir), s.project) {
		m, unread := gitconfig.NewMirror(r, filepath.Join(rootfs.RealPath(r.CommonDir), "config"), "")
		if unread != nil {
			return nil //nolint:nilerr // it gives no remote now, and is marked once it does
		}
		if err := m.Disown(context.Background(), repo.Git{Untrusted: s.writable}); err != nil {
			return fmt.Errorf("mark the remotes in %s, which a jail may have made: %w; remove config.lock if no git runs", m.Path, err)
		}
	} else if runsIn(s.dirs, s.projectState()) { // another jail may still make one
		return nil
	}
	_ = os.Remove(s.noRepository()) // then they are marked again
	return nil
}

func redirection(m *gitconfig.Mirror) rootfs.Mount {
	return rootfs.Mount{Kind: rootfs.Redirect, Path: m.Path, Source: filepath.Join(jailCopies, m.Copy)}
}

// atLaunch returns the config of the repository whose work tree is dir.
func (g *gitConfigs) atLaunch(dir string) repo.Config {
	if at := slices.IndexFunc(g.all, func(m *gitconfig.Mirror) bool { return m.Repo.WorkTree == dir }); at >= 0 {
		return g.all[at].Launch
	}
	return nil
}

func (g *gitConfigs) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(g.troubles, text) && len(g.troubles) < maxListed {
		g.troubles = append(g.troubles, text)
	}
}

func (g *gitConfigs) open(view jail.View) (err error) {
	g.copies, err = view.OpenRoot(jailCopies)
	for i := 0; err == nil && i < len(g.all); i++ {
		err = g.copies.Chmod(g.all[i].Copy, 0o644)
	}
	return err
}

// followConfigs keeps each pair in step until ctx ends. It leaves a command's first moments alone, since closing
// a watch takes the kernel longer than a short command runs.
func (s *session) followConfigs(ctx context.Context) {
	select {
	case <-time.After(25 * time.Millisecond):
	case <-ctx.Done():
		return
	}
	var events <-chan fsnotify.Event
	var failures <-chan error
	look := time.Tick(time.Second) // in case the kernel has no watches left, or drops events
	if notify, err := fsnotify.NewWatcher(); err == nil {
		defer func() { go notify.Close() }()
		events, failures = notify.Events, notify.Errors
		s.gitConfigs.watch(notify)
	}
	for {
		for _, m := range s.gitConfigs.all {
			s.syncConfig(ctx, m, events)
		}
		for changed := false; !changed; {
			select {
			case event := <-events:
				changed = countWrite(s.gitConfigs.writes, event)
			case err := <-failures:
				changed = err != nil
			case <-look:
				changed = true
			case <-ctx.Done():
				return
			}
		}
	}
}

func (g *gitConfigs) watch(notify *fsnotify.Watcher) {
	dir, err := g.copies.Open(".")
	if err != nil {
		return
	}
	defer dir.Close()
	for _, m := range g.all {
		_, _ = notify.Add(filepath.Dir(m.Path)), notify.Add(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Dir(m.Copy)))
	}
}

func countWrite(writes map[string]int, event fsnotify.Event) (counted bool) {
	if counted = filepath.Base(event.Name) == "config" && event.Has(fsnotify.Create|fsnotify.Write); counted {
		writes[event.Name]++
	}
	return counted
}

// stillOpen, as a count of writes, marks a file that a process had open when it was covered again.
const stillOpen = 1 << 20

// syncConfig covers a config again that the host has replaced. Only the host can have made the first change
// to it. Whatever came between that and the new mount may be the jail's.
func (s *session) syncConfig(ctx context.Context, m *gitconfig.Mirror, events <-chan fsnotify.Event) {
	writes := s.gitConfigs.writes
	doubtful := writes[m.Path] >= stillOpen
	if info, err := s.service.Guard.Files.Lstat(m.Path); err == nil && info.Mode().IsRegular() && s.cover(ctx, m.Path, rootfs.Plan{redirection(m)}) {
		for drained := time.After(2 * time.Millisecond); drained != nil; {
			select {
			case event := <-events:
				countWrite(writes, event)
			case <-drained:
				drained = nil
			}
		}
		m.Covered()
		doubtful = doubtful || writes[m.Path] != 1
		if file, err := (rootfs.OS{}).Open(m.Path); err == nil {
			if watch.BeingWritten(file) {
				doubtful, writes[m.Path] = true, stillOpen
			}
			_ = file.Close()
		}
	}
	if writes[m.Path] < stillOpen {
		writes[m.Path] = 0
	}
	s.settleConfig(ctx, m, doubtful)
}

func (s *session) settleConfig(ctx context.Context, m *gitconfig.Mirror, doubtful bool) {
	running := ctx.Done() != nil
	// A write that has begun is finished.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	g, git, name := s.gitConfigs, repo.Git{Untrusted: s.writable}, strings.TrimPrefix(m.Path, s.project+"/")
	if doubtful && s.walls.level() != Kernel {
		undone, err := m.Distrust(ctx, git)
		for _, c := range undone {
			text := fmt.Sprintf("%s was set to %s in %q while the jail could write there, and was taken back; set it again if that was you", action.Printable(c.Key, 100), action.Printable(fmt.Sprintf("%q", c.Values), 200), name)
			if g.note("%s", text); s.terminal != nil && running {
				s.tellUser(text)
			}
		}
		if err != nil {
			g.note("the jail could write to %q for a moment, and it cannot be checked (%s); read it before you run git", name, action.Printable(err.Error(), 200))
		}
	}
	if err := m.Sync(ctx, git, g.copies); err != nil {
		g.note("what the jail set in %q is lost: %s", name, action.Printable(err.Error(), 200))
	}
}

// finishConfigs takes the last changes, once the jail has ended.
func (s *session) finishConfigs() {
	for _, m := range s.gitConfigs.all {
		s.settleConfig(context.Background(), m, m.Replaced() || s.gitConfigs.writes[m.Path] >= stillOpen)
		now, _ := m.Repo.Config() // git says what is wrong
		for _, setting := range now {
			if strings.HasSuffix(setting.Key, ".url") && gitconfig.IsAdded(now, setting.Key) && m.Launch.Get(setting.Key) != setting.Value {
				s.notice("new in git's config: %s", action.Printable(setting.Key+" = "+setting.Value, 300))
			}
		}
		var keys []string
		for _, c := range m.Kept {
			keys = append(keys, c.Key)
		}
		if keys != nil {
			s.notice("set only inside the jail, since it could make git run something or go elsewhere: %s in %q", action.Printable(strings.Join(keys, ", "), 300), strings.TrimPrefix(m.Path, s.project+"/"))
		}
	}
	if err := s.disownNewRepository(); err != nil {
		s.gitConfigs.note("%v", err)
	}
	for _, text := range s.gitConfigs.troubles {
		s.warn("%s", text)
	}
}
