package sandbox

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
)

// limiter applies a session's limits. That on processes is an rlimit wherever
// one holds, since it needs no cgroup and so costs no time.
type limiter struct {
	Limits
	pids     int
	byRlimit bool
	// noPids says why the cgroup does not limit processes, where it should.
	noPids error
	// kills is how many for want of memory have been recorded.
	kills int
}

func newLimiter(asked Limits) *limiter {
	l := &limiter{Limits: asked, pids: max(asked.Pids, 0), byRlimit: kernel.CountsProcessesPerNamespace()}
	if asked.Pids == 0 {
		// Enough for a parallel build, and at most half of what the user may have in all.
		own := unix.Rlimit{Cur: unix.RLIM_INFINITY}
		_ = unix.Getrlimit(unix.RLIMIT_NPROC, &own) // then it stays infinite
		l.pids = int(min(uint64(max(4096, 128*runtime.NumCPU())), max(own.Cur/2, 256)))
	}
	return l
}

func (l *limiter) rlimit() int {
	if l.byRlimit {
		return l.pids
	}
	return 0
}

func (l *limiter) sharesPids() bool { return l.pids > 0 && !l.byRlimit }

func (l *limiter) controllers() (controllers []cgroup.Controller) {
	for controller, needed := range map[cgroup.Controller]bool{cgroup.Memory: l.Memory > 0, cgroup.CPU: l.CPUs > 0, cgroup.Pids: l.sharesPids()} {
		if needed {
			controllers = append(controllers, controller)
		}
	}
	return controllers
}

func (l *limiter) apply(group *cgroup.Group) error {
	cannot := func(flag string, err error) error {
		return fmt.Errorf("cannot apply %s: %w; drop the flag, or %s", flag, err, cgroup.Mend)
	}
	if l.Memory > 0 {
		if err := group.LimitMemory(l.Memory); err != nil {
			return cannot("--memory", err)
		}
	}
	if l.CPUs > 0 {
		if err := group.LimitCPUs(l.CPUs); err != nil {
			return cannot("--cpus", err)
		}
	}
	if l.sharesPids() {
		if l.noPids = group.LimitPids(l.pids); l.noPids != nil && l.Pids > 0 {
			return cannot("--pids", l.noPids)
		}
	}
	return nil
}

// layers leaves out the default, where that holds.
func (l *limiter) layers() (layers []string) {
	if l.Memory > 0 {
		layers = append(layers, l.memory()+" of memory")
	}
	if l.CPUs > 0 {
		layers = append(layers, fmt.Sprintf("%g CPUs", l.CPUs))
	}
	if l.pids == 0 || l.noPids != nil {
		layers = append(layers, "no limit on processes")
	} else if l.Pids > 0 {
		layers = append(layers, fmt.Sprintf("%d processes", l.Pids))
	}
	return layers
}

func (l *limiter) memory() string {
	if l.Memory%(1<<30) == 0 {
		return fmt.Sprintf("%d GiB", l.Memory>>30)
	}
	return fmt.Sprintf("%d MiB", l.Memory>>20)
}

// watchLimits records each kill while the session runs, so that `nemesis why` explains it.
func (s *session) watchLimits(ctx context.Context) {
	for s.Limits.Memory > 0 && ctx.Err() == nil {
		select {
		case <-time.After(250 * time.Millisecond):
			s.recordKills()
		case <-ctx.Done():
		}
	}
}

func (s *session) recordKills() {
	if kills := s.cgroup.MemoryKills(); kills > s.limits.kills {
		s.record.Add(store.Event{
			Kind: store.Kernel, Subject: fmt.Sprintf("out of memory: %s killed", processes(kills-s.limits.kills)), Verdict: action.Deny.String(), Rules: []string{"limit/memory"},
			Reason: "The jail reached its limit of " + s.limits.memory() + ", so the kernel killed the largest process.", Mend: "start nemesis with a larger --memory",
		})
		s.limits.kills = kills
	}
}

func (s *session) reportLimits() {
	if s.Limits.Memory > 0 {
		s.recordKills()
	}
	if s.limits.kills > 0 {
		s.warn("out of memory: the kernel killed %s at the limit of %s; give a larger --memory if the work needs it", processes(s.limits.kills), s.limits.memory())
	}
	if s.limits.sharesPids() && s.cgroup.RefusedForks() > 0 {
		s.warn("the limit of %d processes and threads was reached; give a larger --pids if the work needs it", s.limits.pids)
	}
}

func processes(n int) string {
	if n == 1 {
		return "1 process"
	}
	return fmt.Sprint(n, " processes")
}
