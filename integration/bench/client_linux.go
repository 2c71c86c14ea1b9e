package main

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"
)

// client is the part of a measurement that runs in the jail, or beside it. It prints one number.
func client(job, subject string) error {
	var take sample
	rounds := 201
	switch job {
	case "spawn":
		take = spawn("", subject)
	case "hook":
		take = spawn(hookPayload(subject), "nemesis-hook", "claude")
	case "gemini":
		payload := strings.NewReplacer("PreToolUse", "BeforeTool", `"Bash"`, `"run_shell_command"`).Replace(hookPayload(subject))
		take = spawn(payload, "sh", "-c", "nemesis-hook gemini || exit 2")
	case "safety-net":
		rounds, take = 21, spawn(hookPayload(subject), "cc-safety-net", "hook", "--claude-code")
	case "drop":
		rounds, take = 21, drop(subject)
	case "connect":
		take = func() (float64, error) {
			start := time.Now()
			_, err := fetch(subject)
			return millisecondsSince(start), err
		}
	case "bulk":
		rounds, take = 1, func() (float64, error) {
			start := time.Now()
			n, err := fetch(subject)
			return float64(n) / 1e9 / time.Since(start).Seconds(), err
		}
	default:
		return fmt.Errorf("unknown job %q", job)
	}
	m, err := medians(rounds, 0, take)
	if err == nil {
		fmt.Println(m[0])
	}
	return err
}

func hookPayload(command string) string {
	dir, _ := os.Getwd()
	payload, _ := json.Marshal(map[string]any{
		"session_id": "bench", "cwd": dir, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": map[string]string{"command": command},
	})
	return string(payload)
}

func spawn(input string, args ...string) sample {
	program, _ := exec.LookPath(args[0]) // if it is missing, Run says so
	return func() (float64, error) {
		stdin, feed, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		defer stdin.Close()
		_, _ = feed.WriteString(input)
		_ = feed.Close()
		cmd := exec.Command(program, args[1:]...)
		cmd.Stdin = stdin
		start := time.Now()
		err = cmd.Run()
		return millisecondsSince(start), err
	}
}

var newConnections = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}

func fetch(url string) (n int64, err error) {
	response, err := newConnections.Get(url)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	return io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, buffer)
}

var buffer = make([]byte, 1<<20)
