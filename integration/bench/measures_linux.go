package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// makeProject commits folders of 100 files each, and leaves a secret beside them.
func makeProject(u *world.User, files int) error {
	return makeProjectOf(u, files, func(int) []byte { return nil })
}

func makeProjectOf(u *world.User, files int, content func(int) []byte) error {
	for i := range files {
		dir := filepath.Join(u.Project, fmt.Sprintf("pkg%d/part%d", i/4000, i/100))
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(fmt.Sprintf("%s/file%d.go", dir, i), content(i), 0o644)); err != nil {
			return err
		}
	}
	if err := u.Own(u.Project); err != nil {
		return err
	}
	_, err := output(u, "sh", "-ec", `git init -q; git add .; git -c gc.auto=0 -c user.name=dev -c user.email=dev@example.invalid commit -qm all
		echo A=1 > .env; mkdir .claude; echo {} > .claude/settings.json; sync`)
	return err
}

func startUp(small *world.User) error {
	large, err := world.NewUser(false)
	if err == nil {
		err = errors.Join(makeProject(small, 100), makeProject(large, 200_000))
	}
	if err != nil {
		return err
	}
	untilStart := func(u *world.User) sample {
		return func() (float64, error) {
			start := time.Now()
			nanoseconds, err := reported(u, inJail(nil, "date", "+%s%N")...)()
			return (nanoseconds - float64(start.UnixNano())) / 1e6, err
		}
	}
	afterwards := func(u *world.User, args ...string) sample {
		return func() (float64, error) {
			nanoseconds, err := reported(u, args...)()
			return (float64(time.Now().UnixNano()) - nanoseconds) / 1e6, err
		}
	}
	m, err := medians(41, 80*time.Millisecond,
		timed(small, inJail(nil, "/bin/true")...),
		timed(small, "codex", "sandbox", "-c", "sandbox_mode=workspace-write", "--", "/bin/true"),
		timed(small, "codex", "sandbox", "--", "/bin/true"),
		untilStart(small), untilStart(large), timed(large, inJail(nil, "/bin/true")...),
		afterwards(large, inJail(nil, "sh", "-c", "sleep 1; date +%s%N")...), timed(large, "find", ".", "-newer", ".env"))
	if err != nil {
		return err
	}
	row("Start and end of `/bin/true`", "ms", m[0], "Codex, project writable", m[1], "0.7×")
	row("The same", "ms", m[0], "Codex, read-only", m[2], "0.7×")
	row("Until the command starts, 200,000 files", "ms", m[4], "100 files", m[3], "1×")
	row("Start and end, 200,000 files", "ms", m[5], "100 files", m[0], "")
	row("From the command's end to the summary's, 200,000 files", "ms", m[6], "`find -newer`", m[7], "1.5×")
	return nil
}

func hook(u *world.User) error {
	if err := makeProject(u, 1000); err != nil {
		return err
	}
	m, err := medians(5, 0,
		reported(u, "bench", "spawn", "/bin/true"),
		reported(u, inJail(nil, "bench", "hook", "go test ./... | tail")...),
		reported(u, inJail(nil, "bench", "hook", "git reset --hard")...),
		reported(u, "bench", "hook", "go test ./... | tail"),
		reported(u, "bench", "gemini", "go test ./... | tail"),
		reported(u, "bench", "safety-net", "go test ./... | tail"))
	if err != nil {
		return err
	}
	row("Hook in the jail", "ms", m[1], "`/bin/true`", m[0], "4×")
	row("Hook in the jail, with git state of 1,000 files", "ms", m[2], "`/bin/true`", m[0], "")
	row("Hook outside a jail", "ms", m[3], "`/bin/true`", m[0], "4×")
	row("Hook outside a jail", "ms", m[3], "cc-safety-net", m[5], "")
	row("Hook outside a jail, with the shell that most agents run it in", "ms", m[4], "`/bin/true`", m[0], "")
	return nil
}

