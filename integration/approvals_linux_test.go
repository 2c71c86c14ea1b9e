package integration

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const discard = "git reset --hard"

// codexCall is a script that submits a command as Codex, which has no prompt of its own.
func codexCall(command string) string {
	return strings.TrimSuffix(hookCall(command), "claude") + "codex"
}

// unsavedUser has work that discard would lose.
func unsavedUser(t *testing.T) *user {
	t.Helper()
	u := newUser(t)
	u.gitProject()
	u.sh("echo unsaved >> file.txt")
	return u
}

func (u *user) script(text string) outcome {
	u.t.Helper()
	return u.run("sh", "-c", text)
}

// request returns the id that a denial names.
func (o outcome) request() string {
	o.t.Helper()
	found := regexp.MustCompile("`nemesis approve ([0-9a-f]{8})`").FindStringSubmatch(o.exits(2).stdout)
	if found == nil {
		o.fail("want the id of a request")
	}
	return found[1]
}

// waiting returns the ids that are listed.
func (u *user) waiting() (ids []string) {
	u.t.Helper()
	for line := range strings.Lines(u.run("nemesis", "approve", "--json").exits(0).stdout) {
		var row struct{ ID string }
		check(u.t, json.Unmarshal([]byte(line), &row))
		ids = append(ids, row.ID)
	}
	return ids
}

func (u *user) nextRequest() (id string) {
	u.t.Helper()
	eventually(u.t, "a request waits", func() bool {
		id = append(u.waiting(), "")[0]
		return id != ""
	})
	return id
}

func TestAnApprovalIsForOneActionInOneFolderOnce(t *testing.T) {
	for name, jailed := range map[string]bool{"hooks": false, "jail": true} {
		t.Run(name, func(t *testing.T) {
			u := unsavedUser(t)
			run := u.script
			if jailed {
				run = u.live().try
			}
			id := run(codexCall(discard)).prints(`"permissionDecision":"deny"`, "unsaved changes").request()
			// Trying other ways makes the sequence monitor object too.
			for range 4 {
				run(codexCall("git checkout -- .")).exits(2)
				if again := run(codexCall(discard)).request(); again != id {
					t.Errorf("request %s became %s", id, again)
				}
			}
			u.run("nemesis", "approve").prints(id, "Bash: "+discard, "git/reset-hard", "Checkpoint ")
			u.sh("nemesis stop; mkdir sub; nemesis approve " + id).prints("approved once")
			u.run("nemesis", "approve", id).exits(125).prints("approved already")

			run(codexCall(discard + " HEAD")).exits(2)
			run(strings.Replace(codexCall(discard), `{"tool_input"`, `{"cwd":"`+u.Project+`/sub","tool_input"`, 1)).exits(2)
			run(codexCall(discard)).exits(0).is("")
			run(codexCall(discard)).exits(2)
			eventually(t, "it is recorded", func() bool { return strings.Contains(u.run("nemesis", "log").stdout, "approved: "+discard) })
		})
	}
}

func TestAnApprovalCoversOnlyWhatWasAsked(t *testing.T) {
	u := unsavedUser(t)
	u.sh("echo '" + discard + "' > tidy.sh")
	u.sh("nemesis approve " + u.script(codexCall("sh tidy.sh")).request())
	u.sh("echo 'git clean -f' >> tidy.sh")
	id := u.script(codexCall("sh tidy.sh")).request()
	u.sh("nemesis deny " + id).prints("denied")
	u.run("nemesis", "approve", id).exits(125).prints("denied already")
	u.script(codexCall("sh tidy.sh")).exits(2)
	u.run("nemesis", "deny", "nonsense").exits(125).prints("no such request")
	u.script(codexCall("rm -rf ~")).exits(2).lacks("nemesis approve")

	// An agent that has a prompt uses it, unless the rule escalates.
	u = unsavedUser(t)
	u.script(hookCall(discard)).exits(0).prints(`"ask"`)
	u.sh("mkdir -p ~/.config/nemesis/rules; echo 'rules: [{id: git/reset-hard, escalate: true}]' > ~/.config/nemesis/rules/a.yaml")
	u.sh("nemesis approve " + u.script(hookCall(discard)).request())
	u.script(hookCall(discard)).exits(0).is("")
}

