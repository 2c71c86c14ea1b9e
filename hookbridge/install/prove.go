package install

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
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
	return nil
}
