package policy

import (
	"context"
	"fmt"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// Query is a tree-sitter query, for the files of one language.
type Query struct {
	Language Language `json:"language" doc:"javascript is .js and .jsx, and typescript .ts."`
	Pattern  string   `json:"pattern" doc:"It needs a capture, such as @call."`

	compiled *syntax.Query
}

// Language is one that a query can be in.
type Language syntax.Language

func (Language) choices() []string {
	return []string{string(syntax.JavaScript), string(syntax.TypeScript), string(syntax.TSX), string(syntax.Python), string(syntax.Ruby)}
}

func (q *Query) validate(*decoder) (err error) {
	if q.Language == "" {
		return fmt.Errorf("the query has no language; add one of: %s", strings.Join(q.Language.choices(), ", "))
	}
	if q.compiled, err = syntax.NewQuery(syntax.Language(q.Language), q.Pattern); err != nil {
		return fmt.Errorf("the query is not valid (%w); correct it, and capture a node, as in (debugger_statement) @found", err)
	}
	return nil
}

// added returns a match that a write adds to its file. What is there already does not count, so that old files can still be edited.
func added(t *trial, matches func(text string) []string) (match string, found bool) {
	after := t.facts.After(t.Effect)
	if after == "" {
		return "", false
	}
	now := matches(after)
	if now == nil {
		return "", false
	}
	earlier := map[string]int{}
	for _, match := range matches(t.facts.Before(t.Effect)) {
		earlier[match]++
	}
	for _, match := range now {
		if earlier[match]--; earlier[match] < 0 {
			return match, true
		}
	}
	return "", false
}

// addsContent makes the tests on what is written.
func (s *EffectSelector) addsContent(t *trial) bool {
	found := true
	if s.Content != nil {
		t.detail, found = added(t, s.Content.findAll)
	}
	if s.Query != nil && found {
		if t.Kind != action.Writes || syntax.OfFile(t.Target) != syntax.Language(s.Query.Language) {
			return false
		}
		t.detail, found = added(t, func(text string) []string {
			matches, _ := s.Query.compiled.Matches(t.facts.Context(), text) // it fails only when time is up, and that denies
			return matches
		})
	}
	return found
}

// Content is the part of [Facts] that is about what a write does to a file.
type Content interface {
	// Before and After return a file's text. After is "" if the write's is not known.
	Before(e *action.Effect) string
	After(e *action.Effect) string
	Context() context.Context
}
