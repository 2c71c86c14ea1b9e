// Package shield finds the sensitive files that a jail would otherwise show: in
// the project, and beside the user's toolchains. It only reads.
package shield

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Findings are real paths to protect.
type Findings struct {
	Frozen []string // files that the host later runs
	Hidden []string // secrets, and folders that cannot be searched for any

	// The rest is for the kernel level, which needs no file to exist.
	Absent  []string          // would be frozen
	Named   []string          // have a secret's name, hidden or not
	Aliases map[string]string // the name of a link to each folder, if that starts with a dot
}

// Add takes in later findings.
func (f *Findings) Add(more Findings) {
	f.Frozen, f.Hidden = append(f.Frozen, more.Frozen...), append(f.Hidden, more.Hidden...)
	f.Absent, f.Named = append(f.Absent, more.Absent...), append(f.Named, more.Named...)
	for folder, name := range more.Aliases {
		f.alias(folder, name)
	}
}

func (f *Findings) alias(folder, name string) {
	if f.Aliases == nil {
		f.Aliases = map[string]string{}
	}
	f.Aliases[folder] = name
}

// Survey searches the writable folders of a jail, nearest files first, in as
// many goes as the caller likes.
type Survey struct {
	project  string
	writable []string
	// granted paths were named by the user, and stay readable.
	granted []string
	home    string
	user    repo.Config

	queue   []*listing
	seen    map[string]bool
	secrets []string // not yet checked against git
	origins []string
	found   Findings
}

// listing is a folder whose entries have not all been read.
type listing struct {
	path string
	file *os.File
}

// folderCost is what opening a folder costs, in entries read.
const folderCost = 25

// NewSurvey prepares a search. All paths are real, and writable includes the
// project. Secrets are only looked for in the project.
func NewSurvey(project, home string, writable, granted []string) *Survey {
	s := &Survey{project: project, writable: writable, granted: granted, home: home, user: repo.UserConfig(home), seen: map[string]bool{}}
	for _, dir := range writable {
		if !rootfs.Within(dir, project) && isGitDirOf(dir, project) {
			continue // the project's .git leads there
		}
		s.queue = append(s.queue, &listing{path: dir})
		s.probe(dir)
	}
	return s
}

// probe looks up the table's exact names in dir, however many other entries a
// listing would have to pass first.
func (s *Survey) probe(dir string) {
	s.Revisit(filepath.Join(dir, ".git"))
	for row := range policy.Rows(policy.InProject) {
		for _, pattern := range row.Patterns {
			s.Revisit(filepath.Join(dir, pattern))
		}
	}
}

// Revisit judges one path out of turn, such as one that an earlier session found.
func (s *Survey) Revisit(path string) {
	if info, err := os.Lstat(path); err == nil {
		s.visit(filepath.Dir(path), filepath.Base(path), info.Mode().Type())
	}
}

// Walk reads about budget more entries, and reports whether none is left.
func (s *Survey) Walk(budget int) (done bool) {
	for len(s.queue) > 0 && budget > 0 {
		dir := s.queue[0]
		s.queue = s.queue[1:]
		entries, err := dir.next()
		for _, entry := range entries {
			if descend := s.visit(dir.path, entry.Name(), entry.Type()); descend {
				s.queue = append(s.queue, &listing{path: filepath.Join(dir.path, entry.Name())})
			}
		}
		budget -= folderCost + len(entries)
		switch {
		case err == nil:
			s.queue = append(s.queue, dir)
		case errors.Is(err, fs.ErrPermission) && !slices.Contains(s.writable, dir.path):
			// Its owner could open it up again from inside.
			s.found.Hidden = append(s.found.Hidden, dir.path)
		}
	}
	return len(s.queue) == 0
}

// next returns some entries, and io.EOF with the last of them.
func (l *listing) next() (entries []fs.DirEntry, err error) {
	const batch = 1000
	if l.file == nil {
		// The "/." demands the right to enter the folder as well as to list it.
		if l.file, err = os.OpenFile(l.path+"/.", os.O_RDONLY|syscall.O_DIRECTORY, 0); err != nil {
			return nil, err
		}
	}
	if entries, err = l.file.ReadDir(batch); err == nil && len(entries) < batch {
		err = io.EOF
	}
	if err != nil {
		_ = l.file.Close()
	}
	return entries, err
}

