package integration

import (
	"bufio"
	"fmt"
	"strings"
	"testing"
)

func TestHostsAndPortsApplyToARunningJailAtOnce(t *testing.T) {
	u := newUser(t)
	port := u.serve(0, false, new(greeter))
	cmd := u.command(jailed(`while read -r url; do probe get $url 2>&1 | head -n 1; done`)...)
	in, err := cmd.StdinPipe()
	check(t, err)
	pipe, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	out := bufio.NewReader(pipe)
	reaches := func(host string, want bool) {
		t.Helper()
		fmt.Fprintf(in, "http://%s:%s\n", host, port)
		if line, _ := out.ReadString('\n'); strings.HasPrefix(line, "hello") != want {
			t.Fatalf("%s gives %q", host, line)
		}
	}
	for host, grant := range map[string]string{"allowed.test": "host Allowed.test:" + port, "localhost": "port " + port, "127.0.0.1": "host 127.0.0.1:" + port} {
		reaches(host, false)
		u.sh("nemesis allow " + grant).prints("also in 1 running session")
		reaches(host, true)
		reaches("unlisted.test", false)
		u.sh("nemesis allow --remove " + grant)
		reaches(host, false)
	}
	check(t, in.Close())
	check(t, cmd.Wait())
}

func TestGrantsAreRememberedPerProjectAndOutsideIt(t *testing.T) {
	u := newUser(t)
	port := u.serve(0, false, new(greeter))
	u.sh("mkdir ~/notes ~/out ~/private ../other; echo note > ~/notes/a; echo " + canary + " > ~/private/a; ln -s ~/notes link")
	const work = "cat link/a; touch ~/out/made; probe get http://allowed.test:"
	u.contained(work + port)
	u.sh("nemesis allow read link; nemesis allow write ~/out; nemesis allow host allowed.test:" + port + "; ls -A").prints("\nlink\n")
	u.jail(work+port).exits(0).prints("note", "hello")
	u.sh("nemesis allow --list --json").prints(`{"kind":"host","value":"allowed.test:` + port)
	u.sh("cd ../other; nemesis allow --list").prints("no grants")

	// The agent cannot give a grant, or turn one to another place.
	u.jail("ln -sfn ~/private link; nemesis allow host unlisted.test").exits(125).prints("outside the jail")
	u.contained("cat link/a")
	u.jail("true").prints("now leads to")
	for grant, says := range map[string]string{
		"host https://x.invalid/": "no scheme", "port 0": "1 to 65535", "read ~": "home", "write ~/missing": "does not exist", "--remove port 1": "no grant", "hots a": "give host",
	} {
		u.run("sh", "-c", "nemesis allow "+grant).exits(125).prints(says)
	}
}
