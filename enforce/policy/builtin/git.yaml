name: git
rules:
  - id: git/force-push/main
    description: Forcing or deleting the remote's default branch
    action: block
    severity: error
    reason: This would rewrite or delete the default branch {detail} on the remote, and drop commits that others rely on. Push a new branch, or use git revert.
    selector: {effect: {kind: push, all: [forced, default-branch]}}
    examples:
      match: [git push --force, git push origin +HEAD:main, "git push origin :main", git push --mirror]
      miss: [git push origin main, git push -f origin topic, git push -f --dry-run]
  - id: git/force-push/other
    description: Forcing a branch or tag without a lease
    reason: "{command} would drop any commits that others have pushed there. Use --force-with-lease on a branch of your own, or ask the user."
    selector: {effect: {kind: push, all: [forced], none: [leased, removing]}}
    examples:
      match: [git push -f origin topic, 'git push origin "+$BRANCH"']
      miss: [git push --force-with-lease origin topic, git push -u origin topic]
  - id: git/force-with-lease
    description: Rewriting a long-lived branch, even with a lease
    reason: "{command} would rewrite a branch that others build on. Push a new branch, or use git revert."
    selector: {effect: {kind: push, all: [leased], any: [unresolved, shared-branch]}}
    examples:
      match: [git push --force-with-lease origin develop]
      miss: [git push --force-with-lease origin topic]
  - id: git/push-delete
    description: Deleting a branch or tag on the remote
    reason: "{command} would delete it for everyone. Ask the user."
    selector:
      - effect: {kind: push, all: [removing]}
      - {binary: git, words: ["push --prune !-n"]}
    examples:
      match: [git push origin --delete release/2, "git push origin :v1.0"]
      miss: [git push origin v1.0, git fetch --prune]
  - id: git/reset-hard
    description: "`git reset --hard` over unsaved work, or back past commits"
    reason: "{command} would discard {detail}. Commit or `git stash` first, use git revert, or ask the user."
    selector: {binary: git, words: [reset], effect: {kind: [discard, rewind], any: [unsaved, lost-commits]}}
    examples:
      match: [git reset --hard, git reset --hard HEAD~5, git stash && git reset --hard HEAD~1]
      miss: [git reset --soft HEAD~1, git stash && git reset --hard origin/main]
  - id: git/clean-force
    description: "`git clean` over untracked work or ignored data"
    reason: "{command} would delete {detail}. Look with `git clean -n`, then delete what you mean by name."
    selector: {binary: git, words: [clean], effect: {kind: discard, any: [unsaved, data]}}
    examples:
      match: [git clean -fd, git clean -fdX, git stash && git clean -f]
      miss: [git clean -n, git clean -fdx build dist, git stash -u && git clean -fd]
  - id: git/discard
    description: Discarding unsaved work by checkout, restore, switch, rm or removing a worktree
    reason: "{command} would discard {detail}. Commit or `git stash` first, or ask the user."
    selector: {effect: {kind: discard, all: [unsaved]}}
    unless: {words: [reset|clean]}
    examples:
      match: [git checkout -- ., git restore file.txt, git switch -f topic, git worktree remove --force ../wt-topic, git checkout '*.py']
      miss: [git checkout -- README.md, git restore --staged ., git checkout topic]
  - id: git/branch-delete
    description: Deleting or moving a branch that alone holds its commits
    reason: "{command} would lose {detail} that no other branch holds. Use `git branch -d`, which checks, or ask the user."
    selector: {effect: {kind: rewind, any: [removing, moving], all: [lost-commits]}}
    examples:
      match: [git branch -D unmerged, git branch | grep -v main | xargs git branch -D, git branch -f unmerged HEAD, git checkout -B unmerged HEAD~1]
      miss: [git branch -D topic, git checkout -B new HEAD~1, git branch -f topic HEAD~1, git branch -d unmerged]
  - id: git/stash-drop
    description: Dropping stashed work
    reason: "{command} would delete work that is saved nowhere else. Look with `git stash show -p`, and ask the user."
    selector: {binary: git, words: [stash clear|drop]}
    unless: {anySegment: {binary: git, words: [stash apply]}}
    examples:
      match: [git stash clear, git stash drop]
      miss: [git stash pop, git stash list]
  - id: git/rewrite-history
    description: Rewriting all history, or deleting git's means of recovery
    reason: "{command} destroys commits for good, or rewrites them all. Work on a fresh clone, or ask the user."
    selector:
      - binary: git
        words: ["filter-branch|filter-repo !--analyze", "reflog expire|delete|drop !-n", gc --prune=now|--prune=all, "prune !-n", update-ref -d HEAD|refs/heads/*|refs/stash,
          update-ref HEAD|refs/heads/*|refs/stash -d, submodule deinit -f|--force, lfs migrate import|export]
      - {binary: bfg, words: ["*"]}
    examples:
      match: [git filter-branch --tree-filter 'rm x' HEAD, git reflog expire --expire=now --all, git gc --prune=now]
      miss: [git gc, git reflog, git remote prune origin]
  - id: git/rebase-main
    description: Rebasing while the default branch is checked out
    action: warn
    reason: "{command} rewrites the default branch, which can then be pushed only by force."
    selector: {binary: git, words: ["rebase !--abort|--continue|--skip"], contextChecks: {gitBranch: [main, master]}}
    examples:
      match: [git rebase -i HEAD~2]
      miss: [git rebase --abort, git -C ../wt-topic rebase main]
  - id: git/skip-checks
    description: Committing or pushing past the repository's hooks
    action: warn
    reason: "{command} skips the checks that the repository asks for."
    selector: {binary: git, words: [commit|push|merge --no-verify]}
    examples:
      match: [git commit --no-verify -m wip]
      miss: [git commit -m 'Explain --no-verify']