// visit judges one entry, and reports whether it is a folder to search.
func (s *Survey) visit(dir, name string, kind fs.FileMode) (descend bool) {
	if name == ".git" {
		s.origins = append(s.origins, filepath.Join(dir, name))
		s.repository(dir)
		return false
	}
	if kind.IsRegular() && policy.HasSecretName(name) {
		s.found.Named = append(s.found.Named, filepath.Join(dir, name))
	}
	switch row := policy.MatchInProject(dir, name); {
	case row == nil:
	case row.Class == policy.HostRun:
		s.origins = append(s.origins, filepath.Join(dir, name))
		s.freeze(filepath.Join(dir, name))
	case !kind.IsDir():
		s.secret(filepath.Join(dir, name), row)
	}
	// Settings are often reached through a linked folder, such as .claude.
	if kind&fs.ModeSymlink != 0 && name[0] == '.' && s.first("link", filepath.Join(dir, name)) {
		s.probe(dir)
		if trail, err := rootfs.Resolve(rootfs.OS{}, filepath.Join(dir, name)); err == nil && trail.Mode.IsDir() || trail.Missing != "" {
			s.found.alias(cmp.Or(trail.Missing, trail.Real), name)
		}
	}
	return kind.IsDir() && !slices.Contains(policy.InstalledTrees, name)
}

// first reports whether this is the first time that the job is done for path.
func (s *Survey) first(job, path string) bool {
	key := job + ":" + path
	done := s.seen[key]
	s.seen[key] = true
	return !done
}

func (s *Survey) inJail(path string) bool {
	return slices.ContainsFunc(s.writable, func(dir string) bool { return rootfs.Within(path, dir) })
}

// freeze protects path, every link that leads to it, and what links inside it
// lead to: hooks are often links to scripts in the work tree.
func (s *Survey) freeze(path string) {
	if !s.first("freeze", path) {
		return
	}
	trail, err := rootfs.Resolve(rootfs.OS{}, path)
	if slices.Contains(s.writable, trail.Real) && err == nil {
		return
	}
	for _, link := range trail.Links {
		s.keep(link.Path)
	}
	if trail.Missing != "" && s.inJail(trail.Missing) {
		s.found.Absent = append(s.found.Absent, trail.Missing)
	}
	if err != nil || !s.keep(trail.Real) || !trail.Mode.IsDir() {
		return
	}
	_ = filepath.WalkDir(trail.Real, func(inner string, entry fs.DirEntry, _ error) error {
		switch {
		case entry == nil:
		case entry.IsDir() && slices.Contains(policy.InstalledTrees, entry.Name()):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			s.freeze(inner)
		}
		return nil
	})
}

// keep records a real path as frozen, if the jail could change it.
func (s *Survey) keep(path string) bool {
	if !s.inJail(path) || !s.first("keep", path) {
		return false
	}
	s.found.Frozen = append(s.found.Frozen, path)
	return true
}

func (s *Survey) secret(path string, row *policy.Sensitive) {
	trail, err := rootfs.Resolve(rootfs.OS{}, path)
	if err != nil || !trail.Mode.IsRegular() || !rootfs.Within(trail.Real, s.project) || !s.first("secret", trail.Real) {
		return
	}
	if slices.ContainsFunc(s.granted, func(grant string) bool { return rootfs.Within(trail.Real, grant) && rootfs.Within(grant, s.project) }) {
		return
	}
	if row.Confirms(func(n int64) ([]byte, error) { return rootfs.HeadIn(s.project, trail.Real[len(s.project)+1:], n) }) {
		s.secrets = append(s.secrets, trail.Real)
	}
}

// Take returns what was found since the last call. Secrets in known are not
// checked with [Unpublished], which is slow in a large repository.
func (s *Survey) Take(ctx context.Context, known []string) Findings {
	found := s.found
	var unknown []string
	for _, path := range s.secrets {
		if slices.Contains(known, path) {
			found.Hidden = append(found.Hidden, path)
		} else {
			unknown = append(unknown, path)
		}
	}
	found.Hidden = append(found.Hidden, Unpublished(ctx, unknown, s.writable)...)
	s.found, s.secrets = Findings{}, nil
	return found
}

// Secrets returns those that have not been checked against git.
func (s *Survey) Secrets() []string { return s.secrets }

// Frozen returns the part of the findings that needs no answer from git.
func (s *Survey) Frozen() []string { return s.found.Frozen }

// Origins lists the entries that led to frozen paths, for [Survey.Revisit].
func (s *Survey) Origins() []string { return s.origins }

func isGitDirOf(dir, project string) bool {
	r, found := repo.Open(project)
	return found && dir == rootfs.RealPath(r.CommonDir)
}
