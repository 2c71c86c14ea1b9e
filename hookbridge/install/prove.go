package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Prove sends a call in the agent's dialect to the command that its settings have, and expects the guard's denial.
func (p Place) Prove(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, hookbridge.AgentTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", p.command(""))
	cmd.Stdin, cmd.WaitDelay = strings.NewReader(fmt.Sprintf(setups[p.Agent].probe, hookbridge.Probe)), time.Second
	if answer, _ := cmd.CombinedOutput(); !strings.Contains(string(answer), hookbridge.ProbeAnswer) { // a denial fails
		return fmt.Errorf("the hook does not answer as it should: %s", strings.TrimSpace(string(answer)))
	}
	if p.Agent == "claude" && p.Level == User {
		return p.claudeAccepts(ctx)
	}
	return nil
}

// claudeAccepts asks Claude Code about a copy of the settings, since one wrongly typed key makes it drop them all.
// One that is absent, or too old to say, counts as accepting them.
func (p Place) claudeAccepts(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "nemesis-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	content, err := p.machine.Read(p.path("settings.json"))
	if err = cmp.Or(err, os.WriteFile(dir+"/settings.json", content, 0o600)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, "claude", "doctor")
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = dir, time.Second, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"HOME=" + dir, "CLAUDE_CONFIG_DIR=" + dir, "PATH=" + os.Getenv("PATH"), "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
	report, _ := cmd.Output()
	if _, fault, invalid := strings.Cut(string(report), "/settings.json › "); invalid && !strings.HasPrefix(fault, "permissions.") { // a bad rule alone is skipped
		fault, _, _ = strings.Cut(fault, "\n")
		return fmt.Errorf("it ignores all of %s, because of %s; mend that", p.path("settings.json"), fault)
	}
	return nil
}
