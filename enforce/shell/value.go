package shell

import (
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// A value is a string in which a mark stands for text that only running the
// command would reveal. Marks pass through quoting, variables, pipes and files
// like any other character, which is all the taint tracking there is.
const (
	unknown    = "\uf8f0"
	downloaded = "\uf8f1" // unknown, and from the network
	marks      = unknown + downloaded
)

func known(value string) bool {
	return !strings.Contains(value, unknown) && !strings.Contains(value, downloaded)
}

func withoutMarks(r rune) rune {
	if r >= '\uf8f0' && strings.ContainsRune(marks, r) {
		return '\ufffd'
	}
	return r
}

var speller = strings.NewReplacer(unknown, action.Unknown, downloaded, action.Unknown)

func spell(value string) string {
	if known(value) {
		return value
	}
	return speller.Replace(value)
}

// derived is the output of a program that reads the given inputs.
func derived(inputs ...string) string {
	for _, input := range inputs {
		if strings.Contains(input, downloaded) {
			return downloaded
		}
	}
	return unknown
}

// path makes a name absolute. It is not cleaned: what ".." and a final slash
// mean depends on links.
func (s *shell) path(name string) string {
	if strings.HasPrefix(name, "/") || strings.IndexAny(name, marks) == 0 {
		return name
	}
	return strings.TrimSuffix(s.dir, "/") + "/" + name
}

var standardInput = map[string]bool{"-": true, "/dev/stdin": true, "/dev/fd/0": true, "/proc/self/fd/0": true}

// read returns a file's content, as far as the command itself has decided it.
func (s *shell) read(name, stdin string) string {
	if standardInput[name] {
		return stdin
	}
	if content, written := s.files[filepath.Clean(s.path(name))]; written {
		return content
	}
	return unknown
}

func (s *shell) write(name, content string, appending bool) {
	if appending {
		content = s.read(name, "") + content
	}
	if s.spend(len(content)) {
		s.files[filepath.Clean(s.path(name))] = content
	}
}
