package cgroup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	systemd "github.com/coreos/go-systemd/v22/dbus"
	"github.com/godbus/dbus/v5"
)

// leaf is where the supervisor moves in a cgroup of its own: one that has a
// process can give no controller to its children.
const leaf = prefix + "supervisor"

// chooseParent finds a folder of the unified hierarchy to make a group in. With
// an error, it may still return one that lacks the controllers.
func chooseParent(own string, controllers []Controller, insist bool) (string, error) {
	above := filepath.Dir(own)
	_, notTop := os.Stat(filepath.Join(own, "cgroup.type"))
	switch {
	case filepath.Base(own) == leaf && writable(above) == nil:
		return enable(above, controllers), nil
	case writable(own) == nil && (controllers == nil || errors.Is(notTop, os.ErrNotExist)):
		return enable(own, controllers), nil
	case !insist:
		return own, nil
	}
	scope, err := enterScope()
	if err == nil && controllers != nil {
		err = enterLeaf(scope)
	}
	switch {
	case err == nil:
		return enable(scope, controllers), nil
	case read(above, "cgroup.controllers") != "" && writable(above) == nil:
		return enable(above, controllers), nil
	case writable(own) != nil:
		return "", err
	}
	return own, err
}

// enable gives dir's children those of the controllers that it can.
func enable(dir string, controllers []Controller) string {
	for _, controller := range controllers {
		_ = write(dir, "cgroup.subtree_control", "+"+string(controller)) // the group looks at what it got
	}
	return dir
}

func enterLeaf(dir string) error {
	if err := os.Mkdir(filepath.Join(dir, leaf), 0o755); err != nil {
		return err
	}
	return write(filepath.Join(dir, leaf), "cgroup.procs", "0")
}

// enterScope has systemd move this process into a new cgroup that it delegates, and removes once it is empty.
func enterScope() (dir string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	manager, err := dialManager(ctx)
	if err != nil {
		return "", err
	}
	defer manager.Close()
	property := func(name string, value any) systemd.Property {
		return systemd.Property{Name: name, Value: dbus.MakeVariant(value)}
	}
	name, done := uniqueName()+".scope", make(chan string, 1)
	if _, err := manager.StartTransientUnitContext(ctx, name, "fail", []systemd.Property{
		systemd.PropDescription("nemesis shell"), systemd.PropPids(uint32(os.Getpid())), property("Delegate", true), property("CollectMode", "inactive-or-failed"),
	}, done); err != nil {
		return "", fmt.Errorf("systemd gives no cgroup: %w", err)
	}
	select {
	case <-done:
	case <-ctx.Done():
	}
	own, err := membership("self")
	if err == nil && filepath.Base(own[unified]) != name {
		err = errors.New("systemd could not move nemesis into a cgroup of its own")
	}
	return own[unified], err
}

// dialManager reaches the user's systemd, or for root the system's: over the
// bus, or where there is none, over the manager's own socket.
func dialManager(ctx context.Context) (*systemd.Conn, error) {
	uid := strconv.Itoa(os.Geteuid())
	bus, private := "/run/user/"+uid+"/bus", "/run/user/"+uid+"/systemd/private"
	if uid == "0" {
		bus, private = "/run/dbus/system_bus_socket", "/run/systemd/private"
	}
	if _, err := os.Stat(private); err != nil {
		return nil, errors.New("no systemd runs for you that could delegate a cgroup")
	}
	dial := func(socket string) (*systemd.Conn, error) {
		return systemd.NewConnection(func() (*dbus.Conn, error) {
			conn, err := dbus.Dial("unix:path="+socket, dbus.WithContext(ctx))
			if err != nil {
				return nil, err
			}
			if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(uid)}); err == nil && socket == bus {
				err = conn.Hello()
			}
			if err != nil {
				return nil, errors.Join(err, conn.Close())
			}
			return conn, nil
		})
	}
	manager, err := dial(bus)
	if err != nil {
		manager, err = dial(private)
	}
	if err != nil {
		return nil, fmt.Errorf("reach systemd: %w", err)
	}
	return manager, nil
}
