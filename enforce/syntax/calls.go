// Package syntax reads Python, JavaScript and Ruby with tree-sitter, and follows
// the values that reach calls.
package syntax

import (
	"cmp"
	"context"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/python"
	"github.com/smacker/go-tree-sitter/ruby"
)

// Language is a language that can be read.
type Language string

// The languages.
const (
	Python     Language = "python"
	JavaScript Language = "javascript"
	Ruby       Language = "ruby"
)

var grammars = map[Language]func() *sitter.Language{Python: python.GetLanguage, JavaScript: javascript.GetLanguage, Ruby: ruby.GetLanguage}

// Call is a call, or a read of a name or an element, with its arguments evaluated.
type Call struct {
	// Name is the last part of what is called, and Object the text before it.
	Name, Object string
	// Receiver is the value of Object.
	Receiver string
	// Args holds the elements of a list one by one, and Listed says that the first was one.
	Args   []string
	Listed bool
	// Empty says that it is called with nothing, or with {} alone.
	Empty bool
}

// Names given to what is not spelled as a call.
const (
	Element   = "[]"
	Backticks = "`"
)

// TupleSeparator stands between the parts of a value that a loop unpacks.
const TupleSeparator = "\x00"

// Evaluator gives calls their meaning.
type Evaluator struct {
	// Unknown is the value of what cannot be evaluated.
	Unknown string
	// Call returns the value of a call, and Name that of an unassigned name or attribute.
	Call, Name func(Call) string
}

const (
	maxDepth = 200
	maxValue = 1 << 16
)

type walker struct {
	Evaluator
	source    []byte
	variables map[string]string
	// aliases maps an imported name to its own.
	aliases map[string]string
	// repeats counts the extra passes over the bodies of loops.
	repeats int
}

// Walk evaluates source once, in order, whatever its control flow.
func (e Evaluator) Walk(ctx context.Context, language Language, source string) error {
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(grammars[language]())
	w := walker{Evaluator: e, source: []byte(source), variables: map[string]string{}, aliases: map[string]string{}}
	tree, err := parser.ParseCtx(ctx, nil, w.source)
	if err != nil {
		return err
	}
	defer tree.Close()
	w.value(tree.RootNode(), 0)
	return nil
}

func field(node *sitter.Node, names ...string) *sitter.Node {
	for _, name := range names {
		if child := node.ChildByFieldName(name); child != nil {
			return child
		}
	}
	return nil
}

func (w *walker) text(node *sitter.Node) string {
	const maxName = 200
	if node == nil {
		return ""
	}
	return string(w.source[max(int(node.StartByte()), int(node.EndByte())-maxName):node.EndByte()])
}

// children uses a cursor, since indexing a child takes linear time.
func children(node *sitter.Node) []*sitter.Node {
	cursor := sitter.NewTreeCursor(node)
	defer cursor.Close()
	var named []*sitter.Node
	for more := cursor.GoToFirstChild(); more; more = cursor.GoToNextSibling() {
		if child := cursor.CurrentNode(); child.IsNamed() && child.Type() != "comment" {
			named = append(named, child)
		}
	}
	return named
}

func (w *walker) values(node *sitter.Node, depth int) []string {
	var values []string
	for _, child := range children(node) {
		values = append(values, w.value(child, depth))
	}
	return values
}

