package shell

import (
	"slices"
	"strings"
)

// usage describes a program's options.
type usage struct {
	// valued lists the options that take a value, without dashes and with spaces between.
	valued string
	// inOrder ends the options at the first operand, as for a program that runs another.
	inOrder bool
}

type option struct{ name, value string }

// invocation is a program's parsed arguments.
type invocation struct {
	options  []option
	operands []string
}

func (u usage) takesValue(name string) bool {
	for valued := range strings.FieldsSeq(u.valued) {
		if valued == name {
			return true
		}
	}
	return false
}

// parse reads arguments as getopt_long does.
func (u usage) parse(args []string) invocation {
	var in invocation
	for i := 0; i < len(args); i++ {
		arg := args[i]
		next := func() string {
			if i++; i < len(args) {
				return args[i]
			}
			return ""
		}
		switch {
		case arg == "--":
			in.operands = append(in.operands, args[i+1:]...)
			return in
		case strings.HasPrefix(arg, "--"):
			name, value, attached := strings.Cut(arg[2:], "=")
			if !attached && u.takesValue(name) {
				value = next()
			}
			in.options = append(in.options, option{name, value})
		case len(arg) > 1 && arg[0] == '-':
			for j := 1; j < len(arg); j++ {
				o := option{name: arg[j : j+1]}
				if u.takesValue(o.name) {
					if o.value, j = arg[j+1:], len(arg); o.value == "" {
						o.value = next()
					}
				}
				in.options = append(in.options, o)
			}
		case u.inOrder:
			in.operands = args[i:]
			return in
		default:
			in.operands = append(in.operands, arg)
		}
	}
	return in
}

// value returns the last of the named options. A long one may be abbreviated.
func (in invocation) value(names ...string) (string, bool) {
	for _, o := range slices.Backward(in.options) {
		if slices.ContainsFunc(names, func(name string) bool { return name == o.name || len(o.name) > 1 && strings.HasPrefix(name, o.name) }) {
			return o.value, true
		}
	}
	return "", false
}

// values returns every value of the named options.
func (in invocation) values(names ...string) (values []string) {
	for _, o := range in.options {
		if slices.Contains(names, o.name) {
			values = append(values, o.value)
		}
	}
	return values
}

func (in invocation) has(names ...string) bool {
	_, found := in.value(names...)
	return found
}

// operand returns "" past the last one.
func (in invocation) operand(i int) string {
	if i < len(in.operands) {
		return in.operands[i]
	}
	return ""
}

func (in invocation) from(i int) []string { return in.operands[min(i, len(in.operands)):] }
