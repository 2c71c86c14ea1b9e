package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// HostMachine is this one, for agents that run outside a jail.
func HostMachine() (install.Machine, error) {
	dirs, err := policy.UserDirs()
	if err != nil {
		return install.Machine{}, err
	}
	m := install.Machine{User: agents.User{Home: dirs.Home, Getenv: os.Getenv}, OS: runtime.GOOS, Read: install.ReadFile}
	if dir, err := os.Getwd(); err == nil && state.CanBeProject(enforce.ProjectOf(dir, dirs.Home), dirs.Home) {
		m.WorkDir, m.Project = rootfs.RealPath(dir), enforce.ProjectOf(dir, dirs.Home)
	}
	m.Bridge, err = jail.OwnProgram("nemesis-hook")
	// A package manager's link stays when the next version comes, and the folder that it leads to does not.
	if link, missing := exec.LookPath("nemesis-hook"); missing == nil && filepath.IsAbs(link) && rootfs.RealPath(link) == m.Bridge && (m.Project == "" || !rootfs.Within(link, m.Project)) {
		m.Bridge = link
	}
	return m, err
}
