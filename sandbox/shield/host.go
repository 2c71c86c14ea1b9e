package shield

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// HostSecrets returns the real paths of the secrets that exist in the home, the
// system and the given toolchain folders.
func HostSecrets(home string, toolchains []string) []string {
	secrets := append(existing(policy.InHome, home), existing(policy.InRoot, "/")...)
	for _, dir := range toolchains {
		secrets = append(secrets, existing(policy.InToolchain, dir)...)
	}
	if os.Geteuid() == 0 {
		secrets = append(secrets, ownerOnly("/etc")...)
	}
	return secrets
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

func existing(base policy.Base, dir string) []string {
	var paths []string
	for row := range policy.Rows(base) {
		for _, pattern := range row.Patterns {
			if row.Class != policy.Secret || strings.HasPrefix(pattern, "proc/") {
				continue // the jail has its own /proc
			}
			matches, _ := filepath.Glob(filepath.Join(globEscaper.Replace(dir), pattern)) // the table's patterns are valid
			for _, match := range matches {
				trail, err := rootfs.Resolve(rootfs.OS{}, match)
				// Beside programs, a folder called "credentials" is a library.
				if err != nil || !trail.Mode.IsRegular() && (!trail.Mode.IsDir() || base == policy.InToolchain) {
					continue
				}
				if row.Confirms(func(n int64) ([]byte, error) { return rootfs.OS{}.Head(trail.Real, n) }) {
					paths = append(paths, trail.Real)
				}
			}
		}
	}
	return paths
}

// ownerOnly lists what other users cannot read in dir. Root owns those files,
// so it could read them in the jail without any capability.
func ownerOnly(dir string) []string {
	var paths []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		path := dir + "/" + entry.Name()
		switch info, err := entry.Info(); {
		case err != nil:
		case info.Mode()&0o004 == 0 && info.Size() > 0:
			paths = append(paths, path)
		case info.IsDir():
			paths = append(paths, ownerOnly(path)...)
		}
	}
	return paths
}

// SecretsBelow finds the files with a secret's name near the top of real folders, such as the .env of a skill.
func SecretsBelow(dirs []string) (secrets []string) {
	const maxDepth, maxFolders = 3, 500
	for depth, listed := 0, 0; depth < maxDepth; depth++ {
		var next []string
		for _, dir := range dirs[:min(len(dirs), maxFolders-listed)] {
			entries, _ := os.ReadDir(dir)
			listed++
			for _, entry := range entries {
				path := filepath.Join(dir, entry.Name())
				if row := policy.MatchInProject(dir, entry.Name()); entry.IsDir() && entry.Name() != ".git" && !slices.Contains(policy.InstalledTrees, entry.Name()) {
					next = append(next, path)
				} else if row != nil && row.Class == policy.Secret && entry.Type().IsRegular() && row.Confirms(func(n int64) ([]byte, error) { return rootfs.OS{}.Head(path, n) }) {
					secrets = append(secrets, path)
				}
			}
		}
		dirs = next
	}
	return secrets
}
