package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// startBudget is how many entries are searched before the command starts. That
// fits in the time that libcontainer takes, beside which it runs.
const startBudget = 5000

// firstSearch is how long the first session in a project waits for the whole search.
const firstSearch = 3 * time.Second

// protector finds the project's sensitive files. After the first session,
// start-up does not depend on the project's size: the nearest are covered before
// the command starts, with those that earlier sessions found, and the rest follow at once.
type protector struct {
	*blueprint
	survey   *shield.Survey
	complete bool
	found    shield.Findings
	// remembered were hidden by an earlier session.
	remembered []string
	failure    error
}

func (p *protector) memory() string { return filepath.Join(p.projectState(), "sensitive") }

// knownLarge reports whether an earlier session could not search the project within the budget.
func (p *protector) knownLarge() bool {
	_, err := os.Lstat(p.memory())
	return err == nil
}

// before returns the steps that must precede the command.
func (p *protector) before(ctx context.Context) rootfs.Plan {
	first := false
	p.survey = shield.NewSurvey(p.project, p.home, p.writable, p.granted)
	if p.complete = p.survey.Walk(startBudget); !p.complete {
		record, err := os.ReadFile(p.memory())
		first = err != nil
		for start := time.Now(); first && !p.complete && time.Since(start) < firstSearch; {
			p.complete = p.survey.Walk(startBudget)
		}
		p.remembered = strings.Split(string(record), "\x00")
		for _, path := range p.remembered {
			if rootfs.Within(path, p.project) {
				p.survey.Revisit(path)
			}
		}
	}
	if p.complete && !first && p.knownLarge() {
		_ = os.Remove(p.memory()) // it has shrunk
	}
	found := p.survey.Take(ctx, p.remembered)
	own := slices.DeleteFunc(slices.Concat(p.programs, p.sealed), func(path string) bool { return slices.Contains(p.writable, path) })
	if p.found = found; first {
		p.remembered = nil
		p.remember(ctx)
	}
	p.found.Frozen, p.failure = slices.Concat(own, p.othersGit, found.Frozen), p.ignored.add(found.Hidden)
	return rootfs.Shield(p.writable, p.found.Frozen, found.Hidden)
}

// after searches the rest, and applies steps and tells of findings as it goes.
func (p *protector) after(ctx context.Context, apply func(rootfs.Plan) error, tell func(shield.Findings) error) error {
	if p.complete {
		return nil
	}
	defer p.remember(ctx)
	for !p.complete && ctx.Err() == nil {
		p.complete = p.survey.Walk(startBudget)
		found := p.survey.Take(ctx, p.remembered)
		p.found.Add(found)
		if err := tell(found); err != nil {
			return err
		}
		if steps := rootfs.Shield(p.writable, found.Frozen, found.Hidden); len(steps) > 0 && ctx.Err() == nil {
			if err := errors.Join(p.ignored.add(found.Hidden), apply(steps)); err != nil {
				return err
			}
		}
	}
	return nil
}

// remember saves what was found. A secret that has since been committed is
// dropped here, since the start did not ask git about it.
func (p *protector) remember(ctx context.Context) {
	hidden := p.found.Hidden
	if ctx.Err() == nil {
		hidden = shield.Unpublished(ctx, hidden, p.writable)
	}
	paths := slices.Concat(hidden, p.survey.Origins())
	slices.Sort(paths)
	if paths = slices.Compact(paths); !slices.Equal(paths, p.remembered) || p.remembered == nil {
		_ = policy.ReplaceFile(p.memory(), []byte(strings.Join(paths, "\x00"))) // then the next session searches again
	}
}

// planted lists the files at the top of the project that the host would run and
// that are new since the start. Mounts cannot protect a file before it exists.
func (p *protector) planted() []string {
	now := shield.NewSurvey(p.project, p.home, []string{p.project}, p.granted).Frozen()
	return slices.DeleteFunc(now, func(path string) bool {
		// The watcher has checked where a new work tree's leads.
		return slices.Contains(p.found.Frozen, path) || filepath.Base(path) == "commondir" && filepath.Base(filepath.Dir(filepath.Dir(path))) == "worktrees"
	})
}
