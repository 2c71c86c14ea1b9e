// Command nemesis-hook is the hook that an agent runs before each tool call. It
// relays the call to the guard, and blocks it if anything goes wrong.
package main

import (
	"errors"
	"os"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func main() {
	if len(os.Args) != 2 || os.Args[1] == "" || os.Args[1][0] == '-' {
		finish(hookbridge.Answer{
			Stderr: []byte("usage: nemesis-hook AGENT, with the agent's hook payload on standard input\n"),
			Status: hookbridge.StatusBlocked,
		})
	}
	start := time.Now()
	timeout := time.AfterFunc(hookbridge.BridgeTimeout, func() {
		finish(hookbridge.Refusal(errors.New("no verdict came within " + time.Since(start).Truncate(time.Second).String() + "; try again")))
	})
	finish(hookbridge.Ask(os.Args[1], os.Stdin, func() { timeout.Reset(hookbridge.WaitingTimeout - time.Since(start)) }))
}

// finishing is never unlocked, so only one answer is printed.
var finishing sync.Mutex

func finish(answer hookbridge.Answer) {
	finishing.Lock()
	if len(answer.Stderr) > 0 {
		_, _ = os.Stderr.Write(answer.Stderr) // the status blocks without it
	}
	if len(answer.Stdout) > 0 {
		// An "ask" that was not delivered would read as no objection.
		if _, err := os.Stdout.Write(answer.Stdout); err != nil {
			answer.Status = hookbridge.StatusBlocked
		}
	}
	os.Exit(int(answer.Status))
}
