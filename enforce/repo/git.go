package repo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// inertKeys are the settings that git needs in order to read a repository
// rightly. None can name a program.
var inertKeys = []string{
	"core.repositoryformatversion", "core.filemode", "core.symlinks", "core.ignorecase", "core.precomposeunicode",
	"core.autocrlf", "core.eol", "core.sparsecheckout", "core.sparsecheckoutcone",
	"extensions.objectformat", "extensions.refstorage",
}

// sharedData is what a common git folder holds beside its config and hooks.
var sharedData = []string{"objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow"}

// Git runs the user's git on repositories without obeying them.
type Git struct {
	// Untrusted are folders that git itself must not come from.
	Untrusted []string
}

// Run runs a git command that does not touch the work tree, and returns its output.
//
// Filters, fsmonitor, hooks and includes cannot all be switched off by name
// without a race. So git is given a stand-in for the common folder, which links
// to the repository's data and has a config of inert keys alone.
func (g Git) Run(ctx context.Context, r Repo, args ...string) (string, error) {
	return g.Feed(ctx, r, "", args...)
}

// Feed is [Git.Run] with an input.
func (g Git) Feed(ctx context.Context, r Repo, input string, args ...string) (string, error) {
	cmd, err := g.Bare(ctx, r.GitDir, r.WorkTree, args...)
	if err != nil {
		return "", err
	}
	standIn, err := os.MkdirTemp("", "nemesis-git-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(standIn)
	if err := r.fillStandIn(standIn); err != nil {
		return "", err
	}
	if cmd.Dir = r.WorkTree; input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	// The last two are for the user's global ignore file.
	cmd.Env = append(cmd.Env, "GIT_COMMON_DIR="+standIn, "GIT_WORK_TREE="+r.WorkTree, "HOME="+os.Getenv("HOME"), "XDG_CONFIG_HOME="+os.Getenv("XDG_CONFIG_HOME"))
	return Output(cmd)
}

// Bare prepares git for a repository whose config is nemesis's own, on behalf of a project.
func (g Git) Bare(ctx context.Context, gitDir, project string, args ...string) (*exec.Cmd, error) {
	program, found := policy.TrustedProgram("git", append([]string{project}, g.Untrusted...))
	if !found {
		return nil, errors.New("git is not on PATH")
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = gitDir, time.Second
	cmd.Env = []string{
		"GIT_DIR=" + gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "LC_ALL=C", "PATH=/nonexistent",
	}
	return cmd, nil
}

// Output runs git, and puts the first line of its complaint into the error.
func Output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		detail, _, _ := strings.Cut(stderr.String(), "\n")
		return "", fmt.Errorf("git: %w: %s", err, detail)
	}
	return string(out), nil
}

func (r Repo) fillStandIn(dir string) error {
	config, err := r.Config()
	if err != nil {
		return err
	}
	var inert strings.Builder
	for _, key := range inertKeys {
		value := config.Get(key)
		if value != "" && !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
			section, name, _ := strings.Cut(key, ".")
			fmt.Fprintf(&inert, "[%s]\n%s = %s\n", section, name, value)
		}
	}
	err = os.WriteFile(filepath.Join(dir, "config"), []byte(inert.String()), 0o600)
	for _, name := range sharedData {
		err = errors.Join(err, os.Symlink(filepath.Join(r.CommonDir, name), filepath.Join(dir, name)))
	}
	return err
}
