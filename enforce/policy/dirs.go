package policy

import (
	"errors"
	"os"
	"path/filepath"
)

// Dirs are the user's folders.
type Dirs struct {
	Home   string
	Config string // the user's policy
	State  string // private homes and caches
}

// UserDirs reads the folders from the environment. As the XDG specification
// requires, a relative path there is ignored.
func UserDirs() (Dirs, error) {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) || filepath.Clean(home) == "/" {
		return Dirs{}, errors.New("HOME does not name a folder of your own; set it to one")
	}
	xdg := func(variable, fallback string) string {
		if dir := os.Getenv(variable); filepath.IsAbs(dir) {
			return filepath.Join(dir, "nemesis")
		}
		return filepath.Join(home, fallback, "nemesis")
	}
	return Dirs{Home: filepath.Clean(home), Config: xdg("XDG_CONFIG_HOME", ".config"), State: xdg("XDG_STATE_HOME", ".local/state")}, nil
}
