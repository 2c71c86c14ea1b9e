package kernel

import (
	"errors"
	"fmt"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// FileRules lists what stays possible under Landlock, beyond reading and
// executing whatever is mounted.
type FileRules struct {
	Writable []string // folders and files
	Devices  []string // may be written and controlled, but nothing is created there
	Sockets  []string // sockets of outside processes that accept connections
	// Streams are open descriptors that may be reopened through /proc, as
	// /dev/stdout does, with the access that they already have.
	Streams []int
	// Canary is a file that only Landlock prevents from being created.
	Canary string
}

// minLandlockABI is the first that can let files move between folders.
const minLandlockABI = 2

// RestrictFiles puts every thread of this process under Landlock, for good, and
// proves it on the canary. It returns the ABI in force, or
// errors.ErrUnsupported if the kernel has no usable Landlock.
func RestrictFiles(rules FileRules) (abi int, err error) {
	abi, err = ll.LandlockGetABIVersion()
	if err != nil || abi < minLandlockABI {
		return 0, fmt.Errorf("landlock: %w", errors.ErrUnsupported)
	}
	list := []landlock.Rule{landlock.RODirs("/"), landlock.RWFiles(rules.Devices...).WithIoctlDev()}
	for _, path := range rules.Writable {
		if isDir(path) {
			list = append(list, landlock.RWDirs(path).WithRefer())
		} else {
			list = append(list, landlock.RWFiles(path).WithIoctlDev())
		}
	}
	list = append(list, landlock.ROFiles(rules.Sockets...).WithResolveUnix())
	for _, fd := range rules.Streams {
		if rule, needed := streamRule(fd); needed {
			list = append(list, rule)
		}
	}
	if err := landlock.V9.BestEffort().RestrictPaths(list...); err != nil {
		return 0, fmt.Errorf("apply Landlock: %w", err)
	}
	if err := unix.Mknod(rules.Canary, unix.S_IFREG, 0); !errors.Is(err, unix.EACCES) {
		return 0, fmt.Errorf("landlock was applied but did not refuse %s", rules.Canary)
	}
	return abi, nil
}

func isDir(path string) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
}

// streamRule covers a descriptor that has a path. Landlock does not govern
// anonymous pipes, sockets and memory files, and refuses rules for them.
func streamRule(fd int) (rule landlock.Rule, needed bool) {
	path := fmt.Sprintf("/proc/self/fd/%d", fd)
	mode, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || isDir(path) || !landlockGoverns(path) {
		return nil, false
	}
	switch mode & unix.O_ACCMODE {
	case unix.O_RDONLY:
		return landlock.PathAccess(ll.AccessFSReadFile, path), true
	case unix.O_WRONLY:
		return landlock.PathAccess(ll.AccessFSWriteFile|ll.AccessFSTruncate, path), true
	}
	return landlock.PathAccess(ll.AccessFSReadFile|ll.AccessFSWriteFile|ll.AccessFSTruncate, path), true
}

// landlockGoverns asks the kernel whether it takes a rule for path.
func landlockGoverns(path string) bool {
	ruleset, _, err := landlock.V1.NewRulesetFD(landlock.ROFiles(path))
	if err != nil {
		return false
	}
	return unix.Close(ruleset) == nil
}
