package policy

import (
	"regexp"
	"slices"
	"strings"
)

// Conditions is Aegis's older form of a selector.
type Conditions struct {
	Binary         []string   `json:"binary"`
	Subcommand     []string   `json:"subcommand" doc:"One of them, at any position."`
	HasFlags       []string   `json:"hasFlags" doc:"One of them."`
	ForbiddenFlags []string   `json:"forbiddenFlags"`
	MissingFlags   []string   `json:"missingFlags"`
	Arguments      []*Pattern `json:"argumentPatterns"`
	FullPattern    *Pattern   `json:"fullCommandPattern"`
	Context        *Context   `json:"contextChecks"`
}

// longFlags are those that also answer to a letter in this form.
var longFlags = map[string]string{"f": "force", "r": "recursive", "a": "all", "v": "verbose", "q": "quiet", "h": "help", "V": "version"}

func withLongFlags(names []string) []string {
	all := slices.Clone(names)
	for _, name := range names {
		if long, linked := longFlags[name]; linked {
			all = append(all, long)
		}
	}
	return all
}

func (c *Conditions) selector() *Selector {
	s := &Selector{
		Binary: c.Binary, RawPattern: c.FullPattern, Context: c.Context, wholePipeline: true,
		Flags: &Flags{AnyOf: withLongFlags(c.HasFlags), NoneOf: withLongFlags(slices.Concat(c.ForbiddenFlags, c.MissingFlags))},
	}
	for _, pattern := range c.Arguments {
		s.Arguments = append(s.Arguments, &Argument{Pattern: pattern})
	}
	if c.Subcommand != nil {
		var quoted []string
		for _, word := range c.Subcommand {
			quoted = append(quoted, regexp.QuoteMeta(word))
		}
		s.Arguments = append(s.Arguments, &Argument{Pattern: &Pattern{text: "^(?:" + strings.Join(quoted, "|") + ")$"}})
	}
	return s
}
