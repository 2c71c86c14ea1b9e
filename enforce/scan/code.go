package scan

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sort"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/nemesis-sandbox/nemesis/enforce/shell"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

const (
	// smallFile is parsed whole, wherever in it the two ends of a flow are.
	smallFile = 16 << 10
	// In a larger one they must lie within reach of each other, and margin more is parsed around them.
	reach, margin, maxWindow = 1 << 10, 512, 16 << 10
	// segment is how much skeleton is searched at a time.
	segment = 128 << 10
	// obfuscated is how many of an obfuscator's names make a signal.
	obfuscated = 25
)

// search is the pass over one file in one language.
type search struct {
	*job
	skeleton
	dialect syntax.Language
	// definitions are the statements that give a long name a decoded or downloaded value, for a use that is out of reach.
	definitions map[string]string
	err         error
}

// skeletons lend their memory from one file to the next.
var skeletons = sync.Pool{New: func() any { return new(skeleton) }}

// worthParsing needs no second anchor for the network in code that runs by itself.
func (j *job) worthParsing(found roles) bool {
	return found.paired() || j.automatic && found&connects != 0
}

func (j *job) code(language syntax.Language) error {
	s := &search{job: j, dialect: language, skeleton: skeleton{language: language.Family(), maxString: reach / 2}}
	if j.guessed {
		s.maxString = 200
	}
	spare, _ := skeletons.Get().(*skeleton)
	s.skeleton.text, s.cuts, s.jumps = spare.text[:0], spare.cuts[:0], spare.jumps[:0]
	defer func() {
		*spare = skeleton{text: s.skeleton.text, cuts: s.cuts, jumps: s.jumps}
		skeletons.Put(spare)
	}()
	hasCall := !j.guessed
	s.onCode = func(code []byte, offset int64) {
		if hasCall = hasCall || bytes.IndexByte(code, '(') >= 0; j.oddLetters && !j.guessed && !strings.HasSuffix(j.name, ".d.ts") {
			j.oddNames(code, offset)
		}
	}
	resume, dropped := int64(0), false
	err := j.eachChunk(func(chunk []byte, end int, offset int64) bool {
		resume = offset + int64(s.feed(chunk, int(resume-offset), end, offset))
		if len(s.skeleton.text) > segment {
			if hasCall {
				s.windows()
			}
			dropped = true
			s.drop(s.cutBefore(len(s.skeleton.text)-reach-margin, len(s.skeleton.text)-maxWindow))
		}
		return s.err == nil
	})
	switch {
	case err != nil || s.err != nil:
	case !hasCall: // data, whose strings mention code
	case dropped || len(s.skeleton.text) > smallFile:
		s.windows()
	default:
		err = s.wholeFile()
	}
	return cmp.Or(err, s.err)
}

// wholeFile parses the file itself, unless most of it is comments and strings.
func (s *search) wholeFile() error {
	if _, all := s.hits(); !s.worthParsing(all) {
		return nil
	}
	if s.size > 2*smallFile {
		s.analyse(string(s.skeleton.text), s.offsetOf)
		return nil
	}
	source, err := s.job.text(0, int(s.size))
	s.analyse(source, func(at int) int64 { return int64(at) })
	return err
}

type hit struct {
	at    int
	roles roles
}

func (s *search) hits() (hits []hit, all roles) {
	count := 0
	eachAnchor(s.skeleton.text, func(at int, found anchors) {
		r := found.of(s.language)
		switch all |= r; {
		case r&obfuscates != 0:
			if count++; count == obfuscated && !s.guessed && s.language == syntax.JavaScript {
				s.signals.add(Obfuscation, s.offsetOf(at))
			}
		case r != 0:
			hits = append(hits, hit{at, r})
		}
	})
	slices.SortStableFunc(hits, func(a, b hit) int { return cmp.Compare(a.at, b.at) })
	return hits, all
}

// cutBefore returns the last end of a statement up to at, or else floor.
func (s *search) cutBefore(at, floor int) int {
	if i := sort.SearchInts(s.cuts, at+1) - 1; i >= 0 && s.cuts[i] >= floor {
		return s.cuts[i]
	}
	return max(0, floor)
}

func (s *search) cutAfter(at, ceiling int) int {
	if i := sort.SearchInts(s.cuts, at); i < len(s.cuts) && s.cuts[i] <= ceiling {
		return s.cuts[i]
	}
	return min(len(s.skeleton.text), ceiling)
}

// windows parses the parts of the skeleton in which two anchors could make a flow.
func (s *search) windows() {
	hits, _ := s.hits()
	from, to, preamble := 0, 0, ""
	flush := func() {
		if from < to && s.err == nil {
			start, end := s.cutBefore(from-margin, from-4*margin), s.cutAfter(to+margin, to+4*margin)
			text, lead := balanced(s.dialect, s.skeleton.text[start:end])
			s.analyse(preamble+text, func(at int) int64 { return s.offsetOf(start + max(0, at-lead-len(preamble))) })
		}
		from, to, preamble = 0, 0, ""
	}
	for i, h := range hits {
		if h.roles&(decodes|connects|secretly) != 0 {
			s.noteDefinition(h.at)
		}
		wanted, first, last := h.roles.partners(), -1, -1
		if s.automatic {
			wanted |= h.roles & connects
		}
		if wanted == 0 {
			continue
		}
		// A crowd of anchors is parsed anyway, so only so many are looked at.
		const crowd = 64
		for _, other := range hits[max(0, i-crowd):min(len(hits), i+crowd)] {
			if other.roles&wanted != 0 && max(other.at-h.at, h.at-other.at) <= reach {
				if last = max(h.at, other.at) + 1; first < 0 {
					first = min(h.at, other.at)
				}
			}
		}
		definition := s.definitionFor(h.at)
		if first < 0 && definition == "" {
			continue
		} else if first < 0 {
			first, last = h.at, h.at+1
		}
		if first > to+2*margin || last-from > maxWindow || from == to {
			flush()
			from = first
		}
		if from, to = min(from, first), max(to, last); len(preamble) < maxWindow && !strings.Contains(preamble, definition) {
			preamble += definition
		}
	}
	flush()
}

