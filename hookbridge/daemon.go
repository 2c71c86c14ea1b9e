package hookbridge

import (
	"errors"
	"os"
	"path"
	"strconv"
	"syscall"
)

// Folders returns the user's home, and nemesis's folders for config and state.
// As the XDG specification requires, a relative path in a variable is ignored.
func Folders() (home, config, state string, err error) {
	if home = os.Getenv("HOME"); !path.IsAbs(home) || path.Clean(home) == "/" {
		return "", "", "", errors.New("HOME does not name a folder of your own; set it to one")
	}
	xdg := func(variable, fallback string) string {
		if dir := os.Getenv(variable); path.IsAbs(dir) {
			return path.Join(dir, "nemesis")
		}
		return path.Join(home, fallback, "nemesis")
	}
	return path.Clean(home), xdg("XDG_CONFIG_HOME", ".config"), xdg("XDG_STATE_HOME", ".local/state"), nil
}

// DaemonDir is the daemon's folder in the state folder.
const DaemonDir = "daemon"

// DaemonFile is the path of the daemon's socket, lock or the like. Another home or config has another daemon.
func DaemonFile(home, config, state, extension string) string {
	hash := uint32(2166136261) // FNV-1a
	for _, c := range []byte(home + "\x00" + config) {
		hash = (hash ^ uint32(c)) * 16777619
	}
	return state + "/" + DaemonDir + "/" + strconv.FormatUint(uint64(hash), 16) + "." + extension
}

// Identity differs for each build of the program at a path.
func Identity(program string) string {
	info, err := os.Stat(program)
	if err != nil {
		return "none"
	}
	return strconv.FormatInt(info.Size(), 10) + " " + strconv.FormatInt(info.ModTime().UnixNano(), 10)
}

// FileView differs between processes to which a path may mean different files.
func FileView() string {
	namespace, _ := os.Readlink("/proc/self/ns/mnt") // only Linux has several
	return "view " + namespace
}

// CallVerb opens a request to the daemon that is a tool call.
const CallVerb = "call"

// Preamble comes first in each request to the daemon: the verb, the identity of
// the caller's nemesis, its view of files, and further fields, each ended by a
// NUL. An empty field ends it. For a call, those are the folder and the environment.
func Preamble(verb, program string, fields ...string) []byte {
	var preamble []byte
	for _, field := range append([]string{verb, Identity(program), FileView()}, fields...) {
		if field != "" {
			preamble = append(append(preamble, field...), 0)
		}
	}
	return append(preamble, 0)
}

// ShortPath calls use with a name for a socket that fits an address. For a long
// path it changes folder meanwhile, so no other goroutine may depend on that.
func ShortPath(socket string, use func(name string) error) error {
	const longest = 100 // macOS takes 103 bytes
	if len(socket) <= longest {
		return use(socket)
	}
	here, err := os.Open(".")
	if err != nil {
		return err
	}
	defer here.Close()
	if err := os.Chdir(path.Dir(socket)); err != nil {
		return err
	}
	return errors.Join(use(path.Base(socket)), here.Chdir())
}

// Dial connects to a Unix socket.
func Dial(address string) (int, error) {
	socket, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return -1, err
	}
	syscall.CloseOnExec(socket)
	if err := ShortPath(address, func(name string) error { return syscall.Connect(socket, &syscall.SockaddrUnix{Name: name}) }); err != nil {
		_ = syscall.Close(socket)
		return -1, err
	}
	return socket, nil
}

func askDaemon(program string, request []byte, waiting func()) (Answer, error) {
	home, config, state, err := Folders()
	if err != nil {
		return Answer{}, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return Answer{}, err
	}
	socket, err := Dial(DaemonFile(home, config, state, "sock"))
	if err != nil {
		return Answer{}, err
	}
	// A daemon that is stuck must leave time to decide without it.
	patience := syscall.NsecToTimeval(int64(DecisionTimeout + DecisionTimeout/10))
	_ = syscall.SetsockoptTimeval(socket, syscall.SOL_SOCKET, syscall.SO_RCVTIMEO, &patience)
	_ = syscall.SetsockoptTimeval(socket, syscall.SOL_SOCKET, syscall.SO_SNDTIMEO, &patience)
	return Exchange(socket, append(Preamble(CallVerb, program, append([]string{dir}, os.Environ()...)...), request...), waiting)
}
