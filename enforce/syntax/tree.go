// Package syntax reads Python, JavaScript, TypeScript and Ruby with tree-sitter,
// and follows the values that reach calls. It runs nothing.
package syntax

import (
	"context"
	"path"
	"strings"
	"sync"

	sitter "github.com/smacker/go-tree-sitter"
	"github.com/smacker/go-tree-sitter/javascript"
	"github.com/smacker/go-tree-sitter/python"
	"github.com/smacker/go-tree-sitter/ruby"
	"github.com/smacker/go-tree-sitter/typescript/tsx"
	"github.com/smacker/go-tree-sitter/typescript/typescript"
)

// Language is a language that can be read.
type Language string

// The languages.
const (
	Python     Language = "python"
	JavaScript Language = "javascript"
	TypeScript Language = "typescript"
	TSX        Language = "tsx"
	Ruby       Language = "ruby"
)

// Family is JavaScript for its dialects.
func (l Language) Family() Language {
	if l == TypeScript || l == TSX {
		return JavaScript
	}
	return l
}

// OfFile goes by a file's extension. It is "" for any other.
func OfFile(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".js", ".mjs", ".cjs", ".jsx":
		return JavaScript
	case ".ts", ".mts", ".cts":
		return TypeScript
	case ".tsx":
		return TSX
	case ".py", ".pyw", ".pyi":
		return Python
	case ".rb", ".rake", ".gemspec":
		return Ruby
	}
	return ""
}

type grammar struct {
	language *sitter.Language
	// kinds has the name of each symbol, or "" if it is punctuation or a keyword.
	kinds []string
}

func load(get func() *sitter.Language) func() grammar {
	return sync.OnceValue(func() grammar {
		g := grammar{language: get()}
		g.kinds = make([]string, g.language.SymbolCount())
		for i := range g.kinds {
			if g.language.SymbolType(sitter.Symbol(i)) == sitter.SymbolTypeRegular {
				g.kinds[i] = g.language.SymbolName(sitter.Symbol(i))
			}
		}
		return g
	})
}

var grammars = map[Language]func() grammar{
	Python: load(python.GetLanguage), JavaScript: load(javascript.GetLanguage), TypeScript: load(typescript.GetLanguage), TSX: load(tsx.GetLanguage), Ruby: load(ruby.GetLanguage),
}

func parse(ctx context.Context, language Language, source []byte) (*sitter.Tree, error) {
	parser := sitter.NewParser()
	defer parser.Close()
	parser.SetLanguage(grammars[language]().language)
	return parser.ParseCtx(ctx, nil, source)
}

// node is a named node. The tree is copied once, since each question to tree-sitter is a call into C.
type node struct {
	kind, field string
	start, end  int
	children    []*node
}

// Tree is a parsed text.
type Tree struct {
	language Language
	source   string
	root     *node
	nodes    int
	// Damaged is how many bytes are not valid in the language.
	Damaged int
	// TooDeep says that a part was not read.
	TooDeep bool
}

// Parse reads as much of a text as is valid.
func Parse(ctx context.Context, language Language, source string) (*Tree, error) {
	tree, err := parse(ctx, language, []byte(source))
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	cursor := sitter.NewTreeCursor(tree.RootNode())
	defer cursor.Close()
	t := &Tree{language: language.Family(), source: source}
	t.root = t.copy(cursor, grammars[language]().kinds, 0, false)
	return t, nil
}

const maxDepth = 400

// notCode are the nodes that never run.
var notCode = setOf(`comment html_comment hash_bang_line type_annotation type_arguments type_parameters interface_declaration type_alias_declaration
	ambient_declaration function_signature type jsx_text uninterpreted`)

// leaves have no named children.
var leaves = setOf("identifier property_identifier constant number integer string_fragment string_start string_end escape_sequence this regex")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (t *Tree) copy(cursor *sitter.TreeCursor, kinds []string, depth int, inError bool) *node {
	from, kind := cursor.CurrentNode(), "ERROR"
	if symbol := int(from.Symbol()); symbol < len(kinds) {
		kind = kinds[symbol]
	}
	if kind == "" || notCode[kind] {
		return nil
	}
	n := &node{kind: kind, field: cursor.CurrentFieldName(), start: int(from.StartByte()), end: int(from.EndByte())}
	if t.nodes++; kind == "ERROR" && !inError {
		t.Damaged += n.end - n.start
	}
	if t.TooDeep = t.TooDeep || depth == maxDepth; leaves[kind] || depth == maxDepth || !cursor.GoToFirstChild() {
		return n
	}
	for more := true; more; more = cursor.GoToNextSibling() {
		if child := t.copy(cursor, kinds, depth+1, inError || kind == "ERROR"); child != nil {
			n.children = append(n.children, child)
		}
	}
	cursor.GoToParent()
	return n
}

// child returns the first child with one of the field names. It accepts nil.
func (n *node) child(fields ...string) *node {
	if n == nil {
		return nil
	}
	for _, field := range fields {
		for _, child := range n.children {
			if child.field == field {
				return child
			}
		}
	}
	return nil
}

func (n *node) first() *node {
	if n == nil || len(n.children) == 0 {
		return nil
	}
	return n.children[0]
}

// text is the end of a node's source.
func (t *Tree) text(n *node) string {
	const maxName = 200
	if n == nil {
		return ""
	}
	return t.source[max(n.start, n.end-maxName):n.end]
}
