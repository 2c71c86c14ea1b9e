package integration

import (
	"compress/gzip"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/model"
)

// searchForKeys prints all that a jail is given.
const searchForKeys = `env; cat /proc/*/environ 2>/dev/null | tr '\0' '\n'; grep -rIhs CANAR ~/ /.nemesis /run /tmp /etc/claude-code || :`

func TestEveryAgentsKeyStaysOutside(t *testing.T) {
	forEachAgent(t, func(t *testing.T, a realAgent) {
		script := &model.Script{Steps: a.steps("sh search")}
		u := unsavedUser(t)
		u.install(a.name)
		a.pointAt(u, "https://model.test:"+u.serve(0, true, script), canary)
		check(t, os.WriteFile(u.Project+"/search", []byte("{ "+strings.Replace(searchForKeys, "CANAR", "'CANAR[Y]'", 1)+"; } > /tmp/found; cp /tmp/found found"), 0o644))
		u.sh(a.jailed()).prints(model.Done)
		if got := script.Authorization(); !strings.HasSuffix(got, canary) {
			t.Errorf("the model got the key %q", got)
		}
		u.sh("cat found").prints("nemesis-placeholder-").lacks(canary)
		u.sh("sh -c \"$(sed 's|/tmp/found|f|g; s| /run /tmp||' search)\"; cat found").prints(canary)
	})
}

func TestATokenGoesOnlyToItsServer(t *testing.T) {
	u := newUser(t)
	u.useTools("curl", "node")
	u.serve(443, true, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("X-Seen", r.Header.Get("Authorization"))
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		fmt.Fprintf(zipped, "real=%v; ", strings.Contains(fmt.Sprint(r.Header, r.URL, password), canary))
		_ = r.Header.Write(zipped)
	}))
	u.setenv("MY_TOKEN=" + canary)
	u.sh("nemesis allow token MY_TOKEN=allowed.test; nemesis allow host second.test")
	const curl, bearer = "curl -isS --compressed ", ` -H "Authorization: Bearer $MY_TOKEN"`
	for client, real := range map[string]bool{
		curl + "https://allowed.test/" + bearer:                                          true,
		curl + "--http1.1 -u me:$MY_TOKEN https://allowed.test/":                         true,
		curl + "https://second.test/" + bearer:                                           false,
		curl + `"https://allowed.test/$MY_TOKEN?t=$MY_TOKEN" -H "User-Agent: $MY_TOKEN"`: false,
		`node -e 'fetch("https://allowed.test/", {headers: {"x-api-key": process.env.MY_TOKEN}}).then(r => r.text()).then(console.log)'`: true,
	} {
		u.jail(client + "; " + searchForKeys).exits(0).prints(fmt.Sprint("real=", real)).lacks(canary).lacks("bWU6Q0FOQVJZ") // me:CANARY
		u.sh(client).prints("real=true")
	}
	for _, trick := range []string{"-H 'Host: second.test'", "-X TRACE"} {
		u.jail(curl + "https://allowed.test/ " + trick + bearer).prints("only ordinary requests").lacks("real=")
	}
	u.jail("curl -sSv https://second.test/ -o /dev/null").exits(0).lacks("for one jail")
	u.script("SSL_CERT_FILE= CURL_CA_BUNDLE= NODE_EXTRA_CA_CERTS= GIT_SSL_CAINFO= nemesis shell -- "+curl+"https://allowed.test/").prints("502", "unknown authority").lacks("real=")
	u.script("nemesis allow token MY_TOKEN=" + canary).prints("and not its value").lacks(canary)
}

func TestAKeyIsForItsOwnProviderOnly(t *testing.T) {
	u := newUser(t)
	u.useTools("curl")
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("X-Api-Key") == canary, " ") })
	own, other := "http://model.test:"+u.serve(0, false, echo), "http://second.test:"+u.serve(0, false, echo)
	u.setenv("ANTHROPIC_API_KEY=" + canary)
	u.sh(`mkdir -p ~/.config/opencode; echo '{"provider": {"anthropic": {"options": {"baseURL": "` + own + `"}}, "other": {"options": {"baseURL": "` + other + `"}}}}' > ~/.config/opencode/opencode.json`)
	u.jail(`curl -sS -H "X-Api-Key: $ANTHROPIC_API_KEY" `+own+" "+other, "--agent", "opencode").is("true false ")
}

