package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

type jsonSyntax struct{}

const blanks = " \t\r\n"

// editJSON allows for a last line that is a comment without an end.
func editJSON(text []byte, edit func(root *hujson.Value) error) ([]byte, error) {
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err == nil {
		err = edit(&root)
	}
	return bytes.TrimSuffix(root.Pack(), []byte("\n")), err
}

// container is an object or an array. Of each part, first is the name or the element, and last the value or the element.
type container struct {
	first, last []*hujson.Value
	closing     *hujson.Extra
}

func containerOf(v *hujson.Value) (c container) {
	switch v := v.Value.(type) {
	case *hujson.Object:
		for i := range v.Members {
			c.first, c.last = append(c.first, &v.Members[i].Name), append(c.last, &v.Members[i].Value)
		}
		c.closing = &v.AfterExtra
	case *hujson.Array:
		for i := range v.Elements {
			c.first = append(c.first, &v.Elements[i])
		}
		c.last, c.closing = c.first, &v.AfterExtra
	}
	return c
}

// index finds a step. Of two members with one name, the last counts.
func (c container) index(step any) int {
	if index, isIndex := step.(int); isIndex {
		return index
	}
	for i, name := range slices.Backward(c.first) {
		if literal, _ := name.Value.(hujson.Literal); literal.String() == step {
			return i
		}
	}
	return -1
}

// indentOf returns how far the parts are indented, if they have lines of their own.
func (c container) indentOf() (indent string, found bool) {
	for _, part := range c.first {
		if at := bytes.LastIndexByte(part.BeforeExtra, '\n'); at >= 0 {
			line := part.BeforeExtra[at+1:]
			return string(line[:len(line)-len(bytes.TrimLeft(line, blanks))]), true
		}
	}
	return "", false
}

func (jsonSyntax) insert(text []byte, path []string, value any, asItem bool) ([]byte, error) {
	newline := newlineOf(text)
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}" + newline)
	}
	return editJSON(text, func(into *hujson.Value) error {
		unit, found := containerOf(into).indentOf()
		if !found || unit == "" {
			unit = "  "
		}
		outer, oneLine := "", false
		for {
			c := containerOf(into)
			indent, onLines := c.indentOf()
			if !onLines {
				indent, oneLine = outer+unit, oneLine || len(c.first) > 0
			}
			spell := func(value any) (hujson.Value, error) {
				if oneLine && !onLines {
					return hujson.Parse([]byte(encode(value, "", "")))
				}
				return hujson.Parse([]byte(strings.ReplaceAll(encode(value, indent, unit), "\n", newline)))
			}
			if len(path) > 0 && c.index(path[0]) >= 0 {
				if into, path, outer = c.last[c.index(path[0])], path[1:], indent; into.Value.Kind() != 'n' {
					continue
				}
				spelt, err := spell(nested(path, value, asItem))
				into.Value = spelt.Value
				return err
			}
			if len(path) > 0 {
				value = nested(path[1:], value, asItem)
			}
			spelt, err := spell(value)
			if oneLine && !onLines {
				appendPart(into, path, spelt, "", "")
			} else {
				appendPart(into, path, spelt, newline+indent, newline+outer)
			}
			return err
		}
	})
}

// appendPart leaves a comment after the last part with that part, and keeps a trailing comma.
func appendPart(into *hujson.Value, path []string, part hujson.Value, lead, end string) {
	c := containerOf(into)
	comments := bytes.TrimRight(*c.closing, blanks)
	if len(comments) > 0 && lead == "" {
		lead = "\n"
	}
	before := hujson.Extra(string(comments) + lead)
	if *c.closing = (*c.closing)[len(comments):]; len(c.last) == 0 && !bytes.Contains(*c.closing, []byte("\n")) {
		*c.closing = hujson.Extra(end)
	} else if len(c.last) > 0 && c.last[len(c.last)-1].AfterExtra != nil {
		part.AfterExtra = hujson.Extra{}
	}
	switch v := into.Value.(type) {
	case *hujson.Object:
		if lead != "" {
			part.BeforeExtra = hujson.Extra(" ")
		}
		v.Members = append(v.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(path[0])}, Value: part})
	case *hujson.Array:
		part.BeforeExtra = before
		v.Elements = append(v.Elements, part)
	}
}

func (jsonSyntax) drop(text []byte, path []any) ([]byte, error) {
	return editJSON(text, func(from *hujson.Value) error {
		for ; len(path) > 1; path = path[1:] {
			c := containerOf(from)
			from = c.last[c.index(path[0])]
		}
		c := containerOf(from)
		at, isLast := c.index(path[0]), c.index(path[0]) == len(c.last)-1
		next := c.closing
		switch {
		case !isLast:
			next = &c.first[at+1].BeforeExtra
		case at > 0 && c.last[at].AfterExtra == nil: // what follows the last value would count as a trailing comma
			*next, c.last[at-1].AfterExtra = slices.Concat(c.last[at-1].AfterExtra, *next), nil
		case at > 0 && c.last[at-1].AfterExtra == nil:
			c.last[at-1].AfterExtra = hujson.Extra{}
		}
		// A comment before the part may be about the one before that.
		if comments := bytes.TrimRight(c.first[at].BeforeExtra, blanks); len(comments) > 0 {
			if rest := bytes.TrimLeft(*next, " \t\r"); !bytes.HasPrefix(rest, []byte("\n")) {
				comments = c.first[at].BeforeExtra
			}
			*next = slices.Concat(comments, *next)
		} else if len(c.last) == 1 && len(bytes.Trim(*next, blanks)) == 0 {
			*next = nil
		}
		switch v := from.Value.(type) {
		case *hujson.Object:
			v.Members = slices.Delete(v.Members, at, at+1)
		case *hujson.Array:
			v.Elements = slices.Delete(v.Elements, at, at+1)
		}
		return nil
	})
}
