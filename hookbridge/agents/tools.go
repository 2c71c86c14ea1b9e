package agents

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// tool turns the arguments of one of an agent's tools into the guard's vocabulary.
type tool func(a *action.Action, in fields) error

// harmless is a tool that touches only the agent's own state, or shows only names.
func harmless(*action.Action, fields) error { return nil }

// takes is a tool whose subjects are in the named arguments. Where the agent's
// documentation leaves the name open, every candidate that is present is judged.
func takes(kind action.Kind, names ...string) tool {
	return func(a *action.Action, in fields) error {
		var subjects []string
		for _, name := range names {
			subjects = append(subjects, in.texts(name)...)
		}
		if subjects == nil {
			return fmt.Errorf("its %s call has no text in %q", a.Tool, names[0])
		}
		a.Kind, a.Subject, a.Others = kind, subjects[0], subjects[1:]
		return nil
	}
}

// runs is a shell, which may be given a folder.
func runs(command string, dirs ...string) tool {
	return func(a *action.Action, in fields) error {
		text, isText := in.lookup(command)
		if !isText {
			return fmt.Errorf("its %s call has no text in %q", a.Tool, command)
		}
		a.Kind, a.Subject = action.Run, text
		moveTo(a, in.text(dirs...))
		return nil
	}
}

// interprets is a tool that runs code, as the given command would with it.
func interprets(command, code string) tool {
	return func(a *action.Action, in fields) error {
		err := runs(code)(a, in)
		a.Subject = command + " " + action.Quoted(a.Subject)
		return err
	}
}

// types is a tool whose text goes to a program that may be a shell. It is judged as far as it reads as shell.
func types(names ...string) tool {
	return func(a *action.Action, in fields) error {
		if text := in.text(names...); text != "" {
			a.Kind, a.Subject, a.Arguments = action.MCP, "run", map[string][]string{"command": {text}}
		}
		return nil
	}
}

// searches shows the content of files below a path, narrowed by a glob.
func searches(glob string, paths ...string) tool {
	return func(a *action.Action, in fields) error {
		var subjects []string
		for _, path := range paths {
			subjects = append(subjects, in.texts(path)...)
		}
		if len(subjects) == 0 {
			subjects = []string{""}
		}
		if narrowed := in.text(glob); narrowed != "" {
			for i, dir := range subjects {
				subjects = append(subjects, dir) // it may be a file, for which the glob means nothing
				subjects[i] = cmp.Or(dir, ".") + "/" + strings.TrimPrefix(narrowed, "**/")
			}
		}
		a.Kind, a.Subject, a.Others = action.Search, subjects[0], slices.DeleteFunc(subjects[1:], func(dir string) bool { return dir == "" })
		return nil
	}
}

// tidying is a tool that may drop a NUL or a leading @ from a path, and decode it as a URL. Each reading is judged.
func tidying(plain tool) tool {
	return func(a *action.Action, in fields) error {
		const maxReadings = 64
		err := plain(a, in)
		readings := append([]string{a.Subject}, a.Others...)
		for i, given := 0, len(readings); i < len(readings); i++ {
			decoded, _ := url.PathUnescape(readings[i]) // the tool, too, then leaves it
			unmarked, marked := strings.CutPrefix(readings[i], "@")
			others := []string{decoded, strings.ReplaceAll(readings[i], "\x00", ""), strings.TrimPrefix(readings[i], "file://"), unmarked}
			if marked {
				others = append(others, strings.TrimLeft(unmarked, `/\`))
			}
			for _, other := range others {
				if other != "" && other != readings[i] && !slices.Contains(readings[given:], other) {
					readings = append(readings, other)
				}
			}
			if len(readings) > given*maxReadings {
				return fmt.Errorf("the path of its %s call can be read in too many ways; write it plainly", a.Tool)
			}
		}
		a.Others = readings[1:]
		return err
	}
}

// writing names the arguments of a tool that changes a file.
type writing struct {
	// content replaces the file.
	content string
	// old, new and all describe one replacement, and list holds objects with further ones.
	old, new, all, list string
}

func writes(w writing, paths ...string) tool {
	return func(a *action.Action, in fields) error {
		if content, whole := in.lookup(w.content); whole {
			a.Edits = []action.Edit{{New: content, Whole: true}}
		}
		for _, edit := range append(in.objects(w.list), in) {
			if edit.has(w.old) || edit.has(w.new) {
				a.Edits = append(a.Edits, action.Edit{Old: edit.text(w.old), New: edit.text(w.new), All: edit.isTrue(w.all)})
			}
		}
		if a.Edits == nil {
			a.Edits = []action.Edit{{}}
		}
		return takes(action.Write, paths...)(a, in)
	}
}

var (
	wholeFile   = writing{content: "content"}
	replacement = writing{old: "old_string", new: "new_string", all: "replace_all", list: "edits"}
)

// patches finds the patch in whichever argument holds one.
func patches(a *action.Action, in fields) error {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(in)), func(name string) bool {
		return !strings.Contains(in.text(name), "*** ") && !strings.Contains(in.text(name), "--- ")
	})
	return takes(action.Patch, append(names, "patch")[:max(1, len(names))]...)(a, in)
}

// fetchesNamed is a tool that fetches the addresses in a text.
func fetchesNamed(names ...string) tool {
	return func(a *action.Action, in fields) error {
		var addresses []string
		for _, name := range names {
			for word := range strings.FieldsSeq(in.text(name)) {
				if scheme, rest, isURL := strings.Cut(word, "://"); isURL {
					addresses = append(addresses, strings.TrimLeft(scheme, `("'<[`)+"://"+rest)
				}
			}
		}
		if addresses != nil {
			a.Kind, a.Subject, a.Others = action.Fetch, addresses[0], addresses[1:]
		}
		return nil
	}
}

func callsMCP(name string) tool {
	return func(a *action.Action, in fields) error {
		a.Kind, a.Subject, a.Arguments = action.MCP, name, map[string][]string{}
		for argument := range in {
			if texts := in.texts(argument); len(texts) > 0 {
				a.Arguments[argument] = texts
			}
		}
		return nil
	}
}

// relaysMCP is a tool that calls the MCP tool which it is given.
func relaysMCP(name, arguments string) tool {
	return func(a *action.Action, in fields) error { return callsMCP(in.text(name))(a, in.object(arguments)) }
}

// afterPrefix recognises MCP tools by a prefix, and drops their server's name where two underscores end it.
func afterPrefix(prefix string) func(string) string {
	return func(name string) string {
		if len(name) < len(prefix) || !strings.EqualFold(name[:len(prefix)], prefix) {
			return ""
		}
		return withoutServer(name[len(prefix):])
	}
}

func withoutServer(name string) string {
	if _, tool, named := strings.Cut(name, "__"); named {
		return tool
	}
	return name
}

// joinedBy recognises MCP tools by what follows their server's name. That name stays, since either may hold the separator too.
func joinedBy(separator string) func(string) string {
	return func(name string) string {
		if !strings.Contains(name, separator) {
			return ""
		}
		return name
	}
}
