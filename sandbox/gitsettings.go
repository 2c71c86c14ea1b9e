package sandbox

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/gitconfig"
)

const (
	jailGitConfig = rootfs.OwnDir + "/gitconfig"
	jailGitIgnore = rootfs.OwnDir + "/gitignore"
)

// carriedGitKeys, with the inert ones, are the user's settings that hold no secret and need nothing from the host but the broker.
var carriedGitKeys = strings.Fields("filter.lfs.* alias.* commit.gpgsign tag.gpgsign tag.forcesignannotated gpg.format user.signingkey")

// userGitConfig asks git only if there are includes, whose conditions it alone can judge.
func userGitConfig(p place, untrusted []string) repo.Config {
	config := repo.UserConfig(p.home)
	if len(config.Includes()) == 0 && os.Getenv("GIT_CONFIG_GLOBAL") == "" {
		return config
	}
	git, _ := policy.TrustedProgram("git", untrusted)
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, git, "config", "--global", "--includes", "--list", "-z")
	cmd.Dir = p.project
	out, _ := cmd.Output() // then the files themselves serve
	for entry := range strings.SplitSeq(string(out), "\x00") {
		key, value, _ := strings.Cut(entry, "\n")
		config = append(config, repo.Setting{Key: key, Value: value})
	}
	return config
}

// jailedGitConfig stands at the system level, so that the private home's and the project's own outrank it.
func jailedGitConfig(user repo.Config) string {
	carried := slices.DeleteFunc(slices.Clone(user), func(setting repo.Setting) bool {
		section, base, _ := repo.SplitKey(setting.Key)
		if section == "url" { // an address that is rewritten to http may be given a token
			return strings.HasPrefix(base, "http") && strings.Contains(base, "@") || strings.Contains(setting.Value, "@") && strings.HasPrefix(setting.Value, "http")
		}
		return !rootfs.NamedIn(gitconfig.Inert, setting.Key) && !rootfs.NamedIn(carriedGitKeys, setting.Key) || section == "alias" && strings.HasPrefix(setting.Value, "!")
	})
	return fmt.Sprintf("[include]\npath = /etc/gitconfig\n[core]\nexcludesFile = %s\n%s", jailGitIgnore, carried)
}

// ignoreFile is what git ignores in the jail: what the user ignores everywhere,
// and each hidden secret. Were a secret's note committed, a later checkout on the
// host would write it over the real file.
type ignoreFile struct{ path, users string }

const hiddenHeading = "\n# Hidden by nemesis\n"

func newIgnoreFile(p place, user repo.Config) ignoreFile {
	return ignoreFile{path: filepath.Join(p.projectState(), "gitignore"), users: repo.UserIgnores(user, p.home)}
}

var patternQuoter = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")

// add writes in place, since jails have the file mounted. It keeps what other sessions added.
func (f ignoreFile) add(hidden []string) error {
	old, _ := os.ReadFile(f.path)
	_, listed, _ := strings.Cut(string(old), hiddenHeading)
	lines := slices.Collect(strings.Lines(listed))
	for _, path := range hidden {
		if top, found := repo.Top(filepath.Dir(path)); found {
			lines = append(lines, patternQuoter.Replace(strings.TrimPrefix(path, top))+"\n")
		}
	}
	slices.Sort(lines)
	if text := f.users + hiddenHeading + strings.Join(slices.Compact(lines), ""); text != string(old) {
		return os.WriteFile(f.path, []byte(text), 0o600)
	}
	return nil
}
