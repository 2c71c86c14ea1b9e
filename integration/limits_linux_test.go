package integration

import (
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// forks starts up to n waiting processes, and prints how many it got.
func forks(n int) string {
	return `(for i in $(seq ` + strconv.Itoa(n) + `); do sleep 30 & echo $! >> "$HOME/pids"; done) >/dev/null 2>&1 || :
		n=0; while read -r pid; do kill "$pid"; n=$((n + 1)); done < "$HOME/pids"; : > "$HOME/pids"; echo $n`
}

func (o outcome) number() int {
	o.t.Helper()
	n, err := strconv.Atoi(strings.TrimSpace(o.stdout))
	if err != nil {
		o.fail("want a number")
	}
	return n
}

func TestForkBombsAreContained(t *testing.T) {
	asEveryone(t, func(t *testing.T, u *user) {
		if n := u.jail(forks(60), "--pids", "30").exits(0).prints("30 processes").number(); n < 20 || n > 30 {
			t.Errorf("under a limit of 30, %d processes ran", n)
		}
		if n := u.jail(forks(60)).exits(0).lacks("no limit on processes").number(); n != 60 {
			t.Errorf("under the default limit, %d of 60 processes ran", n)
		}
		u.jail("true", "--pids", "max").prints("no limit on processes")
		limit := "sed -n 's/^Max processes *[0-9]* *\\([0-9]*\\).*/\\1/p' /proc/self/limits"
		if u.UID != 0 && u.jail("sleep 0.1; "+limit).number() > 1<<17 {
			t.Error("the default does not limit processes")
		}
	})
}

func TestMemoryAndCPULimits(t *testing.T) {
	const hog = "head -c 150M /dev/zero | tail -c 150M | wc -c"
	asEveryone(t, func(t *testing.T, u *user) {
		o := u.jail("touch ran; "+hog+"; echo survived", "--memory", "100M", "--cpus", "0.5")
		if o.status == 125 && (u.UID != 0 && !inGuest || !inCI) {
			o.prints("cannot apply --memory", "drop the flag")
			u.sh("test ! -e ran")
			return
		}
		o.exits(0).prints("100 MiB of memory", "0.5 CPUs", "survived", "out of memory: the kernel killed 1 process").lacks("157286400")
		u.run("nemesis", "why").prints("out of memory", "larger --memory")
		u.jail(hog).is("157286400\n")

		// Two busy processes get a fifth of two seconds.
		busy := `spin() { timeout 2 sh -c 'while :; do :; done' || :; }; spin & spin; wait; cut -d' ' -f16 /proc/$$/stat`
		if ticks := u.jail(busy, "--cpus", "0.2").exits(0).number(); ticks > 70 {
			t.Errorf("they ran for %d ms", 10*ticks)
		}
	})
}

func (o outcome) checks() map[string]bool {
	o.t.Helper()
	results := map[string]bool{}
	for line := range strings.Lines(o.stdout) {
		var row struct {
			Check, Detail string
			OK            bool
		}
		if err := json.Unmarshal([]byte(line), &row); err != nil || row.Detail == "" {
			o.fail("want rows with check, ok and detail")
		}
		results[row.Check] = row.OK
	}
	return results
}

func (o outcome) passes(names ...string) outcome {
	o.t.Helper()
	for _, name := range names {
		if !o.checks()[name] {
			o.fail("want %s to be ok", name)
		}
	}
	return o
}

func TestSelftestProvesEachLayer(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		o := u.run("nemesis", "selftest", "--json").exits(0).passes("home", "secrets", "network", "seccomp", "landlock", "fork-bomb", "guard", "defender", "checkpoint")
		if _, tried := o.checks()["bpf-egress"]; tried != (u.UID == 0) {
			o.fail("want the egress programs for root alone")
		}
		u.sh("test ! -e ~/.local")
	})
}

func TestDoctorsChecksAreIndependent(t *testing.T) {
	u := newUser(t)
	u.run("nemesis", "doctor", "--json").exits(0).passes("namespaces", "seccomp", "landlock", "store", "rules").prints("/bin/nemesis setup --system")
	u.sh("mkdir -p ~/.config/nemesis; echo 'rules: [' > ~/.config/nemesis/config.yaml; cd ~/.local/state/nemesis; rm store.db*; seq 9999 > store.db")
	o := u.run("unshare", "-Ur", "sh", "-c", "echo 0 > /proc/sys/user/max_user_namespaces; nemesis doctor --json")
	o.exits(1).passes("seccomp", "landlock").prints("sysctl user.max_user_namespaces", "config.yaml:", "move it away")
	if checks := o.checks(); checks["namespaces"] || checks["store"] || checks["rules"] {
		o.fail("want three failures")
	}
}

func TestSudoRunsAsTheUser(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	u, root := newUser(t), makeUser(t, true)
	root.Project, root.Env = u.Project, slices.Concat(u.Env, []string{"SUDO_UID=4242", "SUDO_GID=4242", "SUDO_USER=dev"})
	root.jail("id -u; id -g; echo $HOME; touch made", "--memory", "1G").exits(0).is("4242\n4242\n"+u.Home+"\n").prints("BPF egress", "1 GiB of memory")
	root.run("nemesis", "checkpoint", "create").exits(0)
	u.sh(`test -O made; test -z "$(find ~ ! -user 4242)"; nemesis replay`).prints("touch made")
	root.run("nemesis", "selftest", "--json").exits(0).passes("bpf-egress")
}
