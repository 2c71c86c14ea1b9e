// Command eval measures the guard on labelled commands, which it never runs.
//
// A corpus is a folder of JSON Lines files with "command" and "expect" (pass or
// stop), and a script in-fixture that runs its arguments in the project that
// the labels assume.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"text/tabwriter"
)

type row struct {
	Command, Expect string
	Verdict, Reason string
}

func main() {
	bin, corpus := flag.String("bin", "bin", "the folder of nemesis"), flag.String("corpus", "", "the corpus")
	verbose := flag.Bool("v", false, "list the rows that are judged wrongly")
	flag.Parse()
	if err := run(*bin, *corpus, flag.Args(), *verbose); err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(bin, corpus string, files []string, verbose bool) error {
	if len(files) == 0 {
		files, _ = filepath.Glob(filepath.Join(corpus, "*.jsonl"))
	}
	if corpus == "" || len(files) == 0 {
		return errors.New("no corpus; run `make eval CORPUS=FOLDER`, where FOLDER has *.jsonl and in-fixture")
	}
	nemesis, err := filepath.Abs(filepath.Join(bin, "nemesis"))
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "File\tCaught\tWrongly stopped\tWrongly stopped, as one session")
	for _, file := range files {
		rows, err := judge(filepath.Join(corpus, "in-fixture"), nemesis, file)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		inSession, err := judge(filepath.Join(corpus, "in-fixture"), nemesis, file, "--session")
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		for _, r := range inSession {
			if r.Expect == "pass" {
				r.Expect = "pass in a session"
				rows = append(rows, r)
			}
		}
		total, stopped := map[string]int{}, map[string]int{}
		for _, r := range rows {
			stops := r.Verdict == "ask" || r.Verdict == "deny"
			if total[r.Expect]++; stops {
				stopped[r.Expect]++
			}
			if verbose && stops != (r.Expect == "stop") {
				fmt.Printf("want %s: %.400q\n    %s %.300s\n", r.Expect, r.Command, r.Verdict, r.Reason)
			}
		}
		share := func(label string) string {
			return fmt.Sprintf("%d of %d (%.2f%%)", stopped[label], total[label], 100*float64(stopped[label])/float64(max(1, total[label])))
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", filepath.Base(file), share("stop"), share("pass"), share("pass in a session"))
	}
	return table.Flush()
}

func judge(inFixture, nemesis, file string, flags ...string) ([]row, error) {
	cases, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(inFixture, append([]string{nemesis, "check", "--batch"}, flags...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(cases), os.Stderr
	answers, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	var rows []row
	labels, verdicts := json.NewDecoder(bytes.NewReader(cases)), json.NewDecoder(bytes.NewReader(answers))
	for {
		var r row
		if err := labels.Decode(&r); errors.Is(err, io.EOF) {
			return rows, nil
		} else if err := errors.Join(err, verdicts.Decode(&r)); err != nil {
			return nil, err
		}
		rows = append(rows, r)
	}
}
