package daemon

import (
	"context"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/enforce/watch"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	// watchFor is how long after an agent's last call its project is watched. Later changes are the user's own.
	watchFor   = 15 * time.Minute
	maxWatched = 32
	// recent is how far back a new daemon looks for the calls that were decided without it.
	recent = time.Minute
)

// projects watches and tidies those that agents work in.
type projects struct {
	service *enforce.Service
	running sync.WaitGroup

	mutex   sync.Mutex
	watched map[string]*project
	closed  bool
}

type project struct {
	// session has made the latest call, and gets what is found.
	session atomic.Pointer[enforce.Session]
	watcher *watch.Watcher
	last    time.Time
	idle    *time.Timer
	stop    context.CancelFunc
}

func newProjects(service *enforce.Service) *projects {
	return &projects{service: service, watched: map[string]*project{}}
}

// seen is on the path of every call.
func (p *projects) seen(session *enforce.Session) { p.watch(session, time.Now()) }

func (p *projects) watch(session *enforce.Session, since time.Time) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if known := p.watched[session.Project]; known != nil {
		known.session.Store(session)
		known.last = time.Now()
		known.idle.Reset(watchFor)
		known.watcher.Stir()
		return
	}
	if p.closed || !session.InProject || rootfs.Within(p.service.Dirs.State, session.Project) {
		return
	}
	if len(p.watched) == maxWatched {
		oldest := slices.MinFunc(slices.Collect(maps.Values(p.watched)), func(a, b *project) int { return a.last.Compare(b.last) })
		oldest.stop()
		delete(p.watched, oldest.session.Load().Project)
	}
	ctx, stop := context.WithCancel(context.Background())
	fresh := &project{last: time.Now(), stop: stop}
	fresh.session.Store(session)
	fresh.watcher = p.service.Defender(fresh.session.Load, nil)
	fresh.idle = time.AfterFunc(watchFor, func() {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		if stop(); p.watched[session.Project] == fresh {
			delete(p.watched, session.Project)
		}
	})
	p.watched[session.Project] = fresh
	p.running.Go(func() { p.tidy(ctx, session.Project) })
	p.running.Go(func() {
		watcher := fresh.watcher
		watcher.Since = p.firstRecent(session.Project, since).Add(-10 * time.Millisecond)
		watcher.Run(ctx)
		last, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_ = watcher.Sweep(last) // each file that fails is recorded
	})
}

func (p *projects) recentCalls(project string) []store.Event {
	_ = p.service.Store.Flush() // then the watch starts from now
	events, _ := p.service.Store.Events(store.Filter{Project: project, Kinds: []string{string(store.Action)}, Since: time.Now().Add(-recent), Oldest: true, Limit: 200})
	return events
}

func (p *projects) firstRecent(project string, since time.Time) time.Time {
	if events := p.recentCalls(project); len(events) > 0 && events[0].Time.Before(since) {
		return events[0].Time
	}
	return since
}

// resume watches the projects of the calls that started this daemon.
func (p *projects) resume() {
	done := map[string]bool{}
	for _, e := range p.recentCalls("") {
		if done[e.Session] {
			continue
		}
		done[e.Session] = true
		rows, _ := p.service.Store.Sessions("", e.Session, 1) // its next call starts the watch
		if len(rows) == 1 && rows[0].Level == enforce.HooksLevel && state.CanBeProject(e.Project, p.service.Dirs.Home) {
			p.watch(p.service.Resume(rows[0]), e.Time)
		}
	}
}

func (p *projects) tidy(ctx context.Context, project string) {
	for wait := 5 * time.Second; ; wait = 10 * time.Minute {
		select {
		case <-time.After(wait):
			_ = p.service.Tidy(ctx, project) // the next one tries again
			debug.FreeOSMemory()
		case <-ctx.Done():
			return
		}
	}
}

func (p *projects) list() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Sorted(maps.Keys(p.watched))
}

// close waits for a last sweep of each project.
func (p *projects) close() {
	p.mutex.Lock()
	p.closed = true
	for _, watched := range p.watched {
		watched.stop()
	}
	p.mutex.Unlock()
	p.running.Wait()
}
