package inside

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"
)

// limited has spawn start the command under its limits, which must not end PID 1.
func (p *pid1) limited(spawn func() error) error {
	// The count is of this user namespace, and so includes PID 1's threads.
	const reserve = 32
	threads, _ := os.ReadDir("/proc/self/task") // then the command has a few fewer
	var inherited unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_NPROC, &inherited); err != nil {
		return err
	}
	command := min(uint64(p.Pids+len(threads)), inherited.Max)
	own := min(command+reserve, inherited.Max)
	if p.Pids > 0 {
		if err := unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: command, Max: own}); err != nil {
			return fmt.Errorf("limit the processes: %w", err)
		}
	}
	if err := spawn(); err != nil {
		return err
	}
	if p.LimitsMemory {
		// Even if its memory is spread over many small processes, one of them is to be killed.
		_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", p.child), []byte("500"), 0) // it may have ended
	}
	if p.Pids > 0 {
		_ = unix.Prlimit(p.child, unix.RLIMIT_NPROC, &unix.Rlimit{Cur: command, Max: command}, nil) // as above
		return unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{Cur: own, Max: own})
	}
	return nil
}

// spareThreads leaves Go idle threads. It aborts if it cannot make one, and a
// fork bomb takes all that the cgroup allows.
func spareThreads() {
	const spare = 3
	var locked, done sync.WaitGroup
	locked.Add(spare)
	for range spare {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}
