package install

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlSyntax adds and removes whole lines, so it works in block style only.
type yamlSyntax struct{}

// blockEnd returns the index after the last line of what starts at a line and column.
func blockEnd(text []byte, line, column int, isKey bool) int {
	end := line
	for i, content := range slices.Collect(bytes.Lines(text))[line:] {
		rest := bytes.TrimLeft(content, " ")
		if len(bytes.TrimSpace(rest)) == 0 || rest[0] == '#' {
			continue
		}
		// A key's list may be indented no further than the key.
		if indent := len(content) - len(rest); indent < column-1 || indent == column-1 && (!isKey || !bytes.HasPrefix(rest, []byte("- "))) {
			break
		}
		end = line + i + 1
	}
	return end
}

// child returns the nodes of a mapping's key and value, or nil.
func child(mapping *yaml.Node, name any) (key, value *yaml.Node) {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

// hasOddBreaks finds line breaks that YAML counts, and we do not.
func hasOddBreaks(text []byte) bool {
	return bytes.ContainsAny(bytes.ReplaceAll(text, []byte("\r\n"), nil), "\r\u0085\u2028\u2029\x00")
}

func yamlRoot(text []byte) *yaml.Node {
	var document yaml.Node
	if _ = yaml.Unmarshal(text, &document); len(document.Content) == 0 { // it has been parsed before
		return &yaml.Node{}
	}
	return document.Content[0]
}

func yamlLines(indent int, path []string, value any, asItem bool) (lines []string) {
	for _, key := range path {
		lines, indent = append(lines, strings.Repeat(" ", indent)+key+":"), indent+2
	}
	if asItem {
		return append(lines, strings.Repeat(" ", indent)+"- "+encode(value, "", ""))
	}
	lines[len(lines)-1] += " " + encode(value, "", "")
	return lines
}

func (yamlSyntax) insert(text []byte, path []string, value any, asItem bool) ([]byte, error) {
	if hasOddBreaks(text) {
		return nil, errLayout
	}
	all := slices.Collect(bytes.Lines(text))
	node, end := yamlRoot(text), len(all)
	indent := max(0, node.Column-1)
	for len(path) > 0 {
		key, inner := child(node, path[0])
		if key == nil {
			break
		}
		node, path, end, indent = inner, path[1:], blockEnd(text, key.Line, key.Column, true), inner.Column-1
		if len(node.Content) == 0 { // it is {}, [] or null, which goes
			line := strings.TrimRight(string(all[key.Line-1]), "\r\n")
			head, rest, _ := strings.Cut(line, ":")
			if _, comment, has := strings.Cut(rest, " #"); has {
				head += ": #" + comment
			} else {
				head += ":"
			}
			return splice(text, key.Line-1, key.Line, append([]string{head}, yamlLines(key.Column+1, path, value, asItem)...)...), nil
		}
	}
	if node.Style&yaml.FlowStyle != 0 && len(node.Content) == 0 {
		return splice(text, node.Line-1, node.Line, yamlLines(0, path, value, asItem)...), nil
	}
	return splice(text, end, end, yamlLines(indent, path, value, asItem)...), nil
}

func (yamlSyntax) drop(text []byte, path []any) ([]byte, error) {
	if hasOddBreaks(text) {
		return nil, errLayout
	}
	node, line, column, isKey := yamlRoot(text), 0, 0, false
	for _, step := range path {
		if index, isIndex := step.(int); isIndex && index < len(node.Content) {
			node, line, column, isKey = node.Content[index], node.Content[index].Line, node.Column, false
		} else if key, value := child(node, step); key != nil {
			node, line, column, isKey = value, key.Line, key.Column, true
		} else {
			return nil, errLayout
		}
	}
	var comments []string
	end := blockEnd(text, line, column, isKey)
	for _, content := range slices.Collect(bytes.Lines(text))[line:end] {
		if bytes.HasPrefix(bytes.TrimSpace(content), []byte("#")) {
			comments = append(comments, strings.TrimRight(string(content), "\r\n"))
		}
	}
	return splice(text, line-1, end, comments...), nil
}
