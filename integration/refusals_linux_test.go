package integration

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/model"
	"github.com/nemesis-sandbox/nemesis/integration/world"
)

func TestTheModelIsToldWhatToAskFor(t *testing.T) {
	forEachAgent(t, func(t *testing.T, a realAgent) {
		script := &model.Script{}
		u := a.userOf(t, script)
		port := u.serve(0, false, new(greeter))
		get := world.Dir() + "/bin/probe get " // a login shell has another PATH
		script.Steps = a.steps(get+"http://unlisted.test/", get+"http://127.0.0.1:"+port, "true")
		u.sh(a.jailed())
		for _, mend := range []string{"nemesis allow host unlisted.test", "nemesis allow port " + port} {
			if !script.Saw(mend) {
				t.Errorf("the model was not told %q", mend)
			}
		}
	})
}

func TestLearnKeepsTheFileJailAndNamesTheGrants(t *testing.T) {
	u := newUser(t)
	u.sh("echo " + canary + " > ~/notes")
	u.contained("cat ~/notes", "--learn")
	// The proxy stands for the internet, since a name for this machine is not public.
	u.setenv("http_proxy=http://127.0.0.1:" + u.serve(0, false, new(greeter)))
	u.jail("probe get http://public.invalid/").exits(1)
	u.jail("probe get http://public.invalid/; probe get http://other.invalid/", "--learn", "--allow-host", "other.invalid").exits(0).
		prints("hello public.invalid", "\nnemesis allow host public.invalid\n")
	u.sh("nemesis allow host public.invalid")
	u.jail("probe get http://public.invalid/", "--learn").exits(0).prints("needed no further host")
}

func TestACompanysProxyAndAuthorityAreHonoured(t *testing.T) {
	u := newUser(t)
	u.useTools("curl")
	server := u.serve(0, true, new(greeter))
	proxy := u.serve(0, false, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic ZGV2OnNlY3JldA==" { // dev:secret
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		} else if r.Method != http.MethodConnect {
			fmt.Fprint(w, "fetched ", r.URL)
			return
		}
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		if far, err := net.Dial("tcp", "127.0.0.1:"+server); err == nil {
			defer far.Close()
			fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
			go func() { _, _ = io.Copy(far, client) }()
			_, _ = io.Copy(client, far)
		}
	}))
	const fetch = "curl -sS https://allowed.test/ http://allowed.test/page; env"
	u.jail(fetch, allowed...).lacks("hello").lacks("fetched")
	u.setenv("HTTPS_PROXY=http://dev:secret@127.0.0.1:"+proxy, "HTTP_PROXY=http://dev:secret@127.0.0.1:"+proxy)
	u.jail(fetch, allowed...).exits(0).prints("hello allowed.test", "fetched http://allowed.test/page").lacks("secret")
	u.jail("! curl -sS --request-target http://unlisted.test/ http://allowed.test/; ! curl -sS -H 'Host: unlisted.test' http://allowed.test/", allowed...).exits(0).lacks("fetched")
	u.setenv("HTTPS_PROXY=http://dev:wrong@127.0.0.1:" + proxy)
	u.jail("curl -sS https://allowed.test/", allowed...).prints("your proxy answers 407").lacks("wrong")
}
