package checkpoint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	maxFile = 256 << 20
	// maxSharedFile keeps each linked worktree from copying the packs of the whole history.
	maxSharedFile = 32 << 20
)

// limitError is a project, or a file, past a stated limit.
type limitError struct{ text string }

func (e *limitError) Error() string { return e.text }

// scope says what a survey takes in.
type scope struct {
	// named are paths in the project that must be held, even if they are ignored.
	named []string
	// partial takes those alone.
	partial bool
	// guide is the tree that the survey is compared with.
	guide              *node
	withGit, restoring bool
}

// survey is a snapshot in the making.
type survey struct {
	snapshot
	*Vault
	last     *snapshot
	repo     repo.Repo
	scanners []*scanner // of the files, and of git's data
}

func (v *Vault) checkPlace() error {
	if leadsTo := rootfs.RealPath(v.Project); leadsTo != v.Project {
		return fmt.Errorf("%s now leads to %s; remove that link", v.Project, leadsTo)
	}
	return nil
}

func (v *Vault) openProject() (*os.Root, error) {
	if err := v.checkPlace(); err != nil {
		return nil, err
	}
	return os.OpenRoot(v.Project)
}

// repository finds the project's git folder, even a damaged one. It accepts one
// elsewhere only if that names the project too, since an agent can write a .git file.
func (v *Vault) repository() (repo.Repo, bool) {
	own := filepath.Join(v.Project, ".git")
	if info, err := os.Lstat(own); err != nil || info.IsDir() {
		return repo.Repo{WorkTree: v.Project, GitDir: own, CommonDir: own}, err == nil
	}
	r, found := repo.Open(v.Project)
	if !found {
		return r, false
	}
	r.GitDir, r.CommonDir = rootfs.RealPath(r.GitDir), rootfs.RealPath(r.CommonDir)
	leadsTo := func(name, want string) bool {
		if name = strings.TrimSpace(name); !filepath.IsAbs(name) {
			name = filepath.Join(r.GitDir, name)
		}
		return rootfs.RealPath(name) == want
	}
	if r.GitDir == r.CommonDir {
		config, _ := r.Config() // then it names nothing
		return r, leadsTo(config.Get("core.worktree"), v.Project)
	}
	back, _ := repo.ReadFile(filepath.Join(r.GitDir, "gitdir"))
	return r, filepath.Dir(filepath.Dir(r.GitDir)) == r.CommonDir && leadsTo(back, own)
}

func (v *Vault) openGitData(project *os.Root, r repo.Repo) (*os.Root, error) {
	if inside, found := strings.CutPrefix(r.CommonDir, v.Project+"/"); found {
		return project.OpenRoot(inside)
	}
	return os.OpenRoot(r.CommonDir)
}

// ownFolder is where a work tree's HEAD and index lie in the git data.
func ownFolder(r repo.Repo) string {
	return path.Clean("." + strings.TrimPrefix(r.GitDir, r.CommonDir))
}

// look lists the project, but reads no file yet. The survey must be closed, even after an error.
func (v *Vault) look(ctx context.Context, last *snapshot, in scope) (*survey, error) {
	s := &survey{Vault: v, last: last}
	root, err := v.openProject()
	if err != nil {
		return s, err
	}
	r, isRepo := v.repository()
	outermost := (*repo.Ignore)(nil).With("", repo.UserIgnores(repo.UserConfig(v.dirs.Home), v.dirs.Home))
	top := place{earlier: last.files, guide: in.guide, wanted: &wanted{}, ignore: outermost, excluded: in.partial}
	files := func() *scanner {
		return &scanner{ctx: ctx, root: root, maxFile: maxFile, outermost: outermost, untracked: !isRepo, restoring: in.restoring}
	}
	s.scanners = []*scanner{files()}
	if isRepo {
		excludes, _ := repo.ReadFile(filepath.Join(r.CommonDir, "info/exclude"))
		top.ignore = top.ignore.With("", excludes)
	}
	namesGit := false
	for _, name := range in.named {
		top.wanted.add(name).named = true
		namesGit = namesGit || rootfs.Within(name, ".git")
	}
	if in.partial && namesGit {
		return s, &limitError{"the repository is too large to be held"}
	}
	if !in.partial {
		for _, name := range last.Forced {
			top.wanted.add(string(name)).tracked = true
		}
	}
	if s.files, err = s.scanners[0].scan(top); err != nil || !isRepo || !in.withGit {
		return s, err
	}
	s.repo, s.Rules = r, top.ignore.Digest()+s.scanners[0].rules.Load()
	if err := s.lookAtGitData(ctx, root, namesGit, in.restoring); err != nil {
		return s, err
	}
	if s.lookAtIndex(ctx, top.wanted) && in.guide == nil {
		s.scanners[0] = files()
		s.files, err = s.scanners[0].scan(top)
	}
	return s, err
}

