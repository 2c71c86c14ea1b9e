package policy

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
)

// Pattern is a regular expression that ignores letter case. It is compiled when
// it is first used, since most decisions use few.
type Pattern struct {
	text     string
	once     sync.Once
	compiled *regexp.Regexp
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) error {
	p.text = string(text)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (p *Pattern) MarshalText() ([]byte, error) { return []byte(p.text), nil }

func (p *Pattern) validate(*decoder) error {
	_, err := regexp.Compile(p.source())
	failure, invalid := errors.AsType[*syntax.Error](err)
	if !invalid {
		return err
	}
	mend := "correct it, or put \\ before a character that is meant literally"
	for _, unsupported := range []string{"(?=", "(?!", "(?<=", "(?<!", `\1`, `\2`, `\k`} {
		if strings.Contains(p.text, unsupported) {
			mend = "lookaround and back-references are not supported, so put an exception under `unless`"
		}
	}
	return fmt.Errorf("the pattern is not valid (%s: %s); %s", failure.Code, strings.TrimPrefix(failure.Expr, "(?i)"), mend)
}

// source respells ECMAScript's \uXXXX.
func (p *Pattern) source() string {
	text := p.text
	if strings.Contains(text, `\u`) {
		text = regexp.MustCompile(`\\u[[:xdigit:]]{4}|\\\\`).ReplaceAllStringFunc(text, func(escape string) string {
			if escape == `\\` {
				return escape
			}
			return `\x{` + escape[2:] + "}"
		})
	}
	return "(?i)" + text
}

// finds is true for a pattern that was not given.
func (p *Pattern) finds(text string) bool {
	if p == nil {
		return true
	}
	return p.regexp().MatchString(text)
}

func (p *Pattern) findAll(text string) []string { return p.regexp().FindAllString(text, -1) }

func (p *Pattern) regexp() *regexp.Regexp {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.source()) }) // validate has accepted it
	return p.compiled
}
