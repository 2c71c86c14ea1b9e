package inside

// extern int nemesis_identity_errno;
import "C"

import (
	"fmt"
	"syscall"
)

// identityError reports the outcome of identity_linux.c.
func identityError() error {
	if errno := syscall.Errno(C.nemesis_identity_errno); errno != 0 {
		return fmt.Errorf("drop the jail's privileges: %w", errno)
	}
	return nil
}
