package syntax

import (
	"cmp"
	"slices"
	"strings"
)

func (w *walker) statement(n *node) value {
	switch n.kind {
	case "variable_declarator":
		w.bind(n.child("name"), w.value(n.child("value")), w.scope.set)
	case "assignment", "assignment_expression", "named_expression":
		v := w.value(n.child("right", "value"))
		w.bind(n.child("left", "name"), v, w.assign)
		return v
	case "augmented_assignment", "augmented_assignment_expression", "operator_assignment":
		w.bind(n.child("left"), value{text: w.value(n.child("left")).text + w.value(n.child("right")).text, built: true}, w.assign)
	case "as_pattern":
		w.assign(w.text(n.child("alias")), w.value(n.first()))
	case "global_statement", "nonlocal_statement":
		w.scope.shared = setOf(strings.ReplaceAll(w.text(n), ",", " "))
	case "import_statement", "import_from_statement":
		w.imports(n)
	case "return_statement", "return":
		if v := w.value(n.first()); w.returned != nil {
			*w.returned = w.either(v, *w.returned)
		}
	case "if_statement", "elif_clause", "if", "unless", "elsif", "if_modifier", "unless_modifier", "while_statement", "ternary_expression", "conditional", "conditional_expression":
		return w.branch(n)
	case "for_statement", "for_in_statement", "for":
		if n.child("right", "value") == nil {
			return w.block(n)
		}
		w.loop(n, n.child("body"))
	case "list_comprehension", "generator_expression", "set_comprehension", "dictionary_comprehension":
		if len(n.children) > 1 && n.children[1].kind == "for_in_clause" {
			return w.loop(n.children[1], n.children[0])
		}
	default:
		if functionKinds[n.kind] && (n.kind != "block" || w.language == Ruby) {
			return w.define(n)
		}
		return w.block(n)
	}
	return w.unknown()
}

// block evaluates each child. Its functions are defined first, as JavaScript does.
func (w *walker) block(n *node) value {
	hoisted := func(child *node) bool {
		return child.kind == "function_declaration" || child.kind == "method_definition"
	}
	for _, child := range n.children {
		if hoisted(child) {
			w.define(child)
		}
	}
	last := w.unknown()
	for _, child := range n.children {
		if !hoisted(child) {
			last = w.value(child)
		}
	}
	if w.language == Ruby { // in which anything has the value of its last statement
		return last
	}
	return w.unknown()
}

func (w *walker) under(condition value, body func()) {
	outer := w.condition
	w.condition = w.Mix(outer, condition.text)
	w.branches++
	body()
	w.branches--
	w.condition = outer
}

func (w *walker) branch(n *node) value {
	condition := n.child("condition")
	if condition == nil && len(n.children) > 1 { // Python's `a if condition else b`
		condition = n.children[1]
	}
	var values []value
	w.under(w.value(condition), func() {
		for _, child := range n.children {
			if child != condition {
				values = append(values, w.value(child))
			}
		}
	})
	return w.either(values...)
}

// loop evaluates a body for each item of a list that is known, and else once.
func (w *walker) loop(head, body *node) value {
	source := head.child("right", "value")
	if source != nil && source.kind == "in" {
		source = source.first()
	}
	return w.each(w.value(source), func(item value) value {
		w.bind(head.child("left", "pattern"), item, w.scope.set)
		return w.value(body)
	})
}

func (w *walker) each(list value, body func(item value) value) value {
	var results []value
	for i, item := range list.items {
		if i == maxItems || w.steps < 0 {
			break
		}
		results = append(results, body(item))
	}
	whole := len(results) == len(list.items) && results != nil
	if !whole {
		results = append(results, body(value{text: list.text}))
	}
	v := w.mixed(results...)
	if whole {
		v.items = results
	}
	return v
}

