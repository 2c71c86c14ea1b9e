package sandbox

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/gitconfig"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// Mounts cover only the files that were there at launch, and fall off one that the host replaces.
// Below kernel level, the watcher makes up for both, a moment late.

// frozenAround returns the protected path that a file is, or lies in. The search of the project must have ended.
func (s *session) frozenAround(path string) (string, bool) {
	at := slices.IndexFunc(s.protector.found.Frozen, func(frozen string) bool { return rootfs.Within(path, frozen) })
	if at < 0 {
		return "", false
	}
	return s.protector.found.Frozen[at], true
}

// searched waits for the search, and reports whether that was finished.
func (s *session) searched(ctx context.Context) bool {
	select {
	case <-s.protected:
		return true
	case <-ctx.Done():
		select {
		case <-s.protected:
			return true
		default:
			return false
		}
	}
}

// nameOf returns a path relative to the project, as if its git folder were in it.
func (s *session) nameOf(path string) string {
	if name, inProject := strings.CutPrefix(path, s.project+"/"); inProject {
		return name
	}
	return ".git" + strings.TrimPrefix(path, s.outerGit)
}

// recover covers a changed file of the project, if it needs that and has no cover.
func (s *session) recover(ctx context.Context, path string) {
	if s.walls.level() == Kernel || ctx.Err() != nil || strings.Contains(path, "/node_modules/") || !s.searched(ctx) {
		return
	}
	if frozen, was := s.frozenAround(path); was && !slices.ContainsFunc(s.gitConfigs.all, func(m *gitconfig.Mirror) bool { return m.Path == path }) {
		var mount unix.Statfs_t
		if file, err := s.service.Guard.Files.Open(path); err == nil {
			if _ = unix.Fstatfs(int(file.Fd()), &mount); file.Close() == nil && mount.Flags&unix.ST_RDONLY == 0 {
				s.cover(ctx, frozen, rootfs.Shield(s.writable, []string{frozen}, nil))
			}
		}
	}
	name := s.nameOf(path)
	switch row := policy.MatchBelow(name); {
	case slices.Contains(s.protector.found.Hidden, path):
		s.hide(ctx, path, false)
	case row == nil || row.Class != policy.Secret || s.service.Announced(name):
	case row.What != "a private key" || strings.HasPrefix(filepath.Base(name), "id_"):
		// Nothing tells who has made it. Tests and dev servers make keys of their own, and files that do not last.
		const lasting = 300 * time.Millisecond
		time.AfterFunc(lasting, func() { s.hide(ctx, path, true) })
	}
}

func (s *session) hide(ctx context.Context, path string, isNew bool) {
	if start, err := s.service.Guard.Files.Head(path, int64(len(rootfs.NoteStart))); err != nil || len(start) == 0 || string(start) == rootfs.NoteStart || ctx.Err() != nil {
		return
	}
	survey := shield.NewSurvey(s.project, s.home, nil, s.granted)
	survey.Revisit(path)
	hidden := shield.Unpublished(ctx, survey.Secrets(), s.writable)
	steps := slices.DeleteFunc(rootfs.Shield(s.writable, nil, hidden), func(m rootfs.Mount) bool { return m.Kind == rootfs.Pin })
	if len(steps) == 0 {
		return
	}
	name := action.Printable(s.nameOf(path), 200)
	if err := s.ignored.add(hidden); err != nil {
		s.tellUser("git in the jail may commit the note that hides " + name + ": " + action.Printable(err.Error(), 200))
	}
	if s.cover(ctx, path, steps) && isNew {
		s.tellUser(name + " is a new secret, and is now hidden from the jail; --allow-read shows it")
	}
}

// cover mounts over a path of a running jail, and tells the user once if it cannot.
func (s *session) cover(ctx context.Context, path string, steps rootfs.Plan) bool {
	err := s.jail.Apply(steps)
	if err != nil && ctx.Err() == nil {
		if _, told := s.uncovered.LoadOrStore(path, true); !told {
			s.tellUser(action.Printable(s.nameOf(path), 200) + " cannot be protected (" + action.Printable(err.Error(), 200) + "); start the session again")
		}
	}
	return err == nil
}