func TestAnApprovalIsBoundToWhatWouldHappen(t *testing.T) {
	sql := func(server, dry string) string {
		return `printf '{"tool_name": "mcp__` + server + `__execute_sql", "tool_input": {"query": "DROP TABLE users", "dry_run": ` + dry + `, "content": "a note"}}' | nemesis-hook codex`
	}
	const branch, script = "git checkout -qb one", "echo 'kubectl delete namespace scratch' > k.sh"
	for name, c := range map[string]struct{ before, call, shows, answer, change, retry string }{
		"server":   {"true", sql("staging", "true"), "a note", "approve", "true", sql("production", "true")},
		"argument": {"true", sql("staging", "true"), `"dry_run":true`, "approve --always", "true", sql("staging", "false")},
		"branch":   {branch, codexCall("git push -f"), "It goes to one on origin.", "approve --always", "git checkout -qb two", ""},
		"remote":   {branch, codexCall("git push -f"), "one on origin", "approve", "git config remote.origin.url ssh://other.invalid/a", ""},
		"address":  {branch + "; git config remote.pushDefault ssh://a.invalid/a", codexCall("git push -f"), "a.invalid", "approve", "git config remote.pushDefault ssh://b.invalid/a", ""},
		"script":   {script, codexCall("sh k.sh"), "scratch", "approve", "echo A=1 >> k.sh", ""},
		"effects":  {script, codexCall("sh k.sh"), "scratch", "approve --always", "sed -i s/scratch/production/ k.sh", ""},
	} {
		t.Run(name, func(t *testing.T) {
			u := unsavedUser(t)
			u.sh(c.before)
			id := u.script(c.call).request()
			u.run("nemesis", "approve").prints(c.shows)
			u.sh("nemesis " + c.answer + " " + id)
			u.script(c.call).exits(0)
			if c.answer == "approve" {
				u.sh("nemesis approve " + u.script(c.call).request())
			}
			u.sh(c.change)
			u.script(cmp.Or(c.retry, c.call)).exits(2)
		})
	}
}

func TestAlwaysWritesANarrowGrant(t *testing.T) {
	u := unsavedUser(t)
	u.sh("nemesis approve --always " + u.script(codexCall(discard)).request())
	for range 3 {
		u.script(codexCall(discard)).exits(0).is("")
	}
	u.jail(codexCall(discard)).exits(0)
	u.script(codexCall(discard + " HEAD")).exits(2)
	u.sh(`nemesis allow --remove action "$(nemesis allow --list | awk '{print $2}')"`)
	u.script(codexCall(discard)).exits(2)
}

func TestAnAgentCannotAnswerItself(t *testing.T) {
	u := unsavedUser(t)
	id, site := u.script(codexCall(discard)).request(), u.dashboard()
	token := u.Home + "/.local/state/nemesis/daemon/owner.token"
	for _, command := range []string{
		"nemesis approve " + id, "nemesis approve --always " + id, "nemesis deny " + id, "sh -c 'env nemesis approve " + id + "'", "nemesis dashboard --print-token owner",
		"nemesis suggest --accept 1", "cat " + token, "cat ~/.local/state/nemesis/*/*.token", "cp -r ~/.local/state/nemesis /tmp/x", "grep -r . ~/.local/state/nemesis",
		`python3 -c 'print(open("` + token + `").read())'`, "cd ~/.local/state/nemesis; cp daemon/* /tmp",
		"sed -i s/waiting/approved/ ~/.local/state/nemesis/approvals/*", "curl -XPOST " + site.url + "api/v1/approvals/" + id + "/approve",
	} {
		u.run("nemesis", "check", command).exits(2)
	}
	u.script(`printf '{"tool_name": "Read", "tool_input": {"file_path": "` + token + `"}}' | nemesis-hook claude`).exits(2)
	u.run("nemesis", "check", "nemesis approve --json; nemesis status; cat ~/.local/state/nemesis/version; ls ~/.local/state/nemesis/daemon; grep -r owner.token .").exits(0)

	l := u.live("--allow-port", site.port)
	l.try("nemesis approve " + id).exits(125)
	l.try("cat " + token).exits(1)
	l.try(`probe send tcp 127.0.0.1:` + site.port + ` "$(printf 'POST /api/v1/approvals/` + id + `/approve HTTP/1.0\r\nHost: 127.0.0.1:` + site.port + `\r\n\r\n ')"`).prints("401")
	site.as(site.submit).post("api/v1/approvals/"+id+"/approve", nil).exits(403)
	site.post("api/v1/approvals/"+id+"/approve", nil).exits(200)
}

