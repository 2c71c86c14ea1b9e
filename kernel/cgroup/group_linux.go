// Package cgroup makes a session's cgroup, on a v2 or hybrid host, and limits it.
package cgroup

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const prefix = "nemesis-"

// Controller is a kind of limit.
type Controller string

// The controllers. The unified hierarchy has the empty name, as in /proc/self/cgroup.
const (
	Memory  Controller = "memory"
	CPU     Controller = "cpu"
	Pids    Controller = "pids"
	unified Controller = ""
)

// Group has a folder in the unified hierarchy, and one for each controller that
// a v1 hierarchy has. It holds a lock on each; one without a lock is a leftover.
type Group struct {
	dirs map[Controller]*os.File
	// missing says why a folder or a controller could not be had.
	missing map[Controller]error
}

// New makes as much of a group as this machine allows, after removing those
// that killed sessions left. It lies below the caller's own cgroup, so that the
// caller's limits keep applying. Where that gives no folder or not the
// controllers, insist lets it move the caller into a scope of systemd's, or use
// a folder beside the caller's.
func New(controllers []Controller, insist bool) *Group {
	g := &Group{dirs: map[Controller]*os.File{}, missing: map[Controller]error{}}
	own, err := membership("self")
	var modern []Controller
	for _, controller := range controllers {
		if parent, legacy := own[controller]; legacy {
			g.add(controller, parent)
		} else {
			modern = append(modern, controller)
		}
	}
	parent := own[unified]
	if err == nil {
		parent, err = chooseParent(parent, modern, insist)
	}
	if g.missing[unified] = err; parent != "" {
		g.add(unified, parent)
	}
	for _, controller := range modern {
		if g.dirs[unified] == nil || !offers(g.dirs[unified].Name(), controller) {
			g.missing[controller] = cmp.Or(err, g.missing[unified], fmt.Errorf("the %s controller is not delegated to %s", controller, parent))
		}
	}
	return g
}

func (g *Group) add(hierarchy Controller, parent string) {
	if g.missing[hierarchy] = writable(parent); g.missing[hierarchy] != nil {
		return
	}
	removeLeftovers(parent)
	for {
		path := filepath.Join(parent, uniqueName())
		if g.missing[hierarchy] = os.Mkdir(path, 0o755); g.missing[hierarchy] != nil {
			return
		}
		dir, err := lockDir(path)
		switch {
		case err == nil:
			g.dirs[hierarchy] = dir
			return
		// Another session may take it for a leftover until it is locked.
		case !errors.Is(err, os.ErrNotExist) && !errors.Is(err, unix.EWOULDBLOCK):
			g.missing[hierarchy] = errors.Join(err, os.Remove(path))
			return
		}
	}
}

func uniqueName() string { return prefix + strings.ToLower(rand.Text()[:12]) }

func writable(dir string) error {
	if err := unix.Access(dir, unix.W_OK); err != nil {
		return fmt.Errorf("%s is not delegated to you", dir)
	}
	return nil
}

// Unified returns the folder that BPF programs attach to, or why there is none.
func (g *Group) Unified() (*os.File, error) { return g.dirs[unified], g.missing[unified] }

// Dirs returns every folder.
func (g *Group) Dirs() []*os.File { return slices.Collect(maps.Values(g.dirs)) }

// Start has start make a process that is born in the group. Moving one that
// runs would take 5 to 20 ms, in which it could fork.
func (g *Group) Start(attr *syscall.SysProcAttr, start func() error) (err error) {
	if dir := g.dirs[unified]; dir != nil {
		attr.UseCgroupFD, attr.CgroupFD = true, int(dir.Fd())
	}
	// A v1 hierarchy takes one thread, at once, and a child inherits from its thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for hierarchy, dir := range g.dirs {
		if hierarchy == unified {
			continue
		}
		if err := write(dir.Name(), "tasks", "0"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, write(filepath.Dir(dir.Name()), "tasks", "0")) }()
	}
	return start()
}

// Remove deletes the group, whose processes must have ended. What it cannot, a later session does.
func (g *Group) Remove() {
	for hierarchy, dir := range g.dirs {
		_ = RemoveTree(dir.Name())
		_ = dir.Close()
		g.missing[hierarchy] = os.ErrClosed
	}
	clear(g.dirs)
}

// RemoveTree removes a cgroup and those below it, if none has a process.
func RemoveTree(path string) error {
	err := unix.Rmdir(path)
	if errors.Is(err, unix.EBUSY) && !populated(path) {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			if entry.IsDir() {
				_ = RemoveTree(filepath.Join(path, entry.Name())) // the next call says so
			}
		}
		err = unix.Rmdir(path)
	}
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}

// populated sees below path only in the unified hierarchy.
func populated(path string) bool {
	return counter(path, "cgroup.events", "populated") != 0 || read(path, "cgroup.procs") != ""
}

func removeLeftovers(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) || strings.HasSuffix(entry.Name(), ".scope") || strings.HasSuffix(entry.Name(), ".service") {
			continue
		}
		if dir, err := lockDir(filepath.Join(parent, entry.Name())); err == nil {
			_ = RemoveTree(dir.Name()) // if it is still emptying, the next run gets it
			_ = dir.Close()
		}
	}
}

func lockDir(path string) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Stat(path)
	}
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return dir, nil
}
