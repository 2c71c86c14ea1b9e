// Package inside is the two sides of a jail that run in its namespaces: the
// launcher and PID 1. Package jail describes them.
package inside

import (
	"os"
	"runtime"

	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts

	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

const selfExe = "/proc/self/exe"

func isContainerInit() bool {
	return len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != ""
}

// Only here can main be kept on the first thread, as libcontainer expects. During an exec
// from any other, /proc/PID/ns is empty for a moment, and the launcher would fail to enter.
func init() {
	if isContainerInit() {
		runtime.LockOSThread()
	}
}

// TakeRole must be the first call in main. If this process was started as a
// part of a jail, it plays that part and never returns.
func TakeRole() {
	switch {
	case isContainerInit():
		runContainerInit()
	case len(os.Args) == 2 && os.Args[0] == jail.LauncherName:
		os.Exit(runLauncher(os.Args[1]))
	case os.Getpid() == 1 && os.Getenv(jail.InitVariable) != "":
		os.Exit(runInit())
	}
}
