package dashboard

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path/filepath"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// commandIn is a command in a folder. Without one, the folder counts as unknown, so what could destroy work asks.
func commandIn(dir, command string) (action.Action, error) {
	switch {
	case command == "":
		return action.Action{}, statusError{http.StatusBadRequest, errors.New("give a command")}
	case dir != "" && !filepath.IsAbs(dir):
		return action.Action{}, statusError{http.StatusBadRequest, errors.New("the folder must be an absolute path")}
	}
	return action.Action{Kind: action.Run, Tool: "Bash", Dir: cmp.Or(dir, action.Unknown), Subject: command}, nil
}

// evaluate answers at once, in the shape that Aegis has.
func (d *Dashboard) evaluate(w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := bodyOf[struct{ Command, Cwd, SessionID, AgentType, RequestID string }](w, r)
	if err != nil {
		return nil, err
	}
	a, err := commandIn(body.Cwd, body.Command)
	if err != nil {
		return nil, err
	}
	a.Agent, a.Session, a.Call = action.Printable(cmp.Or(body.AgentType, "api"), 40), body.SessionID, cmp.Or(body.RequestID, "req_"+rand.Text())
	if a.Agent == enforce.User {
		a.Agent = "api"
	}
	verdict := d.Handle(r.Context(), a, enforce.Caller{})
	answer := object{"requestId": a.Call, "command": body.Command, "requiresApproval": verdict.Approval != "", "evaluation": object{
		"action": [...]string{"allow", "warn", "review", "block"}[verdict.Score().Decision()], "reason": verdict.Reason(),
		"severity": policy.SeverityOf(verdict.Score()), "riskScore": 100 - verdict.Score(), "matchedRules": verdict.Rules(),
	}}
	if verdict.Approval != "" {
		answer["approvalRequestId"] = verdict.Approval
	}
	return answer, nil
}

// claudeHook always answers 200 with a decision, since Claude Code may take any other status for consent.
func (d *Dashboard) claudeHook(_ http.ResponseWriter, r *http.Request) (any, error) {
	payload, err := io.ReadAll(io.LimitReader(r.Body, hookbridge.MaxPayload+1))
	if err == nil && len(payload) > hookbridge.MaxPayload {
		err = hookbridge.ErrTooLarge
	}
	hook := hookbridge.Hook{Agent: "claude", Level: "@http"}
	var answer hookbridge.Answer
	if err == nil {
		answer = d.For(action.Unknown, d.Guard.Env).AnswerHook(r.Context(), hook, payload, r.Context().Err)
	} else {
		unread, _ := agents.Decode(hook, nil, "", func(string) string { return "" })
		answer = unread.Answer(action.Failure(err))
	}
	if len(answer.Stdout) == 0 {
		return object{}, nil
	}
	return json.RawMessage(answer.Stdout), nil
}

func (d *Dashboard) approvalState(_ http.ResponseWriter, r *http.Request) (any, error) {
	request, err := d.Desk.Get(r.PathValue("id"))
	return object{"id": request.ID, "state": request.State}, err
}

func (d *Dashboard) approvals(http.ResponseWriter, *http.Request) (any, error) {
	return listOf(d.Desk.Waiting()), nil
}

func (d *Dashboard) answer(state approval.State) func(http.ResponseWriter, *http.Request) (any, error) {
	return func(w http.ResponseWriter, r *http.Request) (any, error) {
		body, err := bodyOf[struct{ Always bool }](w, r)
		if err != nil {
			return nil, err
		}
		return d.Settle(r.Context(), r.PathValue("id"), state, body.Always)
	}
}
