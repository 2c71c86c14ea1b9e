package checkpoint

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/integration/must"
	"github.com/nemesis-sandbox/nemesis/integration/seeded"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Everything that these tests destroy is a canary in their own temp folder.

type fixture struct {
	*Vault
	t    rapid.TB
	home string
}

func vaultIn(home string) *Vault {
	return Open(policy.Dirs{Home: home, State: home + "/state"}, home+"/project", nil)
}

func newFixture(t rapid.TB, dir string) fixture {
	home := rootfs.RealPath(must.Get(os.MkdirTemp(dir, "")))
	must.Do(os.Mkdir(home+"/project", 0o755))
	return fixture{vaultIn(home), t, home}
}

// sh runs a script in the project.
func (f fixture) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.Project
	cmd.Env = []string{
		"HOME=" + f.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "VAULT=" + f.dir,
		"GIT_AUTHOR_NAME=dev", "GIT_AUTHOR_EMAIL=dev@example.invalid", "GIT_COMMITTER_NAME=dev", "GIT_COMMITTER_EMAIL=dev@example.invalid",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (f fixture) take(named ...string) Checkpoint {
	return must.Get(f.Take(context.Background(), Request{Reason: "a test", Named: named}))
}

func (f fixture) restore(c Checkpoint, paths ...string) Checkpoint {
	f.t.Helper()
	before, _, err := f.Restore(context.Background(), c, paths)
	if err != nil {
		f.t.Fatal(err)
	}
	return before
}

func (f fixture) changes(c Checkpoint) (lines []string) {
	for _, change := range must.Get(f.Compare(context.Background(), c, nil)) {
		lines = append(lines, fmt.Sprint(change.Op, " ", change.Kind, " ", change.Path))
	}
	return lines
}

// listing has the type, mode and content of everything but the project's own .git.
func listing(dir string) map[string]string {
	entries := map[string]string{}
	must.Do(filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if name == dir+"/.git" && entry.IsDir() {
			return fs.SkipDir
		}
		content, _ := os.Readlink(name)
		if entry.Type().IsRegular() {
			content = string(must.Get(os.ReadFile(name)))
		}
		entries[strings.TrimPrefix(name, dir)] = fmt.Sprint(must.Get(entry.Info()).Mode(), " ", content)
		return err
	}))
	return entries
}

func (f fixture) want(what string, want map[string]string) {
	f.t.Helper()
	got := listing(f.Project)
	for _, name := range slices.Concat(slices.Collect(maps.Keys(got)), slices.Collect(maps.Keys(want))) {
		if got[name] != want[name] {
			f.t.Fatalf("%s: %q is %.60q, want %.60q", what, name, got[name], want[name])
		}
	}
}

// mutate makes one change, of the kinds that both build a tree and wreck it. It never follows a link.
func mutate(t *rapid.T, project, outside string) {
	names := []string{"a", "b", "a.b", "a-", "src", ".GIT", ".git~notes", ".git~~.git", ".gitattributes", "new\nline", "\xff\xfe", "é", " "}
	dirs := []string{project}
	for name, description := range listing(project) {
		if name != "" && description[0] == 'd' {
			dirs = append(dirs, project+name)
		}
	}
	slices.Sort(dirs)
	pick := func() string {
		dir := rapid.SampledFrom(dirs).Draw(t, "folder")
		if dir != project && rapid.IntRange(0, 20).Draw(t, "nested") == 20 {
			return dir + "/.git"
		}
		return dir + "/" + rapid.SampledFrom(names).Draw(t, "name")
	}
	name := pick()
	info, _ := os.Lstat(name)
	switch action := rapid.SampledFrom(strings.Fields("file file file folder folder link delete mode move overwrite")).Draw(t, "action"); action {
	case "mode":
		if mode := rapid.Uint16Range(0, 0o7777).Draw(t, "mode"); info != nil && info.IsDir() {
			must.Do(os.Chmod(name, fileMode(mode|0o700)))
		} else if info != nil && info.Mode().IsRegular() {
			must.Do(os.Chmod(name, fileMode(mode|0o400)))
		}
	case "move":
		_ = os.Rename(name, pick())
	case "overwrite": // at once and with the same size, which only the times give away
		if info != nil && info.Mode().IsRegular() {
			_ = os.WriteFile(name, bytes.Repeat([]byte{rapid.Byte().Draw(t, "byte")}, int(info.Size())), 0)
			must.Do(os.Chtimes(name, info.ModTime(), info.ModTime()))
		}
	default:
		must.Do(os.RemoveAll(name))
		switch action {
		case "file":
			content := rapid.OneOf(rapid.SliceOf(rapid.Byte()), rapid.Just([]byte("* text eol=crlf ident\n$Id$\r\n"))).Draw(t, "content")
			must.Do(os.WriteFile(name, bytes.Repeat(content, rapid.SampledFrom([]int{1, 1, 300}).Draw(t, "times")), 0o644))
		case "folder":
			must.Do(os.Mkdir(name, 0o755))
		case "link":
			must.Do(os.Symlink(rapid.SampledFrom([]string{"a", "..", "nowhere", outside, outside + "/a"}).Draw(t, "target"), name))
		}
	}
}

