package kernel

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// userNamespaceBlocks are the settings that withhold user namespaces from
// unprivileged users, each with the value that does so.
var userNamespaceBlocks = []struct{ sysctl, value, mend string }{
	{"user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=10000`"},
	{"kernel/unprivileged_userns_clone", "0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
	{"kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor withholds them: run `sudo nemesis setup --system` once"},
}

// UserNamespaceMend says how to get user namespaces on a machine that has
// just refused one. It explains a failure and is no probe.
func UserNamespaceMend() string {
	for _, block := range userNamespaceBlocks {
		if value, err := os.ReadFile("/proc/sys/" + block.sysctl); err == nil && strings.TrimSpace(string(value)) == block.value {
			return block.mend
		}
	}
	return "run nemesis outside this container or sandbox, on Linux 5.12 or later"
}

// IsMachineRoot tells root from the root of some user namespace, who does not own the kernel's settings.
func IsMachineRoot() bool {
	var st unix.Stat_t
	return os.Geteuid() == 0 && unix.Stat("/proc/sys/kernel", &st) == nil && st.Uid == 0
}

// CountsProcessesPerNamespace reports whether RLIMIT_NPROC can limit one jail.
// It never binds root, and before Linux 5.14 it counts all of a user's processes.
func CountsProcessesPerNamespace() bool {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) == nil {
		_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor) // then it is 0.0
	}
	return !IsMachineRoot() && (major > 5 || major == 5 && minor >= 14)
}
