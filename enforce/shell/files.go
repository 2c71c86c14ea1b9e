package shell

import (
	"encoding/base64"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

func remove(s *shell, c call) string {
	in := usage{}.parse(c.args)
	if in.has("help", "version") {
		return unknown
	}
	for _, name := range in.operands {
		if name != "" {
			s.emit(action.Effect{Kind: action.Delete, Program: c.name, Target: s.path(name), Recursive: in.has("r", "R", "recursive")})
		}
	}
	return ""
}

// findNeutral are the parts of a find expression that leave nearly every file
// selected, with the number of arguments of each.
var findNeutral = map[string]int{
	"-type": 1, "-maxdepth": 1, "-mindepth": 1, "-user": 1, "-depth": 0, "-xdev": 0, "-mount": 0, "-writable": 0,
	"-print": 0, "-print0": 0, "-true": 0, "-a": 0, "-and": 0, "(": 0, ")": 0,
}

// find yields "ROOT/*" where it selects everything, and an unknown name below
// ROOT where it selects some.
func find(s *shell, c call) string {
	args := c.args
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E", "-x"}, args[0]) {
		args = args[1:]
	}
	var roots []string
	for ; len(args) > 0 && strings.IndexAny(args[0], "-(!") != 0; args = args[1:] {
		roots = append(roots, args[0])
	}
	if len(roots) == 0 {
		roots = []string{"."}
	}
	selected := "/*"
	each := func(do func(name string)) {
		for _, root := range roots {
			do(strings.TrimSuffix(root, "/") + selected)
		}
	}
	for i := 0; i < len(args) && s.spend(entryCost*len(roots)); i++ {
		arguments, neutral := findNeutral[args[i]]
		switch arg := args[i]; {
		case neutral:
			i += arguments
		case (arg == "-name" || arg == "-path") && i+1 < len(args) && args[i+1] == "*":
			i++
		case arg == "-delete":
			each(func(name string) {
				s.emit(action.Effect{Kind: action.Delete, Program: c.name, Target: s.path(name), Recursive: true})
			})
		case slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg):
			command := args[i+1:]
			if end := slices.IndexFunc(command, func(word string) bool { return word == ";" || word == "+" }); end >= 0 {
				command = command[:end]
			}
			each(func(name string) { s.runReplacing(command, "{}", name) })
			i += len(command) + 1
		default:
			selected = "/" + unknown
		}
	}
	var out strings.Builder
	each(func(name string) { out.WriteString(name + "\n") })
	return out.String()
}

func cat(s *shell, c call) string {
	names := usage{}.parse(c.args).operands
	if len(names) == 0 {
		return c.stdin
	}
	var out strings.Builder
	for _, name := range names {
		if content := s.read(name, c.stdin); s.spend(len(content)) {
			out.WriteString(content)
		}
	}
	return out.String()
}

func tee(s *shell, c call) string {
	in := usage{}.parse(c.args)
	for _, name := range in.operands {
		s.write(name, c.stdin, in.has("a", "append"))
	}
	return c.stdin
}

func copyFile(s *shell, c call) string {
	if in := (usage{}).parse(c.args); len(in.operands) == 2 {
		s.write(in.operand(1), s.read(in.operand(0), c.stdin), false)
	}
	return ""
}

func makeDir(s *shell, c call) string {
	for _, name := range (usage{valued: "m mode"}).parse(c.args).operands {
		s.folders[path.Clean(s.path(name))] = true
	}
	return ""
}

func makeTemp(s *shell, _ call) string {
	name := "/tmp/tmp.new" + strconv.Itoa(len(s.folders))
	s.folders[name] = true
	return name + "\n"
}

func dirname(_ *shell, c call) string {
	name := usage{}.parse(c.args).operand(0)
	if !known(name) {
		return derived(name)
	}
	return path.Dir(path.Clean(name)) + "\n"
}

func realpath(s *shell, c call) string { return s.path(usage{}.parse(c.args).operand(0)) + "\n" }

func base64Filter(s *shell, c call) string {
	in := usage{valued: "w wrap"}.parse(c.args)
	input := c.stdin
	if len(in.operands) > 0 {
		input = s.read(in.operand(0), input)
	}
	decoded, err := base64.StdEncoding.DecodeString(strings.TrimSpace(input))
	if err != nil || !in.has("d", "D", "decode") {
		return derived(input)
	}
	return strings.Map(withoutMarks, string(decoded))
}
