package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// inputs returns the named files' content, or else the standard input.
func (s *shell) inputs(c call, names []string) string {
	if len(names) == 0 {
		return c.stdin
	}
	var out strings.Builder
	for _, name := range names {
		if content := s.input(name, c.stdin); s.spend(len(content)) {
			out.WriteString(content)
		}
	}
	return out.String()
}

// some is the output of a program that prints part of its input. A list of
// files or processes stays one.
func some(input string) string {
	if strings.HasPrefix(input, processes) || strings.Contains(input, found) {
		return input
	}
	if input == "*\n" {
		return "." + found + "*\n"
	}
	return transformed(input)
}

func cat(s *shell, c call) string { return s.inputs(c, usage{}.parse(c.args).operands) }

func filter(s *shell, c call) string {
	names := usage{valued: "n c k w lines bytes"}.parse(c.args).operands
	if c.name == "tr" {
		names = nil
	}
	input := s.inputs(c, names)
	if c.name == "sort" && strings.Contains(input, "="+secret) {
		return input // still lines of variables, for grep to choose from
	}
	return some(input)
}

// grep picks among the lines of a listed environment, so that looking for a
// harmless variable reveals nothing.
func grep(s *shell, c call) string {
	in := usage{valued: "e f m A B C g t T regexp file include exclude exclude-dir glob type max-count context"}.parse(c.args)
	pattern, given := in.value("e", "regexp")
	names := in.operands
	if !given {
		pattern, names = in.operand(0), in.from(1)
	}
	input := s.inputs(c, names)
	recursive := in.has("r", "R", "recursive") || c.name == "rg" || c.name == "ag"
	if recursive && len(names) == 0 {
		names = []string{"."}
	}
	expression := strings.ReplaceAll(pattern, `\|`, "|")
	if in.has("i") {
		expression = "(?i)" + expression
	}
	matcher := sync.OnceValues(func() (*regexp.Regexp, error) { return regexp.Compile(expression) })
	prints := func(line string) bool {
		m, err := matcher()
		return err == nil && m.MatchString(line) != in.has("v")
	}
	switch {
	case recursive && in.has("l", "L", "files-with-matches"):
		return strings.Join(selection{roots: names, globs: in.values("include", "g", "glob"), narrowed: true}.values(), "\n") + "\n"
	case in.has("q", "c", "l", "L", "quiet", "count", "files-with-matches"), in.has("o") && !strings.Contains(pattern, ".") && known(pattern):
		return derived(input)
	case input == processes && !in.has("v"):
		return processes + pattern
	// ripgrep passes over hidden and ignored files unless it is told otherwise.
	case recursive && (strings.HasSuffix(c.name, "grep") || in.has("u", "no-ignore")) &&
		slices.ContainsFunc(names, func(name string) bool { return s.searchesSecrets(name, in.includes, prints) }):
		return secret
	case !strings.Contains(input, "="+secret):
		return some(input)
	}
	if _, err := matcher(); err != nil || len(in.options) > 1 && given {
		return transformed(input)
	}
	return strings.Join(slices.DeleteFunc(strings.Split(input, "\n"), func(line string) bool { return !prints(line) }), "\n") + "\n"
}

// includes applies grep's choice of files to a name.
func (in invocation) includes(name string) bool {
	matches := func(glob string) bool {
		matched, _ := path.Match(glob, name)
		return matched
	}
	only := in.values("include", "g", "glob", "t", "type")
	return (only == nil || slices.ContainsFunc(only, matches)) && !slices.ContainsFunc(in.values("exclude"), matches)
}

func sed(s *shell, c call) string {
	in := usage{valued: "e f expression file"}.parse(c.args)
	operands := slices.DeleteFunc(in.operands, func(operand string) bool { return operand == "" }) // BSD's -i ''
	script, given := in.value("e", "f", "expression", "file")
	inPlace := in.has("i", "I", "in-place")
	if at := slices.Index(c.args, "-i"); at >= 0 && len(operands) > 1 && at+1 < len(c.args) && c.args[at+1] == operands[0] && isSuffix(operands[0]) && (!given || !s.exists(operands[0])) {
		operands = operands[1:] // BSD's -i .bak
	}
	if !given && len(operands) > 0 {
		script, operands = operands[0], operands[1:]
	}
	if inPlace {
		for _, name := range operands {
			s.touch(action.Writes, c.name, action.Unhooking.If(Unhooks(script))|substituted(name, script), name)
		}
		return ""
	}
	// As in s/=.*/=hidden/, which keeps only the names.
	if input := s.inputs(c, operands); !strings.Contains(script, "=.*/") {
		return some(input)
	}
	return unknown
}

func isSuffix(word string) bool { return word[0] == '.' && !strings.Contains(word, "/") }

func (s *shell) exists(name string) bool {
	_, err := s.Files.Lstat(s.path(name))
	return err == nil
}

// program is a filter whose first operand is its program, such as awk or jq.
func program(s *shell, c call) string {
	in := usage{valued: "F v f"}.parse(c.args)
	if c.name == "yq" && in.has("i", "inplace") {
		s.touch(action.Writes, c.name, action.Unhooking.If(Unhooks(in.operand(0))), in.from(1)...)
		return ""
	}
	separator, _ := in.value("F")
	input := s.inputs(c, in.from(1))
	if code := strings.Trim(in.operand(0), "{} "); code == "keys" || code == "length" || separator == "=" && code == "print $1" {
		return derived(input)
	}
	if Unhooks(in.operand(0)) {
		return in.operand(0) + some(input)
	}
	return some(input)
}

func cut(s *shell, c call) string {
	in := usage{valued: "d f c b delimiter fields"}.parse(c.args)
	input := s.inputs(c, in.operands)
	delimiter, _ := in.value("d", "delimiter")
	if field, _ := in.value("f", "fields"); delimiter == "=" && field == "1" {
		return derived(input)
	}
	return some(input)
}

func base64Filter(s *shell, c call) string {
	in := usage{valued: "w wrap"}.parse(c.args)
	input := s.inputs(c, in.operands)
	if !in.has("d", "D", "decode") {
		return transformed(input)
	}
	return s.decode("base64", input)
}

// decoder is another program that can undo an encoding.
func decoder(s *shell, c call) string {
	switch {
	case c.name == "xxd" && (slices.Contains(c.args, "-r") || slices.Contains(c.args, "-rp")):
		return s.decode("hex", s.inputs(c, usage{}.parse(c.args).operands))
	case c.name == "rev" && known(c.stdin) && len(c.args) == 0:
		return s.decode("reverse", c.stdin)
	case c.name == "openssl" && slices.Contains(c.args, "-d"), c.name == "base32" && slices.Contains(c.args, "-d"):
		return s.decode("other", c.stdin)
	case c.name == "openssl":
		return transformed(c.stdin)
	}
	return filter(s, c)
}

func clipboard(s *shell, c call) string {
	s.show(c.stdin, c.name)
	return ""
}
