package judge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

type object = map[string]any

// ask returns the text of the model's answer.
func (j *Judge) ask(ctx context.Context, config *policy.Judge, env []string, question string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, config.Patience(), fmt.Errorf("it did not answer within %s", config.Patience()))
	defer cancel()
	key := rootfs.Getenv(env, config.KeyName())
	if key == "" && config.URL == "" {
		return "", fmt.Errorf("%s is not set", config.KeyName())
	}
	user := object{"role": "user", "content": question}
	header, body := http.Header{"Content-Type": {"application/json"}}, object{"model": config.ModelName()}
	if config.Provider == policy.Anthropic {
		header.Set("X-Api-Key", key)
		header.Set("Anthropic-Version", "2023-06-01")
		body["system"], body["messages"], body["max_tokens"] = instructions, []object{user}, 200
	} else {
		// Servers disagree on the name of the token limit, so there is none.
		header.Set("Authorization", "Bearer "+cmp.Or(key, "none"))
		body["messages"] = []object{{"role": "system", "content": instructions}, user}
	}
	var reply struct {
		Content []struct{ Text string }
		Choices []struct{ Message struct{ Content string } }
	}
	if err := post(ctx, config.Endpoint(), header, body, &reply); err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	var text strings.Builder
	for _, block := range reply.Content {
		text.WriteString(block.Text)
	}
	for _, choice := range reply.Choices {
		text.WriteString(choice.Message.Content)
	}
	return text.String(), nil
}

func post(ctx context.Context, url string, header http.Header, body object, reply any) error {
	const maxReply = 1 << 20
	encoded, _ := json.Marshal(body) // plain values always encode
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	request.Header = header
	// A redirect would take the key along.
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered with status %d; check judge in config.yaml, and the key", request.URL.Host, response.StatusCode)
	}
	if json.NewDecoder(io.LimitReader(response.Body, maxReply)).Decode(reply) != nil {
		return fmt.Errorf("%s did not answer in JSON; check judge.url in config.yaml", request.URL.Host)
	}
	return nil
}
