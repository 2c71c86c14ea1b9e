package policy

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// Selector matches an effect. Without Effect it matches the run of a program;
// with it, the other keys describe the command that has that effect.
type Selector struct {
	Binary      []string        `json:"binary,omitempty" doc:"The program, without its folder and wrappers. * is any."`
	Words       []*Phrase       `json:"words,omitempty" doc:"Subcommands and flags, of which one phrase must hold. Help and dry runs never match."`
	Effect      *EffectSelector `json:"effect,omitempty" doc:"What the command or tool would do."`
	Subcommands []string        `json:"subcommands,omitempty" doc:"The first positional words, in order."`
	Flags       *Flags          `json:"flags,omitempty" doc:"Flags, without their dashes."`
	Arguments   []*Argument     `json:"arguments,omitempty" doc:"Each must match a positional word."`
	RawPattern  *Pattern        `json:"rawPattern,omitempty" doc:"Searched for in the text of the pipeline."`
	FullPattern *Pattern        `json:"fullCommandPattern,omitempty" doc:"The same as rawPattern."`
	Piped       *bool           `json:"hasPipes,omitempty"`
	Redirected  *bool           `json:"hasRedirects,omitempty"`
	Chained     *bool           `json:"hasLogicalOperators,omitempty"`
	AnySegment  *Selector       `json:"anySegment,omitempty" doc:"Holds for some command of the pipeline."`
	Context     *Context        `json:"contextChecks,omitempty"`

	// wholePipeline takes the words of the later commands for arguments too.
	wholePipeline bool
}

// Flags tests a command's flags.
type Flags struct {
	AnyOf     []string   `json:"anyOf,omitzero"`
	AllOf     []string   `json:"allOf,omitempty"`
	NoneOf    []string   `json:"noneOf,omitempty"`
	AllGroups [][]string `json:"allGroups,omitempty" doc:"Each list must have one of its flags present."`
}

// Argument tests a command's positional words.
type Argument struct {
	Pattern     *Pattern `json:"pattern,omitempty"`
	AnyPosition *bool    `json:"anyPosition,omitempty"`
	Position    *int     `json:"position,omitempty" doc:"Counts from 0. Read only with anyPosition: false."`
}

// Context tests the surroundings.
type Context struct {
	GitBranch   []string `json:"gitBranch,omitzero" doc:"The branch that is checked out."`
	Production  *bool    `json:"isProduction,omitempty" doc:"True unless NODE_ENV is set to something other than production."`
	Permissions Ignored  `json:"hasPermissions,omitempty" doc:"Has no effect."`
}

func (s *Selector) validate(*decoder) error {
	if s.Binary != nil && len(s.Binary) == 0 || s.Words != nil && len(s.Words) == 0 {
		return errors.New("an empty list of binary or words matches nothing; fill it in, or remove it")
	}
	return nil
}

func (a *Argument) validate(d *decoder) error {
	if a.Position != nil && (a.AnyPosition == nil || *a.AnyPosition) {
		d.notice("position has no effect without `anyPosition: false`")
	}
	return nil
}

// trial is one effect on trial, among those of its action.
type trial struct {
	*action.Effect
	facts Facts
	// pipelines holds the runs of each piece.
	pipelines func() map[*action.Piece][]*action.Effect
	// detail is what the last state that held had to say.
	detail string
}

// holds asks about state last, so that it is looked up only if the verdict depends on it.
func (s *Selector) holds(t *trial) bool {
	if s.Effect == nil && t.Kind != action.Runs {
		return false
	}
	return s.describes(t)
}

func (s *Selector) describes(t *trial) bool {
	piece := t.Piece
	if piece == nil {
		piece = &action.Piece{}
	}
	return (s.Effect == nil || s.Effect.admits(t.Effect)) &&
		s.names(t.Binary) &&
		(s.Words == nil || anyPhrase(s.Words, t.Args)) &&
		agrees(s.Piped, piece.Piped) && agrees(s.Redirected, piece.Redirected) && agrees(s.Chained, piece.Chained) &&
		s.takes(t) &&
		s.RawPattern.finds(piece.Text) && s.FullPattern.finds(piece.Text) &&
		(s.AnySegment == nil || s.AnySegment.inPipeline(t)) &&
		(s.Context == nil || s.Context.holds(t)) &&
		(s.Effect == nil || s.Effect.confirms(t))
}

func agrees(want *bool, have bool) bool { return want == nil || *want == have }

// programKey ignores letter case, as macOS and Windows do when they find a program.
func programKey(binary string) string {
	return strings.TrimSuffix(strings.ToLower(path.Base(binary)), ".exe")
}

func (s *Selector) names(binary string) bool {
	key := programKey(binary)
	return s.Binary == nil || slices.ContainsFunc(s.Binary, func(name string) bool { return name == "*" || programKey(name) == key })
}

func (s *Selector) inPipeline(t *trial) bool {
	return slices.ContainsFunc(t.pipelines()[t.Piece], func(run *action.Effect) bool {
		return !t.facts.Failed() && s.describes(&trial{Effect: run, facts: t.facts, pipelines: t.pipelines})
	})
}

// takes tests the keys that split arguments into flags and positional words.
func (s *Selector) takes(t *trial) bool {
	if s.Subcommands == nil && s.Flags == nil && s.Arguments == nil {
		return true
	}
	args := t.Args
	if s.wholePipeline {
		args = nil
		for _, run := range t.pipelines()[t.Piece] {
			args = append(args, run.Args...)
			if run != t.Effect {
				args = append(args, run.Binary)
			}
		}
	}
	flags, words := split(args)
	return len(words) >= len(s.Subcommands) && slices.Equal(words[:len(s.Subcommands)], s.Subcommands) &&
		(s.Flags == nil || s.Flags.holds(flags)) &&
		!slices.ContainsFunc(s.Arguments, func(a *Argument) bool { return !a.holds(words) })
}

// split knows no program's options, so a flag's value is a positional word.
func split(args []string) (flags, words []string) {
	for _, arg := range args {
		switch {
		case strings.HasPrefix(arg, "--"):
			name, _, _ := strings.Cut(arg[2:], "=")
			flags = append(flags, name)
		case len(arg) > 1 && arg[0] == '-':
			flags = append(append(flags, arg[1:]), strings.Split(arg[1:], "")...)
		case arg != "":
			words = append(words, arg)
		}
	}
	return flags, words
}

func (f *Flags) holds(flags []string) bool {
	present := func(name string) bool { return slices.Contains(flags, strings.TrimLeft(name, "-")) }
	some := func(names []string) bool { return slices.ContainsFunc(names, present) }
	return (f.AnyOf == nil || some(f.AnyOf)) && !some(f.NoneOf) &&
		!slices.ContainsFunc(f.AllOf, func(name string) bool { return !present(name) }) &&
		!slices.ContainsFunc(f.AllGroups, func(group []string) bool { return !some(group) })
}

func (a *Argument) holds(words []string) bool {
	switch {
	case a.AnyPosition == nil || *a.AnyPosition:
		return slices.ContainsFunc(words, a.Pattern.finds)
	case a.Position == nil:
		return true
	case *a.Position >= len(words):
		return a.Pattern.finds("")
	}
	return a.Pattern.finds(words[*a.Position])
}

func (c *Context) holds(t *trial) bool {
	return agrees(c.Production, t.facts.Production()) && (c.GitBranch == nil || slices.Contains(c.GitBranch, t.facts.Branch(t.Effect)))
}
