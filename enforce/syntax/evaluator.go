package syntax

import (
	"strings"
)

// Call is a call, or a read of a name or an element, with its arguments evaluated.
type Call struct {
	// Name is the last part of what is called, and Object what comes before it.
	// Imports and aliases are resolved: after `cp = require("child_process")`, cp.exec has the Object child_process.
	Name, Object string
	// Receiver is the value of Object.
	Receiver string
	// Args has the elements of a list one by one, and the members of an object as NAME=VALUE.
	Args []string
	// Listed says that a list is among the first two, and Empty that it is called with nothing, or with {} alone.
	Listed, Empty bool
	// Disguised says that the name was pieced together.
	Disguised bool
	// Condition is the value of the conditions under which it is reached.
	Condition string
	// At is its offset in the source.
	At int
}

// Names given to what is not spelled as a call.
const (
	Element   = "[]"
	Backticks = "`"
	Compare   = "<>"
	Xor       = "^"
	// Escapes is a string that spells plain letters as numbers. Its argument is the text.
	Escapes = `\`
)

// TupleSeparator stands between the parts of a value that a loop unpacks.
const TupleSeparator = "\x00"

// Evaluator gives calls their meaning. A value is a text, in which the client marks what is not known.
type Evaluator struct {
	// Unknown is the value of what cannot be evaluated.
	Unknown string
	// Mix returns the value of something that is made from others in an unknown way.
	Mix func(...string) string
	// Call returns the value of a call, and Name that of an unassigned name or attribute.
	Call, Name func(Call) string
}

// Walk evaluates a tree in order, whatever its control flow. A function is
// evaluated for each call that gives it something new, or else once.
func (e Evaluator) Walk(t *Tree) {
	const stepsPerNode, spare = 8, 1 << 16
	w := &walker{Evaluator: e, Tree: t, scope: &scope{}, steps: stepsPerNode*t.nodes + spare, evaluated: map[*node]bool{}}
	w.top = w.scope
	w.value(t.root)
	w.runLater(0)
	for i := 0; i < len(w.functions); i++ {
		if f := w.functions[i]; !w.evaluated[f.node] {
			w.invoke(f, nil)
		}
	}
}

type value struct {
	text string
	// name is what it is known as, such as fs.readFileSync.
	name string
	// built is a text that is not a literal, and disguised a name that was made of one.
	built, disguised bool
	items            []value
	fields           map[string]value
	fn               *function
}

type scope struct {
	outer     *scope
	variables map[string]value
	// shared are the names that a Python function has declared global.
	shared map[string]bool
}

// holder returns the scope that has a variable, or nil.
func (s *scope) holder(name string) *scope {
	for ; s != nil; s = s.outer {
		if _, found := s.variables[name]; found {
			return s
		}
	}
	return nil
}

func (s *scope) set(name string, v value) {
	if s.variables == nil {
		s.variables = map[string]value{}
	}
	s.variables[name] = v
}

type walker struct {
	Evaluator
	*Tree
	scope, top *scope
	depth      int
	// steps is how much evaluating may still be repeated. Everything is evaluated once regardless.
	steps     int
	functions []*function
	evaluated map[*node]bool
	// later are callbacks that run when the function that registers them has ended.
	later []func()
	// returned is what the present function returns so far.
	returned *value
	// condition is the value of the conditions around this point, of which there are branches.
	condition string
	branches  int
}

const (
	maxValue = 1 << 16
	maxItems = 64
)

func (w *walker) unknown() value { return value{text: w.Unknown} }

func (w *walker) mixed(values ...value) value {
	texts := make([]string, len(values))
	for i := range values {
		texts[i] = values[i].text
	}
	return value{text: w.Mix(texts...)}
}

// tainted returns v, along with the marks of the others.
func (w *walker) tainted(v value, others ...value) value {
	if marks := w.mixed(others...).text; marks != w.Unknown && !strings.Contains(v.text, marks) {
		if v.text == w.Unknown {
			v.text = ""
		}
		v.text += marks
	}
	return v
}

// either is a value that is one of several: the first that says something.
func (w *walker) either(values ...value) value {
	for _, says := range []func(value) bool{func(v value) bool { return v.fn != nil || v.text != w.Unknown && v.text != "" }, func(v value) bool { return v.name != "" }} {
		for _, v := range values {
			if says(v) {
				return w.tainted(v, values...)
			}
		}
	}
	return w.unknown()
}
