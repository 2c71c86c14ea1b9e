package kernel

import (
	"os"
	"strings"
)

// HostSockets lists the paths that Unix sockets are bound to in this network
// namespace.
func HostSockets() ([]string, error) {
	table, err := os.ReadFile("/proc/net/unix")
	var paths []string
	for line := range strings.Lines(string(table)) {
		if _, path, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /"); named {
			paths = append(paths, "/"+path)
		}
	}
	return paths, err
}
