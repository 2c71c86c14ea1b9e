package shell

import (
	"reflect"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// maxRounds is how many items of a for loop are followed one by one.
const maxRounds = 256

// script interprets shell text. Like every function here that takes stdin, it
// returns the standard output.
func (s *shell) script(text, stdin string) string {
	statements, err := parse(text)
	// Text with unknown parts may well parse once they are filled in.
	if err != nil && known(text) {
		s.fail(err)
	}
	return s.list(statements, stdin)
}

func (s *shell) list(statements []*syntax.Stmt, stdin string) string {
	var out strings.Builder
	for _, statement := range statements {
		out.WriteString(s.statement(statement, stdin))
	}
	return out.String()
}

func (s *shell) block(statements []*syntax.Stmt, stdin string) string {
	return s.nested(func() string { return s.list(statements, stdin) })
}

func (s *shell) statement(statement *syntax.Stmt, stdin string) string {
	if statement == nil || !s.spend(entryCost) {
		return ""
	}
	if statement.Background {
		s = s.subshell()
	}
	stdin, deliver := s.redirect(statement.Redirs, stdin)
	out := s.command(statement.Cmd, stdin)
	s.spend(len(out))
	return deliver(out)
}

func (s *shell) command(command syntax.Command, stdin string) string {
	switch c := command.(type) {
	case nil:
		return stdin // as in $(<file)
	case *syntax.CallExpr:
		return s.simple(c, stdin)
	case *syntax.BinaryCmd:
		return s.chain(c, stdin)
	case *syntax.Block:
		return s.block(c.Stmts, stdin)
	case *syntax.Subshell:
		return s.subshell().block(c.Stmts, stdin)
	case *syntax.IfClause:
		var branches [][]*syntax.Stmt
		for ; c != nil; c = c.Else {
			s.block(c.Cond, stdin)
			branches = append(branches, c.Then)
		}
		return s.either(stdin, branches...)
	case *syntax.CaseClause:
		s.text(c.Word)
		var branches [][]*syntax.Stmt
		for _, item := range c.Items {
			s.fields(item.Patterns)
			branches = append(branches, item.Stmts)
		}
		return s.either(stdin, branches...)
	case *syntax.WhileClause:
		s.block(c.Cond, stdin)
		return s.either(stdin, c.Do)
	case *syntax.ForClause:
		return s.loop(c, stdin)
	case *syntax.FuncDecl:
		s.define(c, stdin)
	case *syntax.DeclClause:
		s.assign(c.Args)
	case *syntax.TimeClause:
		return s.nested(func() string { return s.statement(c.Stmt, stdin) })
	case *syntax.CoprocClause:
		s.nested(func() string { return s.subshell().statement(c.Stmt, unknown) })
	default: // tests and arithmetic act only through their substitutions
		s.expander(command)
	}
	return ""
}

func (s *shell) define(function *syntax.FuncDecl, stdin string) {
	if function.Name == nil { // zsh runs a function without a name at once
		s.block([]*syntax.Stmt{function.Body}, stdin)
		return
	}
	if s.functions == nil {
		s.functions = map[string]*syntax.Stmt{}
	}
	s.functions[function.Name.Value] = function.Body
}

// chain interprets a pipeline or an and-or list. Those lean left, and are walked
// in a loop so that a long one takes no stack.
func (s *shell) chain(last *syntax.BinaryCmd, stdin string) string {
	isPipe := func(c *syntax.BinaryCmd) bool { return c.Op == syntax.Pipe || c.Op == syntax.PipeAll }
	links := []*syntax.BinaryCmd{last}
	for {
		left := links[len(links)-1].X
		inner, chained := left.Cmd.(*syntax.BinaryCmd)
		if !chained || isPipe(inner) != isPipe(last) || len(left.Redirs) > 0 {
			break
		}
		links = append(links, inner)
	}
	slices.Reverse(links)
	if isPipe(last) {
		out := s.subshell().statement(links[0].X, stdin)
		for _, link := range links {
			out = s.subshell().statement(link.Y, out)
		}
		return out
	}
	var out strings.Builder
	out.WriteString(s.statement(links[0].X, stdin))
	for _, link := range links {
		if link.Op == syntax.OrStmt {
			out.WriteString(s.either(stdin, []*syntax.Stmt{link.Y}))
		} else {
			out.WriteString(s.statement(link.Y, stdin))
		}
	}
	return out.String()
}

// either interprets branches of which at most one runs. Whatever they disagree
// about, among themselves or with what came before, becomes unknown.
func (s *shell) either(stdin string, branches ...[]*syntax.Stmt) string {
	before := s.subshell()
	var out strings.Builder
	for _, branch := range branches {
		after := before.subshell()
		out.WriteString(after.block(branch, stdin))
		if after.dir != before.dir {
			s.dir = unknown
		}
		for name, value := range after.variables {
			if reflect.DeepEqual(value, before.variables[name]) {
				continue
			}
			if other := s.Get(name); other.Str != unknown || s.variables[name].Set {
				value = scalar(derived(value.String(), other.String()))
			}
			s.variables[name] = value
		}
		for name, body := range after.functions {
			s.define(&syntax.FuncDecl{Name: &syntax.Lit{Value: name}, Body: body}, "")
		}
	}
	return out.String()
}

func (s *shell) loop(loop *syntax.ForClause, stdin string) string {
	words, overWords := loop.Loop.(*syntax.WordIter)
	if !overWords {
		s.expander(loop.Loop)
		return s.either(stdin, loop.Do)
	}
	items := s.params
	if words.InPos.IsValid() {
		items = s.fields(words.Items)
	}
	if len(items) > maxRounds {
		items = append(items[:maxRounds:maxRounds], derived(items...))
	}
	var out strings.Builder
	for _, item := range items {
		s.variables[words.Name.Value] = scalar(item)
		out.WriteString(s.block(loop.Do, stdin))
	}
	return out.String()
}

// simple interprets assignments and the command that follows them.
func (s *shell) simple(call *syntax.CallExpr, stdin string) string {
	args := s.fields(call.Args)
	if len(args) == 0 {
		s.assign(call.Assigns)
		return ""
	}
	if len(call.Assigns) > 0 {
		defer s.restore(call.Assigns)()
		s.assign(call.Assigns)
	}
	body, isFunction := s.functions[args[0]]
	if !isFunction || slices.Contains(s.calling, args[0]) {
		return s.run(args, stdin)
	}
	params, calling := s.params, s.calling
	defer func() { s.params, s.calling = params, calling }()
	s.params, s.calling = args[1:], append(slices.Clip(calling), args[0])
	return s.statement(body, stdin)
}

// restore returns a function that undoes the assignments.
func (s *shell) restore(assigns []*syntax.Assign) func() {
	saved := map[string]expand.Variable{}
	for _, assign := range assigns {
		saved[assign.Name.Value] = s.variables[assign.Name.Value]
	}
	return func() {
		for name, value := range saved {
			if s.variables[name] = value; !value.Set {
				delete(s.variables, name)
			}
		}
	}
}

// redirect returns a statement's input, and a function that sends its output
// where it belongs and returns what is left for the pipe.
func (s *shell) redirect(redirects []*syntax.Redirect, stdin string) (string, func(string) string) {
	deliver := func(out string) string { return out }
	for _, r := range redirects {
		standard := r.N == nil || r.N.Value == "0" || r.N.Value == "1"
		if sink, ok := outputProcess(r.Word); ok && standard {
			deliver = func(out string) string { return s.subshell().block(sink.Stmts, out) }
			continue
		}
		word := s.text(r.Word)
		switch r.Op {
		case syntax.Hdoc, syntax.DashHdoc:
			stdin = s.document(r)
		case syntax.WordHdoc:
			stdin = word + "\n"
		case syntax.RdrIn, syntax.RdrInOut:
			stdin = s.read(word, stdin)
		case syntax.DplIn, syntax.DplOut:
		default:
			if standard && word != "/dev/stdout" {
				deliver = func(out string) string {
					s.write(word, out, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
					return ""
				}
			}
		}
	}
	return stdin, deliver
}

// outputProcess recognises >(command).
func outputProcess(word *syntax.Word) (*syntax.ProcSubst, bool) {
	if word == nil || len(word.Parts) != 1 {
		return nil, false
	}
	process, ok := word.Parts[0].(*syntax.ProcSubst)
	return process, ok && process.Op == syntax.CmdOut
}
