package shell

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// gnuPrograms are those that Homebrew installs with a g in front.
const gnuPrograms = "rm mv cp ln install sed find xargs tar dd shred truncate tee cat head tail grep chmod chown env timeout base64 mktemp readlink realpath"

// modelName is the name by which a program is known. Where letter case does not tell files apart, RM runs rm.
func (s *shell) modelName(program string) string {
	if program = strings.TrimPrefix(program, "="); s.FoldsCase { // zsh expands =rm to its path
		program = strings.ToLower(program)
	}
	if plain, prefixed := strings.CutPrefix(program, "g"); prefixed && models[plain] != nil && among(gnuPrograms, plain) {
		return plain
	}
	return program
}

// trash can be taken back, so it counts as a move.
func trash(s *shell, c call) string {
	s.touch(action.Deletes, c.name, action.Recursive|action.Moving, usage{}.parse(c.args).operands...)
	return ""
}

// ditto copies what is in a folder over what is in another.
func ditto(s *shell, c call) string {
	in := usage{valued: "arch bom"}.parse(c.args)
	if len(in.operands) < 2 {
		return ""
	}
	target := in.operands[len(in.operands)-1]
	for _, source := range in.operands[:len(in.operands)-1] {
		if s.isFolder(target) {
			s.touch(action.Writes, c.name, action.Recursive, target+"/"+unknown)
		} else {
			s.write(c.name, target, s.read(source, c.stdin), false)
		}
	}
	return ""
}

var shellInAppleScript = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)\bdo (?:shell )?script +"((?:[^"\\]|\\.)*)"( *&)?`)
})

// osascript follows the commands that a script gives to the shell, or to Terminal.
func osascript(s *shell, c call) string {
	script := strings.Join(usage{valued: "e l s"}.parse(c.args).values("e"), "\n")
	if script == "" {
		script = c.stdin
	}
	if strings.Contains(script, "with administrator privileges") {
		s.emit(action.Effect{Kind: action.Elevates, Program: c.name})
	}
	var out strings.Builder
	for _, found := range shellInAppleScript().FindAllStringSubmatch(script, -1) {
		command := strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\n`, "\n").Replace(found[1])
		if found[2] != "" { // more text is joined on
			command += unknown
		}
		out.WriteString(s.child(call{name: c.name}, command))
	}
	return out.String() + unknown
}

// editPlist also serves for JSON, which plutil edits in place.
func editPlist(s *shell, c call) string {
	edits := slices.ContainsFunc(c.args, func(arg string) bool {
		verb, _, _ := strings.Cut(strings.ToLower(arg), " ")
		return among("-insert -replace -remove -convert -create set add delete clear merge", verb)
	})
	if !edits {
		return unknown
	}
	file := c.args[len(c.args)-1]
	if at := slices.Index(c.args, "-o"); at >= 0 && at+1 < len(c.args) {
		file = c.args[at+1]
	}
	if file != "-" {
		s.touch(action.Writes, c.name, action.Unhooking.If(Unhooks(strings.Join(c.args, " "))), file)
	}
	return unknown
}
