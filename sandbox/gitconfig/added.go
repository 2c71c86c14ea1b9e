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

// unsure begins a mark that the user may have earned. Such a remote is not trusted, but is no jail's to remove either.
const unsure = "?"

func addresses(config repo.Config, section string) []string {
	return slices.Concat(config.All(section+".url"), config.All(section+".pushurl"))
}

func hasMark(config repo.Config, key, start string) bool {
	section := key[:strings.LastIndexByte(key, '.')]
	mark := config.Get(section + markEnding)
	return mark != "" && mark == start+strings.Join(addresses(config, section), " ")
}

// IsAdded reports whether a jail has given the remote or submodule of a key its address.
func IsAdded(config repo.Config, key string) bool { return hasMark(config, key, "") }

// UsersAddresses lists those of the remotes and submodules that no jail can have added.
func UsersAddresses(config repo.Config) (urls []string) {
	for _, setting := range config {
		if repo.IsAddress(setting.Key) && !IsAdded(config, setting.Key) && !hasMark(config, setting.Key, unsure) {
			urls = append(urls, setting.Value)
		}
	}
	return urls
}

// marks returns those that go with changes of addresses.
func marks(changes []Change, start string) (marks []Change) {
	for _, c := range changes {
		if repo.IsAddress(c.Key) && c.Values == nil {
			marks = append(marks, Change{markOf(c.Key), nil})
		} else if repo.IsAddress(c.Key) {
			marks = append(marks, Change{markOf(c.Key), []string{start + strings.Join(c.Values, " ")}})
		}
	}
	return marks
}

// Disown marks every address of a repository that a jail may have made.
func (m *Mirror) Disown(ctx context.Context, git repo.Git) error {
	return m.rewrite(ctx, git, func(host repo.Config) (changes []Change, _ error) {
		for _, setting := range host {
			if repo.IsAddress(setting.Key) {
				changes = append(changes, Change{setting.Key, addresses(host, strings.TrimSuffix(markOf(setting.Key), markEnding))})
			}
		}
		return marks(changes, unsure), nil
	})
}