var unescaper = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\"`, `"`, `\'`, `'`, `\\`, `\`)

func (w *walker) value(node *sitter.Node, depth int) string {
	if depth++; node == nil || depth > maxDepth {
		return w.Unknown
	}
	value := w.evaluate(node, depth)
	if len(value) > maxValue {
		return w.Unknown
	}
	return value
}

func (w *walker) evaluate(node *sitter.Node, depth int) string {
	switch node.Type() {
	case "string_content", "string_fragment", "escape_sequence", "heredoc_content":
		return unescaper.Replace(node.Content(w.source))
	case "string_start", "string_end":
		return ""
	case "string", "concatenated_string", "template_string", "interpolation", "template_substitution",
		"parenthesized_expression", "await", "await_expression", "spread_element":
		return strings.Join(w.values(node, depth), "")
	case "subshell":
		return w.Call(Call{Name: Backticks, Args: []string{strings.Join(w.values(node, depth), "")}})
	case "binary_operator", "binary_expression", "binary":
		left, right := w.value(field(node, "left"), depth), w.value(field(node, "right"), depth)
		switch w.text(field(node, "operator")) {
		case "+":
			return left + right
		case "in", "==", "===", "!=", "!==":
			return w.Unknown
		case "/":
			return left + "/" + right
		}
		return w.Call(Call{Args: []string{left, right}})
	case "assignment", "assignment_expression", "variable_declarator":
		value := w.value(field(node, "right", "value"), depth)
		w.variables[w.text(field(node, "left", "name"))] = value
		return value
	case "comparison_operator", "not_operator": // a truth carries no taint
		w.values(node, depth)
		return w.Unknown
	case "as_pattern":
		w.variables[w.text(field(node, "alias"))] = w.value(node.NamedChild(0), depth)
		return w.Unknown
	case "aliased_import", "import_specifier":
		w.aliases[w.text(field(node, "alias"))] = w.text(field(node, "name"))
		return w.Unknown
	case "for_statement", "for_in_statement":
		if field(node, "right") != nil {
			return w.loop(node, field(node, "body"), depth)
		}
	case "list_comprehension", "generator_expression":
		if parts := children(node); len(parts) > 1 && parts[1].Type() == "for_in_clause" {
			return w.loop(parts[1], parts[0], depth)
		}
	case "identifier", "constant":
		if value, assigned := w.variables[w.text(node)]; assigned {
			return value
		}
		return w.Name(Call{Name: w.text(node)})
	case "attribute", "member_expression":
		return w.Name(w.callee(node, depth))
	case "subscript", "subscript_expression", "element_reference":
		return w.Call(Call{Name: Element, Object: w.text(node.NamedChild(0)), Args: w.values(node, depth)})
	case "call", "call_expression", "new_expression":
		return w.call(node, depth)
	case "keyword_argument", "pair":
		return w.text(field(node, "name", "key")) + "=" + w.value(field(node, "value"), depth)
	}
	return w.Call(Call{Args: w.values(node, depth)})
}

// loop evaluates a body for each item of a list that is written out, and else once.
func (w *walker) loop(head, body *sitter.Node, depth int) (last string) {
	const maxRepeats = 1 << 18 // bytes of source
	source := field(head, "right")
	if source == nil || body == nil {
		return w.Unknown
	}
	var items []string
	if kind := source.Type(); kind == "list" || kind == "tuple" || kind == "array" {
		items = w.values(source, depth)
		if w.repeats += len(items) * int(body.EndByte()-body.StartByte()); w.repeats > maxRepeats || len(items) == 0 {
			items = []string{w.Call(Call{Args: items})}
		}
	} else {
		items = []string{w.value(source, depth)}
	}
	names := strings.Split(w.text(field(head, "left")), ",")
	for _, item := range items {
		parts := strings.Split(item, TupleSeparator)
		for i, name := range names {
			if w.variables[strings.Trim(name, " ()[]")] = w.Call(Call{Args: []string{item}}); len(parts) == len(names) {
				w.variables[strings.Trim(name, " ()[]")] = parts[i]
			}
		}
		last = w.value(body, depth)
	}
	return w.Call(Call{Args: []string{last}})
}

func (w *walker) callee(node *sitter.Node, depth int) Call {
	object, name := field(node, "object", "receiver"), field(node, "attribute", "property", "method")
	if name == nil {
		return Call{Name: cmp.Or(w.aliases[w.text(node)], w.text(node))}
	}
	c := Call{Name: w.text(name), Object: w.text(object)}
	if object != nil {
		c.Receiver = w.value(object, depth)
	}
	return c
}

func (w *walker) call(node *sitter.Node, depth int) string {
	callee := field(node, "function", "constructor")
	if callee == nil {
		callee = node // Ruby's call holds its receiver itself
	} else if kind := callee.Type(); kind != "identifier" && kind != "attribute" && kind != "member_expression" {
		w.value(callee, depth) // a function that is called at once
	}
	c := w.callee(callee, depth)
	if arguments := field(node, "arguments"); arguments != nil {
		c.Empty = strings.Trim(w.text(arguments), "({ })") == ""
		list := []*sitter.Node{arguments}
		if arguments.Type() != "generator_expression" {
			list = children(arguments)
		}
		for i, argument := range list {
			if kind := argument.Type(); kind == "list" || kind == "array" {
				c.Args, c.Listed = append(c.Args, w.values(argument, depth)...), c.Listed || i < 2
			} else {
				c.Args = append(c.Args, w.value(argument, depth))
			}
		}
	}
	w.value(field(node, "block"), depth)
	return w.Call(c)
}
