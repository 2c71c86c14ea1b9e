package shell

import (
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// patch emits the effects of a unified diff, or of a patch in the format of apply_patch.
func (s *shell) patch(program, text string) {
	unhooks := action.Unhooking.If(Unhooks(text))
	old, first := "", len(s.effects)
	var removed, added strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		verb, name, _ := strings.Cut(line, ": ")
		switch name = strings.TrimSpace(name); {
		case verb == "*** Add File" || verb == "*** Move to":
			s.touch(action.Writes, program, unhooks|action.Replacing, name)
		case verb == "*** Update File":
			s.touch(action.Writes, program, unhooks, name)
		case verb == "*** Delete File":
			s.touch(action.Deletes, program, 0, name)
		case line == "+++ /dev/null" || strings.HasPrefix(line, "+++ /dev/null\t"):
			s.touch(action.Deletes, program, 0, diffPath(old))
		case strings.HasPrefix(line, "+++ ") && strings.HasPrefix(old, "--- "):
			s.touch(action.Writes, program, unhooks, diffPath(line))
		case len(s.effects) == first || s.effects[len(s.effects)-1].Has(action.Replacing) || !isTest(s.effects[len(s.effects)-1].Target):
		case strings.HasPrefix(line, "-"):
			removed.WriteString(line[1:] + "\n")
		case strings.HasPrefix(line, "+"):
			added.WriteString(line[1:] + "\n")
		}
		old = line
	}
	weakens := weakening("test", removed.String(), added.String())
	for i := first; i < len(s.effects); i++ {
		s.effects[i].Traits |= weakens.If(isTest(s.effects[i].Target))
	}
}

// diffPath returns the file that a "---" or "+++" line names.
func diffPath(line string) string {
	name, _, _ := strings.Cut(line[min(len(line), len("+++ ")):], "\t")
	if name = strings.Trim(name, `"`); strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		return name[2:]
	}
	return name
}

// applyPatch is patch or apply_patch.
func applyPatch(s *shell, c call) string {
	in := usage{valued: "i p d o input strip directory"}.parse(c.args)
	if in.has("dry-run", "check") {
		return unknown
	}
	text := c.stdin + "\n" + in.operand(0)
	if file, given := in.value("i", "input"); given {
		text, _ = s.load(file, c.stdin)
	}
	s.patch(c.name, text)
	return unknown
}
