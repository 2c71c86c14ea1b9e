package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
)

var kernelChecks = []check{
	{"namespaces", false, checkNamespaces},
	{"seccomp", false, checkSeccomp},
	{"landlock", true, checkLandlock},
	{"cgroup", true, checkCgroup},
	{"bpf-egress", true, func(ctx context.Context) (string, error) { return checkBPF(ctx, false) }},
	{"bpf-lsm", true, func(ctx context.Context) (string, error) { return checkBPF(ctx, true) }},
}

func checkNamespaces(ctx context.Context) (string, error) {
	cmd := selfCommand(ctx, ProbeCommand)
	cmd.SysProcAttr.Cloneflags = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	if _, err := tryOnce(cmd, cmd.Start, "mount", ""); err != nil {
		return "", fmt.Errorf("no jail can start (%w); %s", err, kernel.UserNamespaceMend())
	}
	return "made user, mount, network and PID namespaces, and mounted in them", nil
}

func checkSeccomp(ctx context.Context) (string, error) {
	cmd := selfCommand(ctx, ProbeCommand)
	if _, err := tryOnce(cmd, cmd.Start, "seccomp", ""); err != nil {
		return "", fmt.Errorf("no jail can start (%w); use an x86-64 or arm64 kernel with CONFIG_SECCOMP_FILTER", err)
	}
	return "the filter refused a call", nil
}

func checkLandlock(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "nemesis-doctor-")
	if err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder that you can write to", err)
	}
	defer os.RemoveAll(dir)
	cmd := selfCommand(ctx, ProbeCommand)
	abi, err := tryOnce(cmd, cmd.Start, "landlock", filepath.Join(dir, "canary"))
	if err != nil {
		return "", fmt.Errorf("mounts alone confine files (%w); use Linux 5.19 or later, with `landlock` in the `lsm=` boot parameter", err)
	}
	return "ABI " + abi + " refused a write", nil
}

// inGroup has a process of the group try one act.
func inGroup(ctx context.Context, group *cgroup.Group, name, argument string, files ...*os.File) error {
	cmd := selfCommand(ctx, ProbeCommand)
	cmd.ExtraFiles = files
	_, err := tryOnce(cmd, func() error { return group.Start(cmd.SysProcAttr, cmd.Start) }, name, argument)
	return err
}

func checkCgroup(ctx context.Context) (string, error) {
	const limit = 64 << 20
	group := cgroup.New(cgroup.Controllers, true)
	defer group.Remove()
	err := group.LimitMemory(limit)
	if err == nil {
		if err = inGroup(ctx, group, "allocate", strconv.Itoa(2*limit)); group.MemoryKills() > 0 {
			err = nil
		} else {
			err = cmp.Or(err, errors.New("the limit was set, but did not hold"))
		}
	}
	if err != nil {
		return "", fmt.Errorf("--memory cannot be applied (%w); %s", err, cgroup.Mend)
	}
	if err := group.LimitCPUs(1); err != nil {
		return "", fmt.Errorf("--memory holds, but --cpus cannot be applied (%w); %s", err, cgroup.Mend)
	}
	return "a process past its memory limit was killed, and a CPU limit was set", nil
}

func checkBPF(ctx context.Context, lsm bool) (string, error) {
	client, err := helper.Dial()
	if err != nil {
		return "", err
	}
	defer client.Close()
	group := cgroup.New(nil, true)
	defer group.Remove()
	dir, err := group.Unified()
	if err != nil {
		return "", fmt.Errorf("BPF programs need a cgroup (%w); %s", err, cgroup.Mend)
	}
	noLSM, err := client.Attach(dir, ruleset.Addresses(nil, nil), lsm)
	switch {
	case err != nil:
		return "", fmt.Errorf("%w; it takes Linux 5.10 or later, outside a container and another sandbox", err)
	case noLSM != nil:
		return "", fmt.Errorf("%w; level kernel takes Linux 5.17 or later (6.4 on arm64) that has BTF and permits them, with `bpf` in the `lsm=` boot parameter", noLSM)
	case !lsm:
		return refusal(inGroup(ctx, group, "send", ""), "the cgroup programs refused a datagram", helper.ErrEgressNeverRun)
	}
	canary, err := ruleset.NewCanary()
	if err != nil {
		return "", err
	}
	defer canary.Close()
	files, err := ruleset.Compile(ruleset.Policy{})
	if err = cmp.Or(err, client.Order(protocol.Order{Files: &files}, canary)); err != nil {
		return "", err
	}
	return refusal(inGroup(ctx, group, "reopen", "3", canary), "the LSM programs refused a file, so jails run at level kernel", helper.ErrNeverRun)
}

func refusal(err error, proof string, passed error) (string, error) {
	if err != nil && err.Error() == errRefused.Error() {
		return proof, nil
	}
	return "", cmp.Or(err, passed)
}