func TestRestoringGivesBackEveryByteModeAndLink(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture(t, dir)
		outside := f.home + "/outside"
		must.Do(os.Mkdir(outside, 0o755))
		must.Do(os.WriteFile(outside+"/a", []byte("canary"), 0o644))
		untouched := listing(outside)
		var taken []Checkpoint
		var states []map[string]string
		for range rapid.IntRange(1, 3).Draw(t, "checkpoints") {
			for range rapid.IntRange(1, 25).Draw(t, "changes") {
				mutate(t, f.Project, outside)
			}
			taken, states = append(taken, f.take()), append(states, listing(f.Project))
		}
		for range rapid.IntRange(1, 12).Draw(t, "accidents") {
			mutate(t, f.Project, outside)
		}
		wrecked, chosen := listing(f.Project), rapid.IntRange(0, len(taken)-1).Draw(t, "chosen")
		if differs := !maps.Equal(wrecked, states[chosen]); differs != (f.changes(taken[chosen]) != nil) {
			t.Fatalf("the changes are %q", f.changes(taken[chosen]))
		}
		before := f.restore(taken[chosen])
		f.want("restored", states[chosen])
		f.restore(before)
		f.want("undone", wrecked)
		if !maps.Equal(listing(outside), untouched) {
			t.Fatal("something outside the project has changed")
		}
	})
}

const repository = `git init -q -b main .
	printf '%s\n' data '*.log' node_modules .env >.gitignore
	mkdir -p src data node_modules/x
	for f in src/a src/b kept.log other.log data/rows.db node_modules/x/index.js .env; do echo $f >$f; done
	git add . && git add -f kept.log && git commit -qm one
	git checkout -qb topic && echo topic >src/t && git add . && git commit -qm two && git checkout -q main
	git tag v1 && git remote add origin https://x.invalid/a && git update-ref refs/remotes/origin/main HEAD
	echo older >src/a && git stash -q && echo newer >src/a && git stash push -qm 'the newer one'
	echo staged >src/b && git add src/b && echo unstaged >>src/b && echo untracked >notes && echo edited >>kept.log
`

const gitsView = `git status --porcelain --branch; git stash list --format='%H %gs'; git stash list -p; git branch -v --no-abbrev; git diff --cached; git log --format=%H topic v1 origin/main; git remote -v; git fsck --no-dangling`

func TestGitsSideComesBack(t *testing.T) {
	const collect = "; git reflog expire --expire=now --all; git gc -q --prune=now"
	for name, accident := range map[string]string{
		"reset":         "git reset -q --hard; git clean -qfd" + collect,
		"branch":        "git branch -qD topic" + collect,
		"stash":         "git stash clear" + collect,
		"commit":        "git add -A; git commit -qm all; git checkout -q --detach topic",
		"merge":         "git commit -qam all; git merge -q --no-ff --no-commit topic 2>&1",
		"lost":          "rm -rf .git src kept.log",
		"lost objects":  "rm -rf .git/objects/* .git/refs/heads/*",
		"loose objects": "rm -rf .git/objects/??", "tags": "rm -rf .git/refs/tags",
		"gutted":       "rm -rf .git/objects .git/refs .git/HEAD .git/index .git/logs",
		"damaged":      "echo x >.git/index; echo x >.git/HEAD",
		"started anew": "rm -rf .git; git init -q -b main; git add -A; git commit -qm new",
		"ignore rules": "echo src >.gitignore; echo changed >src/a",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, t.TempDir())
			f.sh(repository)
			files, view := listing(f.Project), f.sh(gitsView)
			c := f.take()
			if f.sh(accident); f.changes(c) == nil {
				t.Fatal("the accident changed nothing")
			}
			f.restore(c)
			f.want("restored", files)
			if got := f.sh(gitsView + "; test ! -e .git/MERGE_HEAD"); got != view {
				t.Errorf("git shows\n%s\nwant\n%s", got, view)
			}
			if changes := f.changes(c); changes != nil {
				t.Errorf("still to do: %q", changes)
			}
			f.sh(`git --git-dir="$VAULT" fsck --strict; test ! -e "$VAULT/objects/info/alternates"; test -z "$(find "$VAULT" -type f -links +1)"`)
		})
	}
}

