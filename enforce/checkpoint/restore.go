package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// comparison is a checkpoint beside the present.
type comparison struct {
	*reader
	last   *snapshot
	target saved
	scope  scope
	paths  []string
}

// open narrows a checkpoint to paths, which are relative to the project. Without any, git's side counts too.
func (v *Vault) open(ctx context.Context, c Checkpoint, paths []string) (with *comparison, err error) {
	with = &comparison{last: v.loadCache(ctx), paths: paths}
	if with.reader, err = v.newReader(ctx); err != nil {
		return nil, err
	}
	if with.target, err = with.load(c.ID, with.last); err != nil {
		err = v.damaged(c.ID, err)
	} else {
		with.scope.guide, err = narrow(with.target.files, paths)
	}
	if err != nil {
		with.close()
		return nil, err
	}
	with.scope.withGit = !with.scope.guide.partial
	return with, nil
}

func (c *comparison) differ(ctx context.Context, s *survey) (files difference, git gitPlan, err error) {
	for _, name := range c.paths {
		if !c.target.files.at(name).held() && s.files.at(name).orNil() == nil {
			return files, git, &notHeldError{"neither the checkpoint nor the project has " + name}
		}
	}
	if files.compare(".", s.files, c.scope.guide); c.scope.withGit {
		git = planGit(ctx, s, c.target)
	}
	return files, git, nil
}

// present surveys the project without saving it. One that is gone counts as empty.
func (v *Vault) present(ctx context.Context, last *snapshot, in scope, objects *pack) (*survey, error) {
	s, err := v.look(ctx, last, in)
	defer s.close()
	if _, gone := os.Lstat(v.Project); errors.Is(gone, fs.ErrNotExist) {
		s.files = &node{kind: folder}
		return s, nil
	}
	if err != nil {
		return s, err
	}
	return s, s.finish(ctx, objects)
}

// Compare lists what [Vault.Restore] would do.
func (v *Vault) Compare(ctx context.Context, c Checkpoint, paths []string) ([]Change, error) {
	comparison, err := v.open(ctx, c, paths)
	if err != nil {
		return nil, err
	}
	defer comparison.close()
	s, err := v.present(ctx, comparison.last, comparison.scope, nil)
	if err != nil {
		return nil, err
	}
	files, git, err := comparison.differ(ctx, s)
	return append(files.changes, git.changes...), err
}

// ChangedFiles is a quicker Compare, of files alone. It also lists, as [Lost], what is gone and was not held.
func (v *Vault) ChangedFiles(ctx context.Context, c Checkpoint) ([]Change, error) {
	last := v.loadCache(ctx)
	then := last.files
	if last.Checkpoint.ID != c.ID {
		comparison, err := v.open(ctx, c, nil)
		if err != nil {
			return nil, err
		}
		comparison.close()
		then = comparison.target.files
	}
	s, err := v.present(ctx, last, scope{guide: then}, nil)
	if err != nil {
		return nil, err
	}
	var d difference
	d.compare(".", s.files, then)
	return append(slices.DeleteFunc(d.changes, func(c Change) bool { return !c.IsFile() }), d.lost...), nil
}

// ErrNone is the error of a project without checkpoints.
var ErrNone = errors.New("there are no checkpoints")

// LatestDifferent returns the newest checkpoint that differs from the present, and how.
func (v *Vault) LatestDifferent(ctx context.Context, paths []string) (Checkpoint, []Change, error) {
	list, err := v.List(ctx)
	if err != nil || list == nil {
		return Checkpoint{}, nil, cmp.Or(err, ErrNone)
	}
	for _, c := range list {
		changes, err := v.Compare(ctx, c, paths)
		if _, lacks := errors.AsType[*notHeldError](err); len(changes) > 0 || err != nil && !lacks {
			return c, changes, err
		}
	}
	return Checkpoint{}, nil, nil
}

