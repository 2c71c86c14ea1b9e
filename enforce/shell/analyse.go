// Package shell works out what a tool call would do. It interprets a command's
// syntax tree with values that may be unknown, and never runs any part of it.
package shell

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	shellsyntax "mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	maxCommand = 1 << 20
	maxNesting = 32
	// maxWork bounds the text that one analysis produces, in bytes.
	maxWork = 64 << 20
)

// Errors for commands past a limit.
var (
	ErrTooLong  = errors.New("the command is longer than the limit of 1 MiB; put the text in a file")
	ErrTooDeep  = errors.New("the command is nested deeper than the limit of 32 levels; simplify it")
	ErrTooLarge = errors.New("the command expands to more than the limit of 64 MiB; simplify it")
)

// World is what a command starts in.
type World struct {
	Files     rootfs.Host
	Home, Dir string
	Env       []string
	// FoldsCase says that letter case does not tell files apart.
	FoldsCase bool
	// IsSecret reports whether an absolute path or glob holds secrets.
	IsSecret func(path string) bool
	// Loaded, if set, is given each script that is read from disk.
	Loaded func(text []byte)
}

// analysis is shared by every shell that a command starts.
type analysis struct {
	World
	ctx     context.Context //nolint:containedctx // lives as long as one call
	effects []action.Effect
	// files holds what the command has written, and folders what it has made.
	files   map[string]string
	folders map[string]bool
	repos   map[string]repoChanges
	// moved and linked say where the command has moved things from, and what its new links lead to.
	moved, linked []redirection
	// copies are the names that the command has given to nemesis.
	copies map[string]bool
	// hidden are the texts that have been decoded.
	hidden []string
	// fetched is the last address that something came from.
	fetched string
	// at is the offset of the present statement in the outermost text, and gated says that it waits for a date.
	at    int
	gated bool
	// scripted says that the outermost text is shell. texts counts those that are being followed.
	scripted bool
	texts    int
	// followed, if it is kept, has the bodies of the functions that have been called.
	followed map[*shellsyntax.Stmt]bool
	// unfamiliar are the programs that have been reported as such.
	unfamiliar map[string]bool
	// secrets names what has been read, for the reason of a verdict.
	secrets []string
	depth   int
	work    int
	err     error
}

// place is where commands run, and where their text comes from.
type place struct {
	// elsewhere is another machine or a container, whose files cannot be seen.
	elsewhere bool
	// disposable is a new container, whose files do not matter.
	disposable bool
	// onDisk is a script that was there before. Its author had knowledge that the
	// guard lacks, so what cannot be resolved or parsed in it is passed over.
	onDisk bool
}

// shell is the state of one shell process.
type shell struct {
	*analysis
	dir string
	// stranded is where the shell still is, if a cd to a missing folder has failed.
	stranded     string
	exitsOnError bool
	variables    map[string]expand.Variable
	functions    map[string]definition
	// pushed is the stack of pushd.
	pushed []string
	// calling lists the functions that are running, to cut recursion short.
	calling []string
	params  []string
	// source is the text being interpreted, and piece the present pipeline in it.
	source string
	piece  *action.Piece
	place  place
	// binary and args are the command that is running.
	binary string
	args   []string
}

// definition is a function, with the text that it came from.
type definition struct {
	body   *shellsyntax.Stmt
	source string
}

// Analyse returns the effects of an action, in order. Every branch of a command
// counts, whether or not it would be taken.
func Analyse(ctx context.Context, a action.Action, world World) ([]action.Effect, error) {
	s := newShell(ctx, world)
	switch {
	case a.Searched && !s.exists(a.Subject):
		return nil, errors.New("its file does not exist, and the tool would guess at another; give the file's absolute path")
	case a.Kind != action.Run:
		s.tool(a, a.Subject)
		for _, other := range a.Others {
			s.tool(a, other)
		}
	case len(a.Subject) > maxCommand:
		return nil, ErrTooLong
	default:
		// A mark in the command itself must not pass for one of ours.
		s.show(s.script(strings.Map(withoutMarks, a.Subject), ""), "")
	}
	return s.effects, s.err
}

// AnalyseScript returns the effects of a shell script called name, as far as it can be read.
func AnalyseScript(ctx context.Context, name, text string, world World) ([]action.Effect, error) {
	s := newShell(ctx, world)
	s.scripted, s.place.onDisk, s.variables["0"] = true, true, scalar(name)
	s.params, s.followed = []string{unknown, unknown, unknown}, map[*shellsyntax.Stmt]bool{}
	s.script(Unmarked(text), "")
	// Whoever sources it may call those that it does not.
	for _, name := range slices.Sorted(maps.Keys(s.functions)) {
		if s.followed[s.functions[name].body] {
			continue
		}
		sub := s.subshell()
		sub.calling = []string{name}
		sub.follow(parsed{[]*shellsyntax.Stmt{s.functions[name].body}, s.functions[name].source}, "")
	}
	return s.effects, s.err
}

