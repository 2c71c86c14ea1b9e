package gitconfig

import (
	"context"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// An address that a jail has put into a config is not the user's word. A mark beside it says so, and thus follows
// it into every work tree, through a rename, and out again. It lapses when the user sets another address.
const markEnding = ".nemesis-added"

func markOf(urlKey string) string { return urlKey[:strings.LastIndexByte(urlKey, '.')] + markEnding }

// IsAdded reports whether a jail has given the remote or submodule of a key its address.
func IsAdded(config repo.Config, key string) bool {
	section := key[:strings.LastIndexByte(key, '.')]
	mark := config.Get(section + markEnding)
	return mark != "" && slices.Equal(config.All(section+".url"), []string{mark})
}

// UsersOwn leaves out the remotes and submodules that jails have added.
func UsersOwn(config repo.Config) repo.Config {
	return slices.DeleteFunc(slices.Clone(config), func(setting repo.Setting) bool { return IsAdded(config, setting.Key) })
}

// marks returns those that go with changes of addresses.
func marks(changes []Change) (marks []Change) {
	for _, c := range changes {
		if strings.HasSuffix(c.Key, ".url") {
			marks = append(marks, Change{markOf(c.Key), c.Values})
		}
	}
	return marks
}

// Disown marks every address of a repository that a jail may have made.
func (m *Mirror) Disown(ctx context.Context, git repo.Git) error {
	return m.rewrite(ctx, git, func(host repo.Config) (changes []Change, _ error) {
		for _, c := range Changes(nil, host) {
			if strings.HasSuffix(c.Key, ".url") {
				changes = append(changes, Change{c.Key, c.Values[:1]}, Change{markOf(c.Key), c.Values[:1]})
			}
		}
		return changes, nil
	})
}
