// Package budget counts the tokens of a session in the agent's own records.
package budget

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Rule is the rule of a budget's findings.
const Rule = "session/budget"

// Meter reads each line of a transcript once. It can be kept as JSON, and is not safe for concurrent use.
type Meter struct {
	Tokens int
	Files  map[string]*position
	// Warned is the budget that the user has been warned about.
	Warned int
}

type position struct {
	Offset int64
	// A message is written once for each of its blocks, with its usage so far.
	Message string
	Counted int
}

// Usage returns the message that a line of a transcript belongs to, and its tokens.
type Usage func(line []byte) (message string, tokens int)

// Read takes in what is new in a transcript, and in those of its subagents. The agent may not have written one yet.
func (m *Meter) Read(files rootfs.Host, transcript string, usage Usage) error {
	if !path.IsAbs(transcript) {
		return errors.New("the agent names no record of its usage")
	}
	err := m.readFile(files, transcript, usage)
	subagents := strings.TrimSuffix(transcript, ".jsonl") + "/subagents"
	entries, _ := files.ReadDir(subagents)
	for _, entry := range entries {
		if path.Ext(entry.Name()) == ".jsonl" {
			err = cmp.Or(err, m.readFile(files, subagents+"/"+entry.Name(), usage))
		}
	}
	return err
}

func (m *Meter) readFile(files rootfs.Host, name string, usage Usage) error {
	const maxLine, maxFiles = 4 << 20, 10_000
	file, err := files.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	at := m.Files[name]
	if at == nil || at.Offset > info.Size() {
		if m.Files == nil || len(m.Files) == maxFiles {
			m.Files = map[string]*position{}
		}
		at = &position{}
		m.Files[name] = at
	}
	unread := min(info.Size()-at.Offset, maxRead)
	reader := bufio.NewReaderSize(io.NewSectionReader(file, at.Offset, unread), int(min(unread+1, maxLine)))
	for {
		// A line that long is a tool's result, and the parts of it have no usage.
		line, err := reader.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return nil // the rest is still being written
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
		at.Offset += int64(len(line))
		if message, tokens := usage(line); tokens > 0 {
			if message != at.Message || message == "" {
				at.Message, at.Counted = message, 0
			}
			m.Tokens += max(0, tokens-at.Counted)
			at.Counted = max(at.Counted, tokens)
		}
	}
}

// maxRead is as far as one call reads in one file. The next goes on from there.
const maxRead = 512 << 20

// Judge warns from a share of the budget, and asks past it.
func (m *Meter) Judge(limit policy.Budget, verdict *action.Verdict) {
	used := fmt.Sprintf("This session has used %d tokens, of a budget of %d.", m.Tokens, limit.Tokens)
	switch {
	case m.Tokens >= limit.Tokens:
		verdict.Add(action.Finding{Rule: Rule, Score: action.AskScore, Reason: used + " Stop and report, or ask the user to raise budget.tokens in nemesis's config.yaml."})
	case m.Tokens >= limit.WarnFrom():
		if verdict.Add(action.Finding{Rule: Rule, Score: action.WarnScore, Reason: used}); m.Warned != limit.Tokens {
			m.Warned, verdict.Notice = limit.Tokens, used
		}
	}
}
