package integration

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// live is a running jail that takes one script after another.
type live struct {
	*user
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	stderr strings.Builder
	// marker is the command line of a process that is in it.
	marker string
}

func (u *user) live(flags ...string) *live {
	u.t.Helper()
	return u.liveBy(append(append([]string{"nemesis", "shell"}, flags...), "--", "sh")...)
}

func (u *user) liveBy(args ...string) *live {
	u.t.Helper()
	l := &live{user: u, cmd: u.command(args...), marker: "sleep 9" + uniqueSleep()[6:]}
	l.cmd.Stderr = &l.stderr
	out, err := l.cmd.StdoutPipe()
	check(u.t, err)
	l.in, err = l.cmd.StdinPipe()
	check(u.t, err)
	check(u.t, l.cmd.Start())
	l.out = bufio.NewReader(out)
	u.t.Cleanup(func() { l.end() })
	l.does(l.marker + " >/dev/null 2>&1 &")
	return l
}

func (l *live) try(script string) outcome {
	l.t.Helper()
	const end = "END-OF-SCRIPT "
	fmt.Fprintf(l.in, "(set -e; %s\n) </dev/null 2>&1; printf '%s%%s\\n' $?\n", script, end)
	o := outcome{t: l.t, what: script}
	for {
		line, err := l.out.ReadString('\n')
		if err != nil {
			l.end().fail("the jail ended during: %s", script)
		}
		text, status, ended := strings.Cut(line, end)
		if o.stdout += text; ended {
			o.status, _ = strconv.Atoi(strings.TrimSpace(status))
			return o
		}
	}
}

func (l *live) does(script string) outcome {
	l.t.Helper()
	return l.try(script).exits(0)
}

func (l *live) end() outcome {
	_ = l.in.Close()
	_ = l.cmd.Wait()
	return outcome{t: l.t, what: strings.Join(l.cmd.Args, " "), stderr: l.stderr.String(), status: l.cmd.ProcessState.ExitCode()}
}

func (l *live) pid() (pid string) {
	l.t.Helper()
	eventually(l.t, "it runs", func() bool {
		pid = append(processesRunning(l.marker), "")[0]
		return pid != ""
	})
	return pid
}

// cgroup is the jail's, in the unified hierarchy.
func (l *live) cgroup() string {
	l.t.Helper()
	path := procField(l.t, l.pid(), "cgroup", "0::")
	if _, err := os.Stat("/sys/fs/cgroup/unified"); err == nil {
		return "/sys/fs/cgroup/unified" + path
	}
	return "/sys/fs/cgroup" + path
}

// below runs a script in a new cgroup below the jail's, and in none of its namespaces. It needs root.
func (l *live) below(as *user, script string) outcome {
	l.t.Helper()
	path := filepath.Join(l.cgroup(), "child")
	check(l.t, os.Mkdir(path, 0o755))
	defer os.Remove(path)
	dir, err := os.Open(path)
	check(l.t, err)
	defer dir.Close()
	cmd := as.command("sh", "-ec", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: cmd.SysProcAttr.Credential, UseCgroupFD: true, CgroupFD: int(dir.Fd())}
	return l.finish(cmd)
}
