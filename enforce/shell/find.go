package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// findNeutral are the parts of a find expression that leave nearly every file
// selected, with the number of arguments of each.
var findNeutral = map[string]int{
	"-type": 1, "-maxdepth": 1, "-mindepth": 1, "-user": 1, "-depth": 0, "-xdev": 0, "-mount": 0, "-writable": 0,
	"-print": 0, "-print0": 0, "-true": 0, "-a": 0, "-and": 0, "-o": 0, "-or": 0, "(": 0, ")": 0,
}

// selection is what a find expression has picked so far.
type selection struct {
	roots    []string
	globs    []string
	narrowed bool // by a test other than a name
	empty    bool // only empty files, which hold nothing to lose
}

// values are "ROOT/**" where everything is selected, and else ROOT and the globs, joined by marks.
func (sel selection) values() []string {
	var values []string
	for _, root := range sel.roots {
		switch {
		case sel.empty:
		case len(sel.globs) > 0:
			values = append(values, root+found+strings.Join(sel.globs, found))
		case sel.narrowed:
			values = append(values, root+found+"*")
		default:
			values = append(values, strings.TrimSuffix(root, "/")+"/**")
		}
	}
	return values
}

func find(s *shell, c call) string {
	args := c.args
	for len(args) > 0 && slices.Contains([]string{"-H", "-L", "-P", "-E", "-x", "-X", "-d", "-s", "-f"}, args[0]) {
		args = args[1:]
	}
	var sel selection
	for ; len(args) > 0 && strings.IndexAny(args[0], "-(!") != 0; args = args[1:] {
		sel.roots = append(sel.roots, args[0])
	}
	if len(sel.roots) == 0 {
		sel.roots = []string{"."}
	}
	var out strings.Builder
	acted := false
	for i := 0; i < len(args) && s.spend(entryCost*(len(sel.roots)+len(sel.globs))); i++ {
		arguments, neutral := findNeutral[args[i]]
		negated := i > 0 && (args[i-1] == "!" || args[i-1] == "-not")
		switch arg := args[i]; {
		case neutral:
			i += arguments
		case slices.Contains([]string{"-name", "-iname", "-path"}, arg) && i+1 < len(args) && !negated:
			if i++; args[i] != "*" {
				sel.globs = append(sel.globs, path.Base(strings.TrimSuffix(args[i], "/*")))
			}
		case (arg == "-regex" || arg == "-iregex") && i+1 < len(args) && !negated && isExtension(args[i+1]):
			i++
			sel.globs = append(sel.globs, "*"+strings.Trim(args[i][len(`.*\`):], "$"))
		case arg == "-prune" && i+1 < len(args) && args[i+1] == "-o":
			sel.globs, sel.narrowed = nil, true
		case arg == "-empty" && !negated:
			sel.empty = true
		case arg == "-delete":
			s.touch(action.Deletes, c.name, action.Recursive, sel.values()...)
		case slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg):
			command := args[i+1:]
			if end := slices.IndexFunc(command, func(word string) bool { return word == ";" || word == "+" }); end >= 0 {
				command = command[:end]
			}
			for _, value := range sel.values() {
				out.WriteString(s.runReplacing(command, "{}", value))
			}
			i, acted = i+len(command)+1, true
		default:
			sel.narrowed = true
		}
	}
	if acted {
		return out.String()
	}
	return strings.Join(sel.values(), "\n") + "\n"
}

// isExtension recognises a regular expression such as .*\.pyc.
func isExtension(pattern string) bool {
	extension, found := strings.CutPrefix(strings.TrimSuffix(pattern, "$"), `.*\.`)
	return found && extension != "" && !strings.ContainsAny(extension, `.*+?|()[]{}\/`)
}

// findFast is fd, whose pattern is a regular expression unless -g is given.
func findFast(s *shell, c call) string {
	args, command := c.args, []string(nil)
	if at := slices.IndexFunc(args, func(arg string) bool { return slices.Contains([]string{"-x", "-X", "--exec", "--exec-batch"}, arg) }); at >= 0 {
		args, command = args[:at], args[at+1:]
	}
	in := usage{valued: "e t d E extension type max-depth exclude"}.parse(args)
	sel := selection{roots: append([]string{}, in.from(1)...), narrowed: true}
	if len(sel.roots) == 0 {
		sel.roots = []string{"."}
	}
	if extension, given := in.value("e", "extension"); given {
		sel.globs = []string{"*." + extension}
	} else if name := strings.Trim(strings.ReplaceAll(in.operand(0), `\.`, "."), "^$."); name != "" && !strings.ContainsAny(name, `|(\+`) {
		sel.globs = []string{"*" + strings.ReplaceAll(name, ".*", "*") + "*"}
	}
	if command == nil {
		return strings.Join(sel.values(), "\n") + "\n"
	}
	if !slices.Contains(command, "{}") {
		command = append(slices.Clip(command), "{}")
	}
	for _, value := range sel.values() {
		s.runReplacing(command, "{}", value)
	}
	return unknown
}
