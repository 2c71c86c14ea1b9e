package sandbox

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// maxListed keeps the summary on one screen.
const maxListed = 15

// layers names what was proved, and what this machine could not give.
func (s *session) layers(ready jail.Ready) []string {
	either := func(have bool, with, without string) string {
		if have {
			return with
		}
		return without
	}
	_, noCgroup := s.cgroup.Unified()
	return slices.Concat([]string{
		"namespaces",
		either(ready.Landlock > 0, fmt.Sprintf("Landlock %d", ready.Landlock), "no Landlock"),
		"seccomp",
		either(ready.EveryPort, "egress by name", "egress by name without nftables"),
		either(noCgroup == nil, "cgroup", "no cgroup"),
	}, s.walls.layers(), s.limits.layers())
}

// summarise tells the user what the session ran into.
func (s *session) summarise(timedOut bool) {
	if timedOut {
		s.notice("stopped after --timeout %s", s.Timeout)
	}
	s.list(refusalLines(s.gateway.Refusals(), s.unmentioned, s.Agent))
	s.list(s.stoppedLines())
	s.list(s.denials.lines())
	s.reportChanges()
	s.reportSightings()
	made := s.denials.newRepositories()
	for _, dir := range made[:min(len(made), maxListed)] {
		s.warn("%q was made as a repository, with any config, hooks and settings; read those before you open it outside the jail", strings.TrimPrefix(dir, s.project+"/"))
	}
	for _, path := range s.protector.planted() {
		s.warn("%q is new, and programs outside the jail will obey it; read it first", strings.TrimPrefix(path, s.project+"/"))
	}
}

func (s *session) stoppedLines() (lines []string) {
	latest, all := s.record.Stopped()
	waits := func(id string) bool {
		r, _ := s.service.Desk.Get(id) // then it does not
		return r.State == approval.Waiting
	}
	const shown = 5
	latest = latest[max(0, len(latest)-shown):]
	for _, e := range latest {
		lines = append(lines, fmt.Sprintf("stopped `%s` (%s, %s)", action.Printable(e.Subject, 70), e.Verdict, e.Rules[0]))
		if id, asked := strings.CutPrefix(e.Mend, enforce.ApproveCommand); asked && waits(id) {
			lines[len(lines)-1] += "; to let it pass once: " + e.Mend
		}
	}
	if all > len(latest) {
		lines = append(lines, fmt.Sprintf("and %d earlier; see `nemesis replay`", all-len(latest)))
	}
	return lines
}

// reportChanges does not wait for a first checkpoint that the command has outrun.
func (s *session) reportChanges() {
	select {
	case <-s.record.Checkpointed():
	default:
		s.notice("the command ended before its checkpoint was taken, so `nemesis undo` does not cover it")
		return
	}
	first, err := s.record.First()
	if err != nil {
		s.warn("this session has no first checkpoint: %s", action.Printable(err.Error(), 1000))
		return
	}
	if !s.outrunSince.IsZero() && !first.LastChange.Before(s.outrunSince) {
		s.warn("the project changed while its first checkpoint was being taken, so `nemesis undo` does not cover the command's first moments")
	}
	if s.Notices == io.Discard {
		return
	}
	changes, err := s.record.Changes(context.Background())
	var lost []string
	changes = slices.DeleteFunc(changes, func(c checkpoint.Change) bool {
		if c.Op == checkpoint.Lost {
			lost = append(lost, c.Path)
		}
		return c.Op == checkpoint.Lost
	})
	if err != nil {
		s.notice("the changes cannot be listed (%s); to undo the session: nemesis checkpoint restore %s", action.Printable(err.Error(), 1000), first.ID)
	} else if len(changes) > 0 {
		s.notice("%s; to undo the session: nemesis checkpoint restore %s (`nemesis undo` goes back one checkpoint)", changedFiles(changes), first.ID)
	}
	if obeyed := laterRun(changes); obeyed != nil {
		s.notice("read these before you build, push or start an agent outside the jail: %s", action.Printable(strings.Join(obeyed, ", "), 500))
	}
	if lost != nil {
		s.notice("gone, and not in the first checkpoint, since git ignores them: %s", action.Printable(strings.Join(lost, ", "), 200))
	}
}

// laterRun lists the changed files that build tools, CI or agents obey.
func laterRun(changes []checkpoint.Change) (names []string) {
	builds := strings.Fields(`package.json makefile gnumakefile justfile taskfile.yml build.rs setup.py pyproject.toml .gitlab-ci.yml .pre-commit-config.yaml lefthook.yml .envrc jenkinsfile`)
	for _, c := range changes {
		if c.Op != checkpoint.BringBack && (slices.Contains(builds, strings.ToLower(path.Base(c.Path))) || path.Ext(c.Path) == ".mk" || scan.IsInstructions(c.Path) ||
			slices.ContainsFunc([]string{"/.github/workflows/", "/.github/actions/", "/.circleci/", "/.husky/", "/.githooks/"}, func(dir string) bool { return strings.Contains("/"+c.Path, dir) })) {
			names = append(names, c.Path)
		}
	}
	return names
}

func changedFiles(changes []checkpoint.Change) string {
	var parts []string
	for _, sort := range []struct {
		undoneBy checkpoint.Op
		word     string
	}{{checkpoint.Revert, "modified"}, {checkpoint.Remove, "added"}, {checkpoint.BringBack, "deleted"}} {
		if n := len(slices.DeleteFunc(slices.Clone(changes), func(c checkpoint.Change) bool { return c.Op != sort.undoneBy })); n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", sort.word))
		}
	}
	if len(changes) == 1 {
		return fmt.Sprintf("1 file changed (%s: %s)", strings.TrimPrefix(parts[0], "1 "), action.Printable(changes[0].Path, 70))
	}
	return fmt.Sprintf("%d files changed (%s)", len(changes), strings.Join(parts, ", "))
}

func (s *session) list(lines []string) {
	for _, line := range lines[:min(len(lines), maxListed)] {
		s.notice("%s", line)
	}
	if len(lines) > maxListed {
		s.notice("and %d more", len(lines)-maxListed)
	}
}

func refusalLines(refusals []egress.Refusal, unmentioned egress.Allowlist, launched *agents.Agent) []string {
	var lines []string
	for _, refusal := range refusals {
		line := "refused " + refusal.Grant.Host
		if refusal.Allowed {
			line = "could not reach " + refusal.Grant.Host
		}
		if refusal.Grant.Port != 0 {
			line += fmt.Sprintf(":%d", refusal.Grant.Port)
		}
		if refusal.Why != "" {
			line += " (" + refusal.Why + ")"
		}
		if !refusal.Final {
			line += "; to allow it: " + flagFor(refusal.Grant, launched)
		}
		if !refusal.Aimed && !unmentioned.Resolves(refusal.Grant.Host) && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

// flagFor suggests an agent's whole profile for one of that agent's hosts.
func flagFor(grant egress.Grant, launched *agents.Agent) string {
	for _, agent := range agents.All {
		if hosts, _ := parseGrants(agent.Hosts); launched == nil && hosts.Resolves(grant.Host) {
			return "--agent " + agent.Name
		}
	}
	kind, value := grant.Words()
	return fmt.Sprintf("--allow-%s %s, or for good: nemesis allow %[1]s %[2]s", kind, value)
}
