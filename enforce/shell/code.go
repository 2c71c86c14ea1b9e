package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// maxCode is the largest file of another language that is read from disk. Larger
// ones are programs rather than scripts, and are treated like any other program.
const maxCode = 128 << 10

func languageOf(program string) syntax.Language {
	switch strings.TrimRight(program, "0123456789.") {
	case "python", "pypy":
		return syntax.Python
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return syntax.JavaScript
	case "ruby", "perl": // whose one-liners call system and unlink alike
		return syntax.Ruby
	}
	return ""
}

// codeRun is one script in another language.
type codeRun struct {
	*shell
	language syntax.Language
	program  string
	stdin    string
	printed  strings.Builder
	// outermost is the text that offsets refer to.
	outermost bool
	// traits are those of the call that is being evaluated.
	traits action.Traits
	// plumbed is set once a connection has become a standard stream.
	plumbed bool
	// spelled counts the letters that it has made from numbers.
	spelled int
}

// code emits the effects of a script, and returns what it prints.
func (s *shell) code(c call, language syntax.Language, source string) string {
	if language == "" || len(source) > maxCode && s.place.onDisk || strings.Trim(source, marks) == "" || !s.spend(entryCost*len(source)) {
		if source != "" {
			s.opaque(c.name, 0)
		}
		return ""
	}
	tree, err := syntax.Parse(s.ctx, language, source)
	if err != nil {
		s.fail(err)
		return ""
	}
	return s.walk(c, language, tree, false)
}

func (s *shell) walk(c call, language syntax.Language, tree *syntax.Tree, outermost bool) string {
	r := &codeRun{shell: s.subshell(), language: language.Family(), program: c.name, stdin: c.stdin, outermost: outermost}
	r.args = r.args[:min(len(r.args), 1)] // a reason need not repeat the code
	syntax.Evaluator{Unknown: unknown, Mix: r.mix, Call: r.call, Name: r.name}.Walk(tree)
	return r.printed.String()
}

func (r *codeRun) mix(values ...string) string {
	if len(r.hidden) > 0 && slices.ContainsFunc(values, func(value string) bool { return !strings.HasPrefix(value, connection) && r.isHidden(value) }) {
		return marksOf(append(slices.Clip(values), decoded)...)
	}
	return transformed(values...)
}

func isEnvironment(text string) bool {
	return text == "ENV" || text == "environ" || strings.HasSuffix(text, ".environ") || strings.HasSuffix(text, "process.env")
}

func (r *codeRun) name(c syntax.Call) string {
	switch whole := strings.TrimPrefix(c.Object+"."+c.Name, "."); {
	case isEnvironment(c.Object):
		return r.Get(c.Name).String()
	case isEnvironment(whole):
		if strings.Contains(r.environment(), secret) {
			return environ
		}
	case among("__filename __file__ __FILE__", whole):
		return r.Get("0").String()
	case whole == "sys.executable":
		return "python3"
	case whole == "process.execPath":
		return "node"
	case c.Name == "homedir" && c.Receiver == r.Home:
		return r.Home
	case c.Receiver == shellProcess:
		return shellProcess
	case (c.Name == "stdin" || c.Name == "STDIN") && known(c.Receiver) || whole == "sys.stdin" || whole == "process.stdin":
		return transformed(r.stdin)
	case c.Name == syntax.Element:
		if value, understood := r.decodingCall(c, c.Args[0]); understood {
			return value
		}
	}
	if c.Name == "length" {
		return unknown
	}
	// A member of something that holds the environment is seldom all of it.
	return r.mix(strings.ReplaceAll(c.Receiver, environ, ""))
}

func among(names, name string) bool {
	for at := 0; name != ""; at++ {
		found := strings.Index(names[at:], name)
		if found < 0 {
			return false
		}
		at += found
		if end := at + len(name); (at == 0 || names[at-1] == ' ') && (end == len(names) || names[end] == ' ') {
			return !strings.Contains(name, " ")
		}
	}
	return false
}

// Functions that give a text back in another type, and those that give all of a value in another form.
const (
	converters  = "toString decode encode str String trim strip valueOf to_s force_encoding compile"
	serialisers = "stringify dumps dict entries values items copy assign from btoa b64encode urlencode encodeURIComponent URLSearchParams to_json to_h to_hash inspect " +
		"repr encode64 strict_encode64 join map hex print pprint log puts p pp write " + converters
)

func (r *codeRun) call(c syntax.Call) string {
	if !r.spend(entryCost) {
		return unknown
	}
	if r.outermost {
		r.at = c.At
	}
	first := ""
	if len(c.Args) > 0 {
		first = c.Args[0]
	}
	r.gated, r.traits = strings.Contains(c.Condition, dated), action.Disguised.If(c.Disguised)
	for _, evaluate := range []func(syntax.Call, string) (string, bool){r.clockCall, r.runningCall, r.decodingCall, r.networkCall, r.pathCall, r.fileCall, r.databaseCall} {
		if value, understood := evaluate(c, first); understood {
			return value
		}
	}
	all := r.mix(append(c.Args, c.Receiver)...)
	switch {
	case among("print pprint log puts p pp", c.Name), c.Name == "write" && strings.HasSuffix(c.Object, "stdout"):
		r.printed.WriteString(strings.ReplaceAll(all, environ, secret))
	case among("slice substring substr subarray at charAt", c.Name): // whose arguments only choose
		return r.mix(strings.ReplaceAll(c.Receiver, environ, ""))
	case c.Object == "WebAssembly", among("len bool keys has_key exists existsSync includes startswith startsWith test indexOf hexdigest digest", c.Name):
		return unknown
	case among(converters, c.Name) && known(c.Receiver) && c.Receiver != "" && !among("hex base64", first), among("split join", c.Name) && first == "" && known(c.Receiver) && len(c.Args) == 1:
		return c.Receiver
	case among(converters+" from URL URI", c.Name) && first != "" && (c.Object == "" || c.Object == "Buffer"), c.Name == "parse" && c.Object == "URI":
		return first
	case !among(serialisers, c.Name):
		return cmp.Or(strings.ReplaceAll(all, environ, ""), unknown)
	}
	return all
}

// clockCall finds a comparison of the present time with a fixed one.
func (r *codeRun) clockCall(c syntax.Call, first string) (value string, understood bool) {
	isFixed := func(arg string) bool {
		number, err := strconv.ParseUint(arg, 10, 64)
		return strings.Contains(arg, calendar) || err == nil && (2020 <= number && number < 2100 || 1.6e9 < number && number < 4e9 || 1.6e12 < number && number < 4e12)
	}
	switch isDate := among("Date datetime date Time", c.Name) || among("Date Time", c.Object) || strings.HasPrefix(c.Object, "datetime") || c.Object == "time" || c.Object == "date"; {
	case c.Name == syntax.Compare:
		if all := strings.Join(c.Args, ""); strings.Contains(all, dated) || strings.Contains(all, clock) && slices.ContainsFunc(c.Args, isFixed) {
			return dated, true
		}
		return unknown, true
	case isDate && len(c.Args) == 0 && among("Date now utcnow today time", c.Name):
		return clock, true
	case isDate && len(first) >= len("2020") && isFixed(first[:len("2020")]):
		return calendar, true
	}
	return "", false
}
