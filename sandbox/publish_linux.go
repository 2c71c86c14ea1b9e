package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/daemon"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/ports"
)

// publish lists the jail for `nemesis status`, and publishes its ports, until ctx ends.
func (s *session) publish(ctx context.Context) {
	running := Running{Session: s.record.ID, PID: os.Getpid(), Project: s.project, Agent: s.record.Agent, Level: s.walls.level().String(), Started: s.record.Started}
	listed := announce(s.state, running)
	defer listed.file.Close()
	defer os.Remove(filepath.Join(runningDir(s.state), running.Session))
	if s.NoPublish {
		<-ctx.Done()
		return
	}
	diag := sync.OnceValues(func() (*os.File, error) {
		return s.jail.Socket(jail.SocketKind{Domain: unix.AF_NETLINK, Type: unix.SOCK_RAW, Protocol: unix.NETLINK_SOCK_DIAG})
	})
	buffer := make([]byte, 32<<10)
	publisher := ports.Publisher{
		Listening: func() ([]netip.AddrPort, error) {
			socket, err := diag()
			if err != nil {
				return nil, err
			}
			listening, err := ports.Listeners(int(socket.Fd()), buffer)
			return slices.DeleteFunc(listening, func(address netip.AddrPort) bool { return s.gateway.Serves(address) || s.isGranted(address.Port()) }), err
		},
		Dial: s.dialInside,
		// A server in the jail must not pass for the dashboard, or for what the user has granted.
		Reserved: func(port uint16) bool { return s.isGranted(port) || slices.Contains(daemon.Ports(s.dirs), int(port)) },
		Changed: func(all, added []ports.Mapping) {
			running.Ports = all
			listed.update(running)
			for _, m := range added {
				if m.Host != m.Inside {
					text := fmt.Sprintf("port %d of the jail is at localhost:%d, since the host's is taken or reserved", m.Inside, m.Host)
					s.tellUser(text)
					s.service.Tell(fmt.Sprintf("The server on port %d is at localhost:%d for the user, outside the jail.", m.Inside, m.Host))
				}
			}
		},
	}
	publisher.Run(ctx)
}

func (s *session) isGranted(port uint16) bool {
	return s.gateway.Allows(egress.Grant{Host: egress.Loopback, Port: port})
}

func (s *session) dialInside(ctx context.Context, to netip.AddrPort) (*net.TCPConn, error) {
	kind := jail.SocketKind{Domain: unix.AF_INET6, Type: unix.SOCK_STREAM}
	if to.Addr().Is4() {
		kind.Domain = unix.AF_INET
	}
	socket, err := s.jail.Socket(kind)
	if err != nil {
		return nil, err
	}
	return ports.Connect(ctx, socket, to)
}

// tellUser is for news during a session.
func (s *session) tellUser(text string) {
	switch {
	case s.terminal == nil || !s.terminal.Claimed():
		s.warn("%s", text)
	case s.Agent == nil:
		fmt.Fprintf(s.Warnings, "nemesis: %s\r\n", text)
	default:
		s.ring(text)
	}
}

// ring sends a notification of the terminal's, since a line would spoil an agent's screen.
func (s *session) ring(text string) { fmt.Fprintf(s.Warnings, "\x1b]9;nemesis: %s\a\a", text) }
