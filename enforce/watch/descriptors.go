package watch

import (
	"os"
	"path"
	"runtime"
	"sync/atomic"
	"time"
)

// On macOS, kqueue takes a descriptor for each file of a watched folder, and a
// process that has run out of them could judge nothing. So all its watchers share
// an allowance, and what is past that is found by looking.

const allowance = 4096

var (
	descriptorPerFile = runtime.GOOS != "linux"
	spent             atomic.Int64
)

// afford charges for watching a folder, or one more file in one. It needs the mutex.
func (w *Watcher) afford(descriptors int) bool {
	if spent.Add(int64(descriptors)) > allowance {
		spent.Add(-int64(descriptors))
		return false
	}
	w.descriptors += descriptors
	return true
}

func (w *Watcher) affordFolder(name string) bool {
	if !descriptorPerFile {
		return true
	} else if spent.Load() >= allowance {
		return false
	}
	entries, _ := os.ReadDir(path.Join(w.Project, name)) // then watching it fails too
	return w.afford(1 + len(entries))
}

// affordFile is false if the folder of a new file must give its watch up.
func (w *Watcher) affordFile() (ok bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if ok = !descriptorPerFile || w.notify == nil || w.afford(1); !ok {
		w.blind = true
	}
	return ok
}

// Stir says that an agent is at work, so that a watcher which has to look does so soon.
func (w *Watcher) Stir() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.stirred = time.Now(); w.blind {
		w.nudge()
	}
}

// pause is the time between two looks, which take a tenth of the time at most. Where
// looking is the rule, it grows while no agent is at work, to spare the battery. It needs the mutex.
func (w *Watcher) pause(took time.Duration) time.Duration {
	pause := max(200*time.Millisecond, 10*took)
	if descriptorPerFile && !w.stale {
		return max(pause, min(time.Since(w.stirred)/4, time.Minute))
	}
	return pause
}
