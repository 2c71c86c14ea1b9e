package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

func TestTheDashboardApprovesAndDenies(t *testing.T) {
	const steady = 500 * time.Millisecond // a card that follows another takes no answer at first
	u := unsavedUser(t)
	b := u.browse()
	b.holds("the token out of sight", `location.hash === "#approvals" && !document.cookie && !JSON.stringify(localStorage).includes(`+js(b.token)+")")
	for _, jailed := range []bool{false, true} {
		script := hookCall(discard)
		if jailed {
			script = "nemesis shell -q -- sh <<'END'\n" + script + "\nEND"
		}
		call := u.background(script)
		for _, part := range [][2]string{{".subject", discard}, {".findings", "unsaved changes (file.txt)"}, {".findings", "git/reset-hard"}, {"dd", "can bring the files back"}, {".countdown", "Denied in"}} {
			b.shows(".request "+part[0], part[1])
		}
		time.Sleep(steady)
		b.press("a")
		call().exits(0).is("")
		b.lacks(".request")

		call = u.background(script)
		b.shows(".request", discard)
		time.Sleep(steady)
		b.press("d")
		call().exits(2).prints("The user has refused it")
		b.lacks(".request")
	}

	call := u.background(codexCall("git checkout . # <img src=x onerror=alert(1)> \u202e\u200b\r" + strings.Repeat("\n", 99) + "end"))
	b.shows(".subject", "<img src=x onerror=alert(1)> U+202EU+200BU+000D\n98 blank lines\nend")
	b.lacks("main img")
	time.Sleep(steady)
	b.click(".request .quiet")
	call().exits(0)
	u.run("nemesis", "allow", "--list").prints("action", "git checkout .")

	// The tab outlasts the daemon, and without it asks go to the agent's prompt.
	u.sh("nemesis stop")
	b.shows("main", "The daemon is away")
	u.sh("nemesis start -p " + b.port)
	b.shows("#link", "Live")
	check(t, chromedp.Do(b.ctx, chromedp.Navigate("about:blank")))
	eventually(t, "the agent is asked", func() bool {
		return strings.Contains(u.script(strings.Replace(hookCall(discard), "| nemesis-hook", "| timeout 1 nemesis-hook", 1)).stdout, `"ask"`)
	})
}

func TestTheDashboardTimesACallOut(t *testing.T) {
	t.Parallel()
	u := unsavedUser(t)
	b, start := u.browse(), time.Now()
	call := u.background(hookCall(discard))
	id := u.nextRequest()
	b.shows(".countdown", "Denied in 5")
	if call().exits(2).prints("did not answer within 60 s"); time.Since(start) < time.Minute {
		t.Errorf("it was denied after %v", time.Since(start))
	}
	b.lacks(".request")
	b.shows(".entry", "expired")
	u.run("nemesis", "approve", id).exits(125).prints("expired already")
}

func TestTheDashboardEditsRules(t *testing.T) {
	u := unsavedUser(t)
	b := u.browse()
	b.press("4")
	b.enter("[name=search]", "reset-hard")
	b.shows(".heading", "1 of ")
	b.click(".rule input")
	b.shows(".rule.off", "git/reset-hard")
	u.run("nemesis", "check", discard).exits(0)
	b.click(".rule input")
	b.lacks(".rule.off")
	u.run("nemesis", "check", discard).exits(1)

	b.click(".heading .primary")
	b.enter("textarea", "rules:\r  - id: team/no-figlet\r    action: blok\r    selector: {binary: figlet}\r")
	b.shows(".status", "Line 3: ")
	b.shows(".faulty", "3")
	b.click("[name=save]")
	b.shows(".toast.failed", "blok")
	u.sh("test ! -e ~/.config/nemesis/rules/custom.yaml")
	b.enter("textarea", "rules:\r  - id: team/no-figlet\r    action: block\r    selector: {binary: figlet}\r")
	b.enter("[name=command]", "sudo figlet hi")
	b.shows(".result", "team/no-figlet")
	u.script(hookCall("figlet hi")).exits(0)
	b.click("[name=save]")
	b.shows(".toast", "Saved.")
	u.script(hookCall("figlet hi")).exits(2).prints("team/no-figlet")

	b.enter("textarea", "rules:\r  - id: team/no-figlet\r    action: warn\r    selector: {binary: figlet}\r")
	b.click("[name=save]")
	b.shows(".toast", "The backup is")
	u.script(hookCall("figlet hi")).exits(0)
	u.sh("cat ~/.local/state/nemesis/backups/custom.yaml.*").prints("action: block")

	b.click(".heading .button")
	b.click("[aria-label='Delete team/no-figlet']")
	b.click("[name=confirm]")
	b.lacks("[data-id='team/no-figlet']")
	u.run("nemesis", "rules", "list").lacks("no-figlet")
}

func TestTheDashboardRestoresFiles(t *testing.T) {
	u := unsavedUser(t)
	u.jail(dropSample + "drop a.js; echo 'let other' >> a.js; echo changed > file.txt")
	b := u.browse()
	b.press("5")
	b.shows(".evidence mark", "atob")
	b.click("[name=restore]")
	b.click("[name=confirm]")
	b.shows(".empty", "Nothing is in quarantine")
	u.sh("grep -q other a.js")

	b.press("6")
	b.shows(".removed", "-unsaved")
	b.click("[name=restore]")
	b.click("[name=confirm]")
	b.shows(".toast", "takes it back")
	u.sh("test ! -e a.js; cat file.txt").is("one\nunsaved\n")

	u.jail(dropSample + "drop b.js")
	b.press("5")
	b.click("[name=purge]")
	b.click("[name=confirm]")
	b.shows(".empty", "Nothing is in quarantine")
	u.sh("test ! -e b.js")
}

func TestTheDashboardFollowsActivity(t *testing.T) {
	u := newUser(t)
	b := u.browse()
	b.press("2")
	b.shows(".empty", "Nothing has happened")
	u.jail(hookCall("echo first") + "; ! probe get http://unlisted.test")
	u.script(hookCall("rm -rf ~"))
	b.shows(".entry", "echo first")
	b.shows(".entry:first-child", "rm -rf ~")
	b.press("/firs")
	b.lacks(".entry + .entry")
	b.click(".entry summary")
	b.click(".details dd:last-child a")
	b.shows(".timeline .entry:last-child", "unlisted.test")
	b.press("3")
	b.shows(".legend", "1\ndeny")
	b.shows(".ranking", "fs/rm-home")
	b.shows(".ranking", "unlisted.test")

	check(t, chromedp.Do(b.ctx, chromedp.EmulateViewport(360, 700)))
	for i, title := range []string{"Approvals", "Activity", "Charts", "Rules", "Quarantine", "Checkpoints"} {
		b.press(string(rune('1' + i)))
		b.shows("h1", title)
		b.holds(title+" within a narrow window", "document.documentElement.scrollWidth <= 360")
	}
	b.holds("no outside request", "performance.getEntriesByType('resource').every(e => e.name.startsWith(location.origin))")
}
