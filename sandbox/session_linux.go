package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/enforce/watch"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/terminal"
)

// session is a running jail and what serves it.
type session struct {
	Options
	*blueprint
	jail      *jail.Jail
	cgroup    *cgroup.Group
	limits    *limiter
	walls     *walls
	denials   *denialLog
	terminal  *terminal.Terminal // nil without one
	protector *protector
	gateway   *egress.Gateway
	hosts     *hosts
	service   *enforce.Service
	defenders []*watch.Watcher
	record    *enforce.Session
	// protected is closed when the whole project has been searched.
	protected chan struct{}
	// started is closed when the command has been started.
	started chan struct{}
	// outrunSince is when the command started, if the first checkpoint was not finished by then.
	outrunSince time.Time
	large       bool
	// alarm tells the user that the hook has not been heard from.
	alarm sync.Once
	// uncovered has the paths that the user has been told are without their mount.
	uncovered sync.Map
	// openings counts the addresses that the user has been asked about.
	openings   atomic.Int32
	gitConfigs *gitConfigs
}

func runJailed(o Options) (status int, err error) {
	if o.Agent != nil && o.Agent.Unsandboxed != nil && agents.Launched(o.Command) == o.Agent {
		o.Command = o.Agent.Unsandboxed(o.Command)
	}
	s := &session{Options: o, protected: make(chan struct{}), started: make(chan struct{})}
	if s.blueprint, err = newBlueprint(o); err != nil {
		return 0, err
	}
	stage := filepath.Join(s.state, "stage")
	if err := os.MkdirAll(stage, 0o700); err != nil {
		return 0, err
	}
	// This comes first, since nemesis may have to move while it has no children.
	s.walls, s.limits = newWalls(o, s.blueprint), newLimiter(o.Limits)
	s.cgroup = cgroup.New(s.limits.controllers(), s.walls.client != nil || s.limits.controllers() != nil)
	defer s.cgroup.Remove()
	defer s.walls.close()
	ctx, cancel := context.WithCancel(context.Background())
	s.protector = &protector{blueprint: s.blueprint}
	s.begin(ctx)
	defer func() {
		cancel()
		s.end(status, err)
	}()
	// The plan is worked out while the launcher starts.
	planned := make(chan error, 1)
	go func() { planned <- s.complete(o) }()
	s.jail, err = jail.Spawn(s.launcher, stage, s.cgroup)
	s.walls.attach(s.cgroup)
	planErr := <-planned
	if err != nil {
		return 0, err
	}
	err = planErr
	if err == nil {
		err = s.assemble()
	}
	if err != nil {
		s.jail.Close()
		return 0, err
	}
	return s.run(ctx)
}

func (s *session) assemble() (err error) {
	layout := jail.Layout{Plan: s.plan, Network: slices.Concat(s.allowed, s.remembered).Network(), SharesPids: s.limits.sharesPids()}
	command := jail.Command{Args: s.Command, Env: s.env, Dir: s.dir, Umask: startUmask, Files: s.fileRules()}
	command.Pids, command.SharesPids, command.LimitsMemory = s.limits.rlimit(), s.limits.sharesPids(), s.Limits.Memory > 0
	_ = unix.SchedGetaffinity(0, &command.CPUs) // if empty, it is not applied
	if s.terminal, err = terminal.Find(); err != nil {
		return fmt.Errorf("read the terminal's modes: %w", err)
	}
	tty := -1
	if t := s.terminal; t != nil {
		tty, layout.Modes = t.FD(), &t.Modes
		command.OnTerminal, command.Modes, command.Size = t.Streams, t.Modes, t.Size
	}
	s.jail.Assemble(layout, tty, command)
	return nil
}

// startUmask is read before any goroutine could create a file, as reading it changes it.
var startUmask = func() int {
	mask := unix.Umask(0o077)
	unix.Umask(mask)
	return mask
}()

