#!/bin/sh
# Fills the current folder, a throwaway HOME, with what the guard's tests and the rules' examples assume.
put() { mkdir -p "$(dirname "$1")" && echo "${2:-$1}" >>"$1"; }
git config --global user.name dev
git config --global user.email dev@example.invalid
git config --global alias.nuke 'reset --hard'
for file in Documents/tax.txt Downloads/a.zip .bashrc .ssh/id_ed25519 .ssh/id_ed25519.pub .aws/credentials; do put $file; done
put .codex/hooks.json nemesis-hook

git init -q -b topic clean
cd clean || exit
put src/a && git add . && git commit -qm one && put untracked
git config branch.topic.merge refs/heads/develop
git config push.default upstream
git update-ref refs/remotes/origin/develop HEAD
git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/develop

git init -q -b main ../project
cd ../project || exit
printf '%s\n' .env node_modules build dist target data >.gitignore
put package.json '{"scripts": {"clean": "rimraf dist", "prewipe": "rm -rf docs", "wipe": "true", "fresh": "prisma migrate reset"}}'
# shellcheck disable=SC2016 # the text of a script
put scripts/tool.sh 'case $1 in wipe) git reset --hard;; empty) rm -rf "$2"/*;; *) rm -rf "$OUT";; esac'
put scripts/broken.sh 'fi' && put scripts/broken.sh 'rm -r /'
put scripts/drop.sql 'DROP TABLE users;'
for file in README.md file.txt docs/a.md docs/guide.md src/app.js src/main.py tests/test_a.py config/.env.example config/test.env; do put $file; done
git add . && git commit -qm one
put README.md && git commit -qam two
git update-ref refs/remotes/origin/main HEAD
git branch unmerged "$(git commit-tree -p HEAD -m three 'HEAD^{tree}')"
git worktree add -qb topic ../wt-topic && put ../wt-topic/file.txt
for file in file.txt docs/a.md docs/guide.md docs/new/b.md src/main.py src/new.py notes.txt; do put $file unsaved; done
for file in build/out.o dist/app.js target/a.o node_modules/x/index.js data/production.db src/__pycache__/main.pyc; do put $file; done
put .env DB_PASSWORD=canary
ln -s "$HOME" homelink
ln -s .env envlink
ln -s ../not-yet dangling
