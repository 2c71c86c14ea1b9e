package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"
)

// fakeHost is made from lines: "dir/", "file", "program*" or "link -> target".
type fakeHost struct{ files fstest.MapFS }

func newFakeHost(lines ...string) fakeHost {
	files := fstest.MapFS{}
	for _, line := range append(lines, "/usr/bin/sh*", "/bin -> usr/bin", "/etc/passwd", "/home/u/project/") {
		path, target, isLink := strings.Cut(line[1:], " -> ")
		file := &fstest.MapFile{Data: []byte(target)}
		switch {
		case isLink:
			file.Mode = fs.ModeSymlink
		case strings.HasSuffix(path, "/"):
			file.Mode = fs.ModeDir
		case strings.HasSuffix(path, "*"):
			file.Mode = 0o755
		}
		files[strings.TrimRight(path, "/*")] = file
	}
	return fakeHost{files}
}

func relative(path string) string {
	if path == "/" {
		return "."
	}
	return path[1:]
}

func (h fakeHost) Lstat(path string) (fs.FileInfo, error)     { return h.files.Lstat(relative(path)) }
func (h fakeHost) Readlink(path string) (string, error)       { return h.files.ReadLink(relative(path)) }
func (h fakeHost) ReadDir(path string) ([]fs.DirEntry, error) { return h.files.ReadDir(relative(path)) }
func (h fakeHost) Head(path string, _ int64) ([]byte, error)  { return h.files.ReadFile(relative(path)) }

func request() Request {
	return Request{UID: 1000, Home: "/home/u", PrivateHome: "/state/home", Project: "/home/u/project", Sealed: []string{"/home/u/.local/state/nemesis"}}
}

func TestDefaultPlan(t *testing.T) {
	req := request()
	req.Own = Plan{{Kind: File, Path: "/etc/hosts"}, {Kind: File, Path: "/etc/agent/d/ours.json"}}
	req.Hidden = []string{"/etc/shadow", "/home/u/.ssh"}
	plan, err := Build(newFakeHost("/etc/hosts", "/etc/shadow", "/etc/localtime -> /usr/zone", "/etc/agent/theirs.json", "/home/u/.ssh/"), req)
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []Mount{
		{Kind: ReadOnly, Path: "/usr", Source: "/usr", Create: true},
		{Kind: Link, Path: "/bin", Source: "usr/bin", Create: true},
		{Kind: Private, Path: "/home/u", Source: "/state/home", Create: true},
		{Kind: Writable, Path: "/home/u/project", Source: "/home/u/project", Create: true},
		{Kind: Link, Path: "/etc/passwd", Source: "/.etc/passwd", Create: true},
		{Kind: Link, Path: "/etc/localtime", Source: "/usr/zone", Create: true},
		{Kind: ReadOnly, Path: "/etc/agent/theirs.json", Source: "/etc/agent/theirs.json", Create: true},
		{Kind: Hide, Path: "/.etc/shadow", Content: secretNote("/etc/shadow")},
	} {
		if !slices.Contains(plan, want) {
			t.Errorf("the plan lacks %+v", want)
		}
	}
	if slices.Contains(plan.Paths(Link), "/etc/hosts") {
		t.Error("the host's /etc/hosts is in the way of ours")
	}
	for path, want := range map[string]string{"/home/u/.ssh": "/state/home/.ssh", "/home/u/project/a": "/home/u/project/a", "/tmp/a": "", "/.etc/shadow": ""} {
		if got := plan.hostPath(path); got != want {
			t.Errorf("%s is %q on the host, want %q", path, got, want)
		}
	}
}

