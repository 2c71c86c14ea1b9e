// Package rootfs works out what the agent sees on disk. It only reads the host,
// through [Host], and returns steps for the launcher to carry out.
package rootfs

import (
	"slices"
	"strings"
)

// Places that exist only in the jail.
const (
	// OwnDir holds nemesis's files. It is read-only, and cannot be renamed.
	OwnDir = "/.nemesis"
	// Vault is a folder that nothing in the jail can enter.
	Vault = OwnDir + "/vault"
	// hostEtc is where the host's /etc is mounted. It is as deep as /etc, so
	// that relative links such as os-release still lead to the right place.
	hostEtc = "/.etc"
)

// Kind is what a step puts at its path.
type Kind uint8

// The kinds of step.
const (
	ReadOnly Kind = iota // the host's Source
	Writable             // the host's Source
	Private              // the host's Source, writable and nemesis's own: mount points may be made in it
	Device               // the host's device Source
	Scratch              // an empty, writable tmpfs
	Dir                  // an empty folder
	Link                 // a symbolic link to Source
	File                 // a read-only file that holds Content
	Socket               // a listening socket, handed to the supervisor
	Hide                 // over a file, a note that holds Content; over a folder, nothing
	Freeze               // what is there already, made read-only
	Redirect             // over a file, a symbolic link to Source
	Pin                  // the folder that is there already, kept from being renamed or removed
)

// Mount is one step of a plan. No parent in Path or in a host Source is a
// symbolic link.
type Mount struct {
	Kind    Kind
	Path    string
	Source  string
	Content string
	// Create says that Path does not exist yet. It is never set below a
	// folder of the user's.
	Create bool
}

// showsHost reports whether the step brings a host path into the jail.
func (m Mount) showsHost() bool { return m.Kind <= Device }

// Plan is a list of steps, parents before their children.
type Plan []Mount

// Within reports whether path is dir or lies below it. Both must be clean.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

// WithinAny is [Within] for any of dirs.
func WithinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return Within(path, dir) })
}

// top returns the mount that a path in the jail lies on.
func (p Plan) top(path string) (Mount, bool) {
	for _, m := range slices.Backward(p) {
		if (m.showsHost() || m.Kind == Scratch || m.Kind == Hide) && Within(path, m.Path) {
			return m, true
		}
	}
	return Mount{}, false
}

// Paths lists the paths of the steps of the given kinds.
func (p Plan) Paths(kinds ...Kind) []string {
	var paths []string
	for _, m := range p {
		if slices.Contains(kinds, m.Kind) {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// Sources lists the host's paths that the steps show.
func (p Plan) Sources() (paths []string) {
	for _, m := range p {
		if m.showsHost() {
			paths = append(paths, m.Source)
		}
	}
	return paths
}

// sort puts parents first, and keeps the order of steps at one path.
func (p Plan) sort() {
	slices.SortStableFunc(p, func(a, b Mount) int { return strings.Compare(a.Path, b.Path) })
}
