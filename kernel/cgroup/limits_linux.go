package cgroup

import (
	"errors"
	"fmt"
	"io/fs"
	"strconv"
)

// dir returns the folder with a controller's files, and whether they have v1's names.
func (g *Group) dir(controller Controller) (path string, legacy bool, err error) {
	if dir := g.dirs[controller]; dir != nil {
		return dir.Name(), true, nil
	}
	if err := g.missing[controller]; err != nil {
		return "", false, err
	}
	dir, err := g.Unified()
	if dir == nil {
		return "", false, err
	}
	return dir.Name(), false, nil
}

// LimitMemory counts swap too, so that a runaway is killed rather than left to thrash.
func (g *Group) LimitMemory(bytes int64) error {
	dir, legacy, err := g.dir(Memory)
	if err != nil {
		return err
	}
	size := strconv.FormatInt(bytes, 10)
	limit, swap, swapSize := "memory.max", "memory.swap.max", "0"
	if legacy {
		limit, swap, swapSize = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", size
	}
	if err := write(dir, limit, size); err != nil {
		return err
	}
	if err := write(dir, swap, swapSize); !errors.Is(err, fs.ErrNotExist) { // a kernel may not account for swap
		return err
	}
	return nil
}

// LimitCPUs takes a number of processors' worth of time.
func (g *Group) LimitCPUs(cpus float64) error {
	const period = 100_000 // in microseconds, and the default
	dir, legacy, err := g.dir(CPU)
	if quota := int64(cpus * period); err == nil && legacy {
		err = write(dir, "cpu.cfs_quota_us", fmt.Sprint(quota))
	} else if err == nil {
		err = write(dir, "cpu.max", fmt.Sprint(quota, period))
	}
	return err
}

// LimitPids allows n more processes and threads than the group now has.
func (g *Group) LimitPids(n int) error {
	dir, _, err := g.dir(Pids)
	if err != nil {
		return err
	}
	current, _ := strconv.Atoi(read(dir, "pids.current")) // if it is missing, so is the next
	return write(dir, "pids.max", strconv.Itoa(n+current))
}

// MemoryKills counts the processes that the kernel has killed for want of memory.
func (g *Group) MemoryKills() int {
	dir, _, err := g.dir(Memory)
	if err != nil {
		return 0
	}
	return max(counter(dir, "memory.events", "oom_kill"), counter(dir, "memory.oom_control", "oom_kill"))
}

// RefusedForks counts those that the limit on processes has refused.
func (g *Group) RefusedForks() int {
	dir, _, err := g.dir(Pids)
	if err != nil {
		return 0
	}
	return counter(dir, "pids.events", "max")
}

// Mend says how to get a cgroup that can be limited.
const Mend = "log in through systemd (before version 252, its user@.service also needs `Delegate=cpu memory pids`) or use `sudo nemesis shell`"
