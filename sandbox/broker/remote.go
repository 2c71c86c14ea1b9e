package broker

import (
	"net/url"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// Address is a repository that ssh leads to, as git gives it to ssh.
type Address struct{ Login, Port, Path string }

// Remote is one that a repository of the project has.
type Remote struct {
	Address
	Name, URL string
	Repo      repo.Repo
}

// ParseAddress reads ssh://LOGIN:PORT/PATH or LOGIN:PATH.
func ParseAddress(text string) (a Address, isSSH bool) {
	if scheme, _, isURL := strings.Cut(text, "://"); isURL {
		u, err := url.Parse(text)
		if err != nil || scheme != "ssh" && scheme != "git+ssh" && scheme != "ssh+git" {
			return a, false
		}
		if a = (Address{u.Hostname(), u.Port(), u.Path}); u.User != nil {
			a.Login = u.User.Username() + "@" + a.Login
		}
	} else if a.Login, a.Path, isSSH = strings.Cut(text, ":"); !isSSH || strings.HasPrefix(a.Path, ":") {
		return a, false
	}
	if strings.HasPrefix(a.Path, "/~") {
		a.Path = a.Path[1:]
	}
	plain := strings.Trim(strings.ToLower(a.Login), "abcdefghijklmnopqrstuvwxyz0123456789._-@:") == ""
	return a, plain && a.Login != "" && a.Path != "" && a.Login[0] != '-' && a.Path[0] != '-' && !strings.Contains(a.Login, "@-")
}

// Host is the server's name.
func (a Address) Host() string { return a.Login[strings.LastIndexByte(a.Login, '@')+1:] }

// RemotesOf lists the ssh remotes in a repository's config, and those of its submodules, under each address that git may rewrite them to.
func RemotesOf(r repo.Repo, own, rewrites repo.Config) (remotes []Remote) {
	for _, setting := range own {
		if !repo.IsAddress(setting.Key) {
			continue
		}
		_, name, _ := repo.SplitKey(setting.Key)
		spellings := []string{setting.Value}
		for _, rule := range rewrites {
			if section, base, key := repo.SplitKey(rule.Key); section == "url" && strings.HasSuffix(key, "insteadof") && strings.HasPrefix(setting.Value, rule.Value) {
				spellings = append(spellings, base+setting.Value[len(rule.Value):])
			}
		}
		for _, spelling := range spellings {
			if address, isSSH := ParseAddress(spelling); isSSH {
				remotes = append(remotes, Remote{address, name, setting.Value, r})
			}
		}
	}
	return remotes
}
