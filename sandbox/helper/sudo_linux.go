package helper

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
)

// prepareSession returns the variable that leads to the helper.
func prepareSession(uid, gid int) (string, error) {
	group := cgroup.New(cgroup.Controllers, true)
	own, err := startChild(group.Dirs())
	if err != nil {
		group.Remove()
		return "", err
	}
	_ = group.Delegate(uid, gid) // the session says what it then lacks
	fd, err := unix.FcntlInt(own.Fd(), unix.F_DUPFD, 3)
	return fmt.Sprintf("%s=%d", lineVariable, fd), errors.Join(err, own.Close())
}
