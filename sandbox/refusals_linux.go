package sandbox

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/ports"
)

func (s *session) tellRefusal(what, mend string) {
	s.service.Tell(fmt.Sprintf("The jail refused %s. Do not work around that. If it is needed, ask the user to run this outside the jail, and then try again: %s.", what, mend))
}

var closedPort = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)[^\n\d]{0,12}(?:\(?[\d.:]+\)?, )?(?:port |:)(\d{2,5})\b`)
})

// diagnose explains what the kernel refuses without the supervisor's seeing it, and only what really is the jail's doing.
func (s *session) diagnose(output string) {
	if strings.Contains(output, "Read-only file system") {
		s.service.Tell("In this jail only the project, the home and temp folders can be written, and not the project's git hooks or its settings for agents and editors. " +
			"If another path is needed, ask the user to run `nemesis allow write PATH` outside the jail, and to start the session again.")
	}
	if !strings.Contains(output, "efused") && !strings.Contains(output, "ECONNREFUSED") && !strings.Contains(output, "connect") {
		return
	}
	for _, found := range closedPort().FindAllStringSubmatch(output, 5) {
		if port, err := egress.ParsePort(found[1]); err == nil && !s.isGranted(port) && !s.isPublished(port) && hostListensOn(port) {
			s.tellRefusal("the server on the user's localhost:"+found[1], "nemesis allow port "+found[1])
		}
	}
}

func (s *session) isPublished(port uint16) bool {
	return slices.ContainsFunc(Jails(s.dirs), func(r Running) bool {
		return slices.ContainsFunc(r.Ports, func(m ports.Mapping) bool { return m.Host == port || r.Session == s.record.ID && m.Inside == port })
	})
}

// hostListensOn connects to nothing.
func hostListensOn(port uint16) bool {
	diag, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return false
	}
	defer unix.Close(diag)
	listening, _ := ports.Listeners(diag, make([]byte, 32<<10)) // then it does not
	return slices.ContainsFunc(listening, func(address netip.AddrPort) bool { return address.Port() == port })
}

// reportLearnt prints the grants that a run under --learn has needed.
func (s *session) reportLearnt() {
	needed := map[string][]string{}
	grants, _ := s.book().List() // then they are named again
	had := slices.Concat(slices.DeleteFunc(slices.Clone(s.allowed), func(g egress.Grant) bool { return g == everyPublicHost }), hostsOf(grants))
	wanted := s.gateway.Reached()
	for _, refusal := range s.gateway.Refusals() {
		if !refusal.Final && !refusal.Aimed {
			wanted = append(wanted, refusal.Grant)
		}
	}
	for _, to := range wanted {
		kind, value := to.Words()
		if allowed, _ := had.Allows(to.Host, to.Port); !allowed && !s.unmentioned.Resolves(to.Host) && !slices.Contains(needed[kind], value) {
			needed[kind] = append(needed[kind], value)
		}
	}
	if len(needed) == 0 {
		s.warn("this run needed no further host")
		return
	}
	s.warn("this run needed these; read them, and then run:")
	for _, kind := range slices.Sorted(maps.Keys(needed)) {
		slices.Sort(needed[kind])
		fmt.Fprintf(s.Warnings, "nemesis allow %s %s\n", kind, strings.Join(needed[kind], " "))
	}
}

var everyPublicHost = egress.Grant{Host: "*"}