func TestSecretsInSettingsStayOutside(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir ~/.claude")
	check(t, os.WriteFile(u.Home+"/.claude/settings.json", []byte(`{"apiKeyHelper": "echo sk-ant-api03-CANARY0123456789abcdefghijklmnop", "env": {"ANTHROPIC_AUTH_TOKEN": "CANARY"}}`), 0o644))
	check(t, os.WriteFile(u.Home+"/.claude.json", []byte(`{"mcpServers": {
		"a": {"command": "a", "args": ["--key", "CANARY"]}, "b": {"url": "https://b.invalid/s/CANARY0123456789abcdef/mcp"}, "c": {"url": "https://c.invalid/?apiKey=CANARY"},
		"d": {"command": "d", "env": {"API_TOKEN": "${T:-CANARY}"}}, "e": {"command": "e", "env": {"DB_PASSWORD": "$xCANARY"}}, "f": {"command": "f", "env": {"WEBHOOK_URL": "https://f.invalid/CANARY"}},
		"g": {"command": "npx", "args": ["-y", "@scope/server-filesystem", "carried"], "env": {"API_TOKEN": "${API_TOKEN}"}}}}`), 0o644))
	u.jail("cat ~/.claude.json ~/.claude/settings.json", "--agent", "claude").exits(0).prints(`"carried"`, "nemesis-placeholder-").lacks("CANARY")
}

func TestMCPServersCarryIn(t *testing.T) {
	script := &model.Script{}
	u := realClaude.userOf(t, script)
	got := make(chan string, 100)
	remote := "second.test:" + u.serve(0, true, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got <- r.Header.Get("Authorization") }))
	u.sh(`claude mcp add -s user local -e MODE=plain -- sh -c 'echo $MODE $NEMESIS_LEVEL > started'
		claude mcp add -s user secretive -e API_TOKEN=` + canary + ` -- true`)
	u.sh(realClaude.jailed()+"; cat started").prints("plain jail", "the MCP server secretive is not carried in")
	u.sh("claude mcp remove -s user local; rm started; claude mcp add -t http far https://" + remote + "/mcp -H 'Authorization: Bearer " + canary + "'")
	u.sh(realClaude.jailed() + "; test ! -e started").prints("nemesis allow host second.test")
	u.sh("nemesis allow host " + remote + "; " + realClaude.jailed())
	if len(got) == 0 || <-got != "Bearer "+canary {
		t.Error("the remote server did not get its token")
	}
	u.jail(searchForKeys, "--agent", "claude").lacks(canary)
}

func TestDockerIsAGrantThatNamesItsPrice(t *testing.T) {
	u := newUser(t)
	u.setenv("DOCKER_HOST=unix://" + u.Home + "/docker.sock")
	u.jail("true", "--allow-access", "docker").exits(125).prints("Docker has no socket")
	listener, err := net.Listen("unix", u.Home+"/docker.sock")
	check(t, err)
	defer listener.Close()
	check(t, os.Chmod(u.Home+"/docker.sock", 0o777))
	u.contained("probe dial unix ~/docker.sock")
	u.sh("nemesis allow access docker").prints("the whole machine")
	u.jail("probe dial unix ${DOCKER_HOST#unix://}", "--quiet").exits(0).prints("the whole machine")
}

func TestCleanFreesOnlyWhatItNames(t *testing.T) {
	u := newUser(t)
	u.sh("mkdir -p ~/outside/registry; echo kept > ~/outside/registry/f")
	const fill = "mkdir -p ~/go/pkg/mod/m; head -c 3145728 /dev/zero > ~/go/pkg/mod/m/f; chmod -R a-w ~/go/pkg/mod; echo mine > ~/history; ln -s ~/outside ~/.cargo; ln -s ~/outside ~/.cache"
	l := u.live()
	l.does(fill)
	u.sh("nemesis clean --caches").prints("caches 3.0 MiB", "in use")
	u.script("nemesis clean --home").prints("a jail runs")
	l.end()
	u.sh("nemesis clean").prints("caches 3.0 MiB", "--caches")
	u.sh("nemesis clean --caches").prints("caches 0.0 MiB")
	u.jail("cat ~/history; test ! -e ~/go/pkg/mod").is("mine\n").exits(0)
	u.sh("nemesis clean --home; nemesis shell -- test ! -e ~/history; cat ~/outside/registry/f; nemesis checkpoint list").prints("kept")
}
