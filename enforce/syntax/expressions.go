package syntax

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

func (w *walker) values(n *node) []value {
	values := make([]value, len(n.children))
	for i, child := range n.children {
		values[i] = w.value(child)
	}
	return values
}

func (w *walker) value(n *node) value {
	if w.steps--; n == nil || w.depth > 4*maxDepth {
		return w.unknown()
	}
	w.depth++
	v := w.evaluate(n)
	if w.depth--; len(v.text) > maxValue {
		v.text = w.Mix(v.text)
	}
	return v
}

func (w *walker) evaluate(n *node) value {
	switch n.kind {
	case "identifier", "constant", "shorthand_property_identifier", "instance_variable", "global_variable", "scope_resolution", "this", "self":
		return w.variable(n)
	case "number", "integer":
		return value{text: w.text(n)}
	case "simple_symbol":
		return value{text: w.text(n)[1:]}
	case "string_content", "string_fragment", "escape_sequence", "heredoc_content":
		return value{text: unescape(w.source[n.start:n.end])}
	case "string_start", "string_end":
		return value{}
	case "string", "template_string", "concatenated_string":
		return w.literal(n)
	case "subshell":
		return value{text: w.Call(w.located(Call{Name: Backticks, Args: []string{w.literal(n).text}}, n))}
	case "interpolation", "template_substitution", "await", "await_expression", "spread_element", "list_splat", "splat_argument", "dictionary_splat", "as_expression", "non_null_expression":
		return w.value(n.first())
	case "parenthesized_expression", "parenthesized_statements", "sequence_expression", "expression_statement":
		if values := w.values(n); len(values) > 0 {
			return values[len(values)-1]
		}
	case "binary_operator", "binary_expression", "binary", "boolean_operator", "comparison_operator":
		return w.binary(n)
	case "not_operator", "unary_expression":
		if v := w.value(n.first()); w.source[n.start] != 't' { // typeof tells nothing of a value
			return value{text: w.Call(Call{Name: Compare, Args: []string{v.text}})}
		}
		return w.unknown()
	case "array", "list", "tuple", "expression_list", "set":
		items := w.values(n)
		v := w.mixed(items...)
		v.items = items
		return v
	case "object", "dictionary", "hash":
		return w.object(n)
	case "keyword_argument", "pair":
		return value{text: w.key(n) + "=" + w.value(n.child("value")).text}
	case "attribute", "member_expression", "subscript", "subscript_expression", "element_reference":
		if held := w.scope.holder(w.text(n)); held != nil {
			return held.variables[w.text(n)]
		}
		c, v, _ := w.member(n)
		if v.text == "" {
			v.text = w.Name(c)
		}
		return v
	case "slice":
		w.values(n)
		return value{text: w.text(n)}
	case "call", "call_expression", "new_expression":
		return w.call(n)
	default:
		return w.statement(n)
	}
	return w.unknown()
}

func (w *walker) located(c Call, n *node) Call {
	c.At, c.Condition = n.start, w.condition
	return c
}

func (w *walker) variable(n *node) value {
	name := w.text(n)
	if held := w.scope.holder(name); held != nil {
		return held.variables[name]
	}
	return w.named(name)
}

// globals are the prefixes that add nothing to a name.
var globals = []string{"globalThis.", "global.", "window.", "builtins.", "__builtins__.", "Kernel.", "node:"}

func shortName(name string) string {
	for _, prefix := range globals {
		name = strings.TrimPrefix(name, prefix)
	}
	const longest = 200
	name = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(name, ".default"), ".promises"), "/promises"), ".__dict__")
	return name[max(0, len(name)-longest):]
}

func splitName(name string) Call {
	dot := strings.LastIndexByte(name, '.')
	return Call{Name: name[dot+1:], Object: name[:max(0, dot)]}
}

func (w *walker) named(name string) value {
	name = shortName(name)
	return value{name: name, text: w.Name(splitName(name))}
}

func unescape(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out []byte
	for text != "" {
		r, _, rest, err := strconv.UnquoteChar(text, 0)
		switch {
		case text[0] != '\\':
			out, text = append(out, text[0]), text[1:]
		case err == nil && r < utf8.RuneSelf:
			out, text = append(out, byte(r)), rest
		case len(text) > 1 && strings.ContainsAny(text[1:2], "\"'`/"):
			out, text = append(out, text[1]), text[2:]
		default:
			out, text = append(out, '\\'), text[1:]
		}
	}
	return string(out)
}

