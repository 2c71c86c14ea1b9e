package shell

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// tool emits the effects of a call that is not a command.
func (s *shell) tool(a action.Action, subject string) {
	switch subject = strings.Map(withoutMarks, subject); a.Kind {
	case action.Delete:
		s.touch(action.Deletes, a.Tool, action.Recursive, s.toolPath(subject))
	case action.Write:
		s.edit(a.Tool, s.toolPath(subject), a.Edits)
	case action.Patch:
		s.patch(a.Tool, subject)
	case action.Read, action.Search:
		s.show(s.input(s.toolPath(cmp.Or(subject, ".")), ""), a.Tool)
	case action.Fetch:
		s.fetch(a.Tool, subject)
	case action.MCP:
		s.mcp(a.Tool, splitWords(subject), a.Arguments)
	}
}

// edit is a tool's write, whose text is all known.
func (s *shell) edit(tool, name string, edits []action.Edit) {
	var removed, added strings.Builder
	for _, edit := range edits {
		removed.WriteString(edit.Old + "\n")
		added.WriteString(edit.New + "\n")
	}
	traits := action.Unhooking.If(Unhooks(added.String()))
	if len(edits) > 0 && edits[0].Whole {
		traits |= action.Replacing | s.rewritten(name, added.String())
	} else {
		traits |= weakening(name, removed.String(), added.String())
	}
	s.change(tool, name, traits, edits)
}

// change emits a write with what it writes.
func (s *shell) change(program, name string, traits action.Traits, edits []action.Edit) {
	before := len(s.effects)
	if s.touch(action.Writes, program, traits, name); len(s.effects) > before {
		s.effects[len(s.effects)-1].Edits = edits
	}
}

// toolPath expands ~, as agents' tools do.
func (s *shell) toolPath(name string) string {
	if rest, inHome := strings.CutPrefix(name+"/", "~/"); inHome {
		return strings.TrimSuffix(s.Home+"/"+rest, "/")
	}
	return name
}

func (s *shell) fetch(tool, url string) {
	if file, local := strings.CutPrefix(url, "file://"); local {
		s.show(s.input(file, ""), tool)
	} else {
		s.connect(tool, url, 0)
	}
}

// splitWords splits deleteFile, delete_file and delete-file alike.
func splitWords(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		previous = r
		spaced.WriteRune(unicode.ToLower(r))
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// mcp goes by the words of the tool's name, and the names of its arguments.
func (s *shell) mcp(tool string, words []string, arguments map[string][]string) {
	says := func(names string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return among(names, word) })
	}
	whole := func(name string) string { return strings.Join(arguments[name], " ") }
	// A tool of a forge takes paths in some repository on its server.
	onFiles := arguments["repo"] == nil && arguments["repository"] == nil && says("file files directory dir folder path")
	understood := false
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		key := strings.TrimSuffix(strings.Join(splitWords(name), ""), "s")
		if among("command cmd script", key) && says("run exec execute shell bash terminal command process") && !strings.HasSuffix(name, "s") {
			s.mcpCommand(tool, slices.Concat(arguments[name], arguments["args"], arguments["arguments"]))
			continue
		}
		for _, text := range arguments[name] {
			switch text = strings.Map(withoutMarks, text); {
			case name == "commands" && says("run exec execute shell"):
				s.mcpCommand(tool, []string{text})
			case key == "sql", among("query statement", key) && says("sql query execute migration"):
				s.query(tool, text)
			case (key == "url" || key == "uri") && strings.EqualFold(whole("method"), "DELETE"):
				s.connect(tool, text, action.Removing)
			case key == "url" || key == "uri":
				s.fetch(tool, text)
			case onFiles && among("path filepath file filename source destination directory", key):
				s.mcpFile(tool, says, key, s.toolPath(text), whole("content"))
				understood = true
			}
		}
	}
	if !understood {
		s.emit(action.Effect{Kind: action.Calls, Program: tool, Target: strings.Join(words, " ")})
	}
}

// mcpCommand takes shell text, and the words that follow it.
func (s *shell) mcpCommand(tool string, words []string) {
	if len(words) == 0 {
		return
	}
	for i := range words {
		words[i] = strings.Map(withoutMarks, words[i])
	}
	if s.place.onDisk = true; len(words) > 1 { // it may be another language
		words[0] += ` "$@"`
	}
	s.show(s.child(call{name: tool, args: words[1:]}, words[0]), tool)
}

func (s *shell) mcpFile(tool string, says func(string) bool, key, name, content string) {
	switch {
	case says("delete remove rm"):
		s.touch(action.Deletes, tool, action.Recursive, name)
	case says("move rename") && key != "destination":
		s.touch(action.Deletes, tool, action.Recursive|action.Moving, name)
	case says("write create edit append update patch replace save move rename copy") && key != "source":
		s.write(tool, name, content, says("edit append update patch"))
	case says("read view open cat search contents"):
		s.show(s.input(name, ""), tool)
	}
}
