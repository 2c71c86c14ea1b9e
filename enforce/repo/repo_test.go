package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	cmd.Env = []string{
		"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.invalid", "GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.invalid",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

const sampleConfig = `# comment
[Core] HooksPath = "my hooks" ; comment
	bare
[remote "Or\"igin"]
	url = a\
b   c # comment
	push = "+x;y" z\t
[branch.Main]
	merge=
[includeIf "gitdir:~/w/"]
	path = ../é
`

func TestConfigIsReadAsGitReadsIt(t *testing.T) {
	for _, text := range []string{sampleConfig, "\ufeff" + sampleConfig, strings.ReplaceAll(sampleConfig, "\n", "\r\n"), strings.TrimSpace(sampleConfig)} {
		dir := t.TempDir()
		if err := os.WriteFile(dir+"/config", []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		var want Config
		for entry := range strings.SplitSeq(strings.TrimSuffix(sh(t, dir, "git config --file config --list -z"), "\x00"), "\x00") {
			key, value, valued := strings.Cut(entry, "\n")
			if !valued {
				value = "true"
			}
			want = append(want, Setting{key, value})
		}
		if got, err := ReadConfig(dir + "/config"); err != nil || !slices.Equal(got, want) {
			t.Errorf("got  %q, %v\nwant %q", got, err, want)
		}
	}
	if _, err := ParseConfig("[a]\nb = \"open\n"); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("got %v", err)
	}
}

func FuzzParseConfig(f *testing.F) {
	f.Add(sampleConfig)
	f.Add("[a \"\\")
	f.Fuzz(func(t *testing.T, text string) {
		config, _ := ParseConfig(text)
		if slices.ContainsFunc(config, func(s Setting) bool { return s.Key == "" }) {
			t.Errorf("got %q", config)
		}
	})
}

func TestStateIsReadWithoutRunningTheRepositorysPrograms(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		sh(t, dir, `git init -q -b main --object-format=`+format+` work; cd work
			for f in edited staged deleted touched; do echo one > $f; done; echo '* filter=x' > .gitattributes
			git add .; git commit -qm one; git worktree add -q ../linked
			git update-ref refs/remotes/origin/dev HEAD; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/dev
			echo two > edited; echo two > staged; git add staged; rm deleted; touch -t 200101010000 touched; echo > untracked; echo two > ../linked/staged
			printf '[filter "x"]\nclean = "touch ../filtered; cat"\n' > more; git config include.path ../more
			git config core.fsmonitor 'touch ../monitored; false'`)
		for tree, want := range map[string][]string{"work": {"edited", "staged"}, "linked": {"staged"}} {
			r, _ := Find(filepath.Join(dir, tree))
			entries, err := Git{}.Status(t.Context(), r, nil)
			var got []string
			for _, entry := range entries {
				if !entry.Untracked {
					got = append(got, entry.Path)
				}
			}
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s has changes %q, %v", tree, got, err)
			}
			if got, err := (Git{}).Branches(t.Context(), r); err != nil || got.Current != strings.Replace(tree, "work", "main", 1) || got.Defaults["origin"] != "dev" {
				t.Errorf("%s has branches %+v, %v", tree, got, err)
			}
		}
		r, _ := Open(dir + "/work")
		for _, form := range []string{"--index-version 2", "--split-index", "--no-split-index --index-version 4"} {
			sh(t, dir, "git -C work -c core.fsmonitor= -c filter.x.clean= update-index "+form)
			if got, err := (Git{}).Published(t.Context(), r, []string{"edited", "touched", "untracked"}); err != nil || !slices.Equal(got, []string{"touched"}) {
				t.Errorf("%s: published are %q, %v", form, got, err)
			}
		}
		if got := sh(t, dir, "ls; git -C work status >/dev/null; echo plain git:; ls"); got != "linked\nwork\nplain git:\nfiltered\nlinked\nmonitored\nwork\n" {
			t.Errorf("got %q", got)
		}
	}
}
