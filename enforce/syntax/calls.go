package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
)

var functionKinds = setOf(`function_declaration generator_function_declaration function function_expression generator_function arrow_function method_definition
	function_definition lambda method singleton_method block do_block`)

type function struct {
	node  *node
	scope *scope
	// collect, in place of a body, takes the argument of a promise's resolve.
	collect *value
	running bool
	// results are those of the calls so far, by their arguments.
	results map[string]value
}

func (f *function) parameters() []*node {
	if single := f.node.child("parameter"); single != nil {
		return []*node{single}
	}
	if list := f.node.child("parameters"); list != nil {
		return list.children
	}
	return nil
}

func (w *walker) define(n *node) value {
	v := value{text: w.Unknown, fn: &function{node: n, scope: w.scope}}
	if !w.evaluated[n] {
		w.functions = append(w.functions, v.fn)
	}
	switch name, parameters := w.text(n.child("name")), v.fn.parameters(); {
	case n.kind == "method_definition":
		w.top.set("this."+name, v)
	case len(parameters) > 0 && w.text(parameters[0]) == "self":
		w.top.set("self."+name, v)
	case name != "" && !strings.HasSuffix(n.kind, "function") && n.kind != "function_expression":
		w.scope.set(name, v)
	}
	return v
}

func (w *walker) invoke(f *function, args []value) value {
	if f.collect != nil {
		*f.collect = w.either(append(args, *f.collect)...)
		return w.unknown()
	}
	var key strings.Builder
	key.WriteString(w.condition)
	for _, arg := range args {
		if key.WriteString(arg.text + "\x00"); arg.fn != nil || arg.items != nil || arg.fields != nil {
			key.WriteString(strconv.Itoa(w.steps)) // each such call counts as new
		}
	}
	if result, known := f.results[key.String()]; known {
		return result
	}
	if f.running || w.steps < 0 && w.evaluated[f.node] {
		return w.mixed(args...)
	}
	result := w.unknown()
	outer, returned, branches, pending := w.scope, w.returned, w.branches, len(w.later)
	w.scope, w.returned, w.branches, w.evaluated[f.node], f.running = &scope{outer: f.scope}, &result, 0, true, true
	w.bindParameters(f.parameters(), args)
	body := f.node.child("body")
	if body == nil && w.language == Ruby {
		result = w.block(f.node)
	} else if last := w.value(body); body != nil && (body.kind != "statement_block" && body.kind != "block" || w.language == Ruby) {
		result = w.either(last, result)
	}
	w.runLater(pending)
	w.scope, w.returned, w.branches, f.running = outer, returned, branches, false
	if f.results == nil {
		f.results = map[string]value{}
	}
	if len(f.results) < maxItems {
		f.results[key.String()] = result
	}
	return result
}

func (w *walker) bindParameters(parameters []*node, args []value) {
	if len(parameters) > 0 && w.language == Python && w.text(parameters[0]) == "self" {
		parameters = parameters[1:]
	}
	for i, parameter := range parameters {
		v := w.unknown()
		if i < len(args) {
			v = args[i]
		}
		for _, arg := range args {
			if text, named := strings.CutPrefix(arg.text, w.text(cmp.Or(parameter.child("name"), parameter))+"="); named && w.language != JavaScript {
				v = value{text: text}
			}
		}
		w.bind(parameter, v, w.scope.set)
	}
}

func (w *walker) runLater(from int) {
	for i := from; i < len(w.later); i++ {
		w.later[i]()
	}
	w.later = w.later[:from]
}

func (w *walker) arguments(n *node) (args []value) {
	switch list := n.child("arguments"); {
	case list == nil:
	case list.kind == "arguments" || list.kind == "argument_list":
		args = w.values(list)
	default:
		args = []value{w.value(list)}
	}
	if block := n.child("block"); block != nil {
		args = append(args, w.value(block))
	}
	return args
}

// callee returns what is called, and the value and node that it is a method of.
func (w *walker) callee(n *node) (c Call, target, object value, owner *node) {
	name := n.child("function", "constructor")
	switch {
	case name == nil && n.child("receiver") == nil:
		name = n.child("method")
	case name == nil:
		name = n // Ruby's call holds its receiver itself
	}
	if owner = name.child("object", "receiver", "value"); owner == nil || w.scope.holder(w.text(name)) != nil {
		target = w.value(name)
		if c = splitName(target.name); target.name == "" {
			c.Receiver = target.text
		}
		return c, target, object, nil
	}
	c, target, object = w.member(name)
	if known := splitName(target.name); known.Name != c.Name { // an alias in an object
		c = known
	}
	return c, target, object, owner
}

var (
	containerMethods = setOf("push append extend add set update unshift put insert setdefault write")
	itemMethods      = setOf("forEach map flatMap each each_with_index filter some every find collect")
)