// assign keeps the marks of the old value if the assignment may not happen.
func (w *walker) assign(name string, v value) {
	held := w.scope.holder(name)
	isMember := strings.ContainsAny(name, ".[@")
	switch {
	case w.language == Python && !isMember && !w.scope.shared[name]:
		held = w.scope
	case held == nil && isMember:
		owner, _, _ := strings.Cut(strings.ReplaceAll(name, "[", "."), ".")
		if held = w.scope.holder(owner); held == nil || owner == "self" {
			held = w.top
		}
	case held == nil && w.language == Ruby:
		held = w.scope
	case held == nil:
		held = w.top
	}
	if w.branches > 0 {
		v = w.tainted(v, held.variables[name])
	}
	if len(v.text) > maxValue {
		v.text = w.Mix(v.text)
	}
	held.set(name, v)
}

// absorb marks the variable that holds a container with what is put into it.
func (w *walker) absorb(container *node, added ...value) {
	name := w.text(container)
	if held := w.scope.holder(name); held != nil && w.mixed(added...).text != w.Unknown {
		v := w.tainted(held.variables[name], added...)
		v.items = nil
		held.set(name, v)
	}
}

// bind gives the names in a pattern their parts of a value.
func (w *walker) bind(pattern *node, v value, set func(string, value)) {
	if pattern == nil {
		return
	}
	switch pattern.kind {
	case "object_pattern":
		for _, part := range pattern.children {
			name, target := w.key(part), part.child("value")
			if target == nil {
				name, target = w.text(cmp.Or(part.child("left"), part)), part
			}
			member, known := v.fields[name]
			if c := w.memberOf("", v, name); !known {
				member = value{text: w.Name(c), name: shortName(strings.TrimPrefix(c.Object+"."+name, ".")), disguised: v.disguised}
			}
			w.bind(target, member, set)
		}
	case "array_pattern", "pattern_list", "tuple_pattern", "list_pattern", "left_assignment_list":
		parts := strings.Split(v.text, TupleSeparator)
		for i, part := range pattern.children {
			switch {
			case len(v.items) == len(pattern.children):
				w.bind(part, v.items[i], set)
			case len(parts) == len(pattern.children):
				w.bind(part, value{text: parts[i]}, set)
			default:
				w.bind(part, w.mixed(v), set)
			}
		}
	case "member_expression", "attribute", "subscript", "subscript_expression", "element_reference", "call":
		w.absorb(pattern.child("object", "value", "receiver"), v)
		set(w.text(pattern), v)
	case "assignment_pattern", "object_assignment_pattern", "default_parameter", "typed_default_parameter", "optional_parameter", "required_parameter":
		if fallback := pattern.child("right", "value"); fallback != nil {
			v = w.either(v, w.value(fallback))
		}
		w.bind(pattern.child("left", "name", "pattern"), v, set)
	case "typed_parameter", "rest_pattern", "list_splat_pattern", "splat_parameter":
		w.bind(pattern.first(), v, set)
	default:
		if v.text == w.Unknown && v.name == "" && v.fn == nil {
			v.name = w.text(pattern) // a parameter called fs most likely is
		}
		set(w.text(pattern), v)
	}
}

func (w *walker) imports(n *node) {
	module := strings.Trim(w.text(n.child("source", "module_name")), `"'`)
	if w.language == Python {
		for _, name := range slices.DeleteFunc(slices.Clone(n.children), func(child *node) bool { return child.field != "name" }) {
			whole := strings.TrimPrefix(module+"."+w.text(cmp.Or(name.child("name"), name)), ".")
			if alias := name.child("alias"); alias != nil || module != "" {
				w.scope.set(w.text(cmp.Or(alias, name)), w.named(whole))
			}
		}
		return
	}
	var visit func(part *node)
	visit = func(part *node) {
		switch part.kind {
		case "identifier":
			w.scope.set(w.text(part), w.named(module))
		case "import_specifier":
			w.scope.set(w.text(part.child("alias", "name")), w.named(shortName(module)+"."+w.text(part.child("name"))))
		default:
			for _, child := range part.children {
				visit(child)
			}
		}
	}
	visit(n)
}
