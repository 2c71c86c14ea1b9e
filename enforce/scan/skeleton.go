package scan

import (
	"bytes"
	"slices"
	"sort"

	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// skeleton is code without its comments and regular expressions, and with only
// the start of each long string. In it, the two ends of a flow lie close together,
// and it can be cut between statements. It is built from pieces of any size.
type skeleton struct {
	language  syntax.Language // a family
	maxString int
	// onCode, if set, sees what is neither string nor comment.
	onCode func(code []byte, offset int64)

	text []byte
	// cuts are offsets in text at which a statement ends.
	cuts []int
	// jumps say where text resumes after something was dropped.
	jumps []jump
	// next is the offset in the file that would follow text.
	next int64

	state lexState
	quote []byte
	// kept is how much of the present string is in text.
	kept int
	// templates has the depth of braces in each ${ that is open.
	templates []int
}

type jump struct {
	at     int
	offset int64
}

type lexState uint8

const (
	inCode lexState = iota
	inString
	inLineComment
	inBlockComment
	inRegexp
	inRegexpSet
)

type byteSet [256]bool

func setOf(members string) *byteSet {
	var set byteSet
	for _, c := range []byte(members) {
		set[c] = true
	}
	return &set
}

// index returns len(text) if no byte is in the set.
func (s *byteSet) index(text []byte) int {
	for i, c := range text {
		if s[c] {
			return i
		}
	}
	return len(text)
}

var (
	scriptStops, templateCodeStops, hashStops = setOf("\"'`/"), setOf("\"'`/{}"), setOf("\"'#")
	stringStops                               = map[byte]*byteSet{'"': setOf("\"\\\n"), '\'': setOf("'\\\n"), '`': setOf("`\\$")}
	regexpStops, statementEnds                = setOf("/[]\\\n"), setOf(";\n")
)

func (s *skeleton) keep(text []byte, offset int64) {
	if len(text) == 0 {
		return
	}
	if offset != s.next || len(s.jumps) == 0 {
		s.jumps = append(s.jumps, jump{len(s.text), offset})
	}
	s.text, s.next = append(s.text, text...), offset+int64(len(text))
}

// offsetOf returns where in the file a byte of text is.
func (s *skeleton) offsetOf(at int) int64 {
	j := s.jumps[max(0, sort.Search(len(s.jumps), func(i int) bool { return s.jumps[i].at > at })-1)]
	return j.offset + int64(at-j.at)
}

// drop forgets the start of text.
func (s *skeleton) drop(n int) {
	jumps, cuts := []jump{{0, s.offsetOf(n)}}, s.cuts[:0]
	for _, j := range s.jumps {
		if j.at > n {
			jumps = append(jumps, jump{j.at - n, j.offset})
		}
	}
	for _, cut := range s.cuts {
		if cut >= n {
			cuts = append(cuts, cut-n)
		}
	}
	s.text, s.jumps, s.cuts = s.text[:copy(s.text, s.text[n:])], jumps, cuts
}

// feed takes the piece from start to at least end, and may look past it. It returns how far it has got.
func (s *skeleton) feed(piece []byte, start, end int, offset int64) int {
	at := start
	for at < end {
		rest, here := piece[at:], offset+int64(at)
		switch s.state {
		case inCode:
			at += s.code(rest, end-at, here)
		case inString:
			at += s.literal(rest, end-at, here)
		case inLineComment:
			at += s.skipTo(rest, end-at, "\n", 0)
		case inBlockComment:
			at += s.skipTo(rest, end-at, "*/", 2)
		case inRegexp, inRegexpSet:
			at += s.regexp(rest, end-at)
		}
	}
	return at
}

func (s *skeleton) skipTo(text []byte, end int, closer string, past int) int {
	at := bytes.Index(text[:min(len(text), end+1)], []byte(closer))
	if at < 0 {
		return end
	}
	s.state = inCode
	return at + past
}

func (s *skeleton) code(text []byte, end int, offset int64) int {
	const cutEvery = 256
	stops := hashStops
	if len(s.templates) > 0 {
		stops = templateCodeStops
	} else if s.language == syntax.JavaScript {
		stops = scriptStops
	}
	n, before := stops.index(text[:end]), len(s.text)
	if s.keep(text[:n], offset); s.onCode != nil {
		s.onCode(text[:n], offset)
	}
	for from := 0; len(s.templates) == 0; {
		if len(s.cuts) > 0 {
			from = max(from, s.cuts[len(s.cuts)-1]+cutEvery-before)
		}
		if from >= n {
			break
		}
		if from += statementEnds.index(text[from:n]) + 1; from <= n {
			s.cuts = append(s.cuts, before+from)
		}
	}
	if n == end {
		return n
	}
	return n + s.open(text[n:], offset+int64(n))
}

// open takes the byte that has ended a run of code.
func (s *skeleton) open(text []byte, offset int64) int {
	width := 1
	switch c, last := text[0], len(s.templates)-1; {
	case c == '#' || bytes.HasPrefix(text, []byte("//")):
		s.state = inLineComment
		return 1
	case bytes.HasPrefix(text, []byte("/*")):
		s.state = inBlockComment
		s.keep([]byte(" "), offset)
		return 2
	case c == '/' && s.expectsValue():
		s.state, text = inRegexp, []byte("_")
	case c == '/':
	case c == '{':
		s.templates[last]++
	case c == '}' && s.templates[last] > 0:
		s.templates[last]--
	case c == '}':
		s.state, s.quote, s.templates = inString, []byte("`"), s.templates[:last]
	default:
		if s.language == syntax.Python && len(text) > 2 && text[1] == c && text[2] == c {
			width = 3
		}
		s.state, s.quote, s.kept = inString, append(s.quote[:0], text[:width]...), 0
	}
	s.keep(text[:width], offset)
	return width
}

var (
	beforeValues = setOf("(,=:[!&|?{};+-*%>~^")
	keywords     = [][]byte{[]byte("return"), []byte("typeof"), []byte("case")}
)

// expectsValue tells a regular expression from a division.
func (s *skeleton) expectsValue() bool {
	before := bytes.TrimRight(s.text[max(0, len(s.text)-200):], " \t\r\n")
	return len(before) == 0 || beforeValues[before[len(before)-1]] && !bytes.HasSuffix(before, []byte("++")) ||
		slices.ContainsFunc(keywords, func(word []byte) bool { return bytes.HasSuffix(before, word) })
}

func (s *skeleton) regexp(text []byte, end int) int {
	n := regexpStops.index(text[:end])
	switch {
	case n == end:
		return n
	case text[n] == '\\':
		return min(n+2, len(text))
	case text[n] == '[':
		s.state = inRegexpSet
	case text[n] == ']':
		s.state = inRegexp
	case text[n] == '\n':
		s.state = inCode
		return n
	case s.state == inRegexp:
		s.state = inCode
	}
	return n + 1
}

func (s *skeleton) literal(text []byte, end int, offset int64) int {
	const maxTemplates = 1000
	stops, n, closer := stringStops[s.quote[0]], 0, 0
	for closer == 0 && n < end {
		if n += stops.index(text[n:end]); n == end {
			break
		}
		switch {
		case text[n] == '\\':
			n = min(n+2, len(text))
		case bytes.HasPrefix(text[n:], s.quote):
			closer = len(s.quote)
		case text[n] == '\n' && len(s.quote) == 1: // so that a stray quote hides one line at most
			closer = 1
		case bytes.HasPrefix(text[n:], []byte("${")) && len(s.templates) < maxTemplates:
			closer, s.templates = 2, append(s.templates, 0)
		default:
			n++
		}
	}
	part := text[:min(n, max(0, s.maxString-s.kept))]
	if len(part) < n {
		part = bytes.TrimRight(part, `\`)
	}
	s.keep(part, offset)
	if s.kept = min(s.kept+n, s.maxString); closer > 0 {
		s.keep(text[n:n+closer], offset+int64(n))
		s.state = inCode
	}
	return n + closer
}

// balanced returns a piece of a skeleton with the brackets that it lacks, and the length of what comes before it.
func balanced(language syntax.Language, piece []byte) (text string, lead int) {
	var open, missing []byte
	s := skeleton{language: language.Family(), onCode: func(code []byte, _ int64) {
		for _, c := range code {
			if at := bytes.IndexByte([]byte("([{"), c); at >= 0 {
				open = append(open, ")]}"[at])
			} else if at = bytes.IndexByte([]byte(")]}"), c); at >= 0 && len(open) > 0 {
				open = open[:len(open)-1]
			} else if at >= 0 {
				missing = append(missing, c)
			}
		}
	}}
	s.feed(piece, 0, len(piece), 0)
	var before []byte
	for i, c := range slices.Backward(missing) {
		switch {
		case c == '}' && language.Family() == syntax.JavaScript && i+1 < len(missing) && missing[i+1] != '}':
			before = append(before, "function(){"...)
		default:
			before = append(before, "([{"[bytes.IndexByte([]byte(")]}"), c)])
		}
	}
	slices.Reverse(open)
	return string(slices.Concat(before, piece, open)), len(before)
}
