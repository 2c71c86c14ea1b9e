package shell

import (
	"bytes"
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// A value is a string in which a mark stands for text that only running the
// command would reveal. Marks pass through quoting, variables, pipes and files
// like any other character, which is all the taint tracking there is.
const (
	unknown    = "\uf8f0"
	downloaded = "\uf8f1" // from the network
	secret     = "\uf8f2" // from a secret file or store, or the whole environment
	token      = "\uf8f3" // from one secret variable
	processes  = "\uf8f4" // ids of the processes whose name follows
	found      = "\uf8f5" // between a folder and the globs that select names below it
	passed     = "\uf8f6" // an unknown argument of a script on disk
	decoded    = "\uf8f7" // decoded from something that is not known
	// The rest occur only in other languages.
	environ   = "\uf8f8" // all the variables
	scrambled = "\uf8f9" // from an exclusive or
	clock     = "\uf8fa" // the present time
	calendar  = "\uf8fb" // a fixed time
	dated     = "\uf8fc" // a comparison of those two
	marks     = unknown + downloaded + secret + token + processes + found + passed + decoded + environ + scrambled + clock + calendar + dated

	// markPrefix is how every mark starts in UTF-8.
	markPrefix = "\xef\xa3"
)

func known(value string) bool {
	return !strings.Contains(value, markPrefix) || !strings.ContainsAny(value, marks)
}

func isMark(r rune) bool { return r >= '\uf8f0' && strings.ContainsRune(marks, r) }

func withoutMarks(r rune) rune {
	if isMark(r) {
		return '\ufffd'
	}
	return r
}

func spell(value string) string {
	if known(value) {
		return value
	}
	return strings.ReplaceAll(strings.Map(func(r rune) rune {
		if isMark(r) {
			return []rune(unknown)[0]
		}
		return r
	}, value), unknown, action.Unknown)
}

// transformed is the output of a program that prints its input in another form.
func transformed(inputs ...string) string { return cmp.Or(marksOf(inputs...), unknown) }

// marksOf returns the marks that pass from a value to what is made of it.
func marksOf(inputs ...string) string {
	if !slices.ContainsFunc(inputs, func(input string) bool { return input != unknown && strings.Contains(input, markPrefix) }) {
		return ""
	}
	var lasting []byte
	for _, mark := range []string{downloaded, secret, token, decoded, environ, scrambled, clock, calendar, dated} {
		if slices.ContainsFunc(inputs, func(input string) bool { return strings.Contains(input, mark) }) {
			lasting = append(lasting, mark...)
		}
	}
	return string(lasting)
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
	if strings.HasPrefix(name, "/") || strings.HasPrefix(name, markPrefix) && strings.IndexFunc(name, isMark) == 0 {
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
	if strings.HasPrefix(name, "/dev/tcp/") {
		return downloaded
	}
	path := filepath.Clean(s.path(strings.ReplaceAll(name, found, "/")))
	if content, written := s.files[path]; written {
		return content
	}
	if !s.place.disposable && s.IsSecret(spell(path)) {
		s.secrets = append(s.secrets, path)
		return secret
	}
	return unknown
}

// load is read for code, and also looks on disk.
func (s *shell) load(name, stdin string) (content string, onDisk bool) {
	content = s.read(name, stdin)
	path := filepath.Clean(s.path(name))
	if _, written := s.files[path]; content != unknown || written || standardInput[name] || !known(path) || s.place.elsewhere {
		return content, false
	}
	// A look at the start spares reading a compiled program.
	const peek = 512
	text, err := s.Files.Head(path, peek)
	if err == nil && len(text) == peek && !bytes.Contains(text, []byte{0}) {
		text, err = s.Files.Head(path, maxCommand+1)
	}
	if err != nil || len(text) > maxCommand || bytes.Contains(text, []byte{0}) || !s.spend(len(text)) {
		return unknown, false
	}
	if s.Loaded != nil {
		s.Loaded(text)
	}
	return strings.Map(withoutMarks, strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n")), true
}

// remember notes a file's new content.
func (s *shell) remember(name, content string) {
	if s.spend(len(content)) {
		s.files[filepath.Clean(s.path(name))] = content
	}
}

// write is a program writing a file.
func (s *shell) write(program, name, content string, appending bool) {
	switch {
	case name == "/dev/null":
	case name == "/dev/stdout" || name == "/dev/stderr" || name == "/dev/tty":
		s.show(content, program)
	case strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/"):
		s.connect(program, name, 0, content)
	default:
		traits := action.Unhooking.If(Unhooks(content)) | action.Downloaded.If(strings.HasPrefix(content, downloaded)) | action.Leaking.If(strings.Contains(content, secret))
		if !appending {
			traits |= action.Replacing | s.rewritten(name, content)
		}
		earlier, written := s.files[filepath.Clean(s.path(name))]
		edit := action.Edit{New: content, Whole: !appending || written && !strings.HasPrefix(earlier, unknown+"\n")}
		if appending {
			content = cmp.Or(earlier, unknown+"\n") + content
			edit.New = strings.TrimPrefix(content, unknown+"\n")
		}
		var edits []action.Edit
		if strings.Trim(edit.New, marks) != "" {
			if !known(edit.New) {
				edit.New = strings.ReplaceAll(spell(edit.New), action.Unknown, "_")
			}
			edits = []action.Edit{edit}
		}
		s.change(program, name, traits, edits)
		s.remember(name, content)
	}
}

// offSwitches keep an agent from running hooks, unless they are false.
var offSwitches = []string{
	"disableAllHooks", "allowManagedHooksOnly", "allow_managed_hooks_only", "CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "HERMES_SAFE_MODE", "OPENCODE_PURE", "BASH_ENV",
}

// Unhooks reports whether text, in an agent's settings, would switch hooks off.
func Unhooks(text string) bool {
	const between = "\\\"':= \t\r\n"
	valueAfter := func(rest string) string { return strings.TrimLeft(rest, between) }
	for _, name := range offSwitches {
		for _, rest := range strings.Split(text, name)[1:] {
			if value := valueAfter(rest); !strings.HasPrefix(value, "false") && !strings.HasPrefix(value, "0") {
				return true
			}
		}
	}
	if _, config, named := strings.Cut(text, "hooksConfig"); named {
		config, _, _ = strings.Cut(config, "}")
		_, enabled, _ := strings.Cut(config, "enabled")
		return strings.HasPrefix(valueAfter(enabled), "false") || strings.Contains(config, "nemesis")
	}
	return strings.Contains(text, "hooks = false") || strings.Contains(text, "hooks=false") || strings.Contains(text, "DO_NOT_TRUST")
}

func (s *shell) lastSecret() string {
	if len(s.secrets) == 0 {
		return "a secret"
	}
	return s.secrets[len(s.secrets)-1]
}
