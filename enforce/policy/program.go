package policy

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// TrustedPath returns the folders of a PATH that a project cannot plant a
// program in: those that are absolute and lie outside the untrusted folders.
func TrustedPath(path string, untrusted []string) []string {
	return slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool { return !outside(dir, untrusted) })
}

// TrustedProgram finds a program for nemesis to run outside the jail.
func TrustedProgram(name string, untrusted []string) (string, bool) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && outside(dir, untrusted) && outside(path, untrusted) {
			return path, true
		}
	}
	return "", false
}

func outside(path string, dirs []string) bool {
	resolved, err := filepath.EvalSymlinks(path)
	return err == nil && filepath.IsAbs(path) && !slices.ContainsFunc(dirs, func(dir string) bool {
		return strings.HasPrefix(filepath.Clean(path)+"/", dir+"/") || strings.HasPrefix(resolved+"/", dir+"/")
	})
}
