package checkpoint

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// underway are the files of an unfinished merge, rebase or pick. Left behind, they would make the next commit one.
var underway = strings.Fields("MERGE_HEAD MERGE_MODE MERGE_MSG SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD rebase-apply rebase-merge sequencer")

// gitPlan is how git's side of a checkpoint comes back.
type gitPlan struct {
	repo    repo.Repo
	changes []Change
	// steps are relative to the common folder.
	steps  []step
	target *history
}

// planGit is empty unless the checkpoint is of the repository that the project has now, or has lost.
func planGit(ctx context.Context, s *survey, target saved) (plan gitPlan) {
	r := repo.Repo{WorkTree: s.Project, GitDir: target.GitDir, CommonDir: target.CommonDir}
	ownsData := r.CommonDir == filepath.Join(s.Project, ".git")
	if _, err := os.Stat(filepath.Join(r.CommonDir, "HEAD")); target.History == nil || s.gitData != nil && s.repo != r || !ownsData && err != nil {
		return plan
	}
	own, present := ownFolder(r), s.gitData
	files, missing := &difference{}, &difference{onlyAdds: true}
	restore := func(d *difference, name string) { d.compare(name, present.at(name), target.gitData.at(name)) }
	if s.History == nil {
		plan.changes = []Change{{BringBack, "repository", ".git", ""}}
		restore(files, path.Join(own, "HEAD"))
		if present == nil {
			missing.add(own, target.gitData.at(own))
			files.steps = nil
		} else {
			restore(missing, own)
		}
	} else {
		if ownsData && s.replaces(ctx, target) {
			plan.changes = []Change{{Revert, "repository", ".git", "made anew since; its config and remotes come back"}}
			restore(missing, own)
			restore(files, "config")
			files.changes = nil
		}
		for _, change := range refChanges(r, s.History, target.History) {
			plan.changes = append(plan.changes, change.Change)
		}
	}
	if present != nil {
		for _, name := range underway {
			restore(files, path.Join(own, name))
		}
		if len(files.changes) > 0 && s.History != nil {
			plan.changes = append(plan.changes, Change{Revert, "repository", ".git", "a merge, rebase or pick under way"})
		}
		// A submodule's git folder comes back whole, as a nested repository's does.
		modules := &difference{}
		name := path.Join(own, "modules")
		if modules.compare(".git/"+name, present.at(name), target.gitData.at(name)); modules.changes != nil && s.History != nil {
			plan.changes = append(plan.changes, Change{Revert, "repository", ".git/modules", "submodules"})
			restore(files, name)
		}
		if target.Staged != "" && s.Staged != target.Staged {
			if restore(files, path.Join(own, "index")); s.History != nil {
				plan.changes = append(plan.changes, Change{Revert, "index", "staged changes", ""})
			}
		}
	}
	if s.History != nil || own != "." {
		missingObjects(missing, present, target.gitData, own)
	}
	// Files of objects also go when git packs them.
	if plan.changes == nil && missing.steps != nil {
		if _, err := s.git.Run(ctx, r, "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--all", "--indexed-objects"); err != nil {
			plan.changes = []Change{{BringBack, "repository", ".git", "objects that are missing"}}
		}
	}
	if plan.changes == nil {
		return plan
	}
	plan.repo, plan.steps, plan.target = r, slices.Concat(missing.steps, files.steps), target.History
	return plan
}

// replaces recognises `rm -rf .git; git init`: another config, and no trace of the old HEAD.
func (s *survey) replaces(ctx context.Context, target saved) bool {
	now, then, head := s.gitData.child("config"), target.gitData.child("config"), target.History.headCommit()
	if !now.held() || !then.held() || now.id == then.id || head == "" {
		return false
	}
	_, err := s.git.Run(ctx, s.repo, "cat-file", "-e", head)
	return err != nil
}

// missingObjects brings back whatever git may have collected since. What indexes
// the objects as they then lay is left out.
func missingObjects(d *difference, present, target *node, own string) {
	if objects := target.child("objects"); objects != nil {
		without := *objects
		without.children = slices.DeleteFunc(slices.Clone(objects.children), func(n node) bool { return n.name == "info" })
		d.compare("objects", present.child("objects"), &without)
		d.steps = slices.DeleteFunc(d.steps, func(s step) bool { return strings.HasPrefix(path.Base(s.path), "multi-pack-index") })
	}
	for _, n := range cursorIn(target.at(own)) {
		if name := path.Join(own, n.name); strings.HasPrefix(n.name, "sharedindex.") {
			d.compare(name, present.at(name), &n)
		}
	}
}
