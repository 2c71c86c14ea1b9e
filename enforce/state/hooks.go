package state

import (
	"bytes"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

func (s *State) hookFiles() []string {
	if s.Hooks == nil {
		return nil
	}
	return s.Hooks()
}

// unhooks reports whether an effect on a target could take the hook away from an agent.
func (s *State) unhooks(e *action.Effect, target string) bool {
	if s.installsHook(target) {
		// Of settings that the hook shares, the rest are only asked about.
		return e.Kind != action.Writes || e.Edits == nil || !install.KeepsHooks(target, s.Before(e), s.After(e))
	}
	// The folder of a project, or a home, has rules of its own.
	if e.Kind == action.Writes || e.Kind == action.Deletes && !e.Has(action.Recursive) && !s.isLink(target) ||
		rootfs.Within(s.Project, target) || rootfs.Within(s.home(), target) {
		return false
	}
	return slices.ContainsFunc(s.hookFiles(), func(file string) bool {
		return rootfs.Within(file, target) && selects(e, target, file) && s.exists(file)
	}) ||
		e.Names == nil && slices.ContainsFunc([]string{"settings.json", "settings.local.json", "hooks.json"}, func(name string) bool { return s.installsHook(target + "/" + name) })
}

func (s *State) isLink(name string) bool {
	mode, _ := s.mode(name)
	return mode&fs.ModeSymlink != 0
}

func (s *State) installsHook(file string) bool {
	const maxSettings = 4 << 20
	if slices.Contains(s.hookFiles(), file) {
		return s.exists(file)
	}
	if row := policy.Match(file, s.home()); row == nil || row.Role != "agent-settings" {
		return false
	}
	content, _ := s.Files.Head(file, maxSettings)
	return bytes.Contains(content, []byte("nemesis-hook"))
}

// disguised finds a program that is nemesis under another name, which the rule about its commands would not know.
func (s *State) disguised(e *action.Effect) string {
	if !e.Has(action.Direct) || strings.EqualFold(path.Base(e.Target), "nemesis") {
		return ""
	}
	const compared = 4096 // Go puts the build's id there
	for _, own := range s.Own {
		if path.Base(own) != "nemesis" {
			continue
		}
		ours, err := s.Files.Head(own, compared)
		if theirs, _ := s.Files.Head(e.Target, compared); err == nil && len(ours) == compared && bytes.Equal(ours, theirs) {
			return e.Target
		}
	}
	return ""
}
