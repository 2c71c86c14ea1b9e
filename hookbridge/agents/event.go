package agents

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Phase is when an agent calls its hook.
type Phase uint8

// The phases. Only the first awaits a verdict.
const (
	BeforeTool Phase = iota
	AfterTool
	TurnEnd
	// Aside is any other event, such as the start of a session.
	Aside
)

// Event is one call of a hook. Its Action is whole only before and after a tool.
type Event struct {
	action.Action
	Sender *Agent
	Phase  Phase
	// Route is the hook and the agent's event that it came by. A call comes by each route once.
	Route string
	// Said is the model's last text, at the end of a turn.
	Said string
	// News is for the model, in the answer to an event after a tool.
	News string
	// Complete, if set, takes what the payload lacks from the last lines of the transcript. Lagging says that those are still to be written.
	Complete func(line []byte)
	Lagging  bool

	name string // the agent's own, for the event
	echo bool   // it is sent again as another event
}

// hookDir, as an action's Start, stands for the folder that the hook runs in.
const hookDir = "."

// Decode reads the payload of a hook that runs in dir. With an error, the event is still fit for [Event.Answer], unless the agent is unknown and it is nil.
func Decode(hook hookbridge.Hook, content []byte, dir string, getenv func(string) string) (*Event, error) {
	agent, err := Named(hook.Agent)
	if err != nil {
		return nil, err
	}
	var payload fields
	err = json.Unmarshal(bytes.TrimPrefix(content, []byte("\ufeff")), &payload)
	if agent == &claude {
		agent = senderOf(payload, getenv)
	}
	e := &Event{Sender: agent, name: hook.Event, Action: action.Action{Agent: agent.Name, Kind: action.Other}}
	if hook.Reports() {
		e.Phase = Aside
	}
	if err != nil {
		return e, fmt.Errorf("its payload is not %s's JSON (%w)", agent.Title, err)
	}
	e.Input = agent.decode(e, payload)
	e.Route = hook.Agent + hook.Level + " " + e.name
	if e.Start == hookDir {
		e.Start = dir
	} else if agent.StartVariable != "" {
		e.Start = cmp.Or(getenv(agent.StartVariable), e.Start)
	}
	if e.Dir = cmp.Or(e.Dir, e.Start); e.Phase > AfterTool {
		return e, nil
	}
	if e.Tool == "" {
		return e, errors.New("its payload names no tool; run `nemesis setup`, which installs the hook for the right events")
	}
	if known := agent.tools[e.Tool]; known != nil {
		err = known(&e.Action, e.Input)
	} else if name := agent.mcp(e.Tool); name != "" {
		err = callsMCP(name)(&e.Action, e.Input)
	}
	return e, err
}

// senderOf recognises the agents that load Claude Code's settings. It goes by the
// payload, since a variable may be inherited from an agent that started this one.
func senderOf(payload fields, getenv func(string) string) *Agent {
	switch {
	case payload.has("permission_mode"):
	case payload.has("cursor_version"):
		return &cursor
	case payload.has("timestamp") && geminiPhases.has(payload.text("hook_event_name")):
		return &gemini
	case payload.has("timestamp"):
		return &copilot
	case payload.has("cwd") || payload.has("transcript_path"):
	case payload.has("prompt_id") || payload.text("tool_name") == "exec" || getenv(devin.StartVariable) != "":
		return &devin
	}
	return &claude
}

// phases maps an agent's names for events. One that is not listed counts as a call, so a new name cannot slip through.
type phases map[string]Phase

func (p phases) has(name string) bool {
	_, listed := p[name]
	return listed
}

// enter notes which event it is. A name in the payload outranks the hook's argument.
func (e *Event) enter(known phases, name string) {
	e.name = cmp.Or(name, e.name)
	e.Phase = cmp.Or(known[e.name], hookPhases[e.name])
}

var hookPhases = phases{hookbridge.AfterTool: AfterTool, hookbridge.TurnEnd: TurnEnd, hookbridge.SessionStart: Aside}

// ended gives the event its outcome, if it comes after a tool.
func (e *Event) ended(failed bool, output string) {
	const maxOutput = 1 << 16
	if e.Phase == AfterTool {
		e.Outcome = &action.Outcome{Failed: failed, Output: output[max(0, len(output)-maxOutput):]}
	}
}

// neverRan is for an agent that also reports a call which was refused. That must not count as one that the user approved.
func (e *Event) neverRan(refused bool) {
	if e.Phase == AfterTool && refused {
		e.Phase = Aside
	}
}

// moveTo makes the folder that a tool is told to work in the action's. The project stays the same.
func moveTo(a *action.Action, dir string) {
	if dir == "" {
		return
	}
	if a.Start = cmp.Or(a.Start, a.Dir); path.IsAbs(dir) {
		a.Dir = dir
	} else if a.Dir == "" || dir[0] == '~' {
		a.Dir = action.Unknown
	} else {
		a.Dir = path.Join(a.Dir, dir)
	}
}

// Answer puts a verdict in the way that the sender obeys. An ask that it cannot put to the user becomes a denial.
func (e *Event) Answer(verdict action.Verdict) hookbridge.Answer {
	decision, reason := verdict.Decision(), "nemesis: "+verdict.Reason()
	switch {
	case decision < action.Ask || e.Phase != BeforeTool:
		if verdict.Notice != "" {
			verdict.Notice = "nemesis: " + verdict.Notice
		}
		var answer object
		if e.Sender.pass != nil {
			answer = e.Sender.pass(e, verdict.Notice)
		}
		if e.News != "" {
			answer = e.Sender.tell(e, "nemesis: "+e.News)
			if verdict.Notice != "" {
				answer["systemMessage"] = verdict.Notice
			}
		}
		return printing(answer)
	case decision == action.Ask && !e.Sender.Prompts:
		decision, reason = action.Deny, reason+" "+e.Sender.Title+" cannot ask, so the user must run it."
	case decision == action.Ask && verdict.Escalated():
		decision, reason = action.Deny, reason+" This prompt may not approve it: the user must run it."
	}
	return e.Sender.object(decision, reason)
}

type object = map[string]any

func printing(value object) hookbridge.Answer {
	if value == nil {
		return hookbridge.Answer{}
	}
	output, _ := json.Marshal(value) // texts and maps always encode
	return hookbridge.Answer{Stdout: append(output, '\n')}
}

// objecting denies in three ways at once: with the agent's JSON, the reason on standard error, and the status.
func objecting(decision action.Decision, reason string, value object) hookbridge.Answer {
	answer := printing(value)
	if decision == action.Deny {
		answer.Stderr, answer.Status = []byte(reason+"\n"), hookbridge.StatusBlocked
	}
	return answer
}

// systemMessage is silent without a notice: "allow" would skip the agent's own prompt.
func systemMessage(_ *Event, notice string) object {
	if notice == "" {
		return nil
	}
	return object{"systemMessage": notice}
}

// Listens reports whether the answer to this event can reach the model.
func (e *Event) Listens() bool { return e.Sender.tell != nil && !e.echo }

func tellAsClaude(e *Event, news string) object {
	return object{"hookSpecificOutput": object{"hookEventName": e.name, "additionalContext": news}}
}

func tellIn(field string) func(*Event, string) object {
	return func(_ *Event, news string) object { return object{field: news} }
}
