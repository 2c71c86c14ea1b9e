package shell

import (
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// patched is the file that a patch is changing, and the hunk that it is at.
type patched struct {
	name     string
	edits    []action.Edit
	old, new strings.Builder
	// removed and added are the changed lines of all its hunks.
	removed, added strings.Builder
	whole          bool
}

func (p *patched) endHunk() {
	if p.old.Len()+p.new.Len() > 0 {
		p.edits = append(p.edits, action.Edit{Old: p.old.String(), New: p.new.String(), Whole: p.whole && p.edits == nil})
	}
	p.old.Reset()
	p.new.Reset()
}

func (p *patched) line(sign byte, text string) {
	first, second := &p.old, &p.new
	switch sign {
	case '-':
		second = &p.removed
	case '+':
		first = &p.added
	}
	first.WriteString(text)
	second.WriteString(text)
}

// patch emits the effects of a unified diff, or of a patch in the format of apply_patch.
func (s *shell) patch(program, text string) {
	file, previous := &patched{}, ""
	next := func(name string, whole bool) {
		file.endHunk()
		traits := action.Unhooking.If(Unhooks(file.added.String())) | action.Replacing.If(file.whole) | weakening(file.name, file.removed.String(), file.added.String()).If(!file.whole)
		s.change(program, file.name, traits, file.edits)
		file = &patched{name: name, whole: whole}
	}
	for rest := text; rest != ""; {
		var raw string
		raw, rest, _ = strings.Cut(rest, "\n")
		line := strings.TrimSpace(raw)
		verb, name, _ := strings.Cut(line, ": ")
		switch name = strings.TrimSpace(name); {
		case verb == "*** Add File", verb == "*** Update File":
			next(name, verb == "*** Add File")
		case verb == "*** Move to":
			s.touch(action.Deletes, program, action.Moving, file.name)
			file.name, file.whole = name, true
		case verb == "*** Delete File":
			next("", false)
			s.touch(action.Deletes, program, 0, name)
		case strings.HasPrefix(raw, "--- ") && strings.HasPrefix(rest, "+++ "):
		case strings.HasPrefix(previous, "--- ") && diffPath(line) == "/dev/null":
			next("", false)
			s.touch(action.Deletes, program, 0, diffPath(previous))
		case strings.HasPrefix(previous, "--- ") && strings.HasPrefix(line, "+++ "):
			next(diffPath(line), diffPath(previous) == "/dev/null")
		case raw != "" && strings.ContainsAny(raw[:1], " +-"):
			file.line(raw[0], strings.TrimSuffix(raw[1:], "\r")+"\n")
		default:
			file.endHunk()
		}
		previous = line
	}
	next("", false)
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