const (
	// longName is too long to come from a minifier, and so likely means one thing in all the file.
	longName = 3
	// maxStatement is how far a statement is followed from its anchor.
	maxStatement = 1500
)

func isNameByte(c byte) bool { return isLetter(c) || isDigit(c) || c == '_' || c == '$' }

func (s *search) noteDefinition(at int) {
	const maxDefinitions = 1000
	text := s.skeleton.text
	lead := text[max(0, at-maxStatement):at]
	lead = lead[bytes.LastIndexAny(lead, ";\n{}")+1:]
	left, _, assigns := bytes.Cut(lead, []byte("="))
	words := strings.Fields(string(left))
	if !assigns || len(words) == 0 || len(words) > 2 || len(s.definitions) == maxDefinitions {
		return
	}
	name, rest := words[len(words)-1], text[at:min(len(text), at+maxStatement)]
	if len(name) >= longName && !slices.ContainsFunc([]byte(name), func(c byte) bool { return !isNameByte(c) }) {
		if s.definitions == nil {
			s.definitions = map[string]string{}
		}
		statement, _ := balanced(s.dialect, slices.Concat(bytes.TrimSpace(lead), rest[:statementEnds.index(rest)]))
		s.definitions[name] = statement + "\n"
	}
}

// definitionFor returns the statement that defines the first argument of the call at an anchor, if it is known.
func (s *search) definitionFor(at int) string {
	const near = 60
	_, argument, _ := bytes.Cut(s.skeleton.text[at:min(len(s.skeleton.text), at+near)], []byte("("))
	end := slices.IndexFunc(argument, func(c byte) bool { return !isNameByte(c) })
	if end < 0 {
		return ""
	}
	return s.definitions[string(argument[:end])]
}

// analysed is the cache: the signals of a piece of code, by its digest. Packages repeat each other a great deal.
var analysed = struct {
	sync.Mutex
	signals map[[sha256.Size]byte]Signals
}{}

// analyse adds the signals of a piece of code, whose offsets locate turns into the file's.
func (s *search) analyse(source string, locate func(at int) int64) {
	const maxCached = 1 << 12
	key := sha256.Sum256(fmt.Appendf(nil, "%s %t %t %s", s.dialect, s.guessed, s.automatic, source))
	analysed.Lock()
	found, known := analysed.signals[key]
	analysed.Unlock()
	if !known {
		if found, s.err = s.signalsOfCode(s.dialect, source); s.err != nil {
			return
		}
		analysed.Lock()
		if analysed.signals == nil || len(analysed.signals) == maxCached {
			analysed.signals = map[[sha256.Size]byte]Signals{}
		}
		analysed.signals[key] = found
		analysed.Unlock()
	}
	for _, signal := range found {
		s.signals.add(signal.Type, locate(int(signal.offset)))
	}
}

func (j *job) signalsOfCode(language syntax.Language, source string) (Signals, error) {
	if j.guessed && isProse(language, source) {
		return nil, nil
	}
	tree, err := syntax.Parse(j.ctx, language, readable(source))
	if err != nil {
		return nil, err
	}
	// Prose with a snippet in it is not code. A window of a large file has rough edges.
	if j.guessed && tree.Damaged > 0 && (j.size <= smallFile || tree.Damaged > len(source)/20) {
		return nil, nil
	}
	// Past a limit of the analysis, what it has found so far stands.
	effects, limit := shell.AnalyseCode(j.ctx, self, language, tree, world)
	signals := signalsOf(effects, j.automatic)
	if (limit != nil || tree.TooDeep) && !j.guessed {
		signals.add(Obfuscation, 0)
	}
	return signals, context.Cause(j.ctx)
}

// readable blanks what would stop a parser, and keeps every offset.
func readable(source string) string {
	source = shell.Unmarked(strings.ReplaceAll(source, "\x00", " "))
	if rest, marked := strings.CutPrefix(source, "\ufeff"); marked {
		source = "   " + rest
	}
	if utf8.ValidString(source) {
		return source
	}
	text := []byte(source)
	for at, r := range source {
		if r == utf8.RuneError && !strings.HasPrefix(source[at:], "\ufffd") {
			text[at] = ' '
		}
	}
	return string(text)
}

// script reads shell.
func (j *job) script(text string, offset int64) {
	j.commands(strings.ReplaceAll(text, "\r\n", " \n"), offset, j.automatic)
}

// commands adds the signals of shell text. What is too much for the analysis at once is taken in halves.
func (j *job) commands(text string, offset int64, automatic bool) {
	text = readable(text)
	effects, err := shell.AnalyseScript(j.ctx, self, text, world)
	for _, signal := range signalsOf(effects, automatic) {
		j.signals.add(signal.Type, offset+signal.offset)
	}
	if err == nil || j.ctx.Err() != nil {
		return
	}
	half := strings.IndexByte(text[len(text)/2:], '\n') + len(text)/2 + 1
	if half == len(text)/2 || half == len(text) || j.retries == maxRetries {
		j.signals.add(Obfuscation, offset)
		return
	}
	j.retries++
	j.commands(text[:half], offset, automatic)
	j.commands(text[half:], offset+int64(half), automatic)
}

const maxRetries = 32
