package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// packages are unpacked with what they depend on. No script of theirs runs, so the folder root stands in for those.
var packages = []string{
	"base-files", "coreutils", "dash", "dbus", "dbus-user-session", "diffutils", "findutils", "git", "grep", "kmod", "libc-bin", "libpam-modules",
	"libpam-systemd", "mount", "sed", "sudo", "systemd", "util-linux",
}

func command(dir string, args ...string) (string, error) {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// build makes the disk in dir, and returns it with the image of each kernel.
func build(dir, bin, only string) (disk string, images map[string]string, err error) {
	root, debs := filepath.Join(dir, "root"), filepath.Join(dir, "debs")
	releases, err := download(debs)
	if err != nil {
		return "", nil, err
	}
	files, _ := filepath.Glob(debs + "/*.deb") // the pattern is valid
	var unpacking errgroup.Group
	unpacking.SetLimit(runtime.NumCPU())
	for _, file := range files {
		unpacking.Go(func() error {
			_, err := command(dir, "dpkg-deb", "--extract", file, root)
			return err
		})
	}
	if err := errors.Join(unpacking.Wait(), os.WriteFile(root+"/etc/only", []byte(only), 0o644)); err != nil {
		return "", nil, err
	}
	disk, images = filepath.Join(dir, "disk"), map[string]string{}
	steps := [][]string{
		{"rm", "-r", root + "/etc/pam.d"},
		{"cp", "-r", "integration/guest/root/.", root},
		{"mkdir", "-p", root + "/usr/local/lib", root + "/home/dev"},
		{"touch", root + "/etc/machine-id", root + "/etc/hosts"},
		{"cp", "-r", bin, root + "/usr/local/bin"},
		{"go", "build", "-o", root + "/usr/local/bin", "./integration/testdata/probe"},
		{"go", "test", "-c", "-tags", "guest", "-o", root + "/usr/local/lib/integration.test", "./integration"},
		{"chmod", "-R", "go=u-w", root + "/usr/local", root + "/etc"},
		{"chmod", "4755", root + "/usr/bin/sudo"},
		{"chmod", "1777", root + "/tmp", root + "/var/tmp"},
	}
	for series, release := range releases {
		images[series], steps = root+"/boot/vmlinuz-"+release, append(steps, []string{"/sbin/depmod", "--basedir", root, release})
	}
	// In a user namespace, the user's files are root's.
	steps = append(steps, []string{"unshare", "--map-root-user", "/sbin/mke2fs", "-q", "-t", "ext4", "-d", root, disk, "3G"})
	for _, step := range steps {
		if _, err := command(".", step...); err != nil {
			return "", nil, err
		}
	}
	return disk, images, nil
}

// download returns the release of each series of kernel.
func download(dir string) (releases map[string]string, err error) {
	if err := os.MkdirAll(dir+"/partial", 0o755); err != nil {
		return nil, err
	}
	releases = map[string]string{}
	var images []string
	for series, name := range kernels {
		out, _ := command(dir, "apt-cache", "depends", "--important", name) // then it names none
		_, release, found := strings.Cut(strings.TrimSpace(out), " linux-image-")
		if !found || !strings.HasPrefix(release, series+".") {
			return nil, fmt.Errorf("apt knows no Linux %s as %s; use Debian 12's sources, and run apt-get update", series, name)
		}
		releases[series], images = release, append(images, "linux-image-"+release)
	}
	apt := []string{"apt-get", "-qq", "-o", "APT::Sandbox::User=root", "-o", "Debug::NoLocking=1"}
	if _, err := command(dir, slices.Concat(apt, []string{"download"}, images)...); err != nil {
		return nil, err
	}
	_, err = command(dir, slices.Concat(apt, []string{
		"-o", "Dir::State::status=/dev/null", "-o", "Dir::Cache=" + dir, "-o", "Dir::Cache::archives=" + dir, "install", "--download-only", "--no-install-recommends",
	}, packages)...)
	return releases, err
}
