package sandbox

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/sandbox/ports"
)

// Running describes a jail that runs now.
type Running struct {
	Session string          `json:"session"`
	PID     int             `json:"pid"`
	Project string          `json:"project"`
	Agent   string          `json:"agent"`
	Level   string          `json:"level"`
	Started time.Time       `json:"started"`
	Ports   []ports.Mapping `json:"ports,omitempty"`
}

// A supervisor keeps a lock on its file in this folder, so one that was killed is known by that.
func runningDir(state string) string { return filepath.Join(state, "jails") }

// announcement is that file.
type announcement struct{ file *os.File }

// announce returns one that does nothing, if the file cannot be made.
func announce(state string, r Running) announcement {
	_ = os.MkdirAll(runningDir(state), 0o700)
	file, err := os.CreateTemp(runningDir(state), ".new-")
	if err != nil {
		return announcement{}
	}
	a, path := announcement{file}, filepath.Join(runningDir(state), r.Session)
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	a.update(r)
	_ = os.Rename(file.Name(), path)
	return a
}

func (a announcement) update(r Running) {
	content, _ := json.Marshal(r) // plain values always encode
	_, _ = a.file.WriteAt(content, 0)
}

// Jails lists those that run, oldest first.
func Jails(dirs policy.Dirs) (jails []Running) {
	entries, _ := os.ReadDir(runningDir(dirs.State))
	for _, entry := range entries {
		file, err := os.Open(filepath.Join(runningDir(dirs.State), entry.Name()))
		if err != nil {
			continue
		}
		var r Running
		if entry.Name()[0] != '.' && syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
			_ = os.Remove(file.Name())
		} else if json.NewDecoder(file).Decode(&r) == nil {
			jails = append(jails, r)
		}
		_ = file.Close()
	}
	slices.SortFunc(jails, func(a, b Running) int { return a.Started.Compare(b.Started) })
	return jails
}
