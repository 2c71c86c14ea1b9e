package syntax

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	sitter "github.com/smacker/go-tree-sitter"
)

// Query is a tree-sitter query. It is safe for concurrent use.
type Query struct {
	language Language
	query    *sitter.Query
}

// NewQuery compiles one.
func NewQuery(language Language, text string) (*Query, error) {
	query, err := sitter.NewQuery([]byte(text), grammars[language]().language)
	if err != nil {
		line, _, _ := strings.Cut(err.Error(), "\n")
		return nil, errors.New(line)
	}
	if query.CaptureCount() == 0 {
		return nil, errors.New("it captures nothing")
	}
	// The library would panic on a bad pattern, and pass over a predicate that it does not know.
	for i := range query.PatternCount() {
		for _, steps := range query.PredicatesForPattern(i) {
			switch name := query.StringValueForId(steps[0].ValueId); name {
			case "eq?", "not-eq?":
			case "match?", "not-match?":
				if _, err := regexp.Compile(query.StringValueForId(steps[2].ValueId)); err != nil {
					return nil, err
				}
			default:
				return nil, fmt.Errorf("#%s is none of #eq?, #not-eq?, #match? and #not-match?", name)
			}
		}
	}
	return &Query{language, query}, nil
}

// Matches returns the text of each match's first capture.
func (q *Query) Matches(ctx context.Context, source string) (texts []string, err error) {
	content := []byte(source)
	tree, err := parse(ctx, q.language, content)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	cursor := sitter.NewQueryCursor()
	defer cursor.Close()
	cursor.Exec(q.query, tree.RootNode())
	for match, more := cursor.NextMatch(); more && ctx.Err() == nil; match, more = cursor.NextMatch() {
		if match = cursor.FilterPredicates(match, content); len(match.Captures) > 0 {
			node := match.Captures[0].Node
			texts = append(texts, source[node.StartByte():node.EndByte()])
		}
	}
	return texts, ctx.Err()
}
