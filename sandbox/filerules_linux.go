package sandbox

import (
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// fileRules turns the table of sensitive files, a session's findings and its grants into what the LSM programs enforce.
type fileRules struct {
	*blueprint
	loader policy.Loader
	seed   uint64
	canary *os.File

	found    shield.Findings
	standing lifted // by remembered grants
	refused  []program

	// numbered has the path of each mark ever sent, since a denial may outlast its mark.
	numbering sync.Mutex
	numbered  []string
}

// program is one that is refused, with the inode that its path led to.
type program struct {
	path          string
	device, inode uint64
}

func newFileRules(b *blueprint) *fileRules {
	return &fileRules{blueprint: b, loader: policy.Loader{Dirs: b.dirs}, seed: rand.Uint64(), numbered: []string{""}}
}

func (r *fileRules) loadGrants() error {
	grants, err := r.book().List()
	r.takeGrants(grants)
	return err
}

func (r *fileRules) takeGrants(grants []grant.Grant) (changed bool) {
	quiet := Options{Notices: io.Discard, Warnings: io.Discard}
	before := r.standing
	r.standing, _ = r.lifted(r.withPaths(quiet, grants)) // withPaths has checked them
	return !slices.Equal(before.read, r.standing.read) || !slices.Equal(before.write, r.standing.write)
}

func (r *fileRules) configured() ([]policy.Program, error) {
	return r.loader.RefusedPrograms(r.project)
}

// findPrograms takes every program of each name on the jail's PATH. One that is not installed is passed over.
func (r *fileRules) findPrograms() error {
	names, err := r.configured()
	if err != nil {
		return err
	}
	r.refused = nil
	for _, name := range names {
		paths := []string{r.absolute(string(name))}
		if !strings.Contains(string(name), "/") {
			paths = nil
			for _, dir := range filepath.SplitList(r.getenv("PATH")) {
				paths = append(paths, r.absolute(filepath.Join(dir, string(name))))
			}
		}
		for _, path := range paths {
			// A link in the project could be pointed at the shell that runs the hook.
			trail, err := rootfs.Resolve(rootfs.OS{}, path)
			var st unix.Stat_t
			if err != nil || trail.LinksIn(r.writable) && !rootfs.WithinAny(trail.Real, r.writable) || !trail.Mode.IsRegular() || unix.Stat(trail.Real, &st) != nil {
				continue
			}
			if found := (program{trail.Real, st.Dev, st.Ino}); !slices.Contains(r.refused, found) {
				r.refused = append(r.refused, found)
			}
		}
	}
	return nil
}

// refreshPrograms keeps the last list while the config does not load.
func (r *fileRules) refreshPrograms() (changed bool) {
	before := r.refused
	return r.findPrograms() == nil && !slices.Equal(before, r.refused)
}

// roots are the writable folders and the mounts in them, at which the kernel's walk up a path would end.
// Each mount point has the name that it has in its own filesystem.
func (r *fileRules) roots() (map[string]string, error) {
	roots := map[string]string{r.project: ""}
	for _, dir := range r.writable {
		if !rootfs.WithinAny(filepath.Dir(dir), r.writable) {
			roots[dir] = ""
		}
	}
	if rootfs.WithinAny(r.state, r.writable) { // the jail sees only its private home and login there
		roots[r.state] = ""
	}
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) {
		return !rootfs.WithinAny(m.Mountpoint, r.writable), false
	})
	for _, m := range mounts {
		roots[m.Mountpoint] = filepath.Base(m.Root)
	}
	return roots, err
}

// compile also returns a descriptor for each mark after the canary's, which the caller closes.
func (r *fileRules) compile() (files ruleset.Files, marked []*os.File, err error) {
	write := slices.Concat(r.flagged.write, r.standing.write)
	p := ruleset.Policy{
		Names: tableNames(), Seed: r.seed, Aliases: r.found.Aliases,
		FrozenPaths: slices.Concat(r.found.Frozen, r.found.Absent),
		Writable:    append(write, r.project),
		Exempt:      slices.DeleteFunc(slices.Clone(write), func(path string) bool { return !rootfs.Within(filepath.Dir(path), r.project) }),
		Readable: slices.DeleteFunc(slices.Concat(r.flagged.read, r.standing.read, write), func(path string) bool {
			return !rootfs.Within(path, r.project)
		}),
	}
	roots, err := r.roots()
	mark := func(list *[]ruleset.Marked, path string) error {
		file, err := os.OpenFile(path, unix.O_PATH|unix.O_NOFOLLOW, 0)
		if err == nil {
			marked = append(marked, file)
			*list = append(*list, ruleset.Marked{Path: path, Name: roots[path], Number: r.number(path), Public: !rootfs.Within(path, r.project), Free: path == r.state})
		}
		return err
	}
	for dir := range roots {
		// What the user cannot reach, or is gone, needs no rule.
		if failure := mark(&p.Roots, dir); dir == r.project || !errors.Is(failure, os.ErrPermission) && !errors.Is(failure, os.ErrNotExist) {
			err = errors.Join(err, failure)
		}
	}
	for _, file := range r.refused {
		_ = mark(&p.Programs, file.path) // the next refresh finds what has taken its place
	}
	files, compileErr := ruleset.Compile(p)
	return files, marked, cmp.Or(err, compileErr)
}

func tableNames() ruleset.Names {
	return ruleset.Names{
		Frozen: policy.Patterns(policy.HostRun, policy.InProject), InGit: policy.Patterns(policy.HostRun, policy.InGitDir), Installed: policy.InstalledTrees, Vendored: policy.VendoredTrees,
		Secrets: policy.Patterns(policy.Secret, policy.InProject), Examples: policy.ExamplePatterns(),
	}
}

func (r *fileRules) number(path string) uint32 {
	r.numbering.Lock()
	defer r.numbering.Unlock()
	if !slices.Contains(r.numbered, path) {
		r.numbered = append(r.numbered, path)
	}
	return uint32(slices.Index(r.numbered, path))
}

// pathOf returns "" for the canary.
func (r *fileRules) pathOf(d ruleset.Denial) string {
	r.numbering.Lock()
	defer r.numbering.Unlock()
	if int(d.Mark) >= len(r.numbered) {
		return d.Path
	}
	return filepath.Join(r.numbered[d.Mark], d.Path)
}
