package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// history is where a repository's names point.
type history struct {
	// Head is a branch's full name, or a commit.
	Head     string            `json:"head"`
	Branches map[string]string `json:"branches"`
	Tags     map[string]string `json:"tags"`
	Stashes  []stash           `json:"stashes"` // newest first
}

type stash struct {
	ID      string `json:"id"`
	Message string `json:"message"`
}

// gitState is a checkpoint's history.json.
type gitState struct {
	GitDir    string   `json:"gitDir"`
	CommonDir string   `json:"commonDir"`
	Staged    string   `json:"staged"`
	History   *history `json:"history"`
}

const branchPrefix, tagPrefix = "refs/heads/", "refs/tags/"

// headCommit is "" on a branch without commits.
func (h *history) headCommit() string {
	if name, isBranch := strings.CutPrefix(h.Head, branchPrefix); isBranch {
		return h.Branches[name]
	}
	return h.Head
}

func (v *Vault) readHistory(ctx context.Context, r repo.Repo) (*history, error) {
	if opened, found := repo.Open(v.Project); !found || opened.CommonDir != opened.GitDir && r.CommonDir == r.GitDir {
		return nil, errors.New("the git folder is damaged")
	}
	out, err := v.git.Run(ctx, r, "for-each-ref", "--format=%(HEAD)%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/stash")
	if err != nil {
		return nil, err
	}
	h := &history{Branches: map[string]string{}, Tags: map[string]string{}}
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSuffix(line[1:], "\n"), " ")
		if line[0] == '*' {
			h.Head = ref
		}
		if name, isBranch := strings.CutPrefix(ref, branchPrefix); isBranch {
			h.Branches[name] = id
		} else if name, isTag := strings.CutPrefix(ref, tagPrefix); isTag {
			h.Tags[name] = id
		} else if h.Stashes, err = v.readStashes(ctx, r); err != nil {
			return nil, err
		}
	}
	if h.Head == "" { // a branch without commits, or none
		if out, err = v.git.Run(ctx, r, "symbolic-ref", "-q", "HEAD"); err != nil {
			out, err = v.git.Run(ctx, r, "rev-parse", "--verify", "HEAD")
		}
		if h.Head = strings.TrimSpace(out); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (v *Vault) readStashes(ctx context.Context, r repo.Repo) (stashes []stash, err error) {
	out, err := v.git.Run(ctx, r, "log", "--walk-reflogs", "--format=%H %gs", "refs/stash", "--")
	for line := range strings.Lines(out) {
		id, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		stashes = append(stashes, stash{id, message})
	}
	return stashes, err
}

// refChange is a change, with the git command that makes it.
type refChange struct {
	Change
	args []string
}

func short(id string) string { return id[:min(len(id), idLength)] }

// refChanges never deletes a branch or stash, nor moves a branch under another worktree.
func refChanges(r repo.Repo, present, target *history) (changes []refChange) {
	const why = "nemesis: restore a checkpoint"
	busy := checkedOutElsewhere(r)
	for _, name := range slices.Sorted(maps.Keys(target.Branches)) {
		now, then := present.Branches[name], target.Branches[name]
		change := Change{BringBack, "branch", name, "at " + short(then)}
		if now != "" {
			change.Op, change.Detail = Revert, short(now)+" to "+short(then)
		}
		if now != then && (now == "" || !busy[branchPrefix+name]) {
			changes = append(changes, refChange{change, []string{"update-ref", "-m", why, "--no-deref", branchPrefix + name, then}})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(target.Tags)) {
		if present.Tags[name] == "" {
			changes = append(changes, refChange{Change{BringBack, "tag", name, ""}, []string{"update-ref", "--no-deref", tagPrefix + name, target.Tags[name]}})
		}
	}
	head := target.Head
	if busy[head] && present.Head != head { // two worktrees on one branch would undo each other's commits
		head = cmp.Or(target.headCommit(), present.Head)
	}
	if present.Head != head {
		args, to := []string{"update-ref", "-m", why, "--no-deref", "HEAD", head}, short(head)+", detached"
		if name, isBranch := strings.CutPrefix(head, branchPrefix); isBranch {
			args, to = []string{"symbolic-ref", "-m", why, "HEAD", head}, name
		}
		changes = append(changes, refChange{Change{Revert, "head", "HEAD", "to " + to}, args})
	}
	for _, s := range slices.Backward(target.Stashes) {
		if !slices.ContainsFunc(present.Stashes, func(other stash) bool { return other.ID == s.ID }) {
			changes = append(changes, refChange{Change{BringBack, "stash", s.Message, ""}, []string{"update-ref", "--create-reflog", "-m", s.Message + " ", "refs/stash", s.ID}})
		}
	}
	return changes
}

func checkedOutElsewhere(r repo.Repo) map[string]bool {
	folders, busy := []string{r.CommonDir}, map[string]bool{}
	linked, _ := os.ReadDir(filepath.Join(r.CommonDir, "worktrees"))
	for _, entry := range linked {
		folders = append(folders, filepath.Join(r.CommonDir, "worktrees", entry.Name()))
	}
	for _, dir := range folders {
		if head, _ := repo.ReadFile(filepath.Join(dir, "HEAD")); dir != r.GitDir {
			busy[strings.TrimSpace(strings.TrimPrefix(head, "ref:"))] = true
		}
	}
	return busy
}

// moveRefs has git write to the repository, which it would do through a link.
func (v *Vault) moveRefs(ctx context.Context, plan gitPlan) error {
	for _, dir := range []string{plan.repo.CommonDir, plan.repo.GitDir} {
		for _, name := range []string{"HEAD", "refs", "logs", "reftable", "packed-refs"} {
			if err := filepath.WalkDir(filepath.Join(dir, name), func(name string, entry os.DirEntry, _ error) error {
				if entry != nil && entry.Type()&os.ModeSymlink != 0 {
					return fmt.Errorf("branches were not restored, since %s is a link; remove it, and restore again", name)
				}
				return nil
			}); err != nil {
				return err
			}
		}
	}
	present, err := v.readHistory(ctx, plan.repo)
	if err != nil {
		return fmt.Errorf("branches were not restored: %w", err)
	}
	for _, change := range refChanges(plan.repo, present, plan.target) {
		if _, failure := v.git.Run(ctx, plan.repo, change.args...); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s %s was not restored: %w", change.Kind, change.Path, failure))
		}
	}
	return err
}
