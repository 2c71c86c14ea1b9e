package shell

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// maxRounds is how many items of a for loop are followed one by one.
const maxRounds = 256

// script interprets shell text. Like every function here that takes stdin, it
// returns the standard output.
func (s *shell) script(text, stdin string) string {
	script, err := parse(text)
	rest := ""
	switch {
	case err == nil:
	case errors.Is(err, ErrTooDeep), known(text) && !s.place.onDisk:
		s.fail(err)
	default: // it may well be valid once its unknown parts are filled in
		script, rest = parseStart(text)
	}
	out := s.follow(script, stdin)
	for line := range strings.Lines(rest) {
		if script, err := parse(line); s.spend(entryCost*len(line)) && err == nil {
			s.follow(script, stdin)
		} else if s.err != nil {
			break
		}
	}
	return out
}

func (s *shell) follow(script parsed, stdin string) string {
	outer, piece := s.source, s.piece
	defer func() { s.source, s.piece = outer, piece }()
	s.source = script.source
	s.texts++
	defer func() { s.texts-- }()
	return s.list(script.statements, stdin)
}

func (s *shell) list(statements []*syntax.Stmt, stdin string) string {
	var out strings.Builder
	for _, statement := range statements {
		s.begin(statement, false)
		if s.stranded != "" && !s.place.onDisk {
			left := s.subshell()
			left.dir, left.stranded, left.exitsOnError = s.stranded, "", true
			left.statement(statement, stdin)
		}
		out.WriteString(s.statement(statement, stdin))
	}
	return out.String()
}

// begin starts the piece that users' rules can match as text.
func (s *shell) begin(statement *syntax.Stmt, chained bool) {
	pipe, isBinary := statement.Cmd.(*syntax.BinaryCmd)
	s.piece = &action.Piece{Chained: chained, Piped: isBinary && (pipe.Op == syntax.Pipe || pipe.Op == syntax.PipeAll)}
	if s.texts == 1 && s.scripted {
		s.at = int(statement.Pos().Offset())
	}
	if from, to := statement.Pos().Offset(), min(statement.End().Offset(), uint(len(s.source))); from <= to {
		s.piece.Text = s.source[from:to]
	}
}

func (s *shell) block(statements []*syntax.Stmt, stdin string) string {
	// The list around the block has followed it where the shell may be stranded.
	stranded := s.stranded
	s.stranded = ""
	defer func() { s.stranded = cmp.Or(s.stranded, stranded) }()
	return s.nested(func() string { return s.list(statements, stdin) })
}

func (s *shell) statement(statement *syntax.Stmt, stdin string) string {
	if statement == nil || !s.spend(entryCost) {
		return ""
	}
	if statement.Background {
		s = s.subshell()
	}
	s.binary, s.args = "", nil
	clobber(statement)
	stdin, deliver := s.redirect(statement.Redirs, stdin)
	out := s.command(statement.Cmd, stdin)
	s.spend(len(out))
	return deliver(out)
}

func (s *shell) command(command syntax.Command, stdin string) string {
	switch c := command.(type) {
	case nil:
		s.announce("", nil)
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
		return s.choose(c, stdin)
	case *syntax.WhileClause:
		s.block(c.Cond, stdin)
		return s.either(stdin, c.Do)
	case *syntax.ForClause:
		return s.loop(c, stdin)
	case *syntax.FuncDecl:
		s.define(c, stdin)
	case *syntax.DeclClause:
		s.assign(c.Args)
		s.announce(c.Variant.Value, s.declared(c.Args))
		if !slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return a.Name != nil || a.Value == nil || a.Value.Lit() != "-p" }) {
			return s.environment()
		}
	case *syntax.TimeClause:
		return s.nested(func() string { return s.statement(c.Stmt, stdin) })
	case *syntax.CoprocClause:
		s.nested(func() string { return s.subshell().statement(c.Stmt, unknown) })
	default: // tests and arithmetic act only through their substitutions
		s.expander(command)
	}
	return ""
}

