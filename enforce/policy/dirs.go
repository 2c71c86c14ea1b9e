package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Dirs are the user's folders.
type Dirs struct {
	Home   string
	Config string // the user's policy
	State  string // private homes and caches
}

// UserDirs reads the folders from the environment.
func UserDirs() (d Dirs, err error) {
	d.Home, d.Config, d.State, err = hookbridge.Folders()
	return d, err
}

// OwnerToken is the file, in the daemon's folder, with which approvals can be answered.
const OwnerToken = "owner.token"

// stateVersion is the layout of the state folder, which docs/jail.md describes.
const stateVersion = "1\n"

// OpenState creates the state folder, or checks its version.
func (d Dirs) OpenState() error {
	marker := filepath.Join(d.State, "version")
	version, err := os.ReadFile(marker)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(d.State, 0o700); err == nil {
			err = errors.Join(os.Chmod(d.State, 0o700), ReplaceFile(marker, []byte(stateVersion)))
		}
	} else if err == nil && string(version) != stateVersion && len(version) > 0 {
		err = fmt.Errorf("%s is of version %q, from a newer nemesis", d.State, strings.TrimSpace(string(version)))
	}
	if err != nil {
		return fmt.Errorf("state folder: %w; set XDG_STATE_HOME to another folder", err)
	}
	return nil
}

// ProjectState is the folder for what is kept about a project, given by its real path.
func (d Dirs) ProjectState(project string) string {
	const maxName = 40
	name, digest := filepath.Base(project), sha256.Sum256([]byte(project))
	return filepath.Join(d.State, "projects", fmt.Sprintf("%s-%x", strings.ToValidUTF8(name[:min(len(name), maxName)], ""), digest[:8]))
}

// ProjectStates lists those folders.
func (d Dirs) ProjectStates() (dirs []string) {
	parent := filepath.Dir(d.ProjectState("/any"))
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(parent, entry.Name()))
	}
	return dirs
}
