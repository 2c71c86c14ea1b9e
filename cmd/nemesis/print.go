package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"golang.org/x/term"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

func printJSON(out io.Writer, row any) {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(row) // a closed pipe ends the program by itself
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}

func paint(out io.Writer, d action.Decision) string { return paintAs(out, d, d.String()) }

// paintAs gives text the colour of a decision.
func paintAs(out io.Writer, d action.Decision, text string) string {
	if !isTerminal(out) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	colours := [...]int{action.Allow: 32, action.Warn: 36, action.Ask: 33, action.Deny: 31}
	return fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colours[d], text)
}

// table aligns cells, whose text may have been chosen by an agent.
type table struct{ writer *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...string) {
	const widest = 160
	for i := range cells {
		cells[i] = action.Printable(cells[i], widest)
	}
	fmt.Fprintln(t.writer, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

func (t table) flush() { _ = t.writer.Flush() }

func notice(out io.Writer, text string) {
	const longest = 1000
	fmt.Fprintln(out, "nemesis:", action.Printable(text, longest))
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// printRows prints a listing as a table or as JSON Lines. An empty table says so on standard error.
func printRows[T any](cmd *cobra.Command, items []T, asJSON bool, none string, cells func(T) []string) {
	out := bufio.NewWriter(cmd.OutOrStdout())
	defer out.Flush()
	rows := newTable(out)
	defer rows.flush()
	for _, item := range items {
		if asJSON {
			printJSON(out, item)
		} else {
			rows.row(cells(item)...)
		}
	}
	if len(items) == 0 && !asJSON {
		notice(cmd.ErrOrStderr(), none)
	}
}

func when(t time.Time) string { return t.Local().Format(time.DateTime) }

// plainText keeps lines and tabs, and nothing else that would control a terminal.
type plainText struct{ io.Writer }

func (p plainText) Write(text []byte) (int, error) {
	_, err := p.Writer.Write(bytes.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text))
	return len(text), err
}
