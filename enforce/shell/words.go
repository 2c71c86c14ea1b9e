package shell

import (
	"io"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

func scalar(value string) expand.Variable {
	return expand.Variable{Set: true, Kind: expand.String, Str: value}
}

// Get implements [expand.Environ]. A variable that nothing has set is unknown:
// the user's shell start-up files may set it.
func (s *shell) Get(name string) expand.Variable {
	if value, set := s.variables[name]; set {
		s.spend(len(value.Str) + len(value.List))
		return value
	}
	switch position, err := strconv.Atoi(name); {
	case err == nil && position > 0 && position <= len(s.params):
		return scalar(s.params[position-1])
	case err == nil && position > 0, name == "IFS":
		return expand.Variable{}
	case name == "@" || name == "*":
		return expand.Variable{Set: true, Kind: expand.Indexed, List: append([]string{}, s.params...)}
	case name == "HOME":
		return scalar(s.Home)
	case name == "BASH_SOURCE":
		return s.Get("0")
	case name == "PWD":
		return scalar(s.dir)
	case name == "$" || name == "RANDOM":
		return scalar("12345") // any number serves
	case strings.HasPrefix(name, "HOME "):
		return expand.Variable{} // for ~user, which the expander looks up
	}
	for _, entry := range s.Env {
		if len(entry) > len(name) && entry[len(name)] == '=' && strings.HasPrefix(entry, name) && !s.place.elsewhere {
			if policy.IsSecretVariable(entry) {
				s.secrets = append(s.secrets, "$"+name)
				return scalar(token)
			}
			return scalar(entry[len(name)+1:])
		}
	}
	if s.inSecretFile(name) {
		return scalar(token)
	}
	if name == "TMPDIR" {
		return scalar("/tmp")
	}
	return scalar(unknown)
}

// Each implements [expand.Environ].
func (s *shell) Each(func(string, expand.Variable) bool) {}

// Set implements [expand.WriteEnviron], for ${name:=value} and arithmetic.
func (s *shell) Set(name string, value expand.Variable) error {
	s.variables[name] = value
	return nil
}

// defaulting is a shell in which the variables that have a default, as in
// ${name:-default}, are unset rather than unknown.
type defaulting struct {
	*shell
	names []string
}

func (d defaulting) Get(name string) expand.Variable {
	value := d.shell.Get(name)
	if _, assigned := d.variables[name]; !assigned && value.Str == unknown && slices.Contains(d.names, name) {
		return expand.Variable{}
	}
	return value
}

// expander interprets every substitution below node, even one that expansion
// would skip, and returns a configuration that knows their output.
func (s *shell) expander(node syntax.Node) *expand.Config {
	outputs := map[syntax.Node]string{}
	env := defaulting{shell: s}
	depth, replaces := 0, false
	syntax.Walk(node, func(node syntax.Node) bool {
		switch n := node.(type) {
		case nil:
			depth--
			return true
		case *syntax.CmdSubst:
			outputs[n] = s.subshell().block(n.Stmts, unknown)
			return false
		case *syntax.ProcSubst:
			outputs[n] = "/dev/fd/" + strconv.Itoa(63+len(s.files))
			s.remember(outputs[n], s.subshell().block(n.Stmts, unknown))
			return false
		case *syntax.ParamExp:
			if n.Exp != nil && n.Param != nil && slices.Contains(defaultOperators, n.Exp.Op) {
				env.names = append(env.names, n.Param.Value)
			}
			replaces = replaces || n.Repl != nil
		}
		if depth == maxExpression {
			s.fail(ErrTooDeep)
			return false
		}
		depth++
		return true
	})
	if replaces && s.err == nil {
		s.spend((&estimate{shell: s, outputs: outputs}).size(node))
	}
	return &expand.Config{
		Env:       env,
		ProcSubst: func(node *syntax.ProcSubst) (string, error) { return outputs[node], nil },
		CmdSubst: func(w io.Writer, node *syntax.CmdSubst) error {
			_, err := io.WriteString(w, outputs[node])
			return err
		},
	}
}

// maxExpression bounds the stack that one word takes, such as $((1+1+…)).
const maxExpression = 1000

// estimate bounds what a word can expand to before it is built, since ${a//x/$a} squares a length.
type estimate struct {
	*shell
	outputs map[syntax.Node]string
	// assigned is the most that ${name:=value} has put in a variable so far.
	assigned int
}

func (e *estimate) size(root syntax.Node) (total int) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Lit:
			total += len(n.Value)
		case *syntax.SglQuoted:
			total += len(n.Value)
		case *syntax.CmdSubst, *syntax.ProcSubst:
			total += len(e.outputs[n])
			return false
		case *syntax.ParamExp:
			total = min(total+e.parameter(n), maxWork+1)
			return false
		}
		return true
	})
	return total
}