func (s *survey) lookAtGitData(ctx context.Context, project *os.Root, named, restoring bool) error {
	if info, err := project.Lstat(".git"); restoring && err == nil && info.IsDir() && info.Mode()&0o700 != 0o700 {
		_ = project.Chmod(".git", info.Mode()|0o700) // opening it says what is wrong
	}
	root, err := s.openGitData(project, s.repo)
	if err != nil {
		return err
	}
	data := &scanner{ctx: ctx, root: root, maxFile: maxFile, restoring: restoring}
	if s.scanners = append(s.scanners, data); s.repo.GitDir != s.repo.CommonDir {
		data.maxFile = maxSharedFile
	}
	s.gitData, err = data.scan(place{earlier: s.last.gitData, wanted: &wanted{named: named}, gitData: true})
	return err
}

// lookAtIndex learns what is staged, and which tracked files the ignore rules
// match. It reports whether the scan has left one of those out.
func (s *survey) lookAtIndex(ctx context.Context, want *wanted) (incomplete bool) {
	name := path.Join(ownFolder(s.repo), "index")
	if index := s.gitData.at(name); s.last.Staged != "" && s.Rules == s.last.Rules && index.held() && index.unchangedSince(s.last.gitData.at(name)) {
		s.Forced, s.Staged = s.last.Forced, s.last.Staged
		return false
	}
	out, err := s.git.Run(ctx, s.repo, "ls-files", "--stage", "-z")
	if err != nil {
		return false // the files matter all the more
	}
	s.Staged = fmt.Sprintf("%x", sha256.Sum256([]byte(out)))
	dir, parent, excluded := "", s.files, false
	for line := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		_, tracked, _ := strings.Cut(line, "\t")
		if !filepath.IsLocal(tracked) || path.Clean(tracked) != tracked {
			continue
		}
		folder, base := path.Split(tracked)
		if folder != dir {
			dir, parent, excluded = folder, s.files, false
			for part := range strings.FieldsFuncSeq(dir, func(r rune) bool { return r == '/' }) {
				parent = parent.child(part)
				excluded = excluded || parent != nil && parent.ignored
			}
		}
		// One that is missing may be ignored when it comes back.
		if n := parent.child(base); excluded || n == nil || n.ignored {
			s.Forced = append(s.Forced, []byte(tracked))
			w := want.add(tracked)
			incomplete, w.tracked = incomplete || !w.tracked && (excluded || n != nil), true
		}
	}
	return incomplete
}

func (s *survey) unreadBytes() (total int64) {
	for _, scanner := range s.scanners {
		total += scanner.unreadBytes()
	}
	return total
}

// finish reads what has changed, into objects if that is not nil.
func (s *survey) finish(ctx context.Context, objects *pack) error {
	for _, scanner := range s.scanners {
		if err := cmp.Or(scanner.read(objects), scanner.missed); err != nil {
			return err
		}
	}
	s.files.seal(s.last.files, objects)
	if s.gitData == nil {
		return nil
	}
	s.gitData.seal(s.last.gitData, objects)
	if s.History = s.last.History; s.last.gitData == nil || s.gitData.id != s.last.gitData.id || s.History == nil {
		s.History, _ = s.readHistory(ctx, s.repo) // a repository that git cannot read is still held as files
	}
	return context.Cause(ctx)
}

func (s *survey) close() {
	for _, scanner := range s.scanners {
		_ = scanner.root.Close()
	}
}

func isLimit(err error) bool {
	_, is := errors.AsType[*limitError](err)
	return is
}