func TestAProjectThatIsGoneComesBack(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "rm -r node_modules other.log")
	files, view := listing(f.Project), f.sh(gitsView)
	c := f.take("data", ".env")
	must.Do(os.RemoveAll(f.Project))
	if latest, _, err := f.LatestDifferent(t.Context(), nil); err != nil || latest.ID != c.ID {
		t.Fatalf("got %v, %v", latest, err)
	}
	f.restore(c)
	if f.want("restored", files); f.sh(gitsView) != view {
		t.Error("git shows something else")
	}
}

func TestLinkedWorktrees(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "git worktree add -q ../linked topic; cd ../linked; echo unsaved >>src/t; git add src/t; echo new >new")
	linked := fixture{Open(f.dirs, f.home+"/linked", nil), t, f.home}
	files, view := listing(linked.Project), linked.sh("git status --porcelain --branch")
	c, main := linked.take(), f.take()
	f.sh("git commit -qam more; git worktree remove --force ../linked; git branch -qD topic; git reflog expire --expire=now --all; git gc -q --prune=now")
	moved := f.sh("git rev-parse main")
	linked.restore(c)
	if linked.want("restored", files); linked.sh("git status --porcelain --branch; git fsck --no-dangling") != view || f.sh("git rev-parse main") != moved {
		t.Error("the worktree is not as it was, or the other one's branch has moved")
	}
	moved = linked.sh("git commit -qm work; git rev-parse topic")
	if f.restore(main); linked.sh("git rev-parse topic") != moved {
		t.Error("the linked worktree's branch has moved")
	}
	f.sh("git -C ../linked checkout -q --ignore-other-worktrees main; git checkout -qfb other")
	if f.restore(main); f.sh("git branch --show-current") != "" {
		t.Error("one branch is checked out twice")
	}
}

func TestTakingOneChangesAndRunsNothing(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + `printf '#!/bin/sh\necho "$0" >>"%s/ran"; cat\n' "$HOME" >../spy; chmod +x ../spy
		for key in core.fsmonitor filter.spy.clean filter.spy.smudge diff.external diff.spy.textconv core.pager gpg.program; do git config $key "$HOME/spy"; done
		git config log.showSignature true
		for hook in reference-transaction post-index-change post-checkout; do cp ../spy .git/hooks/$hook; done
		echo '* filter=spy diff=spy' >.gitattributes`)
	everything := listing(f.home + "/project/.")
	c := f.take()
	if !maps.Equal(listing(f.home+"/project/."), everything) {
		t.Error("the project or its .git has changed")
	}
	f.sh("rm .git/refs/heads/topic .git/index; echo x >src/a")
	var patch strings.Builder
	if must.Do(f.Patch(t.Context(), c, nil, &patch)); !strings.Contains(patch.String(), "+++ b/src/a\n@@ -1 +1 @@\n-src/a\n+x\n") {
		t.Errorf("the patch is %q", patch.String())
	}
	f.restore(c)
	f.sh("test ! -e ../ran; test -e .git/refs/heads/topic; git status >/dev/null </dev/null; test -e ../ran")
}

