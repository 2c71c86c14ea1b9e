package cgroup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const mountPoint = "/sys/fs/cgroup"

// membership returns a process's folder in the unified hierarchy, and in the v1 hierarchy of each controller that has one.
func membership(pid string) (map[Controller]string, error) {
	table, err := os.ReadFile("/proc/" + pid + "/cgroup")
	dirs := map[Controller]string{}
	for line := range strings.Lines(string(table)) {
		fields := append(strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3), "", "")
		for name := range strings.SplitSeq(fields[1], ",") {
			if controller := Controller(name); slices.Contains([]Controller{Memory, CPU, Pids}, controller) {
				dirs[controller] = filepath.Join(mountPoint, name, fields[2])
			}
		}
		for _, mount := range []string{mountPoint, mountPoint + "/unified"} {
			var fs unix.Statfs_t
			if fields[0] == "0" && unix.Statfs(mount, &fs) == nil && fs.Type == unix.CGROUP2_SUPER_MAGIC {
				dirs[unified] = filepath.Join(mount, fields[2])
				break
			}
		}
	}
	if err == nil && dirs[unified] == "" {
		err = errors.New("cgroup v2 is not mounted")
	}
	return dirs, err
}

// read returns "" for a file that cannot be read.
func read(dir, name string) string {
	content, _ := os.ReadFile(filepath.Join(dir, name))
	return strings.TrimSpace(string(content))
}

func write(dir, name, value string) error {
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(value)
	return errors.Join(err, file.Close())
}

// counter reads one line of a file of keys and numbers.
func counter(dir, name, key string) int {
	for line := range strings.Lines(read(dir, name)) {
		if value, found := strings.CutPrefix(strings.TrimSpace(line), key+" "); found {
			n, _ := strconv.Atoi(value)
			return n
		}
	}
	return 0
}

func offers(dir string, controller Controller) bool {
	return slices.Contains(strings.Fields(read(dir, "cgroup.controllers")), string(controller))
}
