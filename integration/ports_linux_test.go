package integration

import (
	"regexp"
	"strings"
	"testing"
)

// listens starts a server in the jail, which answers with a word.
func (l *live) listens(host, port, word string) {
	l.t.Helper()
	l.does(`node -e 'require("http").createServer((_, w) => w.end("` + word + `")).listen(` + port + `, "` + host + `")' >/dev/null 2>&1 &
		until probe dial tcp localhost:` + port + ` || probe dial tcp [::1]:` + port + `; do sleep 0.02; done`)
}

// published waits for the host's port that leads to one of the jail's.
func (u *user) published(inside string) (port string) {
	u.t.Helper()
	eventually(u.t, "port "+inside+" is published", func() bool {
		found := regexp.MustCompile(`port ` + inside + ` is at localhost:(\d+)`).FindStringSubmatch(u.script("nemesis status").stdout)
		port = append(found, "", "")[1]
		return found != nil
	})
	return port
}

func TestPortsArePublished(t *testing.T) {
	u := newUser(t)
	u.useTools("node")
	taken := u.serve(0, false, new(greeter))
	l := u.live()
	for _, host := range []string{"127.0.0.1", "::1", "0.0.0.0"} {
		port := freePort(t)
		if l.listens(host, port, "inside"); u.published(port) != port {
			t.Errorf("the free port %s was not taken", port)
		}
		u.run("probe", "get", "http://127.0.0.1:"+port).prints("inside")
		u.run("probe", "dial", "tcp", "127.0.0.2:"+port).exits(1)
	}
	l.listens("127.0.0.1", taken, "inside")
	moved := u.published(taken)
	u.run("probe", "get", "http://localhost:"+moved).prints("inside")
	u.run("probe", "get", "http://localhost:"+taken).prints("hello")

	u.sh("nemesis start")
	dashboard := regexp.MustCompile(`(?:127.0.0.1|localhost):(\d+)`).FindStringSubmatch(u.sh("nemesis status | grep -v 'Its port'").stdout)[1]
	u.sh("nemesis stop")
	if l.listens("127.0.0.1", dashboard, "impostor"); u.published(dashboard) == dashboard {
		t.Error("the jail has the dashboard's port")
	}
	u.script("nemesis status").prints("in " + u.Project + ", level jail")
	l.end().prints("port " + taken + " of the jail is at localhost:" + moved)
	u.run("probe", "dial", "tcp", "localhost:"+moved).exits(1)
	u.script("nemesis status").lacks("Jail")

	granted := freePort(t)
	l, other := u.live("--allow-port", granted), freePort(t)
	l.listens("127.0.0.2", granted, "impostor")
	l.listens("127.0.0.1", other, "inside")
	u.published(other)
	u.script("nemesis status").lacks("port " + granted)
	l.end()

	closed, port := u.live("--no-publish"), freePort(t)
	closed.listens("127.0.0.1", port, "inside")
	u.script("sleep 0.3; probe dial tcp localhost:" + port).exits(1)
}

func TestOpeningAnAddressAsks(t *testing.T) {
	u := newUser(t)
	u.sh(`printf '#!/bin/sh\necho "$@" >> ~/opened\n' > ~/fast/xdg-open; chmod +x ~/fast/xdg-open`)
	for answer, status := range map[string]int{"deny": 1, "approve": 0} {
		opening := u.background("nemesis shell -- xdg-open 'https://example.invalid/" + answer + "?a=1&b=$x'")
		u.sh("nemesis " + answer + " " + u.nextRequest())
		opening().exits(status).prints("nemesis approve")
	}
	for _, address := range []string{"file:///etc/passwd", "./page.html", "--help", "https://a.invalid/ --flag", "vscode://x"} {
		u.run("nemesis", "shell", "--", "xdg-open", address).exits(1).prints("only one plain http")
	}
	eventually(t, "the browser has run", func() bool { return strings.Contains(u.script("cat ~/opened").stdout, "\n") })
	u.sh("cat ~/opened").is("https://example.invalid/approve?a=1&b=$x\n")
}
