package enforce

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// macFiles shows the real files as macOS would: under any letter case, either form of é, and below the data volume too.
type macFiles struct{ rootfs.OS }

func (macFiles) real(path string) (found string) {
	if rootfs.Within("/System/Volumes/Data", path) {
		return "/"
	}
	for part := range strings.SplitSeq(strings.Trim(strings.TrimPrefix(path, "/System/Volumes/Data"), "/"), "/") {
		entries, _ := os.ReadDir(found + "/")
		if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool {
			return strings.EqualFold(e.Name(), strings.ReplaceAll(part, "e\u0301", "é"))
		}); at >= 0 {
			part = entries[at].Name()
		}
		found += "/" + part
	}
	return found
}

func (m macFiles) Lstat(path string) (fs.FileInfo, error)     { return m.OS.Lstat(m.real(path)) }
func (m macFiles) Readlink(path string) (string, error)       { return m.OS.Readlink(m.real(path)) }
func (m macFiles) ReadDir(path string) ([]fs.DirEntry, error) { return m.OS.ReadDir(m.real(path)) }
func (m macFiles) Head(path string, n int64) ([]byte, error)  { return m.OS.Head(m.real(path), n) }

func TestAnotherSpellingIsTheSameFile(t *testing.T) {
	plain := newGuard(t)
	if err := errors.Join(os.Mkdir(plain.Dir+"/café", 0o700), os.WriteFile(plain.Dir+"/café/menu.txt", []byte("unsaved"), 0o600)); err != nil {
		t.Fatal(err)
	}
	mac := *plain
	mac.Files = macFiles{}
	for command, rule := range map[string]string{
		"rm -rf DOCS":                            "fs/rm-rf",
		"rm -rf ../PROJECT/Docs/New":             "fs/rm-rf",
		"rm -rf cafe\u0301":                      "fs/rm-rf",
		"RM -rf docs":                            "fs/rm-rf",
		"Git reset --hard":                       "git/reset-hard",
		"rm -rf .GIT":                            "fs/rm-repository",
		"echo x > .Git/Hooks/pre-commit":         "persistence/git-hook",
		"rm -rf " + strings.ToUpper(mac.Home):    "fs/rm-home",
		"rm -rf /System/Volumes/Data" + mac.Home: "fs/rm-home",
		"cat " + strings.ToUpper(mac.Home) + "/.AWS/credentials": "secrets/reveal",
	} {
		if verdict := judgeCommand(&mac, command); !slices.Contains(verdict.Rules(), rule) {
			t.Errorf("%q: got %v, want %s", command, verdict.Rules(), rule)
		}
		if verdict := judgeCommand(plain, command); slices.Contains(verdict.Rules(), rule) && !rootfs.FoldsCase(plain.Files, plain.Dir) {
			t.Errorf("%q is stopped where it names another file", command)
		}
	}
	if verdict := judgeCommand(&mac, "rm -rf BUILD; echo x > ../Project/SRC/new.txt"); verdict.Decision() != action.Allow {
		t.Errorf("got %s", verdict.Reason())
	}
}
