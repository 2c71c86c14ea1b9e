package model

import (
	"encoding/json"
	"fmt"
)

func messagesResults(r request) (results []Result) {
	for _, message := range r.Messages {
		var blocks []struct {
			Type    string
			Content json.RawMessage
			IsError bool `json:"is_error"`
		}
		_ = json.Unmarshal(message.Content, &blocks) // a text holds no results
		for _, block := range blocks {
			if block.Type == "tool_result" {
				results = append(results, Result{Text: resultOf(block.Content).Text, Failed: block.IsError})
			}
		}
	}
	return results
}

func messagesEvents(t turn) []object {
	block, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": t.text}, "end_turn"
	if t.step != nil {
		block = object{"type": "tool_use", "id": fmt.Sprint("toolu_", t.n), "name": t.step.Tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": t.arguments()}, "tool_use"
	}
	usage := object{"input_tokens": 1, "output_tokens": 1}
	message := object{"id": fmt.Sprint("msg_", t.n), "type": "message", "role": "assistant", "model": t.model, "content": []any{}, "usage": usage}
	return []object{
		{"type": "message_start", "message": message},
		{"type": "content_block_start", "index": 0, "content_block": block},
		{"type": "content_block_delta", "index": 0, "delta": delta},
		{"type": "content_block_stop", "index": 0},
		{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage},
		{"type": "message_stop"},
	}
}
