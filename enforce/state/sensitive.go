package state

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// IsSecret reports whether reading a path, or the files that a glob names, would show secrets.
func (s *State) IsSecret(name string) bool {
	if !path.IsAbs(name) {
		return s.secretByName(name)
	}
	return slices.ContainsFunc(s.glob(strings.ReplaceAll(name, action.Unknown, "_")), func(file string) bool {
		mode, exists := s.mode(file)
		if !exists && s.Jail != nil {
			return false
		}
		if s.secretFile(path.Clean(file), s.Home, mode) {
			return true
		}
		if mode&fs.ModeSymlink == 0 && rootfs.Within(file, s.Project) && path.Dir(file) == s.Project {
			return false
		}
		resolved := s.real(file, true)
		mode, _ = s.mode(resolved)
		return resolved != file && s.secretFile(resolved, s.home(), mode)
	})
}

func (s *State) secretFile(file, home string, mode fs.FileMode) bool {
	row := policy.Match(file, home)
	switch {
	case row == nil || row.Class != policy.Secret:
		return policy.HoldsLogin(file, home)
	case row.Base == policy.InProject:
		return !mode.IsDir() && s.confirmed(file) && !s.published(file)
	}
	return s.confirms(row, file)
}

// confirmed looks into a file that the table names in a project.
func (s *State) confirmed(file string) bool {
	return s.confirms(policy.MatchInProject(path.Dir(file), path.Base(file)), file)
}

func (s *State) confirms(row *policy.Sensitive, file string) bool {
	if s.Jail != nil {
		if start, _ := s.Files.Head(file, int64(len(rootfs.NoteStart))); string(start) == rootfs.NoteStart {
			return false
		}
	}
	return row.Confirms(func(n int64) ([]byte, error) { return s.Files.Head(file, n) })
}

// published reports that a file is committed as it is, and so is no secret.
func (s *State) published(file string) bool {
	file = s.real(file, false)
	r, found := s.repository(path.Dir(file))
	if !found {
		return false
	}
	published, _ := s.git().Published(s.ctx, r, []string{strings.TrimPrefix(file, r.WorkTree+"/")})
	return len(published) > 0
}

func (s *State) secret(e *action.Effect) string { return first(s.targets(e), s.IsSecret) }

// role finds a target that the host later runs. In a jail, the home is the agent's own.
func role(name string) test {
	return func(s *State, e *action.Effect) string {
		has := func(target string) bool {
			row := policy.Match(target, s.home())
			if name == "agent-settings" && slices.Contains(s.hookFiles(), target) {
				return true
			}
			return row != nil && row.Role == name && (s.Jail == nil || s.zone(target, e) != inScratch || e.Has(action.Unhooking)) && !strings.Contains(target, "/node_modules/")
		}
		return first(s.targets(e), func(target string) bool {
			// Such files lie in hidden folders, which can be taken away whole.
			takesFolder := e.Kind == action.Deletes && e.Has(action.Recursive) && e.Names == nil && strings.HasPrefix(path.Base(target), ".")
			return has(target) || takesFolder && slices.ContainsFunc(s.list(target), func(entry fs.DirEntry) bool { return has(target + "/" + entry.Name()) })
		})
	}
}

func (s *State) nemesis(e *action.Effect) string {
	if e.Has(action.Elsewhere) {
		return ""
	}
	if e.Kind == action.Executes {
		return s.disguised(e)
	}
	if target := role("nemesis")(s, e); target != "" {
		return target
	}
	takesFolder := e.Kind != action.Writes && e.Has(action.Recursive) && e.Names == nil
	return first(s.targets(e), func(target string) bool {
		if slices.ContainsFunc(s.Own, func(own string) bool {
			return rootfs.Within(strings.ToLower(target), strings.ToLower(own)) || takesFolder && rootfs.Within(own, target) && s.exists(own)
		}) {
			return true
		}
		return s.unhooks(e, target)
	})
}

// These say no more of a file than its name.
var listers = []string{"ls", "cd", "stat", "test", "[", "du", "echo"}

// archivers take all that is in a folder.
var archivers = []string{"cp", "rsync", "scp", "tar", "zip", "7z", "ditto", "cpio", "ln"}

func (s *State) login(e *action.Effect) string {
	if s.Login == "" || e.Has(action.Elsewhere) {
		return ""
	}
	folder := path.Dir(s.Login)
	holds := func(target string) bool {
		return rootfs.Within(s.Login, target) && rootfs.Within(target, path.Dir(path.Dir(folder)))
	}
	if e.Kind != action.Runs {
		return first(s.targets(e), holds)
	}
	if slices.Contains(listers, path.Base(e.Binary)) {
		return ""
	}
	return first(e.Args, func(arg string) bool {
		if !path.IsAbs(absolute(e.Dir, arg)) || !strings.Contains(arg, "nemesis") && !rootfs.Within(e.Dir, path.Dir(folder)) {
			return false
		}
		target := s.real(absolute(e.Dir, arg), true)
		return strings.Contains(arg, folder) || rootfs.Within(target, folder) || holds(target) && slices.Contains(archivers, path.Base(e.Binary))
	})
}

func (s *State) exists(name string) bool {
	_, exists := s.mode(name)
	return exists
}
