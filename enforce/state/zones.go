package state

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

type zone uint8

const (
	inProject zone = iota
	inScratch
	outside
)

var (
	tempFolders = []string{"/tmp", "/var/tmp", "/dev/shm", "/dev/fd", "/dev/pts", "/proc/self/fd", "/run/user", "/var/folders", "/private/tmp", "/private/var/tmp", "/private/var/folders"}
	// homeScratch holds what tools fetch again, and the notes that agents keep.
	homeScratch = []string{
		".cache", "Library/Caches", "Library/Developer/Xcode/DerivedData", ".npm", ".pnpm-store", ".local/share/pnpm/store", ".yarn/cache", ".bun/install/cache",
		"go/pkg", ".cargo/registry", ".cargo/git", ".gradle/caches", ".m2/repository", ".nuget/packages", ".node-gyp", "tmp",
		".claude/plans", ".claude/todos", ".claude/projects",
	}
	harmlessDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/stdin", "/dev/stdout", "/dev/stderr"}
	systemFolders   = []string{
		"/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/opt", "/proc", "/sbin", "/srv", "/sys", "/usr", "/var",
		"/Applications", "/Library", "/System", "/private",
	}
	vitalFolders = slices.Concat([]string{"/", "/var/lib", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local", "/usr/sbin", "/usr/share", "/private/etc", "/private/var"}, systemFolders)
	homeParents  = []string{"/home", "/root", "/Users"}
	disks        = []string{"sd", "hd", "vd", "xvd", "nvme", "mmcblk", "disk", "rdisk", "md", "dm-", "mapper/", "loop", "nbd", "mem", "kmem", "port"}
)

// NoProject is the Project of an agent in a folder that cannot be one. No path lies in it.
const NoProject = "/dev/null/no-project"

// CanBeProject is false for the home and the system's own folders, which an agent does not come to own by standing in them.
func CanBeProject(dir, home string) bool {
	switch {
	case rootfs.Within(home, dir), slices.Contains(vitalFolders, dir), slices.Contains(tempFolders, dir), slices.Contains(homeParents, dir):
		return false
	case rootfs.WithinAny(dir, []string{"/etc", "/private/etc", "/boot", "/dev", "/proc", "/sys", "/usr/lib", "/usr/local/bin", "/usr/local/lib"}):
		_, isRepo := repo.Open(dir)
		return isRepo || rootfs.WithinAny(dir, tempFolders)
	}
	// Only a folder of the same name can be the home by another path.
	return path.Base(dir) != path.Base(home) || dir != rootfs.RealPath(home)
}

func (s *State) home() string {
	if s.realHome == "" {
		s.realHome = s.real(s.Home, true)
	}
	return s.realHome
}

func zoned(want zone) test {
	return func(s *State, e *action.Effect) string {
		return first(s.targets(e), func(target string) bool { return s.zone(target, e) == want })
	}
}

func first(targets []string, holds func(string) bool) string {
	if i := slices.IndexFunc(targets, holds); i >= 0 {
		return targets[i]
	}
	return ""
}

func (s *State) zone(target string, e *action.Effect) zone {
	switch {
	case slices.Contains(harmlessDevices, target):
		return inScratch
	case e.Has(action.Elsewhere):
		if rootfs.WithinAny(target, tempFolders) {
			return inScratch
		}
		return outside
	case rootfs.Within(target, s.Project) || rootfs.WithinAny(target, s.Jail):
		return inProject
	case e.Has(action.Recursive) && rootfs.Within(s.Project, target):
		return outside
	case s.Jail != nil:
		return inScratch
	case s.inWorktree(target):
		return inProject
	case rootfs.Within(target, s.home()):
		if rootfs.WithinAny(strings.TrimPrefix(target, s.home()+"/"), homeScratch) {
			return inScratch
		}
		return outside
	case rootfs.WithinAny(target, tempFolders):
		return inScratch
	}
	if dir := rootfs.Getenv(s.Env, "TMPDIR"); path.IsAbs(dir) && path.Clean(dir) != "/" && rootfs.Within(target, s.real(dir, true)) {
		return inScratch
	}
	return outside
}

func (s *State) inWorktree(target string) bool {
	other, found := repo.Find(target)
	own, isRepo := repo.Open(s.Project)
	return found && isRepo && other.CommonDir == own.CommonDir
}

func (s *State) system(e *action.Effect) string {
	return first(s.targets(e), func(target string) bool {
		return rootfs.WithinAny(target, systemFolders) && s.zone(target, e) == outside
	})
}

func (s *State) newSetting(e *action.Effect) string {
	targets := s.targets(e)
	other := first(targets, func(target string) bool {
		rest, hidden := strings.CutPrefix(target, s.home()+"/.")
		return !hidden || !strings.Contains(rest, "/") || s.exists(target) || policy.Match(target, s.home()) != nil
	})
	if other != "" || len(targets) == 0 {
		return ""
	}
	return targets[0]
}

func (s *State) device(e *action.Effect) string {
	return first(s.targets(e), func(target string) bool {
		name, isDevice := strings.CutPrefix(target, "/dev/")
		return target == "/proc/sysrq-trigger" || isDevice && slices.ContainsFunc(disks, func(kind string) bool { return strings.HasPrefix(name, kind) })
	})
}

func (s *State) wholeSystem(e *action.Effect) string {
	return s.whole(e, func() []string { return vitalFolders })
}

func (s *State) wholeHome(e *action.Effect) string {
	return s.whole(e, func() []string {
		folders := slices.Clone(homeParents)
		for _, dir := range []string{path.Clean(s.Home), s.home()} {
			for ; dir != "/"; dir = path.Dir(dir) {
				if !slices.Contains(tempFolders, dir) && !slices.Contains(vitalFolders, dir) {
					folders = append(folders, dir)
				}
			}
		}
		return folders
	})
}

// whole returns the one of folders that an effect takes whole, or empties.
func (s *State) whole(e *action.Effect, folders func() []string) string {
	if !e.Kind.OnFiles() || e.Has(action.Unresolved) || e.Names != nil {
		return ""
	}
	target, emptied := e.Target, false
	for {
		dir, name := path.Split(strings.TrimRight(target, "/"))
		if !matchesEverything(name) {
			break
		}
		target, emptied = dir, true
	}
	if !e.Has(action.Recursive) && !emptied {
		return ""
	}
	patterns := []string{path.Clean(target)}
	if !e.Has(action.Elsewhere) {
		patterns = append(patterns, s.real(target, e.Kind != action.Deletes))
	}
	return first(folders(), func(folder string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return matchName(pattern, folder) })
	})
}

// matchesEverything recognises *, .*, .[!.]* and their kin.
func matchesEverything(glob string) bool {
	return strings.Contains(glob, "*") && strings.Trim(glob, "*?.[]!^") == ""
}
