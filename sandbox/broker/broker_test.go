package broker

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

func packet(line string) string { return fmt.Sprintf("%04x%s", len(line)+4, line) }

var oldID, newID = strings.Repeat("a", 40), strings.Repeat("b", 40)

func TestEveryCommandOfAPushIsSeen(t *testing.T) {
	command := oldID + " " + newID + " refs/heads/"
	for text, want := range map[string]int{
		"0000": 0, packet(command+"a\x00report-status") + packet(command+"b\n") + "0000PACK": 2, packet("shallow "+oldID) + packet(command+"a") + "0000": 1,
		packet("push-cert\x00") + "0000": -1, packet(strings.ToUpper(command)+"a") + "0000": -1, "0001": -1, packet(command + "a"): -1,
	} {
		updates, _, err := readUpdates(bufio.NewReader(strings.NewReader(text)))
		if err != nil && want >= 0 || err == nil && len(updates) != want {
			t.Errorf("%q: got %v, %v", text, updates, err)
		}
	}
}

func FuzzPush(f *testing.F) {
	f.Add(packet(oldID+" "+newID+" refs/heads/main\x00side-band-64k") + "0000PACK")
	f.Fuzz(func(t *testing.T, text string) {
		if _, raw, err := readUpdates(bufio.NewReader(strings.NewReader(text))); err == nil && (!strings.HasPrefix(text, string(raw)) || !strings.HasSuffix(string(raw), "0000")) {
			t.Fatalf("it would send %q", raw)
		}
	})
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]Address{
		"git@example.invalid:team/app.git": {"git@example.invalid", "", "team/app.git"}, "ssh://me@example.invalid:2222/~/app": {"me@example.invalid", "2222", "~/app"},
		"https://example.invalid/app": {}, "../app": {}, "./a:b": {}, "ext::sh": {}, "-oProxyCommand=x:app": {}, "host:-app": {},
	} {
		if got, isSSH := ParseAddress(text); isSSH != (want != Address{}) || isSSH && got != want {
			t.Errorf("%s: got %+v, %v", text, got, isSSH)
		}
	}
}

func FuzzRequest(f *testing.F) {
	f.Add("6\x00nemesis-ssh\x00/\x00-p\x0022\x00git@example.invalid\x00git-upload-pack 'a'\\''b'\x00")
	f.Fuzz(func(t *testing.T, text string) {
		fields, err := readRequest(bufio.NewReader(strings.NewReader(text)))
		if err != nil {
			return
		}
		to, _, _, _ := parseSSH(fields[2:])
		if a, isSSH := ParseAddress(to.Login + ":" + to.Path); isSSH && (a.Login[0] == '-' || strings.ContainsAny(a.Login, " '\n;$")) {
			t.Fatalf("ssh would get %q", a.Login)
		}
	})
}

func TestAProjectsSSHCommandMayOnlyChooseAKey(t *testing.T) {
	home := rootfs.RealPath(t.TempDir())
	b := Broker{Home: home, Untrusted: []string{home + "/project"}}
	if err := errors.Join(os.MkdirAll(home+"/project/file", 0o700), os.Mkdir(home+"/key", 0o700), os.Symlink("project/file", home+"/link")); err != nil {
		t.Fatal(err)
	}
	for command, want := range map[string]bool{
		"ssh -i ~/key -o IdentitiesOnly=yes": true, "ssh -F " + home + "/key": true,
		"ssh -F ~/project/file": false, "ssh -F ~/link": false, "ssh -F file": false, "$HOME/project/file": false, "ssh -o ProxyCommand=x": false, "ssh; x": false,
	} {
		if b.onlyChoosesKey(command) != want {
			t.Errorf("%s: want %v", command, want)
		}
	}
}
