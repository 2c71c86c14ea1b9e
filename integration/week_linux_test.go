package integration

import (
	"context"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nemesis-sandbox/nemesis/integration/model"
	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// postgres starts one of the user's, and returns a command that queries it.
func (u *user) postgres() (query, port string) {
	u.t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	need(u.t, found != nil, "PostgreSQL")
	bin, data, port := filepath.Dir(found[0]), "~/../database", freePort(u.t)
	u.sh(bin + "/initdb --no-sync -A trust -U dev " + data)
	u.daemonize(bin+"/postgres -k '' -h 127.0.0.1 -p "+port+" -D "+data, port)
	query = bin + "/psql -h localhost -p " + port + " -U dev postgres -Atc 'select 6 * 7'"
	eventually(u.t, "it answers", func() bool { return u.script(query).status == 0 })
	return query, port
}

func TestAWorkingWeek(t *testing.T) {
	u, _ := sshUser(t)
	u.useTools("node", "npm", "go")
	u.install("claude")
	u.install("vite")
	script := &model.Script{}
	services := http.NewServeMux()
	services.Handle("registry.test/", registry())
	services.Handle("model.test/", script)
	u.serve(443, true, services)
	realClaude.pointAt(u, "https://model.test", canary)
	query, database := u.postgres()
	u.sh(`echo registry=https://registry.test/npm/ > ~/.npmrc; mkdir -p ~/.config/go; printf 'GOPROXY=https://registry.test/go\nGOSUMDB=off\n' > ~/.config/go/env
		echo '{"dependencies":{"greet":"1.0.0"}}' > package.json; printf 'node_modules\n/app\n.env\n' > .gitignore
		printf 'module app\ngo 1.21\nrequire lib.test/greet v1.0.0\n' > go.mod
		printf 'package main\nimport "lib.test/greet"\nfunc main() { println(greet.Text) }\n' > main.go
		echo '<body><script type="module" src="/page.js"></script>' > index.html
		git add .; git commit -qm app; git worktree add -qb feature ../feature; echo KEY=` + canary + ` > ../feature/.env`)
	u.Project = u.Home + "/code/feature"
	const fingerprint = "cd; find . -path ./code -prune -o -path ./.local/state -prune -o -path ./origin.git -prune -o -type f -exec cksum {} + | sort"
	home := u.sh(fingerprint).stdout

	t.Log("Monday: install and build")
	l := u.live("--agent", "claude")
	l.does("npm install; node -r greet -e ''; go mod download lib.test/greet; go build; ./app").prints("from npm", "from go")

	t.Log("Tuesday: commit and push")
	l.does("git add .; git commit -qm locks; git push -u origin feature")
	eventually(t, "the host's git tracks it", func() bool { return u.script("git rev-parse feature@{u}").status == 0 })
	u.sh("git verify-commit HEAD; git -C ~/origin.git log -1 --format=%s feature").is("locks\n")

	t.Log("Wednesday: the dev server and the database")
	l.does(`echo 'document.body.innerHTML = "<p id=first>served</p>"' > page.js; vite >/tmp/vite.log 2>&1 &`)
	tab, stop, err := world.Browser()
	need(t, err == nil, "chromium")
	defer stop()
	tab, cancel := context.WithTimeout(tab, time.Minute)
	defer cancel()
	check(t, chromedp.Do(tab, chromedp.Navigate("http://localhost:"+u.published("5173")), chromedp.WaitVisible("#first")))
	// Vite reloads the page through a WebSocket, which may take a moment to connect.
	l.does(`(for i in 1 2 3 4 5 6; do echo "document.body.innerHTML = '<p id=second>$i</p>'" > page.js; sleep 0.5; done) >/dev/null 2>&1 &`)
	check(t, chromedp.Do(tab, chromedp.WaitVisible("#second")))
	l.try(query).exits(2)
	u.sh("nemesis allow port " + database)
	l.does(query).is("42\n")
	l.does(searchForKeys + "; cat .env").lacks(canary)
	l.end().exits(0).lacks("quarantined")

	t.Log("Thursday: three agents at once, with warm caches")
	script.Steps = realClaude.steps("touch ~/here.$$.$RANDOM; until test $(ls ~/here.* | wc -l) = 3; do sleep 0.1; done; GOPROXY=off go build -o /dev/null && echo together")
	var sessions []func() outcome
	for range 3 {
		sessions = append(sessions, u.background(realClaude.jailed()))
	}
	for _, session := range sessions {
		session().exits(0).prints(model.Done)
	}
	if wantTold(t, script, "together"); !strings.HasSuffix(script.Authorization(), canary) {
		t.Error("the model did not get the real key")
	}

	t.Log("Friday: nothing else has changed")
	u.sh("git status --porcelain; git -C ../project status --porcelain; nemesis quarantine list --json").is("?? page.js\n")
	u.sh(fingerprint).is(home)
}