// inspect finds a file that is new since launch, and that would run something outside the jail.
func (s *session) inspect(ctx context.Context, path string, file *os.File, info os.FileInfo) scan.Signals {
	name := s.nameOf(path)
	if !s.searched(ctx) {
		return nil
	}
	row := policy.MatchBelow(name)
	if _, was := s.frozenAround(path); was || row == nil && (!strings.Contains("/"+name+"/", "/.git/") || strings.Contains(name, ".git/objects/")) && !rootfs.WithinAny(path, s.protector.found.Absent) {
		return nil
	}
	const maxChecked = 4 << 20
	content := make([]byte, min(info.Size(), maxChecked))
	n, _ := file.ReadAt(content, 0)
	how := shield.Runs(s.project, name, info.Mode(), content[:n])
	if info.Size() > maxChecked && how == "" && shield.Parsed(name) {
		how = "it is too large to be checked"
	}
	if how != "" && filepath.Base(path) == ".git" && s.isOwnWorkTree(filepath.Dir(path)) {
		return nil
	}
	// Git's config, or a link, already names these.
	if (row == nil || row.Role == "git-hook" && !slices.Contains([]string{".gitignore", ".md"}, filepath.Ext(name))) && n > 0 && rootfs.WithinAny(path, s.protector.found.Absent) && !strings.Contains("/"+name, "/.git/") {
		how = "git or an agent is set to obey it"
	}
	if how == "" || s.mayMake(path) {
		return nil
	}
	return scan.Signals{{Type: scan.RunsOnHost, Line: 1, Evidence: action.Printable(how, 100)}}
}

// isOwnWorkTree reports whether a folder is a linked work tree of a repository that the jail started with.
func (s *session) isOwnWorkTree(dir string) bool {
	r, isRepo := repo.Open(dir)
	return isRepo && r.GitDir != r.CommonDir &&
		slices.ContainsFunc(s.gitConfigs.all, func(m *gitconfig.Mirror) bool { return filepath.Dir(m.Path) == rootfs.RealPath(r.CommonDir) })
}

// linkRuns is inspect for a link.
func (s *session) linkRuns(ctx context.Context, path string) bool {
	name := s.nameOf(path)
	if shield.Installed(name) || !s.searched(ctx) {
		return false
	}
	if _, was := s.frozenAround(path); was {
		return false
	}
	// One of the user's own, to their dotfiles, looks new once its folder has been renamed.
	var link unix.Stat_t
	if trail, err := rootfs.Resolve(rootfs.OS{}, path); err == nil && !rootfs.WithinAny(trail.Real, s.writable) && unix.Lstat(path, &link) == nil && link.Ctim.Nano() < s.defenders[0].Since.UnixNano() {
		return false
	}
	awaited := slices.ContainsFunc(s.protector.found.Absent, func(absent string) bool { return rootfs.Within(path, absent) || rootfs.Within(absent, path) })
	return (awaited || shield.LeadsToRun(name)) && !s.mayMake(path)
}

// mayMake is true at kernel level of what the kernel would have refused to the jail, and so is the host's.
func (s *session) mayMake(path string) bool {
	return s.writeGranted(path) || s.walls.level() == Kernel && !s.denials.inNewRepository(path)
}

// writeGranted reports whether the user has named a path, or a folder of the project around it.
func (s *session) writeGranted(path string) bool {
	granted := slices.Clone(s.flagged.write)
	grants, _ := s.book().List() // then it has none
	for _, g := range grants {
		if g.Kind == grant.Write {
			granted = append(granted, g.Real)
		}
	}
	return slices.ContainsFunc(granted, func(dir string) bool { return rootfs.Within(path, dir) && !rootfs.Within(s.project, dir) })
}
