// Package helper is the user's side of nemesis-helper, the root program that
// attaches BPF programs to a jail's cgroup. Package service is the other side.
package helper

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// lineVariable names the descriptor on which a session under sudo reaches its helper.
const lineVariable = "NEMESIS_HELPER_FD"

// LeaveSudo starts this program again as the user who ran sudo, with their
// environment. With keepHelper, root first leaves a helper and a cgroup for the
// session. It returns nil only if this process is not root through sudo.
func LeaveSudo(keepHelper bool) error {
	uid, _ := strconv.Atoi(os.Getenv("SUDO_UID")) // without it, there is no such user
	if os.Geteuid() != 0 || uid <= 0 {
		return nil
	}
	account, err := user.LookupId(strconv.Itoa(uid))
	if err != nil { // then sudo's word for it must do
		account = &user.User{Gid: os.Getenv("SUDO_GID"), Username: os.Getenv("SUDO_USER")}
	}
	gid, err := strconv.Atoi(account.Gid)
	self, selfErr := os.Executable()
	env := userEnvironment(os.Environ(), environmentBeforeSudo(), account, ownedBy(os.Getenv("HOME"), uid))
	if err = errors.Join(err, selfErr); err == nil && keepHelper {
		var entry string
		entry, err = prepareSession(uid, gid)
		env = append(env, strings.Fields(entry)...)
	}
	if err == nil {
		err = errors.Join(syscall.Setgroups(groupsOf(account)), syscall.Setgid(gid), syscall.Setuid(uid))
	}
	if dir, gone := syscall.Getwd(); err == nil && gone == nil {
		_, err = os.Stat(dir + "/.")
	}
	if err == nil {
		err = fmt.Errorf("run %s: %w", self, syscall.Exec(self, os.Args, env))
	}
	return fmt.Errorf("under sudo, nemesis runs as the user who called it, and could not (%w); give that user access, or unset SUDO_UID to run as root", err)
}

func groupsOf(account *user.User) (gids []int) {
	names, _ := account.GroupIds() // then the user has no further groups
	for _, name := range names {
		if gid, err := strconv.Atoi(name); err == nil {
			gids = append(gids, gid)
		}
	}
	return gids
}

func ownedBy(path string, uid int) bool {
	var st unix.Stat_t
	return unix.Stat(path, &st) == nil && int(st.Uid) == uid
}

// environmentBeforeSudo has the user's PATH, XDG variables and keys, which sudo
// does not pass on. It is nil unless sudo started this process itself.
func environmentBeforeSudo() []string {
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	program, _ := os.Readlink(parent + "exe")
	content, err := os.ReadFile(parent + "environ")
	if name := filepath.Base(program); err != nil || name != "sudo" && !strings.HasPrefix(name, "sudo.") {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(content), "\x00"), "\x00")
}

// userEnvironment undoes what sudo sets by itself. What the user set on sudo's command line stays.
func userEnvironment(now, before []string, account *user.User, homeIsTheirs bool) []string {
	env := []string{"HOME=" + account.HomeDir, "USER=" + account.Username, "LOGNAME=" + account.Username}
	for _, entry := range now {
		name, _, _ := strings.Cut(entry, "=")
		switch {
		case name == "HOME" && !homeIsTheirs, slices.Contains([]string{"USER", "LOGNAME", "MAIL"}, name):
		case (name == "PATH" || name == "SHELL") && rootfs.Getenv(before, name) != "":
		default:
			before = append(before, entry)
		}
	}
	env = rootfs.Environment(nil, nil, append(env, before...))
	return slices.DeleteFunc(env, func(entry string) bool {
		return entry == "" || strings.HasPrefix(entry, "SUDO_") || strings.HasPrefix(entry, lineVariable+"=")
	})
}
