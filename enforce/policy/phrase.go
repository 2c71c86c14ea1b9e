package policy

import (
	"errors"
	"slices"
	"strings"
	"sync"
)

// Phrase describes a command's arguments, as in "volume rm|remove --force|-f !--keep".
//
// Words are the subcommand, in order and from the start. * within one stands for
// any text, and ** for any words. Flags may be anywhere, and one with ! must be absent.
type Phrase struct {
	text string
	once sync.Once
	// Each term is a list of alternatives.
	words, flags, absent [][]string
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Phrase) UnmarshalText(text []byte) error {
	p.text = string(text)
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (p *Phrase) MarshalText() ([]byte, error) { return []byte(p.text), nil }

func (p *Phrase) validate(*decoder) error {
	const maxTerms = 32
	if terms := len(strings.Fields(p.text)); terms == 0 || terms > maxTerms {
		return errors.New(`a phrase has 1 to 32 words; give subcommands and flags, or "**" for any arguments`)
	}
	return nil
}

func (p *Phrase) parse() {
	for term := range strings.FieldsSeq(p.text) {
		switch term[0] {
		case '!':
			p.absent = append(p.absent, strings.Split(term[1:], "|"))
		case '-':
			p.flags = append(p.flags, strings.Split(term, "|"))
		default:
			p.words = append(p.words, strings.Split(strings.ToLower(term), "|"))
		}
	}
}

func anyPhrase(phrases []*Phrase, args []string) bool {
	return slices.ContainsFunc(phrases, func(p *Phrase) bool { return p.holds(args) }) && !rehearses(args)
}

func (p *Phrase) holds(args []string) bool {
	p.once.Do(p.parse)
	present := func(term []string) bool {
		return slices.ContainsFunc(term, func(flag string) bool { return hasFlag(args, flag) })
	}
	return leads(p.words, args) && !slices.ContainsFunc(p.absent, present) &&
		!slices.ContainsFunc(p.flags, func(term []string) bool { return !present(term) })
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// leads reports whether the positional arguments start with the words. One that
// follows a flag may be that flag's value, so both readings are followed.
func leads(words [][]string, args []string) bool {
	// Bit i is set if the first i words can have been matched.
	reached, whole := uint64(1), uint64(1)<<len(words)
	anyWords := func(i int) bool { return i >= 0 && i < len(words) && words[i][0] == "**" }
	for at := 0; ; at++ {
		for i := range words {
			if anyWords(i) {
				reached |= reached & (1 << i) << 1
			}
		}
		if reached&whole != 0 || reached == 0 || at == len(args) {
			return reached&whole != 0
		}
		if isFlag(args[at]) {
			continue
		}
		arg, next := strings.ToLower(args[at]), uint64(0)
		mayBeValue := at > 0 && isFlag(args[at-1]) && !strings.Contains(args[at-1], "=")
		if mayBeValue {
			next = reached
		}
		for i, word := range words {
			switch {
			case reached&(1<<i) == 0:
			case anyWords(i):
				next |= 1 << i
			case mayBeValue && anyWords(i-1) && slices.Contains(textFlags, args[at-1]):
			case slices.ContainsFunc(word, func(glob string) bool { return matchGlob(glob, arg) }):
				next |= 2 << i
			}
		}
		reached = next
	}
}

// textFlags take a value that may well be a verb, as in `--filter delete`.
var textFlags = []string{"--filter", "--name", "-n", "--query", "--search", "--title", "--label", "--message", "-m", "--description", "--grep"}

// matchGlob matches a pattern whose only wildcard is *, which also matches a slash.
func matchGlob(pattern, text string) bool {
	head, rest, open := strings.Cut(pattern, "*")
	if !open {
		return pattern == text
	}
	text, matches := strings.CutPrefix(text, head)
	for matches {
		if head, rest, open = strings.Cut(rest, "*"); !open {
			return strings.HasSuffix(text, head)
		}
		_, text, matches = strings.Cut(text, head)
	}
	return false
}

// hasFlag finds "-f" also in "-xf", and "--name=glob" also as two words. A term
// without a dash is any one argument.
func hasFlag(args []string, flag string) bool {
	name, value, valued := strings.Cut(flag, "=")
	for i, arg := range args {
		given, attached, hasValue := strings.Cut(arg, "=")
		if !hasValue && i+1 < len(args) {
			attached = args[i+1]
		}
		named := matchGlob(name, given) || len(name) == 2 && name[0] == '-' && isCluster(given) && strings.Contains(given, name[1:])
		if named && (valued && matchGlob(strings.ToLower(value), strings.ToLower(attached)) || !valued && (!hasValue || attached != "false")) {
			return true
		}
	}
	return false
}

func isCluster(arg string) bool {
	const maxLetters = 5
	return isFlag(arg) && arg[1] != '-' && len(arg) <= 1+maxLetters
}

// rehearsals are the flags with which a program only says what it would do.
var rehearsals = []string{
	"--help", "-help", "--dry-run", "--dryrun", "--dry", "-dry-run", "--what-if", "-whatif", "--pretend", "--noop", "--no-act", "--simulate",
	"--preview-only", "--validate-only", "--generate-cli-skeleton",
}

func rehearses(args []string) bool {
	for i, arg := range args {
		name, value, _ := strings.Cut(strings.ToLower(arg), "=")
		switch {
		case arg == "--":
			return false
		case slices.Contains(rehearsals, name) && value != "false" && value != "none", arg == "help" && (i == 0 || i == len(args)-1 && i <= 2 && !isFlag(args[i-1])), arg == "-h" && i == len(args)-1:
			return true
		}
	}
	return false
}
