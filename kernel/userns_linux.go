package kernel

import (
	"os"
	"strings"
)

// userNamespaceBlocks are the settings that withhold user namespaces from
// unprivileged users, each with the value that does so.
var userNamespaceBlocks = []struct{ sysctl, value, mend string }{
	{"user/max_user_namespaces", "0", "run `sudo sysctl user.max_user_namespaces=10000`"},
	{"kernel/unprivileged_userns_clone", "0", "run `sudo sysctl kernel.unprivileged_userns_clone=1`"},
	{"kernel/apparmor_restrict_unprivileged_userns", "1", "AppArmor withholds them: give nemesis the profile in docs/jail.md"},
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
