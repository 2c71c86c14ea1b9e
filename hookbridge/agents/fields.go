package agents

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// fields is a JSON object. It is no struct, whose fields would also match
// "Command", which a tool ignores. What has another type counts as absent.
type fields map[string]json.RawMessage

func (f fields) has(name string) bool { return len(f[name]) > 0 && string(f[name]) != "null" }

func (f fields) isTrue(name string) bool { return string(f[name]) == "true" }

func (f fields) lookup(name string) (text string, isText bool) {
	isText = len(f[name]) > 0 && f[name][0] == '"' && json.Unmarshal(f[name], &text) == nil
	return text, isText
}

// text returns the first of the named fields that is not empty.
func (f fields) text(names ...string) string {
	for _, name := range names {
		if text, _ := f.lookup(name); text != "" {
			return text
		}
	}
	return ""
}

// texts reads a text, or a list of texts.
func (f fields) texts(name string) (list []string) {
	if text, isText := f.lookup(name); isText {
		return []string{text}
	}
	_ = json.Unmarshal(f[name], &list) // which passes over items of other types
	return slices.DeleteFunc(list, func(text string) bool { return text == "" })
}

// inner unwraps JSON that is inside a string.
func (f fields) inner(name string) []byte {
	if text, isText := f.lookup(name); isText {
		return []byte(text)
	}
	return f[name]
}

func (f fields) object(name string) (inner fields) {
	_ = json.Unmarshal(f.inner(name), &inner)
	return inner
}

func (f fields) objects(name string) (list []fields) {
	_ = json.Unmarshal(f.inner(name), &list)
	return list
}

// exitedBadly reads a field that holds an exit status.
func (f fields) exitedBadly(name string) bool { return f.has(name) && string(f[name]) != "0" }

// exitedBadlyIn reads the exit status that follows a label near the end of a tool's output.
func exitedBadlyIn(output, label string) bool {
	const trailer = 200
	at := strings.LastIndex(output, label)
	return at >= max(0, len(output)-trailer) && !strings.HasPrefix(output[at+len(label):], "0")
}

// lineWith decodes a line of a transcript only if it has a text.
func lineWith(line []byte, text string) (entry fields) {
	if bytes.Contains(line, []byte(text)) {
		_ = json.Unmarshal(line, &entry) // the first line may be cut
	}
	return entry
}
