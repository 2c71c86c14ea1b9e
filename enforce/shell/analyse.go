// Package shell works out what a command line would do. It interprets the
// syntax tree with values that may be unknown, and never runs any part of it.
package shell

import (
	"context"
	"errors"
	"maps"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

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
	Lookup    func(variable string) (string, bool)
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
	depth   int
	work    int
	err     error
}

// shell is the state of one shell process.
type shell struct {
	*analysis
	dir       string
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// calling lists the functions that are running, to cut recursion short.
	calling []string
	params  []string
}

// Analyse returns the effects of a command, in order. Every branch counts,
// whether or not it would be taken.
func Analyse(ctx context.Context, command string, world World) ([]action.Effect, error) {
	if len(command) > maxCommand {
		return nil, ErrTooLong
	}
	a := &analysis{World: world, ctx: ctx, files: map[string]string{}, folders: map[string]bool{}, repos: map[string]repoChanges{}}
	s := &shell{analysis: a, dir: world.Dir, variables: map[string]expand.Variable{}}
	// A mark in the command itself must not pass for one of ours.
	s.script(strings.Map(withoutMarks, command), "")
	return a.effects, a.err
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
	if effect.Dir == "" {
		effect.Dir = s.dir
	}
	if effect.Kind != action.Delete && !known(effect.Dir) || !known(effect.Target) {
		effect.Unresolved = true
	}
	effect.Dir, effect.Target, effect.Remote = spell(effect.Dir), spell(effect.Target), spell(effect.Remote)
	if s.spend(16 * entryCost) {
		s.effects = append(s.effects, effect)
	}
}