func TestIgnoredFilesAreHeldOnlyIfNamed(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "mkdir data/node_modules data/out; echo x >data/out/x; echo x >data/node_modules/x")
	plain, named := f.take(), f.take("data", "node_modules")
	f.sh(`git --git-dir="$VAULT" show ` + named.ID + ":files/data/out/x; rm .gitignore; echo changed >data/rows.db; echo changed >.env")
	if got := f.changes(plain); !slices.Equal(got, []string{"restore file .gitignore"}) {
		t.Errorf("got %q", got)
	}
	if got := f.changes(named); !slices.Equal(got, []string{"restore file .gitignore", "revert file data/rows.db"}) {
		t.Errorf("got %q", got)
	}
	before := f.restore(named)
	f.sh("grep -q rows data/rows.db; grep -q changed .env; test -e node_modules/x/index.js -a -e data/node_modules/x")
	f.restore(before)
	f.sh("grep -q changed data/rows.db; git checkout -q .gitignore; rm -r data")
	if got := must.Get(f.ChangedFiles(t.Context(), plain)); len(got) != 1 || got[0] != (Change{Op: Lost, Path: "data"}) {
		t.Errorf("got %+v", got)
	}
	f.restore(f.restore(named))
	f.sh("test ! -e data")
	if _, _, err := f.Restore(t.Context(), plain, []string{"data/rows.db"}); err == nil || !strings.Contains(err.Error(), "does not hold") {
		t.Errorf("got %v", err)
	}
}

func TestATrackedFileIsHeldOnceARuleMatchesIt(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "sleep 0.1")
	f.take()
	f.sh("echo src >>.gitignore; echo edited >src/a")
	c := f.take()
	f.sh("rm -r src")
	f.restore(c)
	f.sh("grep -q edited src/a")
}

func TestNamedPathsAloneAreRestored(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "mkdir ../outside")
	c := f.take()
	f.sh("git commit -qam more; rm -r src notes; ln -s ../outside src; mkdir new; echo x >new/one; echo x >new/two")
	before := f.restore(c, "src/b", "new/one", "notes")
	f.sh(`grep -q unstaged src/b; test ! -L src -a ! -e src/a -a -e notes -a ! -e new/one -a -e new/two -a -z "$(ls ../outside)"; git log -1 | grep -q more`)
	f.restore(before)
	f.sh("test -L src -a -e new/one -a ! -e notes")
	if _, err := f.Compare(t.Context(), c, []string{"typo"}); err == nil {
		t.Error("a path that nothing has is accepted")
	}
}

func TestNothingIsWrittenThroughALink(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + "mkdir ../outside; echo canary >../outside/file; echo canary >../outside/hard")
	c, outside := f.take(), listing(f.home+"/outside")
	f.sh(`git stash clear; rm -r src notes kept.log; ln -s ../outside src; ln -s ../outside/file notes; ln ../outside/hard kept.log; ln -s "$HOME/outside/file" .git/logs/refs/stash`)
	if _, _, err := f.Restore(t.Context(), c, nil); err == nil || !strings.Contains(err.Error(), "logs/refs/stash is a link") {
		t.Errorf("got %v", err)
	}
	f.sh("grep -q untracked notes; test -e src/a; cd ..; mv project moved; ln -s outside project")
	if _, _, err := f.Restore(t.Context(), c, nil); err == nil || !maps.Equal(listing(f.home+"/outside"), outside) {
		t.Errorf("got %v, and outside %q", err, listing(f.home+"/outside"))
	}
	// Git by itself does write through that link.
	f.sh("cd ../moved; git update-ref --create-reflog -m planted refs/stash HEAD; grep -q planted ../outside/file")
}

func TestAForgedGitFileDrawsInNoOtherRepository(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(`git init -q ../other; mkdir fake; cp ../other/.git/HEAD fake; echo "$HOME/other/.git" >fake/commondir; echo "$PWD/.git" >fake/gitdir`)
	for _, target := range []string{"../other/.git", "fake"} {
		f.sh("echo 'gitdir: " + target + "' >.git; git rev-parse --git-common-dir | grep -q other")
		if top := f.sh(`git --git-dir="$VAULT" ls-tree --name-only ` + f.take().ID); top != "files\n" {
			t.Errorf("through %s it holds %q", target, top)
		}
	}
}

func TestLimits(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh("echo small >small; mkfifo pipe; truncate -s 257M huge; head -c 5000000 /dev/urandom >large; cp large twin")
	files := f.sh("cksum small large twin")
	c := f.take()
	if _, err := f.Take(t.Context(), Request{Named: []string{"huge"}}); err == nil || !strings.Contains(err.Error(), "huge cannot be held: it is larger than the limit of 256 MiB") {
		t.Errorf("got %v", err)
	}
	f.sh("rm small twin; echo >>large")
	if f.restore(c); f.sh("test -e huge -a -p pipe; cksum small large twin") != files {
		t.Error("the files are not as they were")
	}
	f.sh("truncate -s 200M one two three")
	if _, err := f.Take(t.Context(), Request{Hurried: true}); err == nil || !strings.Contains(err.Error(), "the limit is 512 MiB") {
		t.Errorf("got %v", err)
	}
	partial := must.Get(f.Take(t.Context(), Request{Hurried: true, Named: []string{"small"}}))
	if f.sh("rm small large; echo >new"); !partial.Partial || !slices.Equal(f.changes(partial), []string{"restore file small"}) {
		t.Errorf("got %+v: %q", partial, f.changes(partial))
	}
}

