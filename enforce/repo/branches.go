package repo

import (
	"context"
	"strings"
)

// Branches is what decides where a push goes.
type Branches struct {
	// Current is the checked-out branch, or "" on a detached HEAD.
	Current string
	// Defaults maps a remote to its default branch, where git has recorded one.
	Defaults map[string]string
	Local    []string
}

// Branches reads the repository's branches.
func (g Git) Branches(ctx context.Context, r Repo) (Branches, error) {
	out, err := g.Run(ctx, r, "for-each-ref", "--format=%(HEAD)%(refname) %(symref)", "refs/heads", "refs/remotes/*/HEAD")
	branches := Branches{Defaults: map[string]string{}}
	for line := range strings.Lines(out) {
		ref, target, _ := strings.Cut(strings.TrimSuffix(line[1:], "\n"), " ")
		if name, local := strings.CutPrefix(ref, "refs/heads/"); local {
			branches.Local = append(branches.Local, name)
			if line[0] == '*' {
				branches.Current = name
			}
		} else if name, found := strings.CutPrefix(target, strings.TrimSuffix(ref, "HEAD")); found {
			branches.Defaults[strings.TrimSuffix(strings.TrimPrefix(ref, "refs/remotes/"), "/HEAD")] = name
		}
	}
	return branches, err
}
