// Package gitconfig lets git in a jail change a repository's config, and takes
// to the host only what cannot make the host's git run a program or go elsewhere.
package gitconfig

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Inert are the keys that can make git run nothing, whatever their value. A trailing * stands for any ending.
var Inert = strings.Fields(`user.name user.email user.useconfigonly author.* committer.* init.defaultbranch
	core.autocrlf core.eol core.safecrlf core.whitespace core.quotepath color.* advice.* log.* rerere.* status.* branch.autosetup* branch.sort
	pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune rebase.autosquash rebase.autostash rebase.updaterefs
	merge.conflictstyle merge.ff diff.algorithm diff.renames diff.colormoved`)

var (
	plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w-]*$`) })
	// A path, or a helper's name before "::", would let the jail choose what the host's git runs.
	serverURL = sync.OnceValue(func() *regexp.Regexp {
		const login = `(?:\w[\w.-]*@)?\w[\w.-]*`
		return regexp.MustCompile(`^(?:(?:https?|ssh|git)://` + login + `(?::\d+)?/|` + login + `:[\w~]|` + login + `:/\w)[\w~./+@%-]*$`)
	})
	refspec = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^\+?refs/[\w./*-]+:refs/remotes/([\w-]+)/[\w./*-]+$`)
	})
)

// Change gives a key other values, or none.
type Change struct {
	Key    string
	Values []string
}

// Changes lists what differs, in the order of the files.
func Changes(before, after repo.Config) (changes []Change) {
	values := func(c repo.Config) map[string][]string {
		byKey := map[string][]string{}
		for _, setting := range c {
			byKey[setting.Key] = append(byKey[setting.Key], setting.Value)
		}
		return byKey
	}
	was, is, seen := values(before), values(after), map[string]bool{}
	for _, setting := range slices.Concat(after, before) {
		if !seen[setting.Key] && !slices.Equal(was[setting.Key], is[setting.Key]) {
			changes = append(changes, Change{setting.Key, is[setting.Key]})
		}
		seen[setting.Key] = true
	}
	return changes
}

// Vet parts a jail's changes into those that may reach the host's config, and the rest. launch is that config as it was at first.
func Vet(changes []Change, host, launch repo.Config) (passed, kept []Change) {
	// The other keys may name only a remote that the host has, or is about to get.
	has := func(name string) bool {
		at := slices.IndexFunc(passed, func(c Change) bool { return c.Key == "remote."+name+".url" })
		return at >= 0 && passed[at].Values != nil || at < 0 && host.Get("remote."+name+".url") != ""
	}
	for _, urls := range []bool{true, false} {
		for _, c := range changes {
			switch {
			case strings.HasSuffix(c.Key, ".url") != urls:
			case urls && mayAddress(c, host, launch), !urls && maySet(c, host, has):
				passed = append(passed, c)
			default:
				kept = append(kept, c)
			}
		}
	}
	return passed, kept
}

func mayAddress(c Change, host, launch repo.Config) bool {
	section, name, _ := repo.SplitKey(c.Key)
	old := host.All(c.Key)
	switch {
	case section != "submodule" && (section != "remote" || !plainName().MatchString(name)):
		return false
	case c.Values == nil: // were the user's own to go, it could come back with another address
		return IsAdded(host, c.Key)
	case launch.Get(c.Key) != "" && !IsAdded(launch, c.Key) && !slices.Equal(launch.All(c.Key), c.Values):
		return false
	}
	return old == nil && len(c.Values) == 1 && serverURL().MatchString(c.Values[0])
}

func maySet(c Change, host repo.Config, isRemote func(string) bool) bool {
	section, name, key := repo.SplitKey(c.Key)
	all := func(holds func(string) bool) bool {
		return !slices.ContainsFunc(c.Values, func(value string) bool { return !holds(value) })
	}
	switch {
	case rootfs.NamedIn(Inert, c.Key) && name == "":
		return true
	case section == "branch" && key == "pushremote", c.Key == "remote.pushdefault":
		return all(func(remote string) bool {
			return host.Get("remote."+remote+".url") != "" && !IsAdded(host, "remote."+remote+".url")
		})
	case section == "branch" && key == "remote":
		return all(func(remote string) bool { return remote == "." || isRemote(remote) })
	case section == "branch":
		return slices.Contains([]string{"rebase", "description", "vscode-merge-base", "gh-merge-base"}, key) ||
			key == "merge" && all(func(ref string) bool { return strings.HasPrefix(ref, "refs/") })
	case section == "remote" && key == "fetch" && c.Values == nil:
		return !isRemote(name)
	case section == "remote" && key == "fetch":
		return isRemote(name) && all(func(spec string) bool {
			parts := refspec().FindStringSubmatch(spec)
			return parts != nil && parts[1] == name || slices.Contains(host.All(c.Key), spec)
		})
	}
	return section == "submodule" && key == "active" || section == "remote" && (key == "tagopt" || key == "prune") && all(func(v string) bool { return !strings.Contains(v, "=") })
}

func namesRemote(key string) bool {
	section, _, last := repo.SplitKey(key)
	return section == "branch" && (last == "remote" || last == "pushremote") || key == "remote.pushdefault"
}

// dangling unsets what names a remote that the changes leave without an address, since git takes such a name for a path.
func dangling(host repo.Config, changes []Change) (unset []Change) {
	final := map[string][]string{}
	for _, c := range changes {
		final[c.Key] = c.Values
	}
	for _, c := range slices.Concat(Changes(nil, host), changes) {
		values, changed := final[c.Key]
		if !changed {
			values = c.Values
		}
		if namesRemote(c.Key) && slices.ContainsFunc(values, func(name string) bool {
			urls, changed := final["remote."+name+".url"]
			return changed && urls == nil
		}) {
			unset = append(unset, Change{c.Key, nil})
		}
	}
	return unset
}

// harmful reports whether a change that [Vet] keeps back could make the host's git run something, go elsewhere or overwrite refs.
func harmful(c Change, host repo.Config) bool {
	section, name, key := repo.SplitKey(c.Key)
	return slices.ContainsFunc(c.Values, func(value string) bool {
		switch {
		case namesRemote(c.Key):
			return value != "." && host.Get("remote."+value+".url") == "" && !serverURL().MatchString(value)
		case section == "remote" && key == "fetch":
			parts := refspec().FindStringSubmatch(value)
			return parts == nil || parts[1] != name
		}
		return section == "remote" || section == "extensions" || repo.IsAddress(c.Key) || key == "worktree" || Dangerous(repo.Config{{Key: c.Key, Value: value}}) != ""
	})
}

// ordinary are the further keys that git itself puts into a new repository.
var ordinary = strings.Fields(`core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.worktree core.symlinks core.ignorecase
	core.precomposeunicode core.sparsecheckout* core.untrackedcache extensions.* index.* gc.auto maintenance.auto lfs.repositoryformatversion commit.gpgsign tag.gpgsign gpg.format user.signingkey`)

// Dangerous returns a key of a whole config that could make git run something, or "".
func Dangerous(config repo.Config) string {
	for _, setting := range config {
		section, name, key := repo.SplitKey(setting.Key)
		switch {
		case name == "" && (rootfs.NamedIn(Inert, setting.Key) || rootfs.NamedIn(ordinary, setting.Key)):
		case section == "branch" && key != "mergeoptions" && !strings.Contains(setting.Value, "::"):
		case (section == "remote" || section == "submodule") && slices.Contains([]string{"url", "pushurl", "pushdefault", "fetch", "push", "active", "tagopt", "prune", "mirror", markEnding[1:]}, key) &&
			!strings.Contains(setting.Value, "::") && (!strings.HasPrefix(setting.Value, "-") || key == "tagopt"):
		case section == "remote" && (key == "promisor" || key == "partialclonefilter") && serverURL().MatchString(config.Get("remote."+name+".url")):
		default:
			return setting.Key
		}
	}
	return ""
}
