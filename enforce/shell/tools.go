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
func (s *shell) tool(a action.Action) {
	subject := strings.Map(withoutMarks, a.Subject)
	switch a.Kind {
	case action.Write:
		s.write(a.Tool, s.toolPath(subject), a.Content, !a.Whole)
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
func (s *shell) mcp(tool string, words []string, arguments map[string]string) {
	says := func(names string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return among(names, word) })
	}
	// A tool of a forge takes paths in some repository on its server.
	onFiles := arguments["repo"] == "" && arguments["repository"] == "" && says("file files directory dir folder path")
	understood := false
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		text := strings.Map(withoutMarks, arguments[name])
		switch key := strings.Join(splitWords(name), ""); {
		case among("command cmd script", key) && says("run exec execute shell bash terminal command process"):
			s.place.onDisk = true // it may be another language
			s.show(s.interpret(call{name: tool}, text), tool)
		case key == "sql", among("query statement", key) && says("sql query execute migration"):
			s.query(tool, text)
		case key == "url" || key == "uri":
			s.fetch(tool, text)
		case onFiles && among("path filepath file filename source destination directory", key):
			s.mcpFile(tool, says, key, s.toolPath(text), arguments["content"])
			understood = true
		}
	}
	if !understood {
		s.emit(action.Effect{Kind: action.Calls, Program: tool, Target: strings.Join(words, " ")})
	}
}

func (s *shell) mcpFile(tool string, says func(string) bool, key, name, content string) {
	switch {
	case says("delete remove rm"):
		s.touch(action.Deletes, tool, action.Recursive, name)
	case says("move rename") && key != "destination":
		s.touch(action.Deletes, tool, action.Recursive|action.Moving, name)
	case says("write create edit append update patch replace save move rename copy") && key != "source":
		s.write(tool, name, content, says("edit append update patch"))
	case says("read view open cat search"):
		s.show(s.input(name, ""), tool)
	}
}
