package repo

import (
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	dir := t.TempDir()
	var paths []string
	for _, folder := range []string{"", "a", "a/b", "a/b/ab", "c.d"} {
		if err := os.MkdirAll(path.Join(dir, folder), 0o755); err != nil {
			t.Fatal(err)
		}
		for _, name := range []string{"a", "b", "ab", "c.d", "1", "!", "a ", "#", "]", "é"} {
			paths = append(paths, path.Join(folder, name))
		}
	}
	git := func(stdin string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Dir, cmd.Env, cmd.Stdin = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}, strings.NewReader(stdin)
		out, _ := cmd.Output()
		return string(out)
	}
	git("", "init")
	part := rapid.SampledFrom([]string{
		"a", "b", "ab", "*", "**", "?", "??", "a*", "*b", "*.d", "[a-c]", "[!a]", "[]a]", "[[:digit:]]", "[[:punct:]b]", "[a", `\!`, `\#`, "#", `a\ `, "a ", `a\`,
	})
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") + strings.Join(rapid.SliceOfN(part, 1, 3).Draw(t, "parts"), "/") +
			rapid.SampledFrom([]string{"\n", "\n", "/\n", "\r\n", "  \n"}).Draw(t, "end")
	})
	rapid.Check(t, func(t *rapid.T) {
		stacks := map[string]*Ignore{}
		for _, folder := range []string{"", "a"} {
			text := rapid.SampledFrom([]string{"", "\ufeff"}).Draw(t, "mark") + strings.Join(rapid.SliceOfN(line, 0, 4).Draw(t, "lines"), "")
			if err := os.WriteFile(path.Join(dir, folder, ".gitignore"), []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
			stacks[folder] = stacks[""].With(folder, text)
		}
		byGit := "\x00" + git(strings.Join(paths, "\x00"), "check-ignore", "-z", "--stdin")
		for _, name := range paths {
			ignored, folder, stack := false, "", stacks[""]
			for part := range strings.SplitSeq(name, "/") {
				info, err := os.Stat(path.Join(dir, folder, part))
				ignored = ignored || stack.Matches(folder, part, err == nil && info.IsDir())
				if folder = path.Join(folder, part); folder == "a" {
					stack = stacks["a"]
				}
			}
			if ignored != strings.Contains(byGit, "\x00"+name+"\x00") {
				t.Fatalf("%q: ignored is %v, and git disagrees", name, ignored)
			}
		}
	})
}

func FuzzIgnore(f *testing.F) {
	f.Add("a/**/[[:digit:]x-]\\ \n!*.b/", "a/1", "c.b")
	f.Fuzz(func(t *testing.T, text, folder, name string) {
		if (*Ignore)(nil).With("", text+"\n!*\n").Matches(folder, name, true) {
			t.Error("the last rule does not win")
		}
	})
}

func FuzzIndex(f *testing.F) {
	r := Repo{GitDir: f.TempDir()}
	f.Add("\x00\x00\x00\x01" + strings.Repeat("\x00", 62) + "ab\x00\x00\x00\x00")
	f.Fuzz(func(t *testing.T, index string) {
		if err := os.WriteFile(r.GitDir+"/index", []byte("DIRC\x00\x00\x00\x02"+index), 0o600); err != nil {
			t.Fatal(err)
		}
		if names := r.TrackedNames(); len(names) > len(index)/62 {
			t.Errorf("got %d names", len(names))
		}
	})
}
