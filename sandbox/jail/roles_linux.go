package jail

import (
	"os"

	_ "github.com/opencontainers/runc/libcontainer/nsenter" // enters the namespaces before Go starts
)

const (
	selfExe      = "/proc/self/exe"
	launcherName = "nemesis-launcher"
	// initVariable holds "UID GID", and marks PID 1. identity_linux.c reads it.
	initVariable = "NEMESIS_INIT"
)

// TakeRole must be the first call in main. If this process was started as a
// part of a jail, it plays that part and never returns.
func TakeRole() {
	switch {
	case len(os.Args) == 2 && os.Args[1] == "init" && os.Getenv("_LIBCONTAINER_INITPIPE") != "":
		runContainerInit()
	case len(os.Args) == 2 && os.Args[0] == launcherName:
		os.Exit(runLauncher(os.Args[1]))
	case os.Getpid() == 1 && os.Getenv(initVariable) != "":
		os.Exit(runInit())
	}
}
