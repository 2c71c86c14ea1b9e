package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// OpenAI serves the Responses API, as Codex uses it. A request that holds N
// results is answered with a call of the shell on command N.
type OpenAI struct {
	Commands []string
	// Seen gets the result of each call, once or more.
	Seen func(step int, result string)
}

func (m OpenAI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Input []struct {
			Type   string
			Output json.RawMessage
		}
	}
	if r.URL.Path != "/v1/responses" || json.NewDecoder(r.Body).Decode(&request) != nil {
		http.NotFound(w, r)
		return
	}
	n := 0
	for _, input := range request.Input {
		if strings.HasSuffix(input.Type, "_call_output") {
			m.Seen(n, string(input.Output))
			n++
		}
	}
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": Done}}}
	if n < len(m.Commands) {
		arguments, _ := json.Marshal(object{"cmd": m.Commands[n]})
		item = object{"type": "function_call", "call_id": fmt.Sprint("call_", n), "name": "exec_command", "arguments": string(arguments)}
	}
	w.Header().Set("Content-Type", "text/event-stream")
	id := fmt.Sprint("resp_", n)
	for _, event := range []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}},
	} {
		data, _ := json.Marshal(event)
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event["type"], data)
	}
}