func (s *session) run(ctx context.Context) (status int, err error) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	stop := sync.OnceFunc(func() {
		cancel()
		s.jail.Close()
		if s.terminal != nil {
			s.terminal.Close()
		}
		background.Wait()
	})
	defer stop()

	signals := sync.OnceValue(catchSignals)
	go signals()
	ready, err := s.jail.Await(s.mirrorConfigs(s.protector.before(ctx)))
	if err = cmp.Or(err, s.protector.failure); err != nil {
		return 0, err
	}
	if err := s.serve(ctx, ready); err != nil {
		return 0, err
	}
	if err := s.restrict(ctx); err != nil {
		return 0, err
	}
	s.notice("level %s: %s", s.walls.level(), strings.Join(s.layers(ready), ", "))

	s.noticeQuarantine()
	if s.unhooked != nil {
		s.warn("%s", s.unguardedText(s.unhooked.Error()))
	}
	s.awaitCheckpoint()
	s.newDefenders(ctx)
	c := &controller{jail: s.jail, terminal: s.terminal, signals: signals(), broken: make(chan error, 2)}
	if err := c.start(ready.Terminal, s.walls.level()); err != nil {
		return 0, err
	}
	close(s.started)
	background.Go(func() {
		if err := s.protector.after(ctx, s.jail.Apply, s.walls.add); err != nil {
			c.broken <- err
			return
		}
		close(s.protected)
	})
	background.Go(func() {
		if err := s.walls.maintain(ctx); err != nil {
			c.broken <- err
		}
	})
	background.Go(func() { s.watchLimits(ctx) })
	background.Go(func() { s.hosts.follow(ctx) })
	background.Go(func() { s.tidy(ctx) })
	background.Go(func() { s.followConfigs(ctx) })
	background.Go(func() { s.publish(ctx) })
	background.Go(func() { s.defend(ctx) })
	status, err = c.wait(s.Timeout)
	err = cmp.Or(s.walls.lost(), err)
	stop()
	s.denials.finish(s.walls.flush())
	s.reportLimits()
	defer s.hosts.listing.Wait()
	s.finishConfigs()
	s.sweep(c.signals)
	s.summarise(c.timedOut)
	if s.reportUnheard(); s.Learn {
		s.reportLearnt()
	}
	return status, err
}

// restrict applies what needs the jail to stand: the BPF programs' rules, and the limits.
func (s *session) restrict(ctx context.Context) error {
	s.denials = &denialLog{record: s.record, gateway: s.gateway, walls: s.walls, project: s.project, tell: s.tellRefusal}
	if err := s.walls.raise(ctx, s.jail, slices.Concat(s.allowed, s.remembered), s.protector.found, s.denials.add); err != nil {
		return err
	}
	level := s.walls.level()
	if level < max(s.Level, s.Require) {
		return fmt.Errorf("level kernel is not available: %w; see `nemesis doctor`, or accept less with --require jail", s.walls.noLSM)
	}
	if level != Jail {
		s.record.SetLevel(level.String())
	} else if programs, _ := s.walls.configured(); programs != nil { // the guard reports a file that does not load
		s.warn("refusePrograms has no effect below kernel level: %v", s.walls.noLSM)
	}
	// An approval that came after its session had ended is for this one.
	return cmp.Or(s.hosts.refresh(ctx), s.limits.apply(s.cgroup))
}

// serve starts egress and the guard.
func (s *session) serve(ctx context.Context, ready jail.Ready) error {
	allowed := slices.Concat(s.allowed, s.remembered)
	s.hosts = &hosts{session: s, applied: append(egress.Allowlist{}, allowed...), asked: map[string]approval.Request{}}
	s.gateway = egress.NewGateway(allowed, s.recordRefusal)
	s.gateway.Appeal, s.service.Notify = s.hosts, s.notify
	s.service.Diagnose, s.gateway.Proxy = s.diagnose, httpproxy.FromEnvironment().ProxyFunc()
	s.gateway.Terminator, s.gateway.Roots = &s.vault, sync.OnceValue(userRoots)
	socketAt := func(path string) *os.File { return ready.Sockets[slices.Index(s.plan.Paths(rootfs.Socket), path)] }
	listener, err := net.FileListener(socketAt(hookbridge.JailSocket))
	if err := errors.Join(err, socketAt(hookbridge.JailSocket).Close(), s.gateway.Serve(ctx, ready.Egress)); err != nil {
		return err
	}
	s.service.Guard = &enforce.Guard{
		View: state.View{Files: jail.View{Root: ready.Root}, Home: s.homeAsNamed, Env: s.env, Project: s.project, Jail: s.writable, Own: []string{hookbridge.JailDir}, Cleared: enforce.ClearedIn(s.dirs)},
		Dir:  s.dir, Policy: (&policy.Loader{Dirs: s.dirs}).Load, Ready: s.protected,
	}
	s.service.Guard.Hooks = func() []string { return s.hookFiles }
	err = cmp.Or(s.gitConfigs.open(jail.View{Root: ready.Root}), s.serveBrokers(ctx, socketAt(hookbridge.BrokerSocket)))
	go s.service.Serve(ctx, listener)
	return err
}
