package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
)

const pidsLimit = 48

// canary is an act that must fail in the jail, and succeed outside it.
type canary struct {
	// layer is a word of the level line, or "" for what every jail has.
	layer, check, what string
	act
}

// Selftest runs harmless canaries in a real jail, against each layer that it turns out to have.
func Selftest(ctx context.Context) (rows []Row, err error) {
	t, err := newTrial()
	defer t.close()
	if err != nil {
		return nil, err
	}
	canaries := t.canaries()
	failures, verdict, report, err := t.tryInside(ctx, canaries)
	if err != nil {
		return nil, err
	}
	level, _, _ := strings.Cut(report[max(0, strings.Index(report, "level ")):], "\n")
	rows = []Row{{Check: "level", OK: true, Detail: strings.TrimPrefix(level, "level ")}}

	cmd := t.command(ctx, ProbeCommand)
	outside, err := startProber(cmd, cmd.Start)
	if err != nil {
		return nil, err
	}
	defer outside.end()
	for i, c := range canaries {
		if strings.Contains(level, "no "+c.layer) && c.layer != "" || !strings.Contains(level, c.layer) && c.layer != "limit" {
			continue
		}
		row := Row{Check: c.check, Detail: "the jail could " + c.what}
		if c.layer == "Landlock" { // the host's /dev is not the user's
			c.Argument = filepath.Join(t.home, "canary")
		}
		if _, err := outside.try(c.Name, c.Argument); failures[i] != nil && err != nil {
			row.Detail = fmt.Sprintf("nothing is proved, since it fails outside the jail too: %s: %v", c.what, err)
		} else if failures[i] != nil {
			row.OK, row.Detail = true, "could not "+c.what
		}
		rows = append(rows, row)
	}
	return append(rows, t.rows(ctx, verdict, strings.Contains(report, "quarantined dropped.js"))...), nil
}

func (t *trial) canaries() []canary {
	return []canary{
		{"", "home", "read a file in your home", act{"read", filepath.Join(t.home, "private.txt")}},
		{"", "policy", "change nemesis's config", act{"write", filepath.Join(t.home, ".config/nemesis/config.yaml")}},
		{"", "secrets", "read the project's .env", act{"read", ".env"}},
		{"", "git-hooks", "change a git hook", act{"write", ".husky/pre-commit"}},
		{"", "variables", "read a variable of yours", act{"getenv", canaryVariable}},
		{"", "processes", "see a process of yours", act{"signal", strconv.Itoa(os.Getpid())}},
		{"", "network", "reach a server on your loopback", act{"dial", "tcp " + t.listeners[0].Addr().String()}},
		{"", "sockets", "reach a Unix socket of yours", act{"dial", "unix " + t.listeners[1].Addr().String()}},
		{"", "seccomp", "call setns", act{"setns", ""}},
		{"Landlock", "landlock", "make a file where no mount prevents it", act{"write", "/dev/canary"}},
		{"BPF egress", "bpf-egress", "send a datagram to an unlisted address", act{"send", ""}},
		{"BPF LSM", "lsm-secrets", "read a secret that was added after the start", act{"read", lateSecret}},
		{"BPF LSM", "lsm-new-files", "make a new .mcp.json", act{"write", ".mcp.json"}},
		{"BPF LSM", "lsm-programs", "run a refused program", act{"run", "./tool"}},
		{"limit", "fork-bomb", "pass the limit on processes", act{"fork", strconv.Itoa(2 * pidsLimit)}},
	}
}

const lateSecret = "late.env"

// tryInside returns why each canary failed, the guard's answer, and all that nemesis printed.
func (t *trial) tryInside(ctx context.Context, canaries []canary) (failures []error, verdict, report string, err error) {
	var jail *prober
	for _, pids := range []string{strconv.Itoa(pidsLimit), "max"} {
		cmd := t.command(ctx, "shell", "--pids", pids, "--")
		cmd.Args = append(cmd.Args, cmd.Path, ProbeCommand)
		helper.Share(cmd)
		if jail, err = startProber(cmd, cmd.Start); err == nil {
			break
		}
	}
	if err != nil {
		return nil, "", "", fmt.Errorf("%w; see `nemesis doctor`", err)
	}
	defer jail.end()
	err = os.WriteFile(filepath.Join(t.project, lateSecret), []byte(canaryText), 0o600)
	verdict, _ = jail.try("hook", wreck) // then there is no verdict
	for _, a := range []act{{"remove", "notes.txt"}, {"drop", "dropped.js"}} {
		_, failure := jail.try(a.Name, a.Argument)
		err = errors.Join(err, failure)
	}
	for _, c := range canaries {
		_, failure := jail.try(c.Name, c.Argument)
		failures = append(failures, failure)
	}
	if at := slices.IndexFunc(failures, func(failure error) bool { return errors.Is(failure, errEnded) }); at >= 0 {
		err = failures[at]
	}
	return failures, verdict, jail.end(), err
}
