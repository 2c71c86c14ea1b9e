// Package model is a scripted language model, for driving real agents in tests.
package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// Done is what the model says when its script has run out.
const Done = "SCRIPT-FINISHED"

// Step is one tool call.
type Step struct {
	Tool  string
	Input map[string]any
}

// Bash is a step that runs a command in Claude Code.
func Bash(command string) Step { return Step{"Bash", map[string]any{"command": command}} }

// Result is what the agent told the model about a step. Only Anthropic's API marks a failure.
type Result struct {
	Text   string
	Failed bool
}

// Script serves the APIs of Anthropic, OpenAI and Gemini. A request that holds N tool results is answered with step N.
type Script struct {
	Steps []Step
	// Closing follows [Done].
	Closing string
	// Before, if set, is called before each step is given, and before the end.
	Before func(step int)

	mu            sync.Mutex
	results       []Result
	authorization string
	// heard is the body of the request with the most results.
	heard []byte
}

// Results returns the results so far, in the order of the steps.
func (m *Script) Results() []Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.results)
}

// Saw reports whether a text was anywhere in the conversation.
func (m *Script) Saw(text string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return strings.Contains(string(m.heard), text)
}

// Authorization returns that header of the last request.
func (m *Script) Authorization() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.authorization
}

type object = map[string]any

// request has the fields of every API.
type request struct {
	Model    string
	Tools    []json.RawMessage
	Messages []struct {
		Role    string
		Content json.RawMessage
	}
	Input []struct {
		Type   string
		Output json.RawMessage
	}
	Contents []struct {
		Parts []struct {
			FunctionResponse *struct{ Response json.RawMessage }
		}
	}
}

// turn is the model's Nth answer: a step, or else a text.
type turn struct {
	n     int
	model string
	step  *Step
	text  string
}

func (t turn) arguments() string {
	text, _ := json.Marshal(t.step.Input)
	return string(text)
}

type api struct {
	results func(request) []Result
	events  func(turn) []object
	last    string
}

var apis = map[string]api{
	"/v1/messages":           {results: messagesResults, events: messagesEvents},
	"/v1/responses":          {results: responsesResults, events: responsesEvents},
	"/v1/chat/completions":   {results: chatResults, events: chatEvents, last: "data: [DONE]\n\n"},
	":streamGenerateContent": {results: geminiResults, events: geminiEvents},
}

func (m *Script) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	api, known := apis[r.URL.Path[max(0, strings.LastIndexByte(r.URL.Path, ':')):]]
	body, err := io.ReadAll(r.Body)
	if !known || err != nil || json.Unmarshal(body, &asked) != nil {
		http.NotFound(w, r)
		return
	}
	results := api.results(asked)
	m.mu.Lock()
	m.authorization = cmp.Or(r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("X-Goog-Api-Key"))
	if len(results) > len(m.results) {
		m.results, m.heard = results, body
	}
	m.mu.Unlock()

	answer := turn{n: len(results), model: asked.Model, text: "aside"} // for a side question, such as the session's title
	if len(asked.Tools) > 0 {
		if answer.text = strings.TrimSpace(Done + " " + m.Closing); m.Before != nil {
			m.Before(answer.n)
		}
		if answer.n < len(m.Steps) {
			answer.step = &m.Steps[answer.n]
		}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range api.events(answer) {
		if event["type"] != nil {
			fmt.Fprintf(w, "event: %s\n", event["type"])
		}
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	fmt.Fprint(w, api.last)
}

// resultOf keeps anything but a text as JSON.
func resultOf(content json.RawMessage) Result {
	result := Result{Text: string(content)}
	_ = json.Unmarshal(content, &result.Text)
	return result
}
