// Package scan finds malware in a file by following values through its code.
// The verdict depends only on the file's name and bytes, so the hook, the
// watcher and `nemesis scan` agree. docs/defender.md has the signals.
package scan

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/nemesis-sandbox/nemesis/enforce/redact"
)

const chunkSize = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// job is one file that is being scanned.
type job struct {
	ctx     context.Context //nolint:containedctx // lives as long as one scan
	name    string
	content io.ReaderAt
	size    int64
	format
	signals Signals
	// anchors are those that occur anywhere, and oddLetters says that some word mixes scripts.
	anchors    anchors
	oddLetters bool
	// joiners counts the zero-width characters inside Latin words.
	joiners int
	// command is the last one in a file of settings, with its arguments so far.
	command   []string
	commandAt int64
	// retries counts the times that a script was split.
	retries int
}

// Text scans content that is in memory.
func Text(ctx context.Context, name, content string) (Signals, error) {
	return File(ctx, name, strings.NewReader(content), int64(len(content)))
}

// File scans in bounded memory, whatever the size. It is safe for concurrent use.
func File(ctx context.Context, name string, content io.ReaderAt, size int64) (signals Signals, err error) {
	// A file that crashes a parser must not take the supervisor with it.
	defer func() {
		if crash := recover(); crash != nil {
			err = fmt.Errorf("the scanner crashed (%v); please report this", crash)
		}
	}()
	j := &job{ctx: ctx, name: name, content: content, size: size}
	err = j.eachChunk(func(chunk []byte, end int, offset int64) bool {
		if offset == 0 {
			j.format = formatOf(name, chunk)
		}
		if j.compiled {
			return false
		}
		if j.languages != nil && (j.guessed || !j.anchors.of(j.languages[0]).paired()) {
			j.anchors |= anchorsIn(chunk)
		}
		j.invisible(chunk[:end], offset)
		if j.read != nil {
			j.read(j, string(chunk[:end]), offset)
		}
		return true
	})
	if err == nil && j.whole != nil {
		err = j.document()
	}
	for _, language := range j.languages {
		if err == nil && (j.worthParsing(j.anchors.of(language)) || j.oddLetters && !j.guessed) {
			err = j.code(language)
		}
	}
	if err == nil && j.signals != nil {
		err = j.describe()
	}
	return j.signals, cmp.Or(err, context.Cause(ctx))
}

// eachChunk visits the file in pieces that end at a line's end where they can. What follows end is visited again.
func (j *job) eachChunk(visit func(chunk []byte, end int, offset int64) bool) error {
	const overlap = 64
	buffer, _ := chunks.Get().(*[chunkSize]byte)
	defer chunks.Put(buffer)
	for offset := int64(0); offset < j.size && j.ctx.Err() == nil; {
		n, err := j.content.ReadAt(buffer[:min(chunkSize, j.size-offset)], offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		end := n
		if n == chunkSize && offset+chunkSize < j.size {
			// Searching forward is many times quicker, which counts in a file that is one line.
			if half := buffer[chunkSize/2 : n-overlap]; bytes.IndexByte(half, '\n') >= 0 {
				end = chunkSize/2 + bytes.LastIndexByte(half, '\n') + 1
			} else {
				for end = n - overlap; end > n-overlap-utf8.UTFMax && !utf8.RuneStart(buffer[end]); {
					end--
				}
			}
		}
		if n == 0 || !visit(buffer[:n], end, offset) {
			break
		}
		offset += int64(end)
	}
	return nil
}

// text returns a part of the file.
func (j *job) text(offset int64, length int) (string, error) {
	content := make([]byte, max(0, min(int64(length), j.size-offset)))
	n, err := j.content.ReadAt(content, offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return string(content[:n]), err
}

// describe gives each signal its line and evidence.
func (j *job) describe() error {
	j.signals.sort()
	last := slices.MaxFunc(j.signals, func(a, b Signal) int { return cmp.Compare(a.offset, b.offset) }).offset
	err := j.eachChunk(func(chunk []byte, end int, offset int64) bool {
		for i := range j.signals {
			j.signals[i].Line += bytes.Count(chunk[:max(0, min(int64(end), j.signals[i].offset-offset))], []byte("\n"))
		}
		return offset+int64(end) < last
	})
	for i := range j.signals {
		const before, after = 40, 200
		signal := &j.signals[i]
		start := max(0, signal.offset-before)
		text, failure := j.text(start, before+after)
		at := min(len(text), int(signal.offset-start))
		line, _, _ := strings.Cut(text[at:], "\n")
		if lead := strings.LastIndexByte(text[:at], '\n'); lead >= 0 || start == 0 {
			line = text[lead+1:at] + line
		}
		signal.Line, signal.Evidence, err = signal.Line+1, visible(redact.Redactor{}.Text(strings.TrimSpace(line), before+after)), cmp.Or(err, failure)
	}
	return err
}

// visible spells out what a terminal would hide or obey.
func visible(text string) string {
	const longest = 160
	var out strings.Builder
	for _, r := range text {
		switch {
		case out.Len() > longest:
			return out.String() + "…"
		case r == '\t':
			out.WriteByte(' ')
		case !unicode.IsPrint(r) || invisibility(r) != seen:
			fmt.Fprintf(&out, "<U+%04X>", r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
