package sandbox

import (
	"fmt"
	"slices"
	"strings"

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
	return []string{
		"namespaces",
		either(ready.Landlock > 0, fmt.Sprintf("Landlock %d", ready.Landlock), "no Landlock"),
		"seccomp",
		either(ready.EveryPort, "egress by name", "egress by name without nftables"),
		either(s.jail.HasCgroup(), "cgroup", "no cgroup"),
	}
}

// summarise tells the user what the session ran into.
func (s *session) summarise(timedOut bool) {
	if timedOut {
		s.notice("stopped after --timeout %s", s.Timeout)
	}
	s.list(refusalLines(s.gateway.Refusals(), s.unmentioned, s.Agent))
	for _, path := range s.protector.planted() {
		fmt.Fprintf(s.Warnings, "nemesis: %q is new, and programs outside the jail will obey it; read it first\n", strings.TrimPrefix(path, s.project+"/"))
	}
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
		if !unmentioned.Resolves(refusal.Grant.Host) && !slices.Contains(lines, line) {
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
	return grant.Flag()
}
