package helper

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
)

//go:embed system
var system embed.FS

// What `nemesis setup --system` writes.
const (
	installed  = "/usr/local/libexec/nemesis/" + protocol.Program
	unitDir    = "/etc/systemd/system/"
	socketUnit = protocol.Program + ".socket"
	daemonUnit = protocol.Program + ".service"
	profile    = "/etc/apparmor.d/nemesis"
)

// Step is one change to the system: a file to write or remove, or a command.
type Step struct {
	Path    string
	Content []byte // nil removes it
	Mode    fs.FileMode
	Command []string
}

func (s Step) String() string {
	switch {
	case s.Command != nil:
		return "run " + strings.Join(s.Command, " ")
	case s.Content == nil:
		return "remove " + s.Path
	}
	return "write " + s.Path
}

// PlanInstall changes nothing. skipped says what cannot be installed here, and why.
func PlanInstall() (steps []Step, skipped []error, err error) {
	source, err := jail.OwnProgram(protocol.Program)
	if err != nil {
		return nil, nil, err
	}
	program, err := os.ReadFile(source)
	if err != nil {
		return nil, nil, err
	}
	if hasSystemd() {
		// A helper that runs keeps its sessions, and ends by itself once it is idle.
		steps = append(changed(Step{Path: installed, Content: program, Mode: 0o755}, unit(socketUnit), unit(daemonUnit)),
			run("systemctl", "daemon-reload"), run("systemctl", "enable", "--quiet", "--now", socketUnit))
	} else {
		skipped = append(skipped, errors.New("the helper needs systemd, which does not run here; use `sudo nemesis shell` instead"))
	}
	if _, err := os.Stat("/proc/sys/kernel/apparmor_restrict_unprivileged_userns"); err == nil {
		self, err := os.Executable()
		if err == nil {
			err = onlyRootWrites(self)
		}
		if err != nil {
			return steps, append(skipped, fmt.Errorf("no AppArmor profile: %w; run `sudo make install`, and this command again from there", err)), nil
		}
		steps = append(append(steps, changed(Step{Path: profile, Content: Profile(self), Mode: 0o644})...), run("apparmor_parser", "--replace", profile))
	}
	return steps, skipped, nil
}

// PlanRemove lists the steps that undo [PlanInstall]. They stop the jails that the helper serves.
func PlanRemove() (steps []Step) {
	if exists(unitDir+socketUnit) && hasSystemd() {
		steps = append(steps, run("systemctl", "disable", "--quiet", "--now", socketUnit, daemonUnit))
	}
	if exists(profile) && exists("/sys/kernel/security/apparmor") {
		steps = append(steps, run("apparmor_parser", "--remove", profile))
	}
	for _, path := range []string{unitDir + socketUnit, unitDir + daemonUnit, profile, installed, filepath.Dir(installed)} {
		if exists(path) {
			steps = append(steps, Step{Path: path})
		}
	}
	if steps != nil && hasSystemd() {
		steps = append(steps, run("systemctl", "daemon-reload"))
	}
	return steps
}

// Profile is the AppArmor profile that lets the program at path make user namespaces.
func Profile(path string) []byte {
	template, _ := system.ReadFile("system/apparmor") // it is embedded
	var escaped strings.Builder
	for _, c := range []byte(path) {
		if c <= ' ' || strings.IndexByte(`"\*?[]{}^@,#`, c) >= 0 {
			fmt.Fprintf(&escaped, `\%03o`, c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return bytes.ReplaceAll(template, []byte("PROGRAM"), []byte(escaped.String()))
}

func unit(name string) Step {
	content, _ := system.ReadFile("system/" + name) // it is embedded
	return Step{Path: unitDir + name, Content: content, Mode: 0o644}
}

func run(command ...string) Step { return Step{Command: command} }

func changed(files ...Step) (steps []Step) {
	for _, file := range files {
		if old, err := os.ReadFile(file.Path); err != nil || !bytes.Equal(old, file.Content) {
			steps = append(steps, file)
		}
	}
	return steps
}

func hasSystemd() bool { return exists("/run/systemd/system") }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// onlyRootWrites keeps a profile from being granted to whatever a user puts at a path.
func onlyRootWrites(path string) error {
	for ; path != "/"; path = filepath.Dir(path) {
		var st unix.Stat_t
		if err := unix.Stat(path, &st); err != nil || st.Uid != 0 || st.Mode&0o002 != 0 || st.Mode&0o020 != 0 && st.Gid != 0 {
			return fmt.Errorf("others than root can change %s", path)
		}
	}
	return nil
}

// Apply carries the step out. A file is replaced whole or not at all.
func (s Step) Apply() error {
	switch {
	case s.Command != nil:
		if out, err := exec.Command(s.Command[0], s.Command[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", s.Command[0], err, bytes.TrimSpace(out))
		}
		return nil
	case s.Content == nil:
		return os.Remove(s.Path)
	}
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o755); err != nil {
		return err
	}
	if err := policy.SaveFile(s.Path, s.Content); err != nil {
		return err
	}
	return os.Chmod(s.Path, s.Mode)
}