func (e *estimate) parameter(p *syntax.ParamExp) int {
	size := 1 + e.assigned
	if p.Param != nil {
		value := e.Get(p.Param.Value)
		if p.Excl {
			value = e.Get(value.Str)
		}
		size += len(value.Str) + len(strings.Join(value.List, " "))
	}
	if p.Exp != nil && p.Exp.Word != nil {
		size += e.size(p.Exp.Word)
		e.assigned = min(size, maxWork)
	}
	if p.Repl != nil && p.Repl.With != nil {
		size *= 1 + e.size(p.Repl.With)
	}
	return min(size, maxWork+1)
}

var defaultOperators = []syntax.ParExpOperator{syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull}

// plain returns a word that needs no expansion.
func plain(word *syntax.Word) (string, bool) {
	if len(word.Parts) != 1 {
		return "", false
	}
	switch part := word.Parts[0].(type) {
	case *syntax.Lit:
		return part.Value, !strings.ContainsAny(part.Value, `\{~`)
	case *syntax.SglQuoted:
		return part.Value, !part.Dollar
	case *syntax.DblQuoted:
		if len(part.Parts) == 1 {
			if literal, ok := part.Parts[0].(*syntax.Lit); ok {
				return literal.Value, !strings.Contains(literal.Value, `\`)
			}
		}
	}
	return "", false
}

// expanded runs an expansion. One that fails is unknown, as is one of the zsh
// forms on which the expander panics.
func (s *shell) expanded(run func() ([]string, error)) (values []string) {
	defer func() {
		if recover() != nil {
			values = []string{unknown}
		}
	}()
	values, err := run()
	if err != nil {
		values = append(values, unknown)
	}
	for _, value := range values {
		s.spend(entryCost + len(value))
	}
	return values
}

// fields expands a command's words. Globs are left as they are.
func (s *shell) fields(words []*syntax.Word) []string {
	fields := make([]string, 0, len(words))
	for _, word := range words {
		word = unqualified(word)
		if value, ok := plain(word); ok {
			fields = append(fields, value)
		} else if config := s.expander(word); s.err == nil {
			fields = append(fields, s.expanded(func() ([]string, error) { return s.boundedFields(config, word) })...)
		}
	}
	return fields
}

func (s *shell) boundedFields(config *expand.Config, word *syntax.Word) (fields []string, err error) {
	for field, err := range expand.FieldsSeq(config, word) {
		if err != nil || !s.spend(len(field)) {
			return fields, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// text expands a word that is not split.
func (s *shell) text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	// expand.Literal would leave the backslashes of unquoted text in.
	parts := slices.Clone(word.Parts)
	for i, part := range parts {
		if literal, ok := part.(*syntax.Lit); ok {
			parts[i] = &syntax.Lit{Value: unescaper.Replace(literal.Value)}
		}
	}
	return s.whole(&syntax.Word{Parts: parts}, expand.Literal)
}

var unescaper = strings.NewReplacer(`\\`, `\`, `\`, "")

func (s *shell) whole(word *syntax.Word, how func(*expand.Config, *syntax.Word) (string, error)) string {
	if word == nil {
		return ""
	}
	if value, ok := plain(word); ok {
		return value
	}
	config := s.expander(word)
	if s.err != nil {
		return ""
	}
	return strings.Join(s.expanded(func() ([]string, error) {
		value, err := how(config, word)
		return []string{value}, err
	}), "")
}

// document returns a here-document. One whose delimiter is quoted is taken as it is.
func (s *shell) document(r *syntax.Redirect) string {
	if delimiter := r.Word.Lit(); r.Hdoc != nil && (delimiter == "" || strings.Contains(delimiter, `\`)) {
		return r.Hdoc.Lit()
	}
	return s.whole(r.Hdoc, expand.Document)
}

func (s *shell) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Index != nil {
			s.expander(a.Index)
		}
		value := scalar(s.text(a.Value))
		if a.Array != nil {
			value = expand.Variable{Set: true, Kind: expand.Indexed}
			for _, element := range a.Array.Elems {
				if element.Value != nil {
					value.List = append(value.List, s.fields([]*syntax.Word{element.Value})...)
				}
			}
		}
		if a.Name == nil || a.Naked {
			continue
		}
		switch old := s.variables[a.Name.Value]; {
		case a.Index != nil:
			value = expand.Variable{Set: true, Kind: expand.Indexed, List: append(slices.Clip(old.List), value.Str)}
		case a.Append:
			value.Str, value.List = old.Str+value.Str, append(slices.Clip(old.List), value.List...)
		}
		s.spend(len(value.Str) + entryCost*len(value.List))
		s.variables[a.Name.Value] = value
	}
}
