package policy

import (
	"errors"
	"maps"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// Facts answers questions about the real world, for one action.
type Facts interface {
	Content
	// Holds reports whether the effect is in one of [States], and describes how.
	Holds(state string, e *action.Effect) (detail string, holds bool)
	// Touches reports whether the effect reaches a file that a glob names.
	Touches(glob string, e *action.Effect) bool
	// Branch is the one checked out where the effect happens.
	Branch(e *action.Effect) string
	Production() bool
	// Failed reports that a question could not be answered, or that time is up.
	Failed() bool
}

// States are the traits that must be looked up, with their meaning.
var States = map[string]string{
	"project":        "The target lies in the project, or in another worktree of its repository.",
	"temporary":      "The target lies in a temp or cache folder.",
	"outside":        "The target is neither of those. In a jail, nothing is.",
	"new-setting":    "The target does not exist yet, is not sensitive, and lies in a hidden folder of the home.",
	"system":         "The target lies in a system folder, such as /etc or /usr.",
	"whole-system":   "The target is /, a top system folder, or everything in one.",
	"whole-home":     "The target is a home folder, or everything in one.",
	"device":         "The target is a disk, or the kernel's memory.",
	"unsaved":        "Files would be lost whose content no commit holds. Build output does not count.",
	"data":           "A database, a secret or ignored data would be lost.",
	"repository":     "A repository's history would be lost.",
	"secret":         "The target holds secrets.",
	"git-hook":       "The target is run or obeyed by git.",
	"agent-settings": "The target is an agent's settings.",
	"editor-task":    "The target is run by an editor.",
	"start-up":       "The target runs at log-in, at boot or on a schedule, or grants access.",
	"nemesis":        "The target is nemesis's program, policy or state, or holds its hook; or it is nemesis, run under another name.",
	"login":          "The dashboard's token is read, copied or named to a program, alone or with its folder.",
	"default-branch": "A push updates the remote's default branch.",
	"shared-branch":  "A push updates a long-lived branch, such as develop or release/2.",
	"malicious":      "The file, as it would be after the write, is malicious.",
	"suspicious":     "The file, as it would be after the write, is suspicious.",
	"tracked":        "Git tracks the target, or something in it.",
	"many-files":     "The command takes 20 or more tracked files, or at least 5 that are half of all.",
	"lost-commits":   "A branch would lose commits.",
}

// EffectSelector tests an effect.
type EffectSelector struct {
	Kind    []EffectKind `json:"kind" doc:"One of them."`
	All     []Trait      `json:"all,omitempty" doc:"Traits that must all hold."`
	Any     []Trait      `json:"any,omitempty" doc:"Traits of which one must hold."`
	None    []Trait      `json:"none,omitempty" doc:"Traits that must not hold."`
	Target  *Pattern     `json:"target,omitempty" doc:"Searched for in the absolute path, address, ref, statement or name."`
	Path    []string     `json:"path,omitempty" doc:"Globs, relative to the project or starting with / or ~/."`
	Content *Pattern     `json:"content,omitempty" doc:"A write adds a match to its file."`
	Query   *Query       `json:"query,omitempty" doc:"A write adds a match to its file."`
}

// EffectKind is one of [action.EffectKinds].
type EffectKind action.EffectKind

func (EffectKind) choices() []string {
	var names []string
	for _, kind := range action.EffectKinds {
		names = append(names, string(kind.Name))
	}
	return names
}

// Trait is one of [action.TraitNames] or [States].
type Trait string

func (Trait) choices() []string {
	names := slices.Collect(maps.Keys(States))
	for _, trait := range action.TraitNames {
		names = append(names, trait.Name)
	}
	slices.Sort(names)
	return names
}

func (s *EffectSelector) validate(*decoder) error {
	if slices.ContainsFunc(s.Path, func(glob string) bool { return !doublestar.ValidatePattern(glob) }) {
		return errors.New("path is not a valid glob; close its [ or {")
	}
	return nil
}

// admits makes the tests that need no state. Those that do pass for now.
func (s *EffectSelector) admits(e *action.Effect) bool {
	has := func(t Trait) bool { return e.Has(action.TraitNamed(string(t))) }
	lacks := func(t Trait) bool { return action.TraitNamed(string(t)) != 0 && !has(t) }
	return (s.Kind == nil || slices.Contains(s.Kind, EffectKind(e.Kind))) &&
		!slices.ContainsFunc(s.All, lacks) && !slices.ContainsFunc(s.None, has) &&
		(s.Any == nil || slices.ContainsFunc(s.Any, func(t Trait) bool { return !lacks(t) })) && s.Target.finds(e.Target)
}

// confirms makes the remaining tests.
func (s *EffectSelector) confirms(t *trial) bool {
	holds := func(trait Trait) bool {
		if named := action.TraitNamed(string(trait)); named != 0 {
			return t.Has(named)
		}
		detail, holds := t.facts.Holds(string(trait), t.Effect)
		if holds {
			t.detail = detail
		}
		return holds
	}
	return (s.Path == nil || slices.ContainsFunc(s.Path, func(glob string) bool { return t.facts.Touches(glob, t.Effect) })) &&
		!slices.ContainsFunc(s.All, func(trait Trait) bool { return !holds(trait) }) &&
		(s.Any == nil || slices.ContainsFunc(s.Any, holds)) && !slices.ContainsFunc(s.None, holds) && s.addsContent(t)
}
