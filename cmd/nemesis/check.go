package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/syntax"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/sequence"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func checkCommand() *cobra.Command {
	var explain, batch, session, asJSON bool
	cmd := &cobra.Command{
		Use:                   "check [flags] COMMAND",
		DisableFlagsInUseLine: true,
		Short:                 "Judge a command without running it",
		Long: `Judge a command without running or recording it.

It exits with 0 for allow or warn, 1 for ask, and 2 for deny.`,
		Example: `  nemesis check 'git reset --hard'
  nemesis check --explain 'cd docs && rm -rf *'
  echo '{"command": "ls"}' | nemesis check --batch`,
		RunE: func(cmd *cobra.Command, args []string) error {
			guard, _ := enforce.HostService() // without a home it denies, and says why
			defer guard.Store.Close()         // for the judge's answers
			out := cmd.OutOrStdout()
			// Flags may also follow a command that is one word.
			if len(args) > 1 && strings.ContainsAny(args[0], " \n") && cmd.Flags().Parse(args[1:]) == nil && cmd.Flags().NArg() == 0 {
				args = args[:1]
			}
			switch {
			case batch && (len(args) > 0 || explain):
				return errors.New("--batch reads its commands from standard input; drop the command and --explain")
			case session && !batch:
				return errors.New("--session needs --batch")
			case session:
				return checkBatch(cmd.Context(), guard, &sequence.Memory{}, cmd.InOrStdin(), out)
			case batch:
				return checkBatch(cmd.Context(), guard, nil, cmd.InOrStdin(), out)
			case len(args) == 0:
				return errors.New("give a command, as in `nemesis check 'git reset --hard'`")
			}
			trace := guard.Check(cmd.Context(), action.Action{Kind: action.Run, Subject: commandLine(args)}, nil)
			switch {
			case asJSON:
				printJSON(out, verdictRow(trace.Verdict))
			case explain:
				printTrace(out, trace)
			default:
				printVerdict(out, trace.Verdict)
			}
			return exitStatus(max(0, int(trace.Verdict.Decision())-int(action.Warn)))
		},
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	flags.BoolVar(&explain, "explain", false, "show the effects, the state that was looked up, and each rule")
	flags.BoolVar(&batch, "batch", false, `read lines of {"command"}, and write lines of {"verdict","score","rules","reason"}`)
	flags.BoolVar(&session, "session", false, "with --batch, take the lines for the calls of one session, and follow chains")
	flags.BoolVar(&asJSON, "json", false, "print the verdict as JSON")
	return cmd
}

// commandLine takes one argument for shell text, and several for the words of one command.
func commandLine(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i], _ = syntax.Quote(arg, syntax.LangBash) // it fails only on a NUL, which no argument has
	}
	return strings.Join(words, " ")
}

func verdictRow(v action.Verdict) any {
	return struct {
		Verdict string       `json:"verdict"`
		Score   action.Score `json:"score"`
		Rules   []string     `json:"rules"`
		Reason  string       `json:"reason"`
	}{v.Decision().String(), v.Score(), v.Rules(), v.Reason()}
}

// checkBatch answers every line that is not blank. One that it cannot read is denied.
func checkBatch(ctx context.Context, guard *enforce.Service, memory *sequence.Memory, in io.Reader, out io.Writer) error {
	reader, writer := bufio.NewReaderSize(in, 1<<16), bufio.NewWriter(out)
	for {
		// A caller may wait for each answer before it sends more.
		if pending, _ := reader.Peek(reader.Buffered()); !bytes.Contains(pending, []byte("\n")) {
			if err := writer.Flush(); err != nil {
				return err
			}
		}
		line, err := readLine(reader, hookbridge.MaxPayload)
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			printJSON(writer, verdictRow(checkLine(ctx, guard, memory, line)))
		}
		if errors.Is(err, io.EOF) {
			return writer.Flush()
		} else if err != nil {
			return err
		}
	}
}

// readLine keeps little more than limit bytes of a longer line.
func readLine(reader *bufio.Reader, limit int) (line []byte, err error) {
	for {
		part, err := reader.ReadSlice('\n')
		if len(line) <= limit {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func checkLine(ctx context.Context, guard *enforce.Service, memory *sequence.Memory, line []byte) action.Verdict {
	var row struct {
		Command *string `json:"command"`
	}
	if len(line) > hookbridge.MaxPayload {
		return action.Failure(hookbridge.ErrTooLarge)
	}
	if json.Unmarshal(line, &row) != nil || row.Command == nil {
		return action.Failure(errors.New(`its line is not JSON of the form {"command": "…"}; correct it`))
	}
	return guard.Check(ctx, action.Action{Kind: action.Run, Subject: *row.Command}, memory).Verdict
}

func printVerdict(out io.Writer, v action.Verdict) {
	fmt.Fprintf(out, "%s (score %d)\n", paint(out, v.Decision()), v.Score())
	for _, finding := range v.Findings {
		fmt.Fprintf(out, "  %s %s: %s\n", finding.Score.Decision(), finding.Rule, finding.Reason)
	}
}

func printTrace(out io.Writer, trace enforce.Trace) {
	fmt.Fprintln(out, "Effects")
	effects := newTable(out)
	for _, e := range trace.Effects {
		if e.Kind == action.Runs {
			e.Target = strings.TrimSpace(e.Binary + " " + strings.Join(e.Args, " "))
		}
		if e.Kind != action.Runs || e.Target != "" {
			effects.row("  "+string(e.Kind), strings.Join(append([]string{e.Target}, e.Names...), " "), e.Traits.String())
		}
	}
	effects.flush()
	fmt.Fprintln(out, "State")
	lookups := newTable(out)
	for _, lookup := range trace.Lookups {
		answer := "no"
		if lookup.Holds {
			answer = "yes: " + lookup.Detail
		}
		lookups.row("  "+lookup.State+"?", lookup.Target, answer)
	}
	if lookups.flush(); len(trace.Lookups) == 0 {
		fmt.Fprintln(out, "  none was needed")
	}
	fmt.Fprint(out, "Verdict: ")
	printVerdict(out, trace.Verdict)
}
