package model

func geminiResults(r request) (results []Result) {
	for _, content := range r.Contents {
		for _, part := range content.Parts {
			if part.FunctionResponse != nil {
				results = append(results, resultOf(part.FunctionResponse.Response))
			}
		}
	}
	return results
}

func geminiEvents(t turn) []object {
	part := object{"text": t.text}
	if t.step != nil {
		part = object{"functionCall": object{"name": t.step.Tool, "args": t.step.Input}}
	}
	return []object{{
		"candidates":    []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": []object{part}}}},
		"usageMetadata": object{"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
	}}
}
