// Command nemesis-hook is the hook that an agent runs before each tool call. It
// relays the call to the guard, and blocks it if anything goes wrong.
package main

import (
	"errors"
	"os"
	"path"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

func main() {
	if name := path.Base(os.Args[0]); name == hookbridge.OpenURL || name == hookbridge.GitSSH || name == hookbridge.GitSign {
		os.Exit(hookbridge.StandIn(name, os.Args[1:]))
	}
	hook, valid := hookOf(os.Args[1:])
	if !valid {
		finish(hookbridge.Answer{
			Stderr: []byte("usage: nemesis-hook AGENT [after|end|start] [@LEVEL], with the agent's hook payload on standard input; `nemesis setup` installs it\n"),
			Status: hookbridge.StatusBlocked,
		})
	}
	start := time.Now()
	timeout := time.AfterFunc(hookbridge.BridgeTimeout, func() {
		finish(hook.Refusal(errors.New("no verdict came within " + time.Since(start).Truncate(time.Second).String() + "; try again")))
	})
	finish(hookbridge.Ask(hook, os.Stdin, func() { timeout.Reset(hookbridge.WaitingTimeout - time.Since(start)) }))
}

func hookOf(args []string) (hook hookbridge.Hook, valid bool) {
	if len(args) == 0 {
		// Agents that load Claude Code's settings drop the "args" of a hook.
		input, err := os.Stdin.Stat()
		return hookbridge.Hook{Agent: "claude"}, err == nil && input.Mode()&os.ModeCharDevice == 0
	}
	return hookbridge.HookOf(args), len(args) <= 3 && args[0] != "" && args[0][0] != '-'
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
