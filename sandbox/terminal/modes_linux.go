package terminal

import (
	"errors"

	"golang.org/x/sys/unix"
)

const (
	getModes = unix.TCGETS
	setModes = unix.TCSETS
)

// Raw returns modes that pass every byte through, as cfmakeraw does.
func Raw(modes unix.Termios) unix.Termios {
	modes.Iflag &^= unix.IGNBRK | unix.BRKINT | unix.PARMRK | unix.ISTRIP | unix.INLCR | unix.IGNCR | unix.ICRNL | unix.IXON
	modes.Oflag &^= unix.OPOST
	modes.Lflag &^= unix.ECHO | unix.ECHONL | unix.ICANON | unix.ISIG | unix.IEXTEN
	modes.Cc[unix.VMIN], modes.Cc[unix.VTIME] = 1, 0
	return modes
}

// Rescue puts modes back on a terminal that a killed supervisor left raw. If
// the shell has set modes of its own since, it changes nothing.
func Rescue(fd int, modes unix.Termios) {
	raw := Raw(modes)
	if now, err := unix.IoctlGetTermios(fd, getModes); err == nil && now.Lflag == raw.Lflag && now.Iflag == raw.Iflag {
		_ = unix.IoctlSetTermios(fd, setModes, &modes) // nobody is left to tell
	}
}

// drain is tcdrain.
func drain(fd int) error {
	for {
		if err := unix.IoctlSetInt(fd, unix.TCSBRK, 1); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