func TestAnUnchangedProjectKeepsItsCheckpoint(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository)
	first := f.take()
	if again := f.take(); again.ID != first.ID {
		t.Error("a second was made")
	}
	must.Do(os.WriteFile(filepath.Join(f.dir, cacheFile), []byte(cacheMagic+"damaged"), 0o600))
	if next := f.take(); next.ID == first.ID || f.changes(next) != nil || len(must.Get(f.List(t.Context()))) != 2 {
		t.Error("a damaged cache was not made again")
	}
}

func TestPrune(t *testing.T) {
	f := newFixture(t, t.TempDir())
	var taken []Checkpoint
	var states []map[string]string
	for range 6 {
		f.sh("head -c 100000 /dev/urandom >noise; echo same >same")
		taken, states = append(taken, f.take()), append(states, listing(f.Project))
	}
	longAgo := time.Now().Add(-100 * 24 * time.Hour)
	pin := must.Get(f.Pin("running", taken[0]))
	must.Get(f.Pin("running", taken[1])).Close()
	ended := must.Get(f.Pin("ended", taken[1]))
	ended.Close()
	for _, name := range []string{f.ref(taken[0].ID), f.ref(taken[1].ID), f.ref(taken[5].ID), pin.file.Name(), ended.file.Name()} {
		must.Do(os.Chtimes(name, longAgo, longAgo))
	}
	remain := func(limits policy.Limits, want ...int) {
		t.Helper()
		must.Get(f.Prune(t.Context(), limits))
		if _, size := f.packs(); len(must.Get(f.List(t.Context()))) != len(want) || size > int64(len(want))*105_000 {
			t.Fatalf("%d bytes of %v remain, want %v", size, must.Get(f.List(t.Context())), want)
		}
		for _, i := range want {
			if got := f.sh(`git --git-dir="$VAULT" fsck --strict 2>/dev/null; git --git-dir="$VAULT" show ` + taken[i].ID + ":files/noise"); !strings.HasSuffix(states[i]["/noise"], got) {
				t.Errorf("checkpoint %d is damaged", i)
			}
		}
	}
	const month = 30 * 24 * time.Hour
	remain(policy.Limits{Age: month, Bytes: 1 << 30}, 0, 2, 3, 4, 5)
	remain(policy.Limits{Age: month, Bytes: 350_000}, 0, 4, 5)
	remain(policy.Limits{}, 0, 5)
	pin.Remove()
	must.Do(os.RemoveAll(f.Project))
	remain(policy.Limits{Age: month, Bytes: 1 << 30})
}

const childVariable = "NEMESIS_TEST_CHECKPOINT_HOME"

func churn(project string, round int) {
	for i := range 20 {
		must.Do(os.WriteFile(fmt.Sprint(project, "/file", i), bytes.Repeat(fmt.Appendln(nil, round, i), 2000), 0o644))
	}
}

// The child takes, prunes and restores until it is killed.
func TestMain(m *testing.M) {
	home := os.Getenv(childVariable)
	if home == "" {
		seeded.Run(m, 100)
		return
	}
	v, ctx := vaultIn(home), context.Background()
	for round := os.Getpid() * 1000; ; round++ {
		churn(v.Project, round)
		c := must.Get(v.Take(ctx, Request{}))
		fmt.Println(c.ID, round)
		switch round % 4 {
		case 1:
			must.Get(v.Prune(ctx, policy.Limits{Age: time.Hour, Bytes: 1 << 30}))
		case 2:
			churn(v.Project, 0)
			_, _, err := v.Restore(ctx, c, nil)
			must.Do(err)
		}
	}
}