func egress(u *world.User) error {
	certificate, authority, err := world.Certificate()
	if err = errors.Join(err, os.WriteFile(u.Home+"/ca.crt", authority, 0o644)); err != nil {
		return err
	}
	u.Env = append(u.Env, "SSL_CERT_FILE="+u.Home+"/ca.crt", "TOKEN=a-made-up-token")
	block := make([]byte, 1<<20)
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mebibytes, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", strconv.Itoa(mebibytes*len(block)))
		for range mebibytes {
			_, _ = w.Write(block)
		}
	})
	plain := &http.Server{Addr: "127.0.0.1:80", Handler: handler}
	secure := &http.Server{Addr: "127.0.0.1:443", Handler: handler, TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}}}
	go func() { _ = plain.ListenAndServe() }() // a failure shows in the clients
	go func() { _ = secure.ListenAndServeTLS("", "") }()
	defer plain.Close()
	defer secure.Close()
	allow := []string{"--allow-host", "allowed.test"}
	bulk, connect := []string{"bench", "bulk", "http://allowed.test/?2000"}, []string{"bench", "connect", "https://allowed.test/"}
	token, secureBulk := []string{"--allow-token", "TOKEN=allowed.test"}, []string{"bench", "bulk", "https://allowed.test/?200"}
	m, err := medians(7, 50*time.Millisecond,
		reported(u, inJail(allow, bulk...)...), reported(u, bulk...), reported(u, inJail(allow, connect...)...), reported(u, connect...),
		reported(u, inJail(token, connect...)...), reported(u, inJail(token, secureBulk...)...), reported(u, secureBulk...),
		timed(u, inJail(token, "true")...), timed(u, inJail(allow, "true")...))
	if err != nil {
		return err
	}
	row("Bulk transfer", "GB/s", m[0], "direct", m[1], "at least 0.5×")
	row("New HTTPS connection, with its lookup", "ms", m[2], "direct", m[3], "1.4×")
	row("The same, to a host with a token", "ms", m[4], "direct", m[3], "")
	row("Bulk HTTPS from a host with a token", "GB/s", m[5], "direct", m[6], "")
	row("Start and end with a token", "ms", m[7], "without", m[8], "")
	return nil
}

func work(u *world.User) error {
	if err := makeProject(u, 20_000); err != nil {
		return err
	}
	job := []string{"sh", "-ec", `mkdir copy; git archive HEAD | tar -xC copy; grep -r x copy || :; for i in $(seq 500); do /bin/true; done; rm -r copy`}
	m, err := medians(7, 0, timed(u, inJail(nil, job...)...), timed(u, job...))
	if err == nil {
		row("Unpack, search and remove 20,000 files; start 500 programs", "ms", m[0], "outside", m[1], "1.05×")
	}
	return err
}

func memory(u *world.User) error {
	cmd := u.Command(context.Background(), inJail(nil, "sh", "-c", "echo; exec cat")...)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	_, err := bufio.NewReader(out).ReadString('\n')
	time.Sleep(time.Second)
	fmt.Printf("| Idle memory (PSS) of the supervisor, launcher and PID 1 | %.1f MiB | | | 25 MiB |\n", ownMemory(strconv.Itoa(cmd.Process.Pid))/1024)
	err = errors.Join(err, in.Close())
	_, _ = io.Copy(io.Discard, out)
	return errors.Join(err, cmd.Wait())
}

// ownMemory sums, in KiB, a process and its descendants, less the command at the leaf.
func ownMemory(pid string) (kibibytes float64) {
	threads, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	leaf := true
	for _, path := range threads {
		children, _ := os.ReadFile(path)
		for child := range strings.FieldsSeq(string(children)) {
			kibibytes, leaf = kibibytes+ownMemory(child), false
		}
	}
	rollup, _ := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if _, rest, found := strings.Cut(string(rollup), "\nPss:"); found && !leaf {
		own, _ := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		kibibytes += own
	}
	return kibibytes
}