// choose follows only the branch that a known word selects, so that a script
// with subcommands is judged by the one that is called.
func (s *shell) choose(clause *syntax.CaseClause, stdin string) string {
	word := s.text(clause.Word)
	var branches [][]*syntax.Stmt
	certain := known(word)
	for _, item := range clause.Items {
		matched := false
		for _, pattern := range item.Patterns {
			glob, simple := plain(pattern)
			matches, err := path.Match(glob, strings.ReplaceAll(word, "/", "_"))
			if !simple || err != nil || strings.ContainsAny(glob, "/[") || item.Op != syntax.Break {
				s.text(pattern)
				certain = false
			}
			matched = matched || matches
		}
		if matched && certain {
			return s.block(item.Stmts, stdin)
		}
		if !certain {
			branches = append(branches, item.Stmts)
		}
	}
	return s.either(stdin, branches...)
}

func (s *shell) define(function *syntax.FuncDecl, stdin string) {
	if function.Name == nil { // zsh runs a function without a name at once
		s.block([]*syntax.Stmt{function.Body}, stdin)
		return
	}
	if s.functions == nil {
		s.functions = map[string]definition{}
	}
	s.functions[function.Name.Value] = definition{function.Body, s.source}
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
	repos := maps.Clone(s.repos)
	s.spend(entryCost * len(repos) * len(links))
	s.begin(links[0].X, true)
	out.WriteString(s.statement(links[0].X, stdin))
	for _, link := range links {
		s.begin(link.Y, true)
		if link.Op == syntax.OrStmt {
			succeeded := maps.Clone(s.repos)
			s.doubtRepos(repos)
			out.WriteString(s.either(stdin, []*syntax.Stmt{link.Y}))
			if leaves(link.Y) {
				s.stranded, s.repos = "", succeeded
			}
		} else {
			out.WriteString(s.statement(link.Y, stdin))
		}
	}
	return out.String()
}

// leaves recognises the `exit` of `cd dir || exit`, also at the end of a block.
func leaves(statement *syntax.Stmt) bool {
	switch c := statement.Cmd.(type) {
	case *syntax.Block:
		return len(c.Stmts) > 0 && leaves(c.Stmts[len(c.Stmts)-1])
	case *syntax.CallExpr:
		return len(c.Args) > 0 && among("exit return continue break die", c.Args[0].Lit())
	}
	return false
}

// either interprets branches of which at most one runs. Whatever they disagree
// about, among themselves or with what came before, becomes unknown.
func (s *shell) either(stdin string, branches ...[]*syntax.Stmt) string {
	before, repos := s.subshell(), maps.Clone(s.repos)
	s.spend(entryCost * len(repos) * len(branches))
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
		if s.functions == nil {
			s.functions = after.functions
		}
		maps.Copy(s.functions, after.functions)
		s.doubtRepos(repos)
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
		s.announce("", nil)
		return ""
	}
	if len(call.Assigns) > 0 {
		defer s.restore(call.Assigns)()
		s.assign(call.Assigns)
	}
	function, isFunction := s.functions[args[0]]
	if isFunction && slices.Contains(s.calling, args[0]) && s.piece.Piped {
		s.emit(action.Effect{Kind: action.Executes, Program: args[0], Traits: action.Recursive})
	}
	if !isFunction || slices.Contains(s.calling, args[0]) {
		return s.run(args, stdin)
	}
	if s.followed != nil {
		s.followed[function.body] = true
	}
	params, calling, source := s.params, s.calling, s.source
	defer func() { s.params, s.calling, s.source = params, calling, source }()
	s.params, s.calling, s.source = args[1:], append(slices.Clip(calling), args[0]), function.source
	return s.statement(function.body, stdin)
}

// declared spells the arguments of export and its kin, once they are assigned.
func (s *shell) declared(assigns []*syntax.Assign) []string {
	args := make([]string, len(assigns))
	for i, a := range assigns {
		switch {
		case a.Name == nil && a.Value != nil:
			args[i] = a.Value.Lit()
		case a.Name != nil && a.Naked:
			args[i] = a.Name.Value
		case a.Name != nil:
			args[i] = a.Name.Value + "=" + s.variables[a.Name.Value].Str
		}
	}
	return args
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
