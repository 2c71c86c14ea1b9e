package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/grant"
)

// Access is something of the machine's that a jail can be given, at a price.
type Access struct {
	// Price says what it gives away.
	Price string
	// find returns the files to show, and the variables to set.
	find func() (paths, env []string, err error)
}

// Accesses has them by name.
var Accesses = map[string]Access{
	"docker": {"with Docker's socket, the jail can read and change all that Docker can, which is usually the whole machine, and containers are outside its network rules", findDocker},
	"gpu":    {"with the GPU, the jail can attack its driver in the kernel, and may read what other programs have left in its memory", func() (_, _ []string, _ error) { return findGPUs("/dev") }},
}

// CheckAccess refuses a name that is not one of them.
func CheckAccess(name string) error {
	if _, known := Accesses[name]; !known {
		return errors.New("give docker or gpu")
	}
	return nil
}

// withAccess adds the files of those that are granted, and returns their variables. It names the price at every start.
func withAccess(o Options, grants []grant.Grant) (_ Options, set []string, _ error) {
	for _, name := range slices.Sorted(maps.Keys(Accesses)) {
		flagged := slices.Contains(o.Access, name)
		if !flagged && !slices.ContainsFunc(grants, grant.Grant{Kind: grant.Access, Value: name}.Same) {
			continue
		}
		switch paths, env, err := Accesses[name].find(); {
		case err != nil && flagged:
			return o, nil, fmt.Errorf("--allow-access %s: %w", name, err)
		case err != nil:
			o.notice("the grant of %s is passed over: %v", name, err)
		default:
			o.Write, set = slices.Concat(o.Write, paths), append(set, env...)
			o.warn("%s", Accesses[name].Price)
		}
	}
	return o, set, nil
}

func findDocker() (paths, env []string, err error) {
	places := []string{"/var/run/docker.sock", filepath.Join(os.Getenv("XDG_RUNTIME_DIR"), "docker.sock")}
	if host := os.Getenv("DOCKER_HOST"); host != "" {
		places = []string{strings.TrimPrefix(host, "unix://")}
	}
	for _, path := range places {
		if info, err := os.Stat(path); filepath.IsAbs(path) && err == nil && info.Mode()&fs.ModeSocket != 0 {
			return []string{path}, []string{"DOCKER_HOST=unix://" + path}, nil
		}
	}
	return nil, nil, errors.New("Docker has no socket here; start it, or set DOCKER_HOST to unix://PATH") //nolint:staticcheck // a name
}

// findGPUs leaves out the devices that drive the screen.
func findGPUs(dev string) (paths, env []string, err error) {
	for _, pattern := range []string{"nvidia[0-9]*", "nvidiactl", "nvidia-uvm*", "dri/renderD*", "kfd", "dxg"} {
		found, _ := filepath.Glob(filepath.Join(dev, pattern)) // the patterns are valid
		paths = append(paths, found...)
	}
	if paths == nil {
		err = errors.New("this machine has no GPU device; load its driver")
	}
	if chosen, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set {
		env = append(env, "CUDA_VISIBLE_DEVICES="+chosen)
	}
	return paths, env, err
}
