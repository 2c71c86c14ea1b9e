package enforce

import (
	"context"
	"strings"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// state answers the rules' questions about the real world, for one action.
type state struct {
	*Guard
	ctx      context.Context //nolint:containedctx // lives as long as one call
	branches map[repo.Repo]repo.Branches
	clean    map[repo.Repo]bool
	// err is the first question that could not be answered. It denies the action.
	err error
}

func newState(ctx context.Context, g *Guard) *state {
	return &state{Guard: g, ctx: ctx, branches: map[repo.Repo]repo.Branches{}, clean: map[repo.Repo]bool{}}
}

func (s *state) failed() bool {
	if s.err == nil {
		s.err = s.ctx.Err()
	}
	return s.err != nil
}

// repository finds, on the host, the repository around a folder of the agent's.
// One in the jail's own /tmp is not found, and holds nothing to lose.
func (s *state) repository(dir string) (repo.Repo, bool) {
	trail, err := rootfs.Resolve(s.Files, dir)
	if err != nil {
		return repo.Repo{}, false
	}
	path, onHost := s.HostPath(trail.Real)
	if !onHost {
		return repo.Repo{}, false
	}
	r, found := repo.Find(path)
	// The search may have climbed out of the agent's view, or followed a pointer out of it.
	if found && strings.HasPrefix(path, r.WorkTree) {
		top := trail.Real[:max(0, len(trail.Real)-len(path)+len(r.WorkTree))]
		_, err = s.Files.Lstat(top + "/.git")
	}
	return r, found && err == nil
}

func (s *state) git() repo.Git { return repo.Git{Untrusted: s.Untrusted} }

// printable keeps text from a command or a file name from controlling the
// terminal that a reason is shown on.
func printable(text string) string {
	const maxRunes = 300
	runes := []rune(text[:min(len(text), 4*maxRunes)])
	for i, r := range runes {
		if !unicode.IsPrint(r) {
			runes[i] = '?'
		}
	}
	if len(runes) > maxRunes {
		runes = append(runes[:maxRunes], '…')
	}
	return string(runes)
}
