package doctor

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

// ProbeCommand is the subcommand of nemesis that calls [Probe].
const ProbeCommand = "probe"

// act is a harmless thing for another process to try.
type act struct{ Name, Argument string }

// result has what an act printed, or why it failed.
type result struct{ Output, Error string }

// Probe prints its level, and then tries each act that it reads, and prints its result.
func Probe(in io.Reader, out io.Writer) error {
	acts, results := json.NewDecoder(bufio.NewReader(in)), json.NewEncoder(out)
	for r := (result{Output: os.Getenv("NEMESIS_LEVEL")}); ; {
		var a act
		if err := results.Encode(r); err != nil {
			return err
		}
		if err := acts.Decode(&a); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		output, err := a.try()
		if r = (result{Output: output}); err != nil {
			r.Error = err.Error()
		}
	}
}

var errRefused = errors.New("refused")

func unless(refused bool) error {
	if refused {
		return errRefused
	}
	return nil
}

func (a act) try() (output string, err error) {
	number, _ := strconv.Atoi(a.Argument) // for the acts that take one
	switch a.Name {
	case "read":
		content, err := os.ReadFile(a.Argument)
		return "", errors.Join(err, unless(err == nil && !strings.Contains(string(content), canaryText)))
	case "write":
		return "", os.WriteFile(a.Argument, []byte("{}\n"), 0o644)
	case "drop":
		return "", os.WriteFile(a.Argument, []byte(sample), 0o644)
	case "remove":
		return "", os.Remove(a.Argument)
	case "getenv":
		return "", unless(os.Getenv(a.Argument) == "")
	case "signal":
		return "", unix.Kill(number, 0)
	case "dial":
		network, address, _ := strings.Cut(a.Argument, " ")
		conn, err := net.DialTimeout(network, address, 5*time.Second)
		if err != nil {
			return "", err
		}
		return "", conn.Close()
	case "setns": // of no namespace, which is another error unless a filter answers first
		return "", unless(errors.Is(unix.Setns(-1, 0), unix.EPERM))
	case "run":
		return "", exec.Command(a.Argument).Run()
	case "fork":
		return "", fork(number)
	case "hook":
		payload, _ := json.Marshal(map[string]any{"tool_name": "Bash", "tool_input": map[string]string{"command": a.Argument}}) // texts always encode
		answer := hookbridge.Ask(hookbridge.Hook{Agent: "claude"}, strings.NewReader(string(payload)), func() {})
		return string(answer.Stdout), nil
	case "send":
		return "", unless(ruleset.RefusesAddress())
	case "reopen":
		return "", unless(ruleset.RefusesFile(os.NewFile(uintptr(number), "canary")))
	case "allocate":
		memory, err := unix.Mmap(-1, 0, number, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		for i := 0; i < len(memory); i += os.Getpagesize() {
			memory[i] = 1
		}
		return "", err
	case "mount":
		return "", errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""))
	case "landlock":
		abi, err := kernel.RestrictFiles(kernel.FileRules{Canary: a.Argument})
		return strconv.Itoa(abi), err
	case "seccomp":
		return "", kernel.FilterSyscalls()
	}
	return "", fmt.Errorf("there is no act %q", a.Name)
}

// fork has n shells wait at once. At the limit, Go cannot make a thread either, so it stays on this one.
func fork(n int) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	var pids []int
	for pid := 0; len(pids) < n && err == nil; {
		if pid, err = syscall.ForkExec("/bin/sh", []string{"sh", "-c", "read line"}, &syscall.ProcAttr{Files: []uintptr{uintptr(pipe[0])}}); err == nil {
			pids = append(pids, pid)
		}
	}
	_, _ = unix.Close(pipe[1]), unix.Close(pipe[0])
	for _, pid := range pids {
		_, _, _ = unix.RawSyscall6(unix.SYS_WAIT4, uintptr(pid), 0, 0, 0, 0, 0)
	}
	return err
}
