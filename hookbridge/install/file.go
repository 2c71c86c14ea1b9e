package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

type object = map[string]any

// file is what the hook needs in one of an agent's files.
type file struct {
	// name is relative to the folder of a [Place], or absolute.
	name string
	// whole, if set, is the content of a file that is all ours.
	whole string
	// items go into lists. owned values are set, and removed with the hook. needed ones are set if absent, and stay.
	items, owned, needed []entry
	// restored are set when the hook is removed.
	restored []entry
}

// entry is a value at a path of keys. That of an item leads to its list.
type entry struct {
	path  []string
	value any
}

func at(value any, path ...string) entry { return entry{path, value} }

// syntax changes a text and leaves the rest of it alone. A path holds keys, and indexes of lists.
type syntax interface {
	// insert adds a key that is absent, with the tables above it. With asItem, it adds to the list there instead.
	insert(text []byte, path []string, value any, asItem bool) ([]byte, error)
	drop(text []byte, path []any) ([]byte, error)
}

// draft is a file that is being edited. After an error, nothing changes it.
type draft struct {
	name     string
	bom      []byte
	text     []byte
	document agents.Document
	err      error
}

func newDraft(name string, content []byte) *draft {
	text := bytes.TrimPrefix(content, []byte(agents.BOM))
	d := &draft{name: name, bom: content[:len(content)-len(text)], text: text}
	if d.document, d.err = agents.ParseDocument(name, text); d.err != nil {
		d.err = fmt.Errorf("it does not parse (%w); mend it, and try again", d.err)
	}
	return d
}

func (d *draft) result() ([]byte, error) { return slices.Concat(d.bom, d.text), d.err }

var errLayout = errors.New("its layout is one that nemesis cannot edit safely; write that part in the usual form, with one key on a line")

// apply makes an edit, and checks that the text then means what it should.
func (d *draft) apply(edit func(syntax) ([]byte, error), want any) {
	if d.err != nil {
		return
	}
	var s syntax = jsonSyntax{}
	switch filepath.Ext(d.name) {
	case ".toml":
		s = tomlSyntax{}
	case ".yaml":
		s = yamlSyntax{}
	}
	if d.text, d.err = edit(s); d.err != nil {
		return
	}
	if d.document, d.err = agents.ParseDocument(d.name, d.text); d.err != nil || !same(hollowed(object(d.document)), hollowed(want)) {
		d.err = errLayout
	}
}

func (d *draft) insert(e entry, asItem bool) {
	want, fits := inserted(object(d.document), e.path, e.value, asItem)
	if !fits && d.err == nil {
		d.err = fmt.Errorf("its %q has a shape that the agent does not read; mend it, and try again", strings.Join(e.path, "."))
	}
	d.apply(func(s syntax) ([]byte, error) { return s.insert(d.text, e.path, e.value, asItem) }, want)
}

func (d *draft) drop(path []any) {
	d.apply(func(s syntax) ([]byte, error) { return s.drop(d.text, path) }, dropped(object(d.document), path))
}

// prune drops what is at a path, and then each table or list above that is left empty.
func (d *draft) prune(path []any) {
	for len(path) > 1 && size(d.get(path[:len(path)-1])) == 1 {
		path = path[:len(path)-1]
	}
	d.drop(path)
}

func (d *draft) get(path []any) (value any) {
	value = object(d.document)
	for _, step := range path {
		table, _ := value.(object)
		list, _ := value.([]any)
		if key, isKey := step.(string); isKey {
			value = table[key]
		} else if index, _ := step.(int); index < len(list) {
			value = list[index]
		} else {
			return nil
		}
	}
	return value
}

func (d *draft) set(e entry) {
	if present := d.get(steps(e.path)); !same(present, e.value) {
		if present != nil {
			d.drop(steps(e.path))
		}
		d.insert(e, false)
	}
}

// ours returns the paths of our items in a list, last first. In a group that also has hooks of the user's, those of our hooks.
func (d *draft) ours(path []any) (found [][]any) {
	list, _ := d.get(path).([]any)
	for i, item := range slices.Backward(list) {
		itemPath := slices.Concat(path, []any{i})
		hooks := slices.Concat(itemPath, []any{"hooks"})
		if inner := d.ours(hooks); isOurs(item) || inner != nil && len(inner) == size(d.get(hooks)) {
			found = append(found, itemPath)
		} else {
			found = append(found, inner...)
		}
	}
	return found
}

// wrote recognises a whole file of ours, also one from another release or for another path.
func (f file) wrote(content []byte) bool {
	if filepath.Ext(f.name) == ".js" {
		return bytes.HasPrefix(content, []byte("// Written by `nemesis setup`"))
	}
	return string(content) == f.whole || bytes.Contains(content, []byte(bridgeName)) || strings.Contains(f.name, "/"+pluginName+"/")
}

func (f file) add(content []byte) ([]byte, error) {
	if f.whole != "" && len(content) > 0 && !f.wrote(content) {
		return nil, errors.New("it is not nemesis's; move it away, and try again")
	} else if f.whole != "" {
		return []byte(f.whole), nil
	}
	d := newDraft(f.name, content)
	for _, e := range f.needed {
		if d.get(steps(e.path)) == nil {
			d.insert(e, false)
		}
	}
	for _, e := range f.owned {
		d.set(e)
	}
	missing := slices.Clone(f.items)
	for i, e := range f.items {
		if slices.ContainsFunc(f.items[:i], func(earlier entry) bool { return slices.Equal(earlier.path, e.path) }) {
			continue
		}
		for _, path := range d.ours(steps(e.path)) {
			if at := slices.IndexFunc(missing, func(m entry) bool { return slices.Equal(m.path, e.path) && same(d.get(path), m.value) }); at >= 0 {
				missing = slices.Delete(missing, at, at+1)
			} else {
				d.drop(path)
			}
		}
	}
	for _, e := range missing {
		d.insert(e, true)
	}
	return d.result()
}

func (f file) remove(content []byte) ([]byte, error) {
	switch {
	case f.whole != "" && f.wrote(content):
		return nil, nil
	case f.whole != "" || len(content) == 0, f.owned == nil && !bytes.Contains(content, []byte("nemesis")):
		return content, nil
	}
	d := newDraft(f.name, content)
	for _, e := range f.items {
		for _, path := range d.ours(steps(e.path)) {
			d.prune(path)
		}
	}
	for _, e := range f.owned {
		if d.get(steps(e.path)) != nil {
			d.prune(steps(e.path))
		}
	}
	for _, e := range f.restored {
		d.set(e)
	}
	if filepath.Base(f.name) == pluginName+".json" && d.err == nil && len(d.document) <= len(f.needed) && d.document["hooks"] == nil {
		return nil, nil
	}
	return d.result()
}

// encode is JSON with its operators readable, which YAML and TOML take too for a plain value.
func encode(value any, prefix, indent string) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, indent)
	_ = encoder.Encode(value) // ours always encode
	return strings.TrimSuffix(text.String(), "\n")
}

// newlineOf returns the line ending that a text uses.
func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// splice replaces the lines from one index up to another.
func splice(text []byte, from, to int, lines ...string) []byte {
	all, newline := slices.Collect(bytes.Lines(text)), newlineOf(text)
	head := bytes.Join(all[:from], nil)
	if len(lines) > 0 && len(head) > 0 && !bytes.HasSuffix(head, []byte("\n")) {
		head = append(head, newline...)
	}
	for _, line := range lines {
		head = append(head, line+newline...)
	}
	return append(head, bytes.Join(all[to:], nil)...)
}