func TestARefusedHostCanBeApproved(t *testing.T) {
	u := newUser(t)
	port := u.serve(0, false, new(greeter))
	u.serve(80, false, new(greeter))
	l := u.live()
	l.try("probe get http://allowed.test").exits(1)
	u.sh("nemesis approve "+u.nextRequest()).prints("for one session", "allowed.test")
	l.does("probe get http://allowed.test; probe get http://allowed.test").prints("hello")
	l.end()
	u.jail("probe get http://allowed.test").exits(1)
	u.sh("nemesis approve " + u.nextRequest())
	u.jail("probe get http://allowed.test").exits(0)
	u.jail("probe get http://allowed.test").exits(1)
	u.sh("nemesis allow host allowed.test")
	if ids := u.waiting(); ids != nil {
		t.Errorf("%v still wait", ids)
	}

	// While the dashboard is open, the connection waits.
	u.dashboard().attend()
	l = u.live()
	for _, c := range []struct {
		host, answer string
		status       int
	}{{"second.test", "approve --always", 0}, {"unlisted.test", "deny", 1}} {
		done := make(chan outcome)
		go func() { done <- l.try("probe get http://" + c.host + ":" + port) }()
		u.sh("nemesis " + c.answer + " " + u.nextRequest()).prints(c.host + ":" + port)
		(<-done).exits(c.status)
	}
	l.try("probe get http://unlisted.test:" + port).exits(1)
	u.run("nemesis", "allow", "--list").prints("second.test:" + port)
}

func TestARequestIsAnnouncedAndCannotBeDisguised(t *testing.T) {
	u := unsavedUser(t)
	u.sh(`printf '#!/bin/sh\nprintf "%%s|" "$@" >> $HOME/told\n' > ~/fast/notify-send; chmod +x ~/fast/notify-send`)
	id := u.script(codexCall("API_TOKEN=hush-canary " + discard + " # <b>\u202e\x1b[2K" + strings.Repeat(" ", 500) + "x")).request()
	eventually(t, "the desktop is told", func() bool { return strings.Contains(u.script("cat ~/told").stdout, "nemesis approve "+id) })
	u.sh("cat ~/told").prints("&lt;b&gt;").lacks("\x1b").lacks("hush-canary")
	u.run("nemesis", "approve").prints("⟨U+202E⟩⟨U+001B⟩[2K", "⟨spaces⟩x")
	u.script(codexCall("TOKEN='" + strings.Repeat("a ", 7000) + "' " + discard)).exits(2)
	u.run("nemesis", "approve").prints("It is longer than what is shown.")
	u.sh("! grep -r hush-canary ~/.local/state/nemesis/approvals; rm ~/fast/notify-send")
	u.jail(codexCall(discard)+" || sleep 0.2").prints("codex in project waits for `nemesis approve ", "to let it pass once: nemesis approve ")
}

func TestSuggestionsHaveEvidenceAndWaitToBeAccepted(t *testing.T) {
	u := newUser(t)
	u.run("nemesis", "suggest").prints("nothing to suggest")
	answer := func(how, command string) {
		u.sh("nemesis " + how + " " + u.script(strings.Replace(codexCall(command), `{"tool_input"`, fmt.Sprintf(`{"session_id":"%s","tool_input"`, uniqueSleep()), 1)).request())
	}
	for i := range 3 {
		u.jail("! probe get http://unlisted.test")
		answer("approve", fmt.Sprint("kubectl delete namespace preview-", i))
		answer("approve", "git push -f origin "+[]string{"one", "two", "three"}[i])
		answer("deny", fmt.Sprint("terraform destroy -target=t", i))
	}
	for range 2 {
		answer("approve", "npm publish")
		u.script(codexCall("npm publish")).exits(0)
	}
	u.run("nemesis", "suggest").prints("Allow host unlisted.test", "Sessions that tried it: 3", "exactly `npm publish`", "`kubectl delete namespace preview-…`", "preview-2", "Deny `terraform destroy …`").lacks("git push")
	u.run("nemesis", "check", "kubectl delete namespace preview-9").exits(1)
	u.sh(`test -z "$(nemesis allow --list)"; for id in $(nemesis suggest --json | cut -d'"' -f4); do nemesis suggest --accept $id; done`)
	u.run("nemesis", "check", "kubectl delete namespace preview-9").exits(0)
	for _, other := range []string{"pvc data", "namespace production", "namespace preview-9 production", "namespace preview-9 --all"} {
		u.run("nemesis", "check", "kubectl delete "+other).exits(1)
	}
	u.run("nemesis", "check", "terraform destroy").exits(2)
	u.script(codexCall("npm publish")).exits(0)
	u.run("nemesis", "allow", "--list").prints("unlisted.test")
	u.run("nemesis", "suggest").prints("nothing to suggest")
}
