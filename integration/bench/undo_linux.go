package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// source is about 2 KiB of text that no other file has.
func source(i int) (text []byte) {
	random := rand.New(rand.NewPCG(uint64(i), 0))
	for range 40 {
		text = fmt.Appendf(text, "func step%d(value int) int { return value * %d }\n", random.IntN(1000), random.IntN(1e6))
	}
	return text
}

func checkpoints(u *world.User) error {
	if err := makeProjectOf(u, 50_000, source); err != nil {
		return err
	}
	after := func(script string, measured sample) sample {
		return func() (float64, error) {
			if _, err := output(u, "sh", "-ec", script); err != nil {
				return 0, err
			}
			return measured()
		}
	}
	const edit = `for i in 0 1 2 3 4 5 6 7 8 9; do echo $$ >> pkg$i/part$((i * 40))/file$((i * 4000)).go; done`
	create := timed(u, "nemesis", "checkpoint", "create")
	first, err := after("git gc -q; git status; sync", create)()
	if err != nil {
		return err
	}
	m, err := medians(21, 50*time.Millisecond, after(edit, create), after(edit, timed(u, "git", "status")),
		after(edit+"; git add -u", create), after(edit, timed(u, "nemesis", "undo", "--yes")))
	if err != nil {
		return err
	}
	row("Checkpoint of 50,000 files, ten changed", "ms", m[0], "`git status`", m[1], "2×")
	row("The same, with those staged", "ms", m[2], "`git status`", m[1], "")
	row("The first checkpoint of it (100 MB)", "ms", first, "`git status`", m[1], "")
	row("`nemesis undo` of ten files in it", "ms", m[3], "`git status`", m[1], "")
	return nil
}

// fill writes a million events in 200 sessions of 20 projects, one of which is the user's.
func fill(u *world.User) error {
	record := store.Open(policy.Dirs{Home: u.Home, State: u.Home + "/.local/state/nemesis"})
	random := rand.New(rand.NewPCG(1, 2))
	forms := []string{"go test ./pkg%d/...", "git diff HEAD -- src/file%d.go", "grep -rn handler%d src | head", "npm run build -- --page %d", "git status # %d"}
	for i := range 200 {
		log := record.Log(store.Session{ID: fmt.Sprintf("%08x", i), Agent: "claude", Project: u.Project + strings.Repeat("x", i%20), Started: time.Now()}, nil)
		for range 5000 {
			e := store.Event{Kind: store.Action, Tool: "Bash", Dir: log.Project, Subject: fmt.Sprintf(forms[random.IntN(len(forms))], random.IntN(50_000)), Verdict: "allow", Score: 100}
			if random.IntN(1000) == 0 {
				e.Subject, e.Verdict, e.Rules, e.Reason = "git reset --hard", "ask", []string{"git/reset-hard"}, "It would discard 3 files with unsaved changes."
			}
			log.Add(e)
		}
	}
	return errors.Join(record.Close(), u.Own(u.Home))
}

func record(u *world.User) error {
	if err := fill(u); err != nil {
		return err
	}
	searches := []string{"--all --search git", "--all --search handler31337", "--search test --verdict ask", "--all --search src/file777.go", "--all --search handler*"}
	for _, search := range searches {
		m, err := medians(11, 0, timed(u, append([]string{"nemesis", "log"}, strings.Fields(search)...)...))
		if err != nil {
			return err
		}
		fmt.Printf("| `nemesis log %s`, a million records | %.2f ms | | | 100 ms |\n", search, m[0])
	}
	return crowd(u)
}

// crowd has 20 jails call their hooks at once.
func crowd(u *world.User) error {
	const sessions, calls = 20, 202
	marker, failures := fmt.Sprint("crowd", time.Now().UnixNano()), make([]error, sessions)
	var running sync.WaitGroup
	for i := range sessions {
		running.Go(func() {
			failures[i] = u.Command(context.Background(), inJail(nil, "bench", "hook", "echo "+marker+" "+strconv.Itoa(i))...).Run()
		})
	}
	running.Wait()
	out, err := output(u, "nemesis", "log", "--json", "--kind", "action", "--search", marker)
	fmt.Printf("| Records lost by %d sessions that write at once | %d of %d | | | 0 |\n", sessions, sessions*calls-strings.Count(out, "\n"), sessions*calls)
	return errors.Join(append(failures, err)...)
}