// Patch writes what has changed since a checkpoint, as git diff would.
func (v *Vault) Patch(ctx context.Context, c Checkpoint, paths []string, out io.Writer) error {
	unlock, err := v.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	comparison, err := v.open(ctx, c, paths)
	if err != nil {
		return err
	}
	defer comparison.close()
	objects := newPack(v.dir)
	defer objects.discard()
	comparison.scope.withGit = false
	s, err := v.present(ctx, comparison.last, comparison.scope, objects)
	if err != nil {
		return err
	}
	s.files.seal(nil, objects)
	files, _, err := comparison.differ(ctx, s)
	if err = cmp.Or(err, objects.install()); err != nil {
		return err
	}
	var names []string
	for _, change := range files.changes {
		if change.IsFile() {
			names = append(names, change.Path)
		}
	}
	const maxPathspecs = 200
	for chunk := range slices.Chunk(slices.Compact(names), maxPathspecs) {
		args := append([]string{"--literal-pathspecs", "diff-tree", "-r", "-p", comparison.target.files.id.String(), s.files.id.String(), "--"}, chunk...)
		patch, err := v.run(ctx, "", args...)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(out, patch); err != nil {
			return err
		}
	}
	return nil
}

// Restore first checkpoints the present, and replaces or removes only what that
// holds. If it returns that checkpoint, an error means that the rest was restored.
func (v *Vault) Restore(ctx context.Context, c Checkpoint, paths []string) (before Checkpoint, changes []Change, err error) {
	unlock, err := v.lock(ctx)
	if err != nil {
		return before, nil, err
	}
	defer unlock()
	comparison, err := v.open(ctx, c, paths)
	if err != nil {
		return before, nil, err
	}
	defer comparison.close()
	if err := v.reopenProject(); err != nil {
		return before, nil, err
	}
	comparison.scope.restoring = true
	s, err := v.take(ctx, comparison.last, Request{Reason: "before restoring " + c.ID, Always: true}, comparison.scope)
	if err != nil {
		return before, nil, fmt.Errorf("nothing was restored, since the present cannot be checkpointed: %w", err)
	}
	files, git, err := comparison.differ(ctx, s)
	if err != nil {
		return before, nil, err
	}
	root, err := v.openProject()
	if err != nil {
		return before, nil, err
	}
	defer root.Close()
	err = comparison.apply(root, files.steps)
	if git.changes != nil {
		err = errors.Join(err, v.restoreGit(ctx, comparison.reader, root, git))
	}
	return s.Checkpoint, append(files.changes, git.changes...), err
}

// reopenProject brings back a project folder that is gone, or that its owner cannot enter.
func (v *Vault) reopenProject() error {
	if err := v.checkPlace(); err != nil {
		return err
	}
	info, err := os.Lstat(v.Project)
	if errors.Is(err, fs.ErrNotExist) {
		return os.MkdirAll(v.Project, 0o755)
	} else if err != nil || info.Mode()&0o700 == 0o700 {
		return err
	}
	return os.Chmod(v.Project, info.Mode()|0o700)
}

func (v *Vault) restoreGit(ctx context.Context, objects *reader, project *os.Root, plan gitPlan) error {
	if plan.repo.CommonDir == filepath.Join(v.Project, ".git") {
		if err := project.MkdirAll(".git", 0o755); err != nil {
			return err
		}
	}
	root, err := v.openGitData(project, plan.repo)
	if err != nil {
		return err
	}
	defer root.Close()
	if own := ownFolder(plan.repo); strings.Contains(own, "/") {
		if err := root.MkdirAll(filepath.Dir(own), 0o755); err != nil {
			return err
		}
	}
	if err := objects.apply(root, plan.steps); err != nil {
		return err
	}
	if now, found := v.repository(); !found || now != plan.repo {
		return errors.New("branches were not restored, since .git leads to another repository")
	}
	return v.moveRefs(ctx, plan)
}

// Tips returns the commits that HEAD, the branches and the tags were at.
func (v *Vault) Tips(ctx context.Context, c Checkpoint) ([]string, error) {
	comparison, err := v.open(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	comparison.close()
	h := comparison.target.History
	if h == nil {
		return nil, nil
	}
	tips := slices.Concat(slices.Collect(maps.Values(h.Branches)), slices.Collect(maps.Values(h.Tags)))
	if head := h.headCommit(); head != "" {
		tips = append([]string{head}, tips...)
	}
	return tips, nil
}
