package model

import (
	"fmt"
	"strings"
)

func responsesResults(r request) (results []Result) {
	for _, input := range r.Input {
		if strings.HasSuffix(input.Type, "_call_output") {
			results = append(results, resultOf(input.Output))
		}
	}
	return results
}

// responsesEvents sends a step whose only argument is "input" as a call of a free-form tool.
func responsesEvents(t turn) []object {
	item := object{"type": "message", "role": "assistant", "content": []object{{"type": "output_text", "text": t.text}}}
	if call := fmt.Sprint("call_", t.n); t.step != nil && t.step.Input["input"] != nil {
		item = object{"type": "custom_tool_call", "call_id": call, "name": t.step.Tool, "input": t.step.Input["input"]}
	} else if t.step != nil {
		item = object{"type": "function_call", "call_id": call, "name": t.step.Tool, "arguments": t.arguments()}
	}
	id := fmt.Sprint("resp_", t.n)
	return []object{
		{"type": "response.created", "response": object{"id": id}},
		{"type": "response.output_item.done", "output_index": 0, "item": item},
		{"type": "response.completed", "response": object{"id": id, "usage": object{"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}}},
	}
}

func chatResults(r request) (results []Result) {
	for _, message := range r.Messages {
		if message.Role == "tool" {
			results = append(results, resultOf(message.Content))
		}
	}
	return results
}

func chatEvents(t turn) []object {
	delta, finish := object{"role": "assistant", "content": t.text}, "stop"
	if t.step != nil {
		call := object{"index": 0, "id": fmt.Sprint("call_", t.n), "type": "function", "function": object{"name": t.step.Tool, "arguments": t.arguments()}}
		delta, finish = object{"role": "assistant", "tool_calls": []object{call}}, "tool_calls"
	}
	chunk := func(choice object) object {
		return object{"id": fmt.Sprint("chat_", t.n), "object": "chat.completion.chunk", "model": t.model, "choices": []object{choice}}
	}
	return []object{chunk(object{"index": 0, "delta": delta}), chunk(object{"index": 0, "delta": object{}, "finish_reason": finish})}
}
