package rootfs

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// systemPaths are mounted read-only where they exist. Most of /var and /nix/var
// is left out, since services keep their data and sockets there.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/opt",
	"/nix/store", "/nix/var/nix/profiles", "/gnu/store", "/run/current-system", "/snap",
	"/var/lib/dpkg", "/var/lib/rpm", "/var/lib/alternatives", "/var/lib/ca-certificates",
	"/var/cache/fontconfig",
}

// reservedPaths have a meaning of their own in the jail, so no host folder can
// take their place.
var reservedPaths = []string{"/etc", "/dev", "/dev/shm", "/run", "/tmp", "/var/tmp", "/usr", "/proc", "/sys"}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// RuntimeDir is the jail's XDG_RUNTIME_DIR.
func RuntimeDir(uid int) string { return fmt.Sprintf("/run/user/%d", uid) }

// privateSystem is what every jail has of its own. The launcher adds /proc,
// /sys and /dev/pts.
func privateSystem(uid int) Plan {
	plan := Plan{
		{Kind: Scratch, Path: "/tmp"},
		{Kind: Scratch, Path: "/var/tmp"},
		{Kind: Scratch, Path: "/run"},
		{Kind: Dir, Path: RuntimeDir(uid)},
		{Kind: Link, Path: "/var/run", Source: "../run"},
		{Kind: Scratch, Path: "/dev"},
		{Kind: Scratch, Path: "/dev/shm"},
		{Kind: ReadOnly, Path: hostEtc, Source: "/etc"},
	}
	for _, device := range devices {
		plan = append(plan, Mount{Kind: Device, Path: device, Source: device})
	}
	return plan
}

// mirrorEtc rebuilds dir, which is /etc or a folder in it, around the steps
// that lie there. A read-only mount of /etc would have no place for new files,
// and an overlay is refused wherever /etc has mounts of its own, as in a
// container. A link costs a tenth of a mount, so the top level is links.
func mirrorEtc(host Host, dir string, steps Plan) (Plan, error) {
	entries, err := host.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var plan Plan
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		below := slices.DeleteFunc(slices.Clone(steps), func(m Mount) bool { return !Within(m.Path, path) })
		switch {
		case slices.ContainsFunc(below, func(m Mount) bool { return m.Path == path }):
		case slices.ContainsFunc(below, func(m Mount) bool { return m.Kind == File }):
			inner, err := mirrorEtc(host, path, below)
			if err != nil {
				return nil, err
			}
			plan = append(plan, inner...)
		case dir != "/etc":
			if trail, err := Resolve(host, path); err == nil {
				plan = append(plan, Mount{Kind: ReadOnly, Path: path, Source: trail.Real})
			}
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := host.Readlink(path); err == nil {
				plan = append(plan, Mount{Kind: Link, Path: path, Source: target})
			}
		case len(below) > 0:
			plan = append(plan, Mount{Kind: ReadOnly, Path: path, Source: path})
		default:
			plan = append(plan, Mount{Kind: Link, Path: path, Source: filepath.Join(hostEtc, entry.Name())})
		}
	}
	return plan, nil
}
