//go:build guest

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestGuestSudoKeepsTheUser(t *testing.T) {
	u := newUser(t)
	u.sh(`printf '#!/bin/sh\nid -u; echo $HOME $NEMESIS_LEVEL; touch made\n' > ~/fast/agent; chmod +x ~/fast/agent`)
	u.setenv("XDG_STATE_HOME=" + u.Home + "/state")
	u.run("sudo", "nemesis", "shell", "--memory", "1G", "--", "agent").exits(0).is("4242\n" + u.Home + " kernel\n")
	u.sh(`test -O made; test -e ~/state/nemesis/store.db; test -z "$(find ~ /home/dev -mindepth 1 ! -user 4242)"`)
	u.run("sudo", "nemesis", "selftest", "--json").exits(0).passes("lsm-secrets", "lsm-new-files", "lsm-programs", "bpf-egress")
	noCgroupsLeft(t)
}

func TestGuestWithoutRootIsLevelJail(t *testing.T) {
	u := newUser(t)
	release := u.sh("uname -r").stdout
	abi := map[bool]string{true: "Landlock 2,", false: "Landlock 6,"}[strings.HasPrefix(release, "6.1.")]
	u.jail("touch .mcp.json").exits(0).prints("level jail: ", abi, "egress by name,").lacks("BPF")
}

func noCgroupsLeft(t *testing.T) {
	t.Helper()
	eventually(t, "no cgroup is left", func() (clean bool) {
		clean = true
		_ = filepath.WalkDir("/sys/fs/cgroup", func(_ string, entry os.DirEntry, _ error) error {
			clean = clean && (entry == nil || !strings.HasPrefix(entry.Name(), "nemesis-") || strings.HasPrefix(entry.Name(), "nemesis-helper."))
			return nil
		})
		return clean
	})
}

func TestGuestHelperServesAUser(t *testing.T) {
	u, root := newUser(t), makeUser(t, true)
	u.run("nemesis", "doctor", "--json").exits(0).passes("cgroup", "bpf-egress", "bpf-lsm")
	l := u.live("--memory", "1G")
	l.refuses("rm -f .mcp.json", "touch .mcp.json")

	other := newUser(t)
	other.UID = 4243
	check(t, other.Own(filepath.Dir(other.Home)))
	other.run("probe", "attach", l.cgroup()).exits(1).prints("another user's")
	u.run("probe", "attach", l.cgroup()).exits(1).prints("not of your own session")
	u.run("probe", "attach", "/sys/fs/cgroup/system.slice").exits(1).prints("another user's")
	u.run("probe", "attach", u.Home).exits(1).prints("no cgroup")
	u.run("probe", "send", "unix", "/run/nemesis/helper.sock", `{"Attach": {"Version": 0}}`).prints("another release")
	u.run("probe", "send", "unix", "/run/nemesis/helper.sock", `{"Files": {}}`).prints("first order")
	l.refuses("rm -f .mcp.json", "touch .mcp.json")

	helper := strings.TrimSpace(root.sh("systemctl show -P MainPID nemesis-helper").stdout)
	check(t, l.cmd.Process.Kill())
	noCgroupsLeft(t)
	eventually(t, "the helper has let go of its programs", func() bool { return !strings.Contains(root.sh("ls -l /proc/"+helper+"/fd || :").stdout, "bpf") })
}

func TestGuestHelperIsNeverLostUnnoticed(t *testing.T) {
	u, root := newUser(t), makeUser(t, true)
	for _, stop := range []string{"systemctl kill --signal KILL nemesis-helper", "systemd-run -q --wait nemesis setup --system --remove"} {
		l := u.live("--require", "kernel")
		root.sh(stop)
		eventually(t, "the jail has ended", func() bool { return processesRunning(l.marker) == nil })
		l.end().exits(125).prints("the jail was stopped")
	}
	root.sh("test ! -e /usr/local/libexec/nemesis; test ! -e /run/nemesis/helper.sock")
	u.jail("true").exits(0).prints("level jail")
}

func least(a, b []float64) []float64 {
	for i := range a {
		b[i] = min(a[i], b[i])
	}
	return b
}

// The guest's clock counts instructions here.
func TestGuestCostOfOpening(t *testing.T) {
	paths := []string{"next.config.js", "src/app/views/parts/list.js", ".github/workflows/ci.yml"}
	script := "probe time-opens " + strings.Join(paths, " ")
	figures := func(o outcome) (list []float64) {
		for field := range strings.FieldsSeq(strings.TrimSuffix(o.exits(0).stdout, "ok\n")) {
			n, err := strconv.ParseFloat(field, 64)
			check(t, err)
			list = append(list, n)
		}
		return list
	}
	inside, outside := map[string][]float64{}, map[string][]float64{}
	within := func() bool {
		return slices.EqualFunc(inside["kernel"], inside["jail"], func(with, without float64) bool { return with <= 1.07*without })
	}
	// Where the kernel happens to put its structures can add a tenth, so each figure is the least of several projects.
	for round := 0; round < 3 || round < 12 && !within(); round++ {
		u := makeUser(t, true)
		u.sh("mkdir -p src/app/views/parts .github/workflows; touch " + strings.Join(paths, " "))
		for _, level := range []string{"jail", "kernel"} {
			l := u.live("--level", level)
			time.Sleep(time.Second) // until the project is watched
			inside[level], outside[level] = least(inside[level], figures(l.does(script))), least(outside[level], figures(u.sh(script)))
			l.end()
			time.Sleep(3 * time.Second) // for the helper to detach
		}
	}
	for i := range 2 * len(paths) {
		change := func(by map[string][]float64) string {
			return fmt.Sprintf("%.0f -> %.0f (%+.1f%%)", by["jail"][i], by["kernel"][i], 100*(by["kernel"][i]/by["jail"][i]-1))
		}
		t.Logf("%s %s: inside %s, outside %s", []string{"read", "write"}[i%2], paths[i/2], change(inside), change(outside))
	}
	if !within() {
		t.Error("an open inside costs over 7% more")
	}
	for _, level := range []string{"jail", "kernel"} {
		u, start := makeUser(t, true), time.Now()
		u.jail("true", "--level", level).exits(0)
		t.Logf("start and end at level %s: %d million instructions, waits included", level, time.Since(start).Milliseconds())
	}
}