func (w *walker) call(n *node) value {
	c, target, object, owner := w.callee(n)
	args := w.arguments(n)
	c = w.located(c, n)
	c.Disguised = target.disguised
	if owner != nil && w.language == JavaScript && (c.Name == "call" || c.Name == "apply" || c.Name == "bind") {
		if c.Name == "bind" {
			return object
		}
		if args = args[min(1, len(args)):]; c.Name == "apply" && len(args) > 0 {
			args = orItself(args[0])
		}
		target, owner, c = object, nil, w.located(splitName(c.Object), n)
	}
	if target.fn != nil {
		return w.invoke(target.fn, args)
	}
	if v, understood := w.builtIn(c, object, args); understood {
		return v
	}
	if owner != nil && containerMethods[c.Name] {
		w.absorb(owner, args...)
	}
	c.Empty = len(args) == 0 || len(args) == 1 && args[0].fields != nil && len(args[0].fields) == 0
	result := w.external(c, args)
	if owner != nil && len(args) > 0 && (itemMethods[c.Name] || c.Name == "then") {
		if callback := args[0]; callback.fn != nil || callback.name != "" {
			apply := func(item value) value { return w.apply(callback, item, n) }
			if c.Name == "then" {
				return apply(object)
			}
			if each := w.each(object, apply); strings.HasSuffix(strings.ToLower(c.Name), "map") || c.Name == "collect" {
				return each
			}
			return object
		}
	}
	w.callBack(args, result)
	return result
}

// external asks the client about a call.
func (w *walker) external(c Call, args []value) value {
	for i, arg := range args {
		switch {
		case arg.items != nil:
			for _, item := range arg.items {
				c.Args = append(c.Args, item.text)
			}
			c.Listed = c.Listed || i < 2
		case arg.fields != nil:
			for _, name := range slices.Sorted(maps.Keys(arg.fields)) {
				c.Args = append(c.Args, name+"="+arg.fields[name].text)
			}
			// What has been put into it since has no name.
			if w.mixed(slices.Collect(maps.Values(arg.fields))...).text != arg.text {
				c.Args = append(c.Args, arg.text)
			}
		case arg.fn == nil:
			c.Args = append(c.Args, arg.text)
		}
	}
	return value{text: w.Call(c), name: shortName(strings.TrimPrefix(c.Object+"."+c.Name, ".") + "()"), built: true}
}

// apply calls a function or a name with one argument.
func (w *walker) apply(callback, arg value, n *node) value {
	if callback.fn != nil {
		return w.invoke(callback.fn, []value{arg})
	}
	return w.external(w.located(splitName(callback.name), n), []value{arg})
}

// callBack gives each function among the arguments the call's result. One without parameters, such as that for "end", runs last.
func (w *walker) callBack(args []value, result value) {
	for _, arg := range args {
		switch f := arg.fn; {
		case f == nil:
		case f.collect != nil:
			w.invoke(f, []value{result})
		case len(f.parameters()) == 0:
			w.later = append(w.later, func() { w.invoke(f, nil) })
		default:
			w.invoke(f, slices.Repeat([]value{{text: result.text}}, len(f.parameters())))
		}
	}
}

// builtIn evaluates the calls that only move values and names about.
func (w *walker) builtIn(c Call, object value, args []value) (value, bool) {
	first := w.unknown()
	if len(args) > 0 {
		first = args[0]
	}
	switch c.Name {
	case "require", "import", "__import__", "import_module", "getBuiltinModule":
		if module := strings.ReplaceAll(first.text, "/", "_"); isIdentifier(strings.NewReplacer(":", "", ".", "", "-", "", "@", "").Replace(module)) {
			v := w.named(first.text)
			v.disguised = first.built
			return v, true
		}
	case "getattr":
		if len(args) > 1 && isIdentifier(args[1].text) {
			v := w.named(first.name + "." + args[1].text)
			v.disguised = args[1].built || first.disguised
			return w.tainted(v, first), true
		}
	case "promisify", "__importDefault", "__importStar", "_interopRequireDefault", "_interopRequireWildcard", "__toESM":
		return first, true
	case "Promise":
		result := w.unknown()
		if first.fn != nil {
			w.invoke(first.fn, []value{{text: w.Unknown, fn: &function{collect: &result}}})
		}
		return result, true
	case "format":
		if strings.Contains(object.text, "{}") && c.Object != "" {
			return w.formatted(object, "{}", args), true
		}
	case "join":
		list, separator := object, first
		if w.language == Python {
			list, separator = first, object
		}
		if list.items != nil && separator.text != w.Unknown && len(list.items)*len(separator.text) < maxValue && c.Object != "" {
			texts := make([]string, len(list.items))
			for i, item := range list.items {
				texts[i] = item.text
			}
			return value{text: strings.Join(texts, separator.text), built: true}, true
		}
	}
	return value{}, false
}
