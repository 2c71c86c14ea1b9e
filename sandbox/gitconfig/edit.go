package gitconfig

import (
	"context"
	"errors"
	"os"
	"os/exec"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// Edited has git make changes to the text of a config, which keeps its comments and order.
func Edited(ctx context.Context, git repo.Git, text string, changes []Change) (string, error) {
	dir, err := os.MkdirTemp("", "nemesis-git-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	run := func(args ...string) error {
		cmd, err := git.Bare(ctx, dir, dir, append([]string{"config", "--file", dir + "/edited"}, args...)...)
		if err == nil {
			_, err = repo.Output(cmd)
		}
		const noSuchKey = 5
		if exit, ran := errors.AsType[*exec.ExitError](err); ran && exit.ExitCode() == noSuchKey && args[0] == "--unset-all" {
			return nil
		}
		return err
	}
	err = os.WriteFile(dir+"/edited", []byte(text), 0o600)
	for _, c := range changes {
		if c.Values == nil && err == nil {
			err = run("--unset-all", "--", c.Key)
		}
		for i := 0; i < len(c.Values) && err == nil; i++ {
			err = run([]string{"--replace-all", "--add"}[min(i, 1)], "--", c.Key, c.Values[i])
		}
	}
	if err != nil {
		return "", err
	}
	return repo.ReadFile(dir + "/edited")
}
