package integration

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"
)

// bare are addresses of the world's own loopback.
var bare = []string{"192.0.2.7", "2001:db8::7"}

func serveBare(t *testing.T) (port string) {
	t.Helper()
	for _, address := range bare {
		ip := net.ParseIP(address)
		bits := map[bool]int{true: 32, false: 128}[ip.To4() != nil]
		check(t, netlink.AddrReplace(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: 1}}, &netlink.Addr{IPNet: &net.IPNet{IP: ip, Mask: net.CIDRMask(bits, bits)}, Flags: syscall.IFA_F_NODAD}))
	}
	listener, err := net.Listen("tcp", ":0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return portOf(listener.Addr())
}

func TestTheSecondWallHoldsWithoutTheFirst(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	u, port := makeUser(t, true), serveBare(t)
	l := u.live("--level", "jail")
	four, six := bare[0]+":"+port, "["+bare[1]+"]:"+port
	for _, script := range []string{"probe dial tcp " + four, "probe dial tcp " + six, "probe dial udp " + four, "probe sendto " + four, "probe sendto " + six} {
		l.below(u, script).exits(1).prints("not permitted")
		u.sh(script)
	}
	l.does("probe sendto 127.0.0.1:9; probe sendto '[::1]:9'")

	l.try("probe dial tcp " + four).prints("not permitted")
	eventually(t, "it is recorded", func() bool {
		return strings.Contains(u.run("nemesis", "log").stdout, "connection to "+six+", by probe")
	})
	u.run("nemesis", "allow", "host", four).exits(0)
	l.does("probe dial tcp " + four)
	l.try("probe dial tcp " + bare[0] + ":1").prints("not permitted")
	u.run("nemesis", "allow", "--remove", "host", four).exits(0)
	l.try("probe dial tcp " + four).prints("not permitted")
	l.end().exits(0).prints("BPF egress", "refused "+four+"; to allow it: --allow-host "+four, "only TCP").lacks("BPF LSM").lacks("127.255.255.254")
}

// helperOf returns the helper that a supervisor has started.
func helperOf(t *testing.T, supervisor int) (pid int) {
	t.Helper()
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if status, _ := os.ReadFile("/proc/" + entry.Name() + "/status"); strings.HasPrefix(string(status), "Name:\tnemesis-helper") && strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", supervisor)) {
			pid, _ = strconv.Atoi(entry.Name())
			return pid
		}
	}
	t.Fatal("there is no helper")
	return 0
}

func TestTheSecondWallIsNeverLostUnnoticed(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		l := makeUser(t, true).live()
		l.pid()
		check(t, l.cmd.Process.Signal(syscall.SIGSTOP))
		check(t, syscall.Kill(helperOf(t, l.cmd.Process.Pid), signal))
		eventually(t, "the jail has ended, though its supervisor is suspended", func() bool { return processesRunning(l.marker) == nil })
		check(t, l.cmd.Process.Signal(syscall.SIGCONT))
		l.end().exits(125).prints("the jail was stopped")
	}
}

func TestLevelKernelIsProvedOrRefused(t *testing.T) {
	need(t, os.Getuid() == 0, "root")
	u := makeUser(t, true)
	o := u.jail("touch ran; ! touch .mcp.json", "--require", "kernel")
	if u.run("nemesis", "doctor", "--json").checks()["bpf-lsm"] {
		o.exits(0).prints("level kernel")
		return
	}
	o.exits(125).prints("level kernel is not available: ", "LSM programs")
	u.sh("test ! -e ran; mkdir -p ~/.config/nemesis; echo 'refusePrograms: [ssh]' > ~/.config/nemesis/config.yaml")
	u.jail("true").exits(0).prints("refusePrograms has no effect")
}
