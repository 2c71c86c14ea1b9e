package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxFileSize = 4 << 20
	maxNesting  = 32
)

var (
	errFileSize = errors.New("the file is larger than the limit of 4 MiB, with its aliases expanded; split it")
	errNesting  = errors.New("the file is nested deeper than the limit of 32 levels; flatten it")
)

// value is a YAML node with its aliases and merges resolved. Every scalar is
// text, so that `off`, `no` and `1.0` stay as they were written.
type value struct {
	line  int
	shape shape
	text  string
	items []*value // of a list; or of a map, where each has a key
	key   string
	// size counts an alias as often as it is used.
	size int
}

type shape uint8

const (
	null shape = iota
	scalar
	list
	mapping
)

type yamlReader struct {
	source   Source
	anchored map[*yaml.Node]*value
}

// readYAML returns a file's documents.
func readYAML(source Source, content []byte) (documents []*value, err error) {
	r := yamlReader{source, map[*yaml.Node]*value{}}
	if len(content) > maxFileSize {
		return nil, r.fault(0, errFileSize)
	}
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, r.syntaxFault(err)
		}
		v, err := r.resolve(document.Content[0], 0)
		if err != nil {
			return nil, err
		}
		documents = append(documents, v)
	}
}

func (r yamlReader) fault(line int, err error) error {
	r.source.Line = line
	return &FileError{r.source, err}
}

func (r yamlReader) syntaxFault(err error) error {
	problem, line := strings.TrimPrefix(err.Error(), "yaml: "), 1
	if rest, placed := strings.CutPrefix(problem, "line "); placed {
		number, text, _ := strings.Cut(rest, ": ")
		line, _ = strconv.Atoi(number)
		problem = text
	}
	mend := "indent with spaces, and put text that has punctuation in single quotes"
	switch {
	case strings.Contains(problem, "UTF-") || strings.Contains(problem, "control char"):
		line, mend = 0, "save it as UTF-8"
	case strings.Contains(problem, "anchor"):
		line = 0
	}
	return r.fault(line, fmt.Errorf("this is not valid YAML (%s); %s", problem, mend))
}

func (r yamlReader) resolve(node *yaml.Node, depth int) (*value, error) {
	if node.Kind == yaml.AliasNode {
		if v := r.anchored[node.Alias]; v != nil {
			return v, nil
		}
		node = node.Alias
	}
	v := &value{line: node.Line, size: 1 + len(node.Value)}
	var err error
	switch {
	case depth > maxNesting:
		return nil, r.fault(v.line, errNesting)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		return nil, r.fault(v.line, errors.New("YAML takes a text that starts with ! for a tag; put it in quotes"))
	case node.Kind == yaml.SequenceNode:
		v.shape = list
		for i := 0; i < len(node.Content) && err == nil; i++ {
			err = r.add(v, "", node.Content[i].Line, node.Content[i], depth)
		}
	case node.Kind == yaml.MappingNode:
		v.shape, err = mapping, r.fill(v, node.Content, depth)
	case node.Tag != "!!null":
		v.shape, v.text = scalar, node.Value
	}
	if node.Anchor != "" {
		r.anchored[node] = v
	}
	return v, err
}

func (r yamlReader) add(parent *value, key string, line int, node *yaml.Node, depth int) error {
	child, err := r.resolve(node, depth+1)
	if err != nil {
		return err
	}
	item := *child
	item.key, item.line = key, line
	parent.items = append(parent.items, &item)
	if parent.size += len(key) + item.size; parent.size > maxFileSize {
		return r.fault(line, errFileSize)
	}
	return nil
}

const mergeKey = "<<"

func (r yamlReader) fill(v *value, pairs []*yaml.Node, depth int) error {
	own := map[string]bool{}
	for pair := range slices.Chunk(pairs, 2) {
		key := pair[0]
		if own[key.Value] {
			return r.fault(key.Line, fmt.Errorf("the key %q is given twice; keep one, or start the next rule with `- `", key.Value))
		}
		own[key.Value] = true
		if err := r.add(v, key.Value, key.Line, pair[1], depth); err != nil {
			return err
		}
	}
	at := slices.IndexFunc(v.items, func(item *value) bool { return item.key == mergeKey })
	if at < 0 {
		return nil
	}
	merged := v.items[at : at+1]
	if merged[0].shape == list {
		merged = merged[0].items
	}
	v.items = slices.Concat(v.items[:at], v.items[at+1:])
	for _, other := range merged {
		for _, item := range other.items {
			if !own[item.key] {
				v.items, own[item.key] = append(v.items, item), true
			}
		}
	}
	return nil
}
