// Package model is a scripted language model, for driving real agents in tests.
package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Done is what the model says when its script has run out.
const Done = "SCRIPT-FINISHED"

// Step is one tool call.
type Step struct {
	Tool  string
	Input map[string]any
}

// Bash is a step that runs a command.
func Bash(command string) Step { return Step{"Bash", map[string]any{"command": command}} }

// Result is what the agent told the model about a step.
type Result struct {
	Text   string
	Failed bool
}

// Anthropic serves the Messages API. A request that holds N tool results is
// answered with step N.
type Anthropic struct {
	Steps []Step

	mu            sync.Mutex
	results       []Result
	authorization string
}

// Results returns the results so far, in the order of the steps.
func (m *Anthropic) Results() []Result {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.results)
}

// Authorization returns that header of the last request.
func (m *Anthropic) Authorization() string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.authorization
}

type object = map[string]any

func (m *Anthropic) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Model    string
		Tools    []json.RawMessage
		Messages []struct{ Content json.RawMessage }
	}
	if r.URL.Path != "/v1/messages" || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	var results []Result
	for _, message := range request.Messages {
		results = append(results, toolResults(message.Content)...)
	}
	m.mu.Lock()
	m.authorization = r.Header.Get("Authorization")
	if len(results) > len(m.results) {
		m.results = results
	}
	m.mu.Unlock()

	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": Done}, "end_turn"
	switch n := len(results); {
	case len(request.Tools) == 0: // a side question, such as the session's title
		delta["text"] = "aside"
	case n < len(m.Steps):
		input, _ := json.Marshal(m.Steps[n].Input)
		block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", n), "name": m.Steps[n].Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": string(input)}, "tool_use"
	}
	w.Header().Set("Content-Type", "text/event-stream")
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": fmt.Sprint("msg_", len(results)), "type": "message", "role": "assistant", "model": request.Model, "content": []any{}, "usage": usage}
	for _, event := range []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	} {
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}

// toolResults reads content that is either text or a list of blocks.
func toolResults(content json.RawMessage) []Result {
	var blocks []struct {
		Type    string
		Content json.RawMessage
		IsError bool `json:"is_error"`
	}
	_ = json.Unmarshal(content, &blocks) // text holds no results
	var results []Result
	for _, block := range blocks {
		if block.Type == "tool_result" {
			result := Result{Text: string(block.Content), Failed: block.IsError}
			_ = json.Unmarshal(block.Content, &result.Text) // a list stays JSON
			results = append(results, result)
		}
	}
	return results
}
