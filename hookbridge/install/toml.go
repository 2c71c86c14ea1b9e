package install

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax adds and removes whole lines, for plain values of one line.
type tomlSyntax struct{}

// statement is a table's header or a key, on the line with the given index.
type statement struct {
	line int
	path []string
	// table is how much of the path its header gives.
	table int
}

func (s statement) isHeader() bool { return s.table == len(s.path) }

func statements(text []byte) (all []statement) {
	var parser unstable.Parser
	var table []string
	line, counted := 0, 0
	for parser.Reset(text); parser.NextExpression(); {
		expression := parser.Expression()
		var keys []string
		for key := expression.Key(); key.Next(); {
			offset := int(key.Node().Raw.Offset)
			keys, line, counted = append(keys, string(key.Node().Data)), line+bytes.Count(text[counted:offset], []byte("\n")), offset
		}
		if expression.Kind != unstable.KeyValue {
			table, keys = keys, nil
		}
		all = append(all, statement{line, slices.Concat(table, keys), len(table)})
	}
	return all
}

func dotted(path []string) string {
	keys := slices.Clone(path)
	for i, key := range keys {
		if strings.Trim(key, "abcdefghijklmnopqrstuvwxyz_") != "" {
			keys[i] = encode(key, "", "")
		}
	}
	return strings.Join(keys, ".")
}

func startsWith(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func (tomlSyntax) insert(text []byte, path []string, value any, _ bool) ([]byte, error) {
	table, assignment := path[:len(path)-1], " = "+encode(value, "", "")
	for _, s := range statements(text) {
		if s.isHeader() && slices.Equal(s.path, table) {
			return splice(text, s.line+1, s.line+1, dotted(path[len(table):])+assignment), nil
		} else if s.table < len(table) && !s.isHeader() && startsWith(s.path, table) { // dotted keys have made the table
			return splice(text, s.line, s.line, dotted(path[s.table:])+assignment), nil
		}
	}
	end := len(slices.Collect(bytes.Lines(text)))
	lines := []string{"", "[" + dotted(table) + "]", dotted(path[len(table):]) + assignment}
	return splice(text, end, end, lines[max(0, 1-end):]...), nil
}

func (tomlSyntax) drop(text []byte, path []any) ([]byte, error) {
	for _, s := range slices.Backward(statements(text)) {
		if len(s.path) < len(path) || !slices.Equal(steps(s.path[:len(path)]), path) {
			continue
		}
		from := s.line
		if s.isHeader() && from > 0 && len(bytes.TrimSpace(slices.Collect(bytes.Lines(text))[from-1])) == 0 {
			from--
		}
		text = splice(text, from, s.line+1)
	}
	return text, nil
}