func (w *walker) literal(n *node) value {
	var text strings.Builder
	for _, part := range n.children {
		if v := w.value(part); text.Len() <= maxValue {
			text.WriteString(v.text)
		}
	}
	const many = 4
	raw, spelled := w.source[n.start:n.end], 0
	if strings.Contains(raw, `\`) {
		for _, letter := range []string{`\x4`, `\x6`, `\x7`, `\u006`, `\u007`, `\14`, `\15`, `\16`} {
			spelled += strings.Count(raw, letter)
		}
	}
	if spelled >= many && 3*spelled >= text.Len() {
		return value{text: w.Call(w.located(Call{Name: Escapes, Args: []string{text.String()}}, n)), built: true}
	}
	return value{text: text.String()}
}

func (w *walker) binary(n *node) value {
	if len(n.children) < 2 {
		return w.mixed(w.values(n)...)
	}
	operator, left := strings.TrimSpace(w.source[n.children[0].end:n.children[1].start]), w.value(n.children[0])
	var right value
	if operator == "&&" || operator == "and" {
		w.under(left, func() { right = w.value(n.children[1]) })
	} else {
		right = w.value(n.children[1])
	}
	for _, further := range n.children[2:] {
		right = w.tainted(right, w.value(further))
	}
	switch operator {
	case "+":
		return value{text: left.text + right.text, built: true}
	case "/":
		return value{text: left.text + "/" + right.text}
	case "%":
		return w.formatted(left, "%s", orItself(right))
	case "||", "??", "or":
		return w.either(left, right)
	case "&&", "and":
		return w.tainted(right, value{text: w.Call(Call{Name: Compare, Args: []string{left.text}})})
	case "^":
		return value{text: w.Call(Call{Name: Xor, Args: []string{left.text, right.text}})}
	case "<", ">", "<=", ">=", "==", "===", "!=", "!==", "in", "not in", "is", "is not", "instanceof":
		return value{text: w.Call(Call{Name: Compare, Object: operator, Args: []string{left.text, right.text}})}
	}
	return w.mixed(left, right)
}

func orItself(v value) []value {
	if v.items != nil {
		return v.items
	}
	return []value{v}
}

// formatted fills the placeholders of a text in.
func (w *walker) formatted(format value, placeholder string, args []value) value {
	for _, arg := range args[:min(len(args), maxItems)] {
		if !strings.Contains(format.text, placeholder) || len(format.text) > maxValue {
			return value{text: format.text + w.mixed(args...).text}
		}
		format.text = strings.Replace(format.text, placeholder, arg.text, 1)
	}
	return value{text: format.text, built: true}
}

func (w *walker) key(pair *node) string {
	key := pair.child("name", "key")
	if key != nil && key.kind == "computed_property_name" {
		return w.value(key.first()).text
	}
	return strings.Trim(w.text(key), `"':`)
}

func (w *walker) object(n *node) value {
	fields, all := map[string]value{}, []value{}
	for _, member := range n.children {
		var v value
		name := w.key(member)
		switch member.kind {
		case "pair":
			v = w.value(member.child("value"))
		case "method_definition":
			v = w.value(member)
		default:
			name, v = w.text(member), w.value(member)
		}
		if all = append(all, v); len(fields) < maxItems {
			fields[name] = v
		}
	}
	v := w.mixed(all...)
	v.fields = fields
	return v
}

// member returns a read of object.name or object[key], its value if the object is known to have one, and the object.
func (w *walker) member(n *node) (Call, value, value) {
	owner, property := n.child("object", "receiver", "value"), n.child("attribute", "property", "method")
	object, key := w.value(owner), value{text: w.text(property)}
	if property == nil && len(n.children) > 1 {
		key = w.value(n.children[1])
	}
	if index, err := strconv.Atoi(key.text); err == nil && index >= 0 && index < len(object.items) {
		return w.memberOf(w.text(owner), object, Element), object.items[index], object
	}
	c, v := w.memberOf(w.text(owner), object, key.text), object.fields[key.text]
	if property == nil && !isIdentifier(key.text) {
		c.Name, c.Args = Element, []string{key.text}
	}
	if v.name == "" {
		v.name, v.disguised = shortName(c.Object+"."+c.Name), object.disguised || key.built
	}
	return c, v, object
}

func (w *walker) memberOf(source string, object value, name string) Call {
	if object.name != "" {
		source = object.name
	}
	if whole := source + "." + name; shortName(whole) != whole && !strings.Contains(shortName(whole), ".") && strings.HasSuffix(shortName(whole), name) {
		return Call{Name: name}
	}
	return Call{Name: name, Object: source, Receiver: object.text}
}

func isIdentifier(text string) bool {
	return text != "" && !strings.ContainsFunc(text, func(r rune) bool {
		return r != '_' && r != '$' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z')
	})
}
