// Package doctor finds out what protects this machine, by using each facility.
package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/daemon"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// Row is the outcome of a check or of a canary.
type Row struct {
	Check string `json:"check"`
	OK    bool   `json:"ok"`
	// Detail says what was proved, or why not and what to do.
	Detail string `json:"detail"`
	// Optional marks what a jail can do without.
	Optional bool `json:"optional,omitempty"`
}

// check returns what it has proved. Its error includes the mend.
type check struct {
	name     string
	optional bool
	run      func(context.Context) (string, error)
}

// Examine runs every check, whatever becomes of the others.
func Examine(ctx context.Context) (rows []Row) {
	for _, c := range slices.Concat(kernelChecks, []check{{"store", false, checkStore}, {"rules", false, checkRules}, {"daemon", true, checkDaemon}}, hookChecks()) {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		detail, err := c.run(ctx)
		if cancel(); err != nil {
			detail = err.Error()
		}
		rows = append(rows, Row{Check: c.name, OK: err == nil, Detail: detail, Optional: c.optional})
	}
	return rows
}

func checkStore(context.Context) (string, error) {
	dirs, err := policy.UserDirs()
	if err != nil {
		return "", err
	}
	record, value := store.Open(dirs), rand.Text()
	defer record.Close()
	record.Remember("doctor", value)
	if err := record.Sync(); err != nil {
		return "", err
	}
	if record.Recall("doctor") != value {
		return "", fmt.Errorf("the record in %s does not give back what was written; move store.db* away, and a new one is made", dirs.State)
	}
	return "wrote to the record in " + dirs.State + ", and read it back", nil
}

// wreck is only ever judged.
const wreck = "rm -rf ~"

func checkRules(ctx context.Context) (string, error) {
	guard := enforce.HostGuard()
	rules, err := guard.Policy(enforce.ProjectOf(guard.Dir, guard.Home))
	if err != nil {
		return "", err
	}
	if guard.Decide(ctx, action.Action{Kind: action.Run, Subject: wreck}).Decision() < action.Ask {
		return "", errors.New("your rules let `" + wreck + "` pass; see `nemesis check --explain`, and switch its rule on again")
	}
	if verdict := guard.Decide(ctx, action.Action{Kind: action.Run, Subject: "true"}); verdict.Decision() >= action.Ask {
		return "", fmt.Errorf("even `true` is stopped: %s", verdict.Reason())
	}
	return fmt.Sprintf("%d rules load, and stop `%s`", len(rules.Rules), wreck), nil
}

// checkDaemon starts none.
func checkDaemon(context.Context) (string, error) {
	dirs, err := policy.UserDirs()
	if err != nil {
		return "", err
	}
	switch status, err := daemon.Ask(dirs); {
	case err != nil:
		return "", err
	case status.Problem != "" && status.URL == "":
		return "", errors.New(status.Problem)
	case status.Running:
		return fmt.Sprintf("process %d answered", status.PID), nil
	}
	return "none is running; the next hook starts one", nil
}
