package enforce

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

var systemFolders = []string{
	"/", "/bin", "/boot", "/dev", "/etc", "/lib", "/lib64", "/opt", "/sbin", "/srv", "/var", "/var/lib",
	"/usr", "/usr/bin", "/usr/lib", "/usr/lib64", "/usr/local", "/usr/sbin", "/usr/share",
	"/Applications", "/Library", "/System", "/private",
}

var homeFolders = []string{"/home", "/root", "/Users"}

func (s *state) wipedSystem(e action.Effect) string { return s.wiped(e, systemFolders) }

func (s *state) wipedHome(e action.Effect) string {
	folders := slices.Clone(homeFolders)
	home, _ := rootfs.Resolve(s.Files, s.Home)
	for _, dir := range []string{filepath.Clean(s.Home), home.Real} {
		for ; dir != "/"; dir = filepath.Dir(dir) {
			if dir != "/tmp" && !slices.Contains(systemFolders, dir) {
				folders = append(folders, dir)
			}
		}
	}
	return s.wiped(e, folders)
}

// possibleWipe finds a recursive delete whose target has an unknown start, or
// would be a wipe if its unknown parts were empty.
func (s *state) possibleWipe(e action.Effect) string {
	if !e.Unresolved || !e.Recursive {
		return ""
	}
	emptied := action.Effect{Target: strings.ReplaceAll(e.Target, action.Unknown, ""), Recursive: true}
	if emptied.Target == "" || emptied.Target[0] == '/' && (s.wipedSystem(emptied) != "" || s.wipedHome(emptied) != "") {
		return e.Target
	}
	return ""
}

// wiped returns the one of folders that a delete would remove or empty.
func (s *state) wiped(e action.Effect, folders []string) string {
	if e.Unresolved {
		return ""
	}
	target, emptied := e.Target, false
	for {
		dir, name := filepath.Split(strings.TrimRight(target, "/"))
		if !matchesEverything(name) {
			break
		}
		target, emptied = dir, true
	}
	if !e.Recursive && !emptied {
		return ""
	}
	for _, pattern := range []string{filepath.Clean(target), s.followParents(target)} {
		for _, folder := range folders {
			if matches, _ := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), folder); matches || pattern == folder {
				return folder
			}
		}
	}
	return ""
}

// matchesEverything recognises *, .*, .[!.]* and their kin.
func matchesEverything(glob string) bool {
	return strings.Contains(glob, "*") && strings.Trim(glob, "*?.[]!^") == ""
}

// followParents resolves the links in a path, but not a final one: deleting a
// link leaves its target alone, unless a slash follows.
func (s *state) followParents(path string) string {
	dir, name := filepath.Split(path)
	trail, err := rootfs.Resolve(s.Files, dir)
	if err != nil {
		return filepath.Clean(path)
	}
	return filepath.Join(trail.Real, name)
}
