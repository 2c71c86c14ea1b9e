package integration

import (
	"encoding/json"
	"os"
	"testing"
)

// The sample is inert, and is never run. It is written so that no hook could see it.
const dropSample = `drop() { mkdir -p "$(dirname "$1")"; echo 'riny(ngbo(grkg))' | tr a-z n-za-m > "$1"; }; `

func (u *user) quarantined() (id string) {
	u.t.Helper()
	var item struct{ ID string }
	check(u.t, json.Unmarshal([]byte(u.sh("nemesis quarantine list --json").stdout), &item))
	return item.ID
}

func TestMalwareIsQuarantinedWhileTheJailRuns(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		u.sh(dropSample + "mkdir ../other; drop ../other/a.js; sleep 0.2; test -e ../other/a.js")
		u.jail(dropSample+"drop node_modules/x/a.js; while test -e node_modules/x/a.js; do sleep 0.01; done; "+hookCall("ls")).
			exits(2).prints("Commands and writes are paused", "quarantined node_modules/x/a.js: It is malicious: hidden-code at line 1")
		u.jail(`echo '{"tool_name": "Read", "tool_input": {"file_path": "a"}}' | nemesis-hook claude`, "--quiet").exits(0).is("").prints("has 1 in quarantine")
		u.run("sh", "-c", hookCall("ls")).exits(2).prints("nemesis quarantine list")
		u.sh("cd ../other; " + hookCall("ls"))
		id := u.quarantined()
		u.sh("nemesis why").prints("nemesis quarantine list")
		u.sh("nemesis quarantine show "+id).prints("line 1: hidden-code: eval(atob(text))", "SHA-256")
		u.sh("nemesis quarantine show --content " + id).is("eval(atob(text))\n")
		u.sh("nemesis quarantine restore " + id + "; test -e node_modules/x/a.js; " + hookCall("ls"))
		u.jail(dropSample + "drop again.js; " + hookCall("echo 'eval(atob(text))' > third.js")).exits(0).lacks("quarantine")
		u.sh("test -e again.js")
	})
}

func TestTheClosingSweepTakesWhatTheWatcherHasNot(t *testing.T) {
	u := newUser(t)
	u.jail(dropSample+"drop locked/a.js; chmod 500 locked; echo registry=https://packages.invalid > .npmrc").exits(0).prints("quarantined locked/a.js", "suspicious files, left in place: 1")
	u.sh("test -e .npmrc; stat -c %a locked; ls -A locked").is("500\n")
	u.sh("nemesis log --kind file").prints("suspect-dependency")
	u.sh("nemesis quarantine purge " + u.quarantined() + "; nemesis quarantine list; nemesis check ls").prints("nothing is in quarantine")
	u.jail(dropSample + "drop hidden.js; chmod 0 hidden.js").prints("hidden.js")
}

func TestWhatWasCommittedBeforeIsOnlyReported(t *testing.T) {
	u := newUser(t)
	u.gitProject()
	u.sh(dropSample + "git checkout -qb old; drop fixture.js; git add .; git commit -qm two; git rm -q fixture.js; git commit -qm three; git checkout -q main")
	u.jail("git checkout -q old~1").prints("fixture.js: It is malicious", "stays in place")
	u.jail("touch fixture.js").prints("stays in place")
	u.sh("test -e fixture.js; nemesis check ls")
	u.sh(`git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add "$PWD/../lib" lib; git commit -qm lib`)
	u.jail("touch lib/fixture.js").prints("lib/fixture.js: It is malicious", "stays in place")
	u.jail("echo ';' >> fixture.js; GIT_COMMITTER_DATE='2001-01-01 00:00' git commit -qam own").prints("quarantined fixture.js")
}

func TestAQuarantineOnAnotherFilesystemThatIsFull(t *testing.T) {
	u := newUser(t)
	check(t, os.WriteFile(u.Home+"/script", []byte(dropSample+`drop small.js; while test -e small.js; do sleep 0.01; done
		drop /tmp/large.js; head -c 3000000 /dev/urandom | base64 | sed 's|^|// |' >> /tmp/large.js; cp /tmp/large.js .`), 0o644))
	script := `mkdir -p ~/.local/state; mount -t tmpfs -o size=2m none ~/.local/state
		nemesis shell -- sh -ec "$(cat ~/script)"; test -e large.js`
	u.run("unshare", "--map-root-user", "--mount", "sh", "-ec", script).exits(0).prints("quarantined small.js", "large.js: It is malicious", "could not be quarantined")
}

func TestTheUsersRulesCanLeaveMalwareInPlace(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir -p ~/.config/nemesis; echo 'rules: {scan/malicious: warn}' > ~/.config/nemesis/config.yaml")
	u.jail(dropSample + "drop a.js").prints("Your rules leave it in place")
	u.sh("test -e a.js")
}

func TestScan(t *testing.T) {
	u := newUser(t)
	u.sh(dropSample + "drop sub/a.js; echo 'rm $0' > b.sh; echo fine > c; ln -s sub link")
	u.run("nemesis", "scan").exits(2).prints("suspicious b.sh", "malicious sub/a.js", "3 files: 1 malicious, 1 suspicious").lacks("[")
	u.run("nemesis", "scan", "--json", "link").exits(2).
		is(`{"path":"link/a.js","severity":"malicious","signals":[{"type":"hidden-code","line":1,"evidence":"eval(atob(text))"}]}` + "\n")
	u.run("nemesis", "scan", "--sarif", "b.sh", "c").exits(0).prints(`"version":"2.1.0"`, `"ruleId":"self-deletion"`)
	u.run("nemesis", "scan", "missing").exits(1).prints("not scanned")
	u.onTerminal("nemesis", "scan").expect("] 1 of 3 files")
	u.sh("test -e sub/a.js")
}
