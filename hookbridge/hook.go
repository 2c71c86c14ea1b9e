package hookbridge

import "slices"

// Hook is how an agent's configuration calls the bridge.
type Hook struct {
	Agent, Event string
	// Level tells a hook from the same one in another of the agent's files. It starts with @, or is empty.
	Level string
}

// HookOf reads the bridge's arguments.
func HookOf(args []string) (hook Hook) {
	for i, arg := range args {
		switch {
		case i == 0:
			hook.Agent = arg
		case len(arg) > 0 && arg[0] == '@':
			hook.Level = arg
		default:
			hook.Event = arg
		}
	}
	return hook
}

// Args is the inverse of [HookOf].
func (h Hook) Args() []string {
	return slices.DeleteFunc([]string{h.Agent, h.Event, h.Level}, func(arg string) bool { return arg == "" })
}

// The events that only report. Any other word, or none, is a call that awaits its verdict.
const (
	AfterTool    = "after"
	TurnEnd      = "end"
	SessionStart = "start"
)

// Reports is true of a hook that nothing waits on. Its failure must not look like
// an objection, which would hide a tool's result, or keep an agent from ever stopping.
func (h Hook) Reports() bool {
	return h.Event == AfterTool || h.Event == TurnEnd || h.Event == SessionStart
}

// Refusal blocks a call without the guard, in a way that its agent obeys.
func (h Hook) Refusal(cause error) Answer {
	if h.Reports() {
		return Answer{Stdout: []byte("{}\n")}
	}
	reason := []byte("nemesis blocked this call: " + cause.Error())
	answer := Answer{Stderr: append(slices.Clip(reason), '\n'), Status: StatusBlocked}
	for i, c := range reason {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			reason[i] = '\''
		}
	}
	switch h.Agent {
	case "antigravity": // it reads only the answer of a hook that succeeds
		return Answer{Stdout: []byte(`{"decision":"deny","reason":"` + string(reason) + "\"}\n")}
	case "copilot": // it tells the model only what is on standard output
		answer.Stdout = []byte(`{"permissionDecision":"deny","permissionDecisionReason":"` + string(reason) + "\"}\n")
	}
	return answer
}

// Probe is a command that the guard always denies, with ProbeAnswer, and does not record. It proves that a hook reaches the guard.
const (
	Probe       = "nemesis-hook-probe"
	ProbeAnswer = "The guard has answered the probe."
)
