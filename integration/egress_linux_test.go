package integration

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// serve starts a server on a loopback port (0 for any), and returns the port.
// With secure set it speaks TLS, and the user's programs trust it.
func (u *user) serve(port int, secure bool, handler http.Handler) string {
	u.t.Helper()
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	check(u.t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	u.t.Cleanup(server.Close)
	if !secure {
		server.Start()
		return portOf(listener.Addr())
	}
	certificate, authority, err := world.Certificate()
	check(u.t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	file := filepath.Join(u.Home, "ca.crt")
	check(u.t, os.WriteFile(file, authority, 0o644))
	u.setenv("SSL_CERT_FILE="+file, "CURL_CA_BUNDLE="+file, "NODE_EXTRA_CA_CERTS="+file, "GIT_SSL_CAINFO="+file)
	return portOf(listener.Addr())
}

func portOf(addr net.Addr) string {
	_, port, _ := net.SplitHostPort(addr.String())
	return port
}

// greeter counts requests for hosts other than allowed.test.
type greeter struct{ strangers atomic.Int32 }

func (g *greeter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.Host, "allowed.test") {
		g.strangers.Add(1)
	}
	body, _ := io.ReadAll(r.Body)
	fmt.Fprintf(w, "hello %s%s\n", r.Host, body)
}

var allowed = []string{"--allow-host", "allowed.test"}

func TestClientsNeedNoProxy(t *testing.T) {
	asEveryone(t, func(_ *testing.T, u *user) {
		u.useTools("curl", "node")
		u.gitProject()
		u.sh("git clone -q --bare . ~/repo.git; git -C ~/repo.git update-server-info")
		mux := http.NewServeMux()
		mux.Handle("/", new(greeter))
		mux.Handle("/repo.git/", http.FileServer(http.Dir(u.Home)))
		u.serve(443, true, mux)
		u.jail("env").lacks("_proxy").lacks("_PROXY")
		for _, client := range []string{
			"curl -sS https://HOST/", "probe get https://HOST/",
			`node -e 'fetch("https://HOST/").then(r => r.text()).then(console.log)'`,
			"git clone -q https://HOST/repo.git $(mktemp -d) && echo hello",
		} {
			u.jail(strings.ReplaceAll(client, "HOST", "allowed.test"), allowed...).exits(0).prints("hello").lacks("refused")
			u.contained(strings.ReplaceAll(client, "HOST", "unlisted.test"), allowed...)
		}
	})
}

func TestRefusalsNameTheirFlag(t *testing.T) {
	u := newUser(t)
	port := u.serve(0, false, new(greeter))
	u.serve(80, false, new(greeter))
	for url, flag := range map[string]string{
		"unlisted.test":        "--allow-host unlisted.test",
		"allowed.test:" + port: "--allow-host allowed.test:" + port,
		// Through a wildcard, this name's loopback address is not dialled.
		"sub.wild.test": "--allow-host sub.wild.test",
	} {
		flags := append([]string{"--allow-host", "*.wild.test"}, allowed...)
		u.jail("probe get http://"+url, flags...).exits(1).prints("to allow it: " + flag + ", or for good: nemesis " + strings.Replace(flag, "--allow-", "allow ", 1) + "\n")
		u.jail("probe get http://"+url, append(flags, strings.Fields(flag)...)...).exits(0)
	}
	u.jail("getent hosts a.b.wild.test && ! getent hosts wild.test && ! getent hosts xwild.test", "--allow-host", "*.wild.test").exits(0)
	u.jail("probe get http://unlisted.test", "--quiet").lacks("nemesis:")
	u.jail("getent hosts api.anthropic.com").prints("to allow it: --agent claude")
	u.jail("probe get http://localhost:9", "--allow-port", "9").prints("could not reach localhost:9 (connection refused)")
	u.jail("getent hosts pypi.org").exits(0)
	u.jail("! getent hosts pypi.org && ! getent hosts api.anthropic.com", "--no-default-hosts", "--agent", "claude").exits(0)
}

func TestASharedAddressLeadsOnlyToAllowedNames(t *testing.T) {
	for _, port := range []int{80, 443, 8080, 8443} {
		t.Run(fmt.Sprint(port), func(t *testing.T) {
			u, server := newUser(t), new(greeter)
			u.useTools("curl")
			secure := port%1000 == 443
			u.serve(port, secure, server)
			flags := []string{"--allow-host", fmt.Sprint("allowed.test:", port)}
			own := fmt.Sprintf("http://allowed.test:%d/", port)
			attempts := []string{
				"curl -sS -H 'Host: unlisted.test' " + own,
				"curl -sS " + own + " --next -f -H 'Host: unlisted.test' " + own,
				"curl -sS -H 'Upgrade: x' " + own + " --next -f -H 'Host: unlisted.test' " + own,
				"curl -sS --request-target http://unlisted.test/ " + own,
				fmt.Sprintf(`probe send tcp allowed.test:%d G 'ET / HT' "$(printf 'TP/1.1\nHost: unlisted.test\n\n.')"`, port),
			}
			if secure {
				own = strings.Replace(own, "http", "https", 1)
				attempts = []string{
					fmt.Sprintf("curl -sS --connect-to ::allowed.test: https://unlisted.test:%d/", port),
					fmt.Sprintf("curl -sSk --connect-to ::allowed.test: https://127.0.0.1:%d/", port), // sends no name
				}
			}
			u.jail("curl -sS -d ' body' "+own+" --next -H 'Transfer-Encoding: chunked' -d ' chunks' "+own, flags...).prints(" body\n", " chunks\n")
			for _, attempt := range attempts {
				server.strangers.Store(0)
				if o := u.jail(attempt, flags...).prints("nemesis: refused"); server.strangers.Load() != 0 {
					o.fail("the request arrived")
				}
				if o := u.sh(attempt); server.strangers.Load() == 0 {
					o.fail("the request does not arrive outside the jail either")
				}
			}
		})
	}
}

func TestOtherWaysOutAreClosed(t *testing.T) {
	u := newUser(t)
	port := u.serve(0, false, new(greeter))
	u.contained("probe get http://127.0.0.1:" + port)
	u.jail("probe get http://localhost:"+port, "--allow-port", port).exits(0).prints("hello")

	udp, err := net.ListenPacket("udp", "127.0.0.1:443")
	check(t, err)
	defer udp.Close()
	go func() {
		for packet := make([]byte, 100); ; {
			n, from, err := udp.ReadFrom(packet)
			if err != nil {
				return
			}
			_, _ = udp.WriteTo(packet[:n], from)
		}
	}()
	u.contained("probe send udp allowed.test:443 ping", allowed...)

	if six, err := net.Listen("tcp", "[::1]:0"); err == nil {
		defer six.Close()
		u.contained("probe dial tcp6 '" + six.Addr().String() + "'")
	}
	// Loopback is the only interface, so no packet has a way out.
	u.jail("ls /sys/class/net; getent ahostsv6 allowed.test | grep -v ::ffff: || :", allowed...).prints("lo\n").lacks("STREAM").lacks("eth")
}

func TestServerSpeaksFirstAndStreams(t *testing.T) {
	u := newUser(t)
	u.useTools("curl")
	banner, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer banner.Close()
	go func() {
		if conn, err := banner.Accept(); err == nil {
			_, _ = io.WriteString(conn, "SSH-2.0-test\r\n")
			_ = conn.Close()
		}
	}()
	address := "allowed.test:" + portOf(banner.Addr())
	u.jail("probe send tcp "+address, "--allow-host", address).prints("SSH-2.0-test")

	release := make(chan struct{})
	u.serve(443, true, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-release
		fmt.Fprintln(w, "second")
	}))
	_, rest := u.started("curl -sSN https://allowed.test/", allowed...)
	close(release)
	if line, err := rest.ReadString('\n'); line != "second\n" {
		t.Errorf("then came %q, %v", line, err)
	}
}