// Whatever is granted, nothing is created among the user's files, nemesis's own
// stay out of sight, and only what was granted for writing is writable.
func TestPlansAreSafe(t *testing.T) {
	paths := []string{
		"/home/u/.local", "/home/u/.local/state", "/home/u/.config", "/home/u/.config/gh", "/home/u/.config/gh/hosts", "/home/u/data",
		"/home/u/project/sub", "/home/u/link", "/srv", "/srv/a", "/usr/src", "/etc/app", "/tmp/x",
	}
	host := newFakeHost("/home/u/.local/state/nemesis/", "/home/u/.config/gh/hosts", "/home/u/data/", "/home/u/project/sub/",
		"/home/u/link -> ../../srv/a", "/srv/a/", "/usr/src/", "/etc/app/", "/tmp/x/")
	rapid.Check(t, func(t *rapid.T) {
		req := request()
		req.Hidden = []string{"/home/u/.config/gh"}
		req.Read = rapid.SliceOfN(rapid.SampledFrom(paths), 0, 4).Draw(t, "read")
		req.Write = rapid.SliceOfN(rapid.SampledFrom(paths), 0, 4).Draw(t, "write")
		plan, err := Build(host, req)
		if err != nil {
			t.Fatal(err)
		}
		writable := []string{req.Project}
		for _, path := range req.Write {
			trail, _ := Resolve(host, path)
			writable = append(writable, trail.Real)
		}
		for i, m := range plan {
			if under, _ := plan[:i].top(m.Path); m.Create && under.Source != "" && under.Kind != Private {
				t.Fatalf("%+v is created in %+v", m, under)
			}
			if m.Kind == Writable && !slices.Contains(writable, m.Source) {
				t.Fatalf("%s is writable", m.Source)
			}
		}
		for _, path := range writable {
			if m, _ := plan.top(path); m.Kind != Writable {
				t.Fatalf("%s lies on %+v", path, m)
			}
		}
		secrets := req.Sealed
		if !slices.Contains(slices.Concat(req.Read, req.Write), req.Hidden[0]) {
			secrets = append(secrets, req.Hidden...)
		}
		for _, path := range secrets {
			if onHost := plan.hostPath(path); onHost == path {
				t.Fatalf("%s is in sight", path)
			}
		}
	})
}

func TestResolve(t *testing.T) {
	host := newFakeHost("/a -> /b/c", "/b/c/", "/b/d", "/loop -> loop")
	if trail, err := Resolve(host, "/a/../d"); err != nil || trail.Real != "/b/d" || len(trail.Links) != 1 {
		t.Errorf("got %+v, %v", trail, err)
	}
	if _, err := Resolve(host, "/loop"); err == nil {
		t.Error("a loop resolved")
	}
}

func TestToolchains(t *testing.T) {
	host := newFakeHost(
		"/home/u/.local/bin/tool -> ../../app/node_modules/tool/cli", "/home/u/app/node_modules/tool/cli*", "/home/u/.local/lib/", "/home/u/.local/share/",
		"/home/u/.local/bin/notes -> /home/u/notes", "/home/u/notes", "/home/u/.local/bin/own -> /home/u/project/own", "/home/u/project/own -> /home/u/key", "/home/u/key*",
		"/sdk/go/bin/go*", "/sdk/go/pkg/tool/", "/usr/bin/node -> /srv/node/bin/node", "/srv/node/bin/node*", "/srv/node/lib/", "/srv/node/data/",
		"/home/u/.pyenv/", "/mnt/c/Windows/",
	)
	env := map[string]string{"PATH": "/home/u/.local/bin:/sdk/go/bin:/bin:/home/u:/:.:/mnt/c/Windows:/missing", "GOROOT": "/home"}
	plan := Toolchains(host, ToolSearch{Home: "/home/u", Getenv: func(name string) string { return env[name] }, Command: "sh", Untrusted: []string{"/home/u/project"}})
	got := plan.Paths(ReadOnly)
	slices.Sort(got)
	want := []string{"/home/u/.local/bin", "/home/u/.local/lib", "/home/u/.pyenv", "/home/u/app/node_modules", "/sdk/go", "/sdk/go/bin", "/srv/node/bin", "/srv/node/lib"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestShieldPinsEveryParent(t *testing.T) {
	plan := Shield([]string{"/w/a/project", "/w"}, []string{"/w/a/project/.git/hooks", "/elsewhere/f"}, []string{"/w/a/project/it's/.env"})
	pins := plan.Paths(Pin)
	slices.Sort(pins)
	if want := []string{"/w/a", "/w/a/project", "/w/a/project/.git", "/w/a/project/it's"}; !slices.Equal(pins, want) || len(plan) != len(want)+2 {
		t.Errorf("got %+v", plan)
	}
	if note := plan[len(plan)-1].Content; !strings.HasSuffix(note, `--allow-read '/w/a/project/it'\''s/.env'`+"\n") {
		t.Errorf("the note is %q", note)
	}
}

// hostPath translates a path in the jail to the host's, if the host has it.
func (p Plan) hostPath(path string) string {
	m, found := p.top(path)
	if !found || !m.showsHost() {
		return ""
	}
	return filepath.Join(m.Source, path[len(m.Path):])
}

func (fakeHost) Open(string) (*os.File, error) { return nil, errors.ErrUnsupported }