// AnalyseCode is AnalyseScript for another language. The tree is that of an [Unmarked] text.
func AnalyseCode(ctx context.Context, name string, language syntax.Language, tree *syntax.Tree, world World) ([]action.Effect, error) {
	s := newShell(ctx, world)
	s.variables["0"] = scalar(name)
	s.walk(call{name: string(language)}, language, tree, true)
	return s.effects, s.err
}

// Unmarked returns a text of the same length, in which nothing can pass for one of the analysis's marks.
func Unmarked(text string) string { return strings.ReplaceAll(text, markPrefix, "\xef\xa2") }

func newShell(ctx context.Context, world World) *shell {
	a := &analysis{World: world, ctx: ctx, files: map[string]string{}, folders: map[string]bool{}, copies: map[string]bool{}, unfamiliar: map[string]bool{}, repos: map[string]repoChanges{}}
	a.effects = make([]action.Effect, 0, 8)
	if world.Dir == action.Unknown {
		world.Dir = unknown
	}
	return &shell{analysis: a, dir: world.Dir, variables: map[string]expand.Variable{}, piece: &action.Piece{}}
}

// subshell returns a copy whose changes do not reach s.
func (s *shell) subshell() *shell {
	sub := *s
	sub.variables, sub.functions = maps.Clone(s.variables), maps.Clone(s.functions)
	s.spend(entryCost * (len(s.variables) + len(s.functions)))
	return &sub
}

func (a *analysis) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// entryCost is the work charged for a statement or a copied variable.
const entryCost = 16

// spend accounts for work, and reports whether the analysis may go on.
func (a *analysis) spend(bytes int) bool {
	const checkEvery = 1 << 16
	before := a.work
	if a.work += bytes; a.work > maxWork {
		a.fail(ErrTooLarge)
	}
	if before/checkEvery != a.work/checkEvery && a.ctx.Err() != nil {
		a.fail(context.Cause(a.ctx))
	}
	return a.err == nil
}

// nested runs body one level deeper.
func (a *analysis) nested(body func() string) string {
	if a.depth++; a.depth > maxNesting {
		a.fail(ErrTooDeep)
	}
	defer func() { a.depth-- }()
	if a.err != nil {
		return ""
	}
	return body()
}

// emit records an effect, spelling out what is unknown in it.
func (s *shell) emit(effect action.Effect) {
	effect.Dir, effect.Binary, effect.Args, effect.Piece = s.dir, s.binary, s.args, s.piece
	if effect.At = s.at; effect.Has(action.Downloaded) {
		effect.Origin = spell(s.fetched)
	} else if effect.Has(action.Leaking) {
		effect.Origin = spell(s.lastSecret())
	}
	isPath, isRef := effect.Kind.OnFiles(), effect.Kind == action.Pushes || effect.Kind == action.Rewinds
	effect.Traits |= action.Gated.If(s.gated) | action.Elsewhere.If(s.place.elsewhere) |
		action.Unresolved.If((isPath || isRef) && !known(effect.Target) || isRef && !known(s.dir)) |
		action.Wildcard.If(isPath && strings.ContainsAny(effect.Target, "*?["))
	merelyUnknown := effect.Has(action.Unresolved) && !effect.Has(action.Hidden) && !strings.Contains(effect.Target, passed)
	if s.place.onDisk && merelyUnknown || s.place.disposable && (isPath || effect.Kind == action.Signals) {
		return
	}
	effect.Dir, effect.Target, effect.Remote = spell(effect.Dir), spell(effect.Target), spell(effect.Remote)
	if s.spend(4*entryCost + len(effect.Target)) {
		s.effects = append(s.effects, effect)
	}
}

// touch emits an effect on each named file.
func (s *shell) touch(kind action.EffectKind, program string, traits action.Traits, names ...string) {
	for _, name := range names {
		if name == "" {
			continue
		}
		effect := action.Effect{Kind: kind, Program: program, Traits: traits}
		effect.Traits |= action.Weakening.If((kind == action.Deletes || program == "git rm") && isTest(name))
		root, globs, selects := strings.Cut(name, found)
		if effect.Target = s.path(root); selects {
			effect.Names, effect.Traits = strings.Split(spell(globs), found), effect.Traits|action.Recursive|action.Wildcard
		}
		s.emit(s.located(effect))
	}
}

// execute notes that a file runs.
func (s *shell) execute(name string, traits action.Traits) {
	if !standardInput[name] && known(name) {
		s.emit(action.Effect{Kind: action.Executes, Program: s.binary, Traits: traits, Target: path.Clean(s.path(name))})
	}
}

// opaque notes code that runs unread.
func (s *shell) opaque(program string, traits action.Traits) {
	s.emit(action.Effect{Kind: action.Executes, Program: spell(program), Traits: action.Unresolved | traits})
}

// show is output that reaches the model, or the clipboard.
func (s *shell) show(output, program string) {
	if strings.ContainsAny(output, secret+token) {
		s.emit(action.Effect{Kind: action.Reveals, Program: program, Target: s.lastSecret()})
	}
}
