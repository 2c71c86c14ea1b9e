package scan

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf8"
)

// hiding is how a character escapes the eye.
type hiding uint8

const (
	seen hiding = iota
	zeroWidth
	// carrier can hold a byte or a letter: variation selectors and tags.
	carrier
	opensDirection
	closesDirection
)

func invisibility(r rune) hiding {
	switch {
	case r < 0x115f:
		return seen
	case 0x200b <= r && r <= 0x200d, 0x2060 <= r && r <= 0x2064, r == 0xfeff, r == 0x180e, r == 0x3164, r == 0xffa0, r == 0x115f, r == 0x1160:
		return zeroWidth
	case 0xfe00 <= r && r <= 0xfe0f, 0xe0000 <= r && r <= 0xe01ef:
		return carrier
	case r == 0x202c || r == 0x2069:
		return closesDirection
	case 0x202a <= r && r <= 0x202e, 0x2066 <= r && r <= 0x2068:
		return opensDirection
	}
	return seen
}

// lookAlikes are the Cyrillic and Greek letters that pass for Latin ones.
const lookAlikes = "аеорсухіјѕԁһԛԝАВЕКМНОРСТХІЈЅοΑΒΕΖΗΙΚΜΝΟΡΤΥΧ"

// nextWide returns the offset of the next byte that is not ASCII, or the length.
func nextWide(text []byte, at int) int {
	const highBits = 0x8080808080808080
	for ; at+32 <= len(text); at += 32 {
		block := text[at : at+32]
		if (binary.LittleEndian.Uint64(block)|binary.LittleEndian.Uint64(block[8:])|binary.LittleEndian.Uint64(block[16:])|binary.LittleEndian.Uint64(block[24:]))&highBits != 0 {
			break
		}
	}
	for at < len(text) && text[at] < utf8.RuneSelf {
		at++
	}
	return at
}

// invisible looks for the tricks that Unicode allows.
func (j *job) invisible(text []byte, offset int64) {
	for at := nextWide(text, 0); at < len(text) && !j.binary; at = nextWide(text, at) {
		r, width := utf8.DecodeRune(text[at:])
		switch invisibility(r) {
		case zeroWidth, carrier:
			width = j.invisibleRun(text, at, offset)
		case opensDirection:
			width = j.directions(text, at, offset)
		case seen, closesDirection:
			if 0x391 <= r && r <= 0x51d && mixesScripts(text, at, r, width) {
				start := bytes.LastIndexFunc(text[max(0, at-64):at], func(r rune) bool { return !unicode.IsLetter(r) && r != '.' && r != '-' }) + max(0, at-64)
				if j.oddLetters = true; !j.guessed && bytes.HasSuffix(text[:start+1], []byte("://")) {
					j.signals.add(Homoglyph, offset+int64(at))
				}
			}
		}
		at += width
	}
}

// mixesScripts reports whether a letter is a look-alike with Latin letters beside it. An escape such as \n is none.
func mixesScripts(text []byte, at int, r rune, width int) bool {
	latin := func(from int) bool {
		return from >= 0 && from+2 <= len(text) && isLetter(text[from]) && isLetter(text[from+1])
	}
	between := at > 1 && at+width < len(text) && isLetter(text[at-1]) && text[at-2] != '\\' && isLetter(text[at+width])
	return (between || latin(at-2) || latin(at+width)) && strings.ContainsRune(lookAlikes, r)
}

// oddNames looks at code that is neither string nor comment.
func (j *job) oddNames(code []byte, offset int64) {
	for at := nextWide(code, 0); at < len(code); at = nextWide(code, at) {
		r, width := utf8.DecodeRune(code[at:])
		if r == 0x3164 || r == 0xffa0 {
			j.signals.add(InvisibleText, offset+int64(at))
		} else if mixesScripts(code, at, r, width) {
			j.signals.add(Homoglyph, offset+int64(at))
		}
		at += width
	}
}

// invisibleRun judges the invisible characters from at on, and returns their length.
func (j *job) invisibleRun(text []byte, at int, offset int64) int {
	const blackFlag, flagTags, payload, longRun, scattered = 0x1f3f4, 8, 32, 12, 8
	end, count, carriers, tags := at, 0, 0, 0
	for end < len(text) {
		r, width := utf8.DecodeRune(text[end:])
		kind := invisibility(r)
		if kind != zeroWidth && kind != carrier {
			break
		}
		if end, count = end+width, count+1; kind == carrier {
			carriers++
		}
		if 0xe0000 <= r && r <= 0xe007f {
			tags++
		}
		j.oddLetters = j.oddLetters || r == 0x3164 || r == 0xffa0
	}
	if before, _ := utf8.DecodeLastRune(text[:at]); before == blackFlag && count <= flagTags {
		return end - at
	}
	if at > 0 && end < len(text) && isLetter(text[at-1]) && isLetter(text[end]) {
		j.joiners++
	}
	switch where := offset + int64(at); {
	case j.instructions && (tags > 0 || count >= 4 || j.joiners >= scattered):
		j.signals.add(InvisibleInstructions, where)
	case carriers >= payload && !j.guessed:
		j.signals.add(InvisiblePayload, where)
	case count >= longRun:
		j.signals.add(InvisibleText, where)
	}
	return end - at
}

// directions judges the rest of a line from a control that opens a direction, and returns how far it has read.
func (j *job) directions(text []byte, at int, offset int64) int {
	const rightToLeftOverride, longLine = 0x202e, 400
	line, _, _ := bytes.Cut(text[at:], []byte("\n"))
	open, reverses := 0, false
	for _, r := range string(line) {
		switch invisibility(r) {
		case opensDirection:
			open, reverses = open+1, reverses || r == rightToLeftOverride
		case closesDirection:
			open = max(0, open-1)
		case zeroWidth, carrier, seen:
		}
	}
	switch where := offset + int64(at); {
	case j.instructions && reverses:
		j.signals.add(InvisibleInstructions, where)
	// Nobody reads a line that long, and tables of characters have such lines.
	case open > 0 && (reverses || !j.guessed) && len(line) < longLine && (at < longLine || bytes.IndexByte(text[at-longLine:at], '\n') >= 0):
		j.signals.add(BiDi, where)
	}
	// The rest of the line may hide more, but has no further say on directions.
	j.invisible(bytes.Map(func(r rune) rune {
		if invisibility(r) == opensDirection {
			return '\u2010' // as long
		}
		return r
	}, line), offset+int64(at))
	return len(line)
}