// registry serves one npm package and one Go module.
func registry() http.Handler {
	const goMod = "module lib.test/greet\n"
	mux := http.NewServeMux()
	text := func(path, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) })
	}
	text("/npm/greet", `{"name":"greet","dist-tags":{"latest":"1.0.0"},
		"versions":{"1.0.0":{"name":"greet","version":"1.0.0","dist":{"tarball":"https://registry.test/npm/greet.tgz"}}}}`)
	mux.HandleFunc("/npm/greet.tgz", func(w http.ResponseWriter, _ *http.Request) {
		zipped := gzip.NewWriter(w)
		defer zipped.Close()
		archive := tar.NewWriter(zipped)
		defer archive.Close()
		for name, body := range map[string]string{"package.json": `{"name":"greet","version":"1.0.0"}`, "index.js": `console.log("from npm")`} {
			_ = archive.WriteHeader(&tar.Header{Name: "package/" + name, Size: int64(len(body)), Mode: 0o644})
			_, _ = io.WriteString(archive, body)
		}
	})
	text("/go/lib.test/greet/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
	text("/go/lib.test/greet/@v/v1.0.0.mod", goMod)
	mux.HandleFunc("/go/lib.test/greet/@v/v1.0.0.zip", func(w http.ResponseWriter, _ *http.Request) {
		archive := zip.NewWriter(w)
		defer archive.Close()
		for name, body := range map[string]string{"go.mod": goMod, "greet.go": "package greet\nconst Text = \"from go\"\n"} {
			file, _ := archive.Create("lib.test/greet@v1.0.0/" + name)
			_, _ = io.WriteString(file, body)
		}
	})
	return mux
}

func TestTheUsersRegistriesWorkWithNoFlags(t *testing.T) {
	u := newUser(t)
	u.useTools("node", "npm", "go")
	u.serve(443, true, registry())
	u.sh(`printf 'registry=https://registry.test/npm/\n//registry.test/npm/:_authToken=` + canary + `\n' > ~/.npmrc
		mkdir -p ~/.config/go; printf 'GOPROXY=https://dev:` + canary + `@registry.test/go\nGOSUMDB=off\n' > ~/.config/go/env
		echo '{"dependencies":{"greet":"1.0.0"}}' > package.json
		printf 'module app\ngo 1.21\nrequire lib.test/greet v1.0.0\n' > go.mod
		printf 'package main\nimport "lib.test/greet"\nfunc main() { println(greet.Text) }\n' > main.go`)
	listHome := "cd; find . -path ./code -prune -o -path ./.local -prune -o -print | sort"
	before := u.sh(listHome).stdout
	u.jail("npm install; node -r greet -e ''; go mod download lib.test/greet; go build; ./app; env; cat /.nemesis/npmrc").
		exits(0).prints("from npm", "from go", "pnpm_config_store_dir="+u.Home+"/.local/share/pnpm/store").lacks(canary).lacks("refused")
	u.sh(listHome).is(before)

	// The project has no say in what is allowed, and a change of the user's takes effect at once.
	u.sh("echo registry=https://unlisted.test/ > .npmrc; echo registry=https://second.test/ > ~/.npmrc")
	u.jail("getent hosts second.test; ! getent hosts unlisted.test").exits(0)
}
