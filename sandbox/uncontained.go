package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

// runUncontained is the hooks level. The command takes this process's place, so
// its terminal, signals and status are its own.
func runUncontained(o Options) (status int, err error) {
	if o.Timeout > 0 || o.NoDefaultHosts || o.Limits != (Limits{}) {
		return 0, errors.New("--timeout, --no-default-hosts, --memory, --cpus and --pids need a jail, which level hooks does not have; drop them")
	}
	set := slices.DeleteFunc(slices.Clone(o.Env), func(entry string) bool { return !strings.Contains(entry, "=") })
	env := rootfs.Environment(os.Environ(), []string{"*"}, append(set, "NEMESIS_LEVEL=hooks"))
	program, err := jail.FindProgram(o.Command[0], env)
	if err != nil {
		return 0, err
	}
	args := o.Command
	if o.Agent == nil {
		o.notice("level hooks: nothing is contained, and %q is no agent that nemesis can hook", filepath.Base(program))
		return 0, jail.ExecProgram(program, args, env)
	}
	machine, err := HostMachine()
	if err != nil {
		return 0, err
	}
	machine.Getenv = func(name string) string { return rootfs.Getenv(env, name) }
	hooked, err := machine.HookedCommand(o.Agent, args)
	if err != nil {
		return 0, err
	}
	o.notice("level hooks: the guard judges tool calls, but nothing is contained")
	return 0, jail.ExecProgram(program, hooked, env)
}
