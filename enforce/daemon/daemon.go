// Package daemon is the one process of a user that hosts the guard and the
// watcher for agents outside a jail, and the dashboard. Nothing depends on it:
// without it, each call is decided by a process of its own, with the same rules.
package daemon

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// Command is the subcommand of nemesis that calls [Run].
const Command = "daemon"

// What a client can ask, beside a call. None gives a token, or answers an approval.
const (
	statusVerb = "status"
	listenVerb = "listen"
	stopVerb   = "stop"
)

// idleLife is how long a daemon without a dashboard outlives its last call.
const idleLife = time.Hour

type daemon struct {
	files
	service        *enforce.Service
	identity, view string
	started        time.Time
	lastCall       atomic.Int64
	site           *site
	projects       *projects

	// leave gives up the socket, the port and the lock, so that a successor can start at once.
	leave   func()
	leaving chan struct{}
}

// Run is the daemon. [Spawn] has taken its lock.
func Run(ctx context.Context) error {
	syscall.CloseOnExec(lockFD)
	lock := os.NewFile(lockFD, "lock")
	service, err := enforce.HostService()
	self, selfErr := os.Executable()
	if err = errors.Join(err, selfErr); err != nil {
		return err
	}
	d := &daemon{
		files: files{service.Dirs}, service: service, identity: hookbridge.Identity(self), view: hookbridge.FileView(),
		started: time.Now(), leaving: make(chan struct{}),
	}
	if !d.isLock(lock) {
		return errors.New("nemesis starts the daemon itself; use `nemesis start`")
	}
	listener, err := d.listen()
	if err != nil {
		return err
	}
	d.site, d.projects = &site{files: d.files, service: service}, newProjects(service)
	service.Notify, service.Seen = enforce.NotifyDesktop, d.projects.seen
	d.lastCall.Store(time.Now().Unix())
	d.leave = sync.OnceFunc(func() {
		close(d.leaving)
		if d.isLock(lock) {
			_ = os.Remove(d.path("sock"))
		}
		_ = listener.Close()
		d.site.close()
		_ = lock.Close()
	})
	d.site.reopen()
	go d.projects.resume()
	go d.endWhenNeedless(ctx, lock)
	enforce.Accept(listener, func(conn net.Conn, waiting func()) { d.serve(ctx, conn, waiting) })
	d.leave()
	d.projects.close()
	return service.Store.Close()
}

func (d *daemon) listen() (listener *net.UnixListener, err error) {
	_ = os.Remove(d.path("sock")) // that of a daemon that was killed
	err = hookbridge.ShortPath(d.path("sock"), func(name string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: name})
		return err
	})
	if err == nil {
		listener.SetUnlinkOnClose(false)
	}
	return listener, err
}

// endWhenNeedless also ends a daemon whose state folder has been removed.
func (d *daemon) endWhenNeedless(ctx context.Context, lock *os.File) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	defer d.leave()
	for d.isLock(lock) && (d.site.status().Port != 0 || time.Since(time.Unix(d.lastCall.Load(), 0)) < idleLife) {
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
			return
		case <-d.leaving:
			return
		}
	}
}

// readPreamble reads what [hookbridge.Preamble] makes.
func readPreamble(r *bufio.Reader) (fields []string, err error) {
	for {
		field, err := r.ReadString(0)
		if err != nil {
			return nil, err
		}
		if field == "\x00" && len(fields) < 3 {
			return nil, hookbridge.ErrProtocol
		} else if field == "\x00" {
			return fields, nil
		}
		fields = append(fields, field[:len(field)-1])
	}
}

func (d *daemon) serve(ctx context.Context, conn net.Conn, waiting func()) {
	const maxEnvironment = 4 << 20
	request := bufio.NewReader(io.LimitReader(conn, hookbridge.MaxPayload+maxEnvironment))
	fields, err := readPreamble(request)
	if err != nil {
		return
	}
	verb, identity, view, rest := fields[0], fields[1], fields[2], slices.Concat(fields[3:], []string{""})
	switch {
	case verb == statusVerb:
	case verb == stopVerb:
		d.leave()
	case verb == hookbridge.CallVerb && view != d.view:
		return // the caller's paths are not ours, so it decides by itself
	case identity != d.identity:
		d.leave() // the caller starts its own program in our place
		return
	case verb == listenVerb:
		port, _ := strconv.Atoi(rest[0]) // without one, the present or the default port serves
		d.site.open(port)
	case verb == hookbridge.CallVerb:
		d.lastCall.Store(time.Now().Unix())
		_ = d.service.For(rest[0], rest[1:max(1, len(rest)-1)]).Reply(ctx, request, conn, func() error { // the bridge then decides without us
			select {
			case <-d.leaving:
				return enforce.ErrHandOver
			default:
				waiting()
				return nil
			}
		})
		return
	}
	status := d.site.status()
	status.Running, status.PID, status.Started, status.Watching = true, os.Getpid(), d.started, d.projects.list()
	status.Outdated = identity != d.identity
	_ = json.NewEncoder(conn).Encode(status) // the client says that none came
}

// Status describes the daemon.
type Status struct {
	Running bool      `json:"running"`
	PID     int       `json:"pid,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// Outdated says that it runs another build than the caller.
	Outdated bool `json:"outdated,omitempty"`
	// Port and URL are the dashboard's, if that is open. Problem says why it is not where it was asked for.
	Port     int      `json:"port,omitempty"`
	URL      string   `json:"url,omitempty"`
	Problem  string   `json:"problem,omitempty"`
	Watching []string `json:"watching,omitempty"`
}

func urlOf(port int) string { return fmt.Sprintf("http://127.0.0.1:%d/", port) }
