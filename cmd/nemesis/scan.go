package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

func scanCommand() *cobra.Command {
	var asJSON, asSARIF bool
	cmd := &cobra.Command{
		Use: "scan [PATH...]", Short: "Scan files for malware; nothing is moved",
		Long: `Scan files and folders, by default the current one, for malware. Nothing is moved.

It exits with 2 if a file is malicious, or else with 1 if one could not be read.`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if len(paths) == 0 {
				paths = []string{"."}
			}
			debug.SetGCPercent(300) // its heap is small, and nearly all garbage
			files, err := scan.List(paths)
			var found []scan.Result
			counts, bar := map[scan.Severity]int{}, newProgress(cmd.ErrOrStderr(), len(files))
			scan.Files(cmd.Context(), files, func(result scan.Result) {
				if counts[result.Severity]++; result.Signals != nil {
					found = append(found, result)
				}
				if bar.step(); result.Err != nil {
					err = errors.Join(err, fmt.Errorf("%s: %w", result.Path, cmp.Or(errors.Unwrap(result.Err), result.Err)))
				}
			})
			bar.clear()
			slices.SortFunc(found, func(a, b scan.Result) int { return cmp.Compare(a.Path, b.Path) })
			switch out := cmd.OutOrStdout(); {
			case asSARIF:
				printJSON(out, scan.SARIF(found))
			case asJSON:
				printRows(cmd, found, true, "", nil)
			default:
				for _, result := range found {
					fmt.Fprintln(out, result.Severity, action.Printable(result.Path, 1000))
					printSignals(out, result.Signals)
				}
				fmt.Fprintf(out, "%s: %d malicious, %d suspicious\n", count(len(files), "file"), counts[scan.Malicious], counts[scan.Suspicious])
			}
			status := 0
			if err != nil {
				for line := range strings.Lines(err.Error()) {
					notice(cmd.ErrOrStderr(), "not scanned: "+strings.TrimSpace(line))
				}
				status = 1
			}
			return exitStatus(max(status, 2*min(1, counts[scan.Malicious])))
		},
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&asSARIF, "sarif", false, "print a SARIF log")
	cmd.MarkFlagsMutuallyExclusive("json", "sarif")
	return cmd
}

func printSignals(out io.Writer, signals scan.Signals) {
	for _, signal := range signals {
		fmt.Fprintf(out, "  line %d: %s: %s\n", signal.Line, signal.Type, action.Printable(signal.Evidence, 300))
	}
}

// progress is a bar, on a terminal only.
type progress struct {
	out         io.Writer
	done, total int
	drawn       time.Time
}

func newProgress(out io.Writer, total int) *progress {
	if !isTerminal(out) {
		out = io.Discard
	}
	return &progress{out: out, total: total}
}

func (p *progress) step() {
	const width = 30
	if p.done++; time.Since(p.drawn) > 50*time.Millisecond {
		p.drawn = time.Now()
		fmt.Fprintf(p.out, "\r[%-*s] %d of %d files", width, strings.Repeat("=", width*p.done/p.total), p.done, p.total)
	}
}

func (p *progress) clear() { fmt.Fprint(p.out, "\r\x1b[K") }
