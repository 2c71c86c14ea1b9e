// Package service is nemesis-helper. It runs as root, and any user may connect,
// so all that it receives is hostile. It opens no path that a client names,
// starts no program, and loads only its own BPF programs, which can only refuse.
package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

const (
	// passedFD is the listener from systemd, or the line from the parent.
	passedFD = 3
	idle     = time.Minute
	// maxPerUser bounds the memory that one user can make the helper hold.
	maxPerUser = 64
	// maxLSM leaves other software some of the kernel's 38 places on each hook.
	maxLSM = 32
)

type service struct {
	sessions sync.WaitGroup
	lsmSlots chan struct{}

	mutex  sync.Mutex
	byUser map[uint32]int
}

// Run serves until it is idle or told to end, and then waits for its sessions, whose jails it stops.
func Run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), unix.SIGTERM, unix.SIGINT)
	defer stop()
	s := &service{lsmSlots: make(chan struct{}, maxLSM), byUser: map[uint32]int{}}
	switch passed := os.NewFile(passedFD, "socket"); {
	case len(args) > 0 && args[0] == protocol.ChildFlag:
		defer removeCgroups(args[1:])
		defer s.sessions.Wait()
		return s.serveParent(ctx, passed)
	case len(args) == 0 && os.Getenv("LISTEN_PID") == strconv.Itoa(os.Getpid()):
		defer s.sessions.Wait()
		return s.serveSocket(ctx, passed)
	}
	return errors.New("systemd or nemesis starts this program; to install it, run `sudo nemesis setup --system`")
}

func (s *service) serveSocket(ctx context.Context, passed *os.File) error {
	generic, err := net.FileListener(passed)
	listener, isUnix := generic.(*net.UnixListener)
	if !isUnix {
		return fmt.Errorf("systemd passed no Unix socket: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for last := time.Now(); ctx.Err() == nil; {
		_ = listener.SetDeadline(time.Now().Add(time.Second))
		socket, err := listener.AcceptUnix()
		switch {
		case err == nil:
			s.admit(ctx, socket)
			last = time.Now()
		case !errors.Is(err, os.ErrDeadlineExceeded):
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
		case s.isIdle() && (time.Since(last) > idle || isReplaced()):
			return nil
		}
	}
	return nil
}

func isReplaced() bool {
	self, _ := os.Readlink("/proc/self/exe") // then it ends when it has been idle for long
	return strings.HasSuffix(self, " (deleted)")
}

func (s *service) serveParent(ctx context.Context, passed *os.File) error {
	line, err := wire.Socket(passed)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = line.Close() })
	for {
		n, files, _ := wire.Read(line, make([]byte, 1)) // it ends with the parent
		if n == 0 {
			return nil
		}
		for _, file := range files {
			if socket, err := wire.Socket(file); err == nil {
				s.admit(ctx, socket)
			}
		}
	}
}

// removeCgroups gives the parent, which is in them, a moment to end.
func removeCgroups(paths []string) {
	for _, path := range paths {
		for tries := 0; cgroup.RemoveTree(path) != nil && tries < 100; tries++ {
			time.Sleep(20 * time.Millisecond)
		}
	}
}

func (s *service) isIdle() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return len(s.byUser) == 0
}

func (s *service) count(uid uint32, change int) int {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.byUser[uid] += change; s.byUser[uid] == 0 {
		delete(s.byUser, uid)
	}
	return s.byUser[uid]
}

func (s *service) admit(ctx context.Context, socket *net.UnixConn) {
	peer, err := peerOf(socket)
	if err != nil {
		_ = socket.Close()
		return
	}
	n := &session{socket: socket, conn: wire.BetweenUsers(socket), peer: peer, lsmSlots: s.lsmSlots}
	if s.count(peer.Uid, 1) > maxPerUser {
		n.answer(protocol.Answer{}, fmt.Errorf("%s serves %d sessions of a user at once", protocol.Program, maxPerUser))
		_ = socket.Close()
		s.count(peer.Uid, -1)
		return
	}
	s.sessions.Go(func() {
		defer s.count(peer.Uid, -1)
		n.serve(ctx)
	})
}

func peerOf(socket *net.UnixConn) (peer *unix.Ucred, err error) {
	raw, err := socket.SyscallConn()
	if err != nil {
		return nil, err
	}
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return peer, errors.Join(err, controlErr)
}