func TestKillingLeavesEveryEarlierCheckpointWhole(t *testing.T) {
	f := newFixture(t, t.TempDir())
	random := rand.New(rand.NewPCG(1, 2))
	var reported bytes.Buffer
	for range 25 {
		child := exec.Command(os.Args[0])
		child.Env, child.Stdout, child.Stderr = append(os.Environ(), childVariable+"="+f.home), &reported, os.Stderr
		child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		must.Do(child.Start())
		time.Sleep(time.Duration(5+random.IntN(120)) * time.Millisecond)
		must.Do(syscall.Kill(-child.Process.Pid, syscall.SIGKILL))
		if err := child.Wait(); !strings.Contains(err.Error(), "killed") {
			t.Fatalf("the child ended with %v", err)
		}
	}
	f.sh(`git --git-dir="$VAULT" fsck --strict`)
	if reported.Len() == 0 {
		t.Fatal("no checkpoint was taken")
	}
	for line := range strings.Lines(reported.String()) {
		id, round, _ := strings.Cut(strings.TrimSpace(line), " ")
		f.restore(Checkpoint{ID: id})
		for i := range 20 {
			if got := string(must.Get(os.ReadFile(fmt.Sprint(f.Project, "/file", i)))); got != strings.Repeat(fmt.Sprintln(round, i), 2000) {
				t.Fatalf("file %d of %s is damaged", i, id)
			}
		}
	}
}

func FuzzTree(f *testing.F) {
	f.Add(encodeTree([]entry{{modeFile, "a", objectID{1}}, {modeFolder, escaped + ".git", objectID{2}}}), []byte("600 a\x00left-out b\x00partial \x00"))
	f.Fuzz(func(t *testing.T, tree, notes []byte) {
		n, _, err := decodeTree(tree)
		if err != nil || n.applyNotes(notes) != nil {
			return
		}
		for _, child := range n.children {
			if child.kind != leftOut && (!filepath.IsLocal(child.name) || strings.Contains(child.name, "/")) {
				t.Errorf("a tree names %q", child.name)
			}
		}
	})
}

// testdata/format-1 is a vault as format 1 wrote it.
func TestAVaultOfFormatOneOpensWhole(t *testing.T) {
	f := newFixture(t, t.TempDir())
	must.Do(os.CopyFS(f.dir, os.DirFS("testdata/format-1")))
	f.sh("echo kept >skip")
	f.restore(must.Get(f.List(t.Context()))[0])
	f.want("restored", map[string]string{
		"": listing(f.Project)[""], "/.gitignore": "-rw-r--r-- skip\n", "/skip": listing(f.Project)["/skip"], "/a": "-rw-r----- one\n", "/link": "Lrwxrwxrwx a",
		"/empty": "drwxr-xr-x ", "/sub": "drwxr-xr-x ", "/sub/.git": "drwxr-xr-x ", "/sub/.git/HEAD": "-rw-r--r-- nested\n",
	})
	f.sh("grep -q kept skip")
}

func TestSubmodulesComeBack(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh(repository + `git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add "$HOME/lib" lib
		cd lib; echo more >more; git add more; git commit -qm more`)
	const view = "git status --porcelain; git -C lib status --porcelain; git -C lib log --format=%H"
	want, c := f.sh(view), f.take()
	for _, accident := range []string{"git -C lib reset -q --hard HEAD~1", "rm -rf .git/modules lib"} {
		f.sh(accident)
		if f.restore(c); f.sh(view) != want || f.changes(c) != nil {
			t.Errorf("after %s: %s %q", accident, f.sh(view), f.changes(c))
		}
	}
}

func TestUndoGoesByTheOrderOfUse(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh("echo good >a; echo good >b")
	c := f.take()
	f.sh("echo bad >a")
	f.restore(c, "a")
	f.take()
	f.sh("rm b")
	if _, changes, err := f.LatestDifferent(t.Context(), nil); err != nil || len(changes) != 1 || changes[0].Path != "b" {
		t.Errorf("got %+v, %v", changes, err)
	}
}

func TestAVaultThatHasLostItsPacksHeals(t *testing.T) {
	f := newFixture(t, t.TempDir())
	f.sh("echo one >a; sleep 0.1")
	f.take()
	f.sh(`rm "$VAULT"/objects/pack/*`)
	c := f.take()
	must.Get(f.Prune(t.Context(), policy.Limits{Age: time.Hour, Bytes: 1 << 30}))
	f.sh("rm a")
	if f.restore(must.Get(f.List(t.Context()))[0]); f.sh("cat a") != "one\n" || f.take().ID == c.ID {
		t.Error("the file is not back")
	}
}
