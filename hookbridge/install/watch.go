package install

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// What the guard needs in order to protect the hooks.

// Files lists those that the hook needs here.
func (p Place) Files() (paths []string) {
	for _, f := range setups[p.Agent].files(p) {
		paths = append(paths, p.path(f.name))
	}
	return paths
}

// Files returns a function that lists the files in the ledger, by their names and by where those lead. It is cheap while nothing changes.
func (l Ledger) Files() func() []string {
	var mutex sync.Mutex
	var changed time.Time
	var paths []string
	return func() []string {
		const tick = time.Second // within which a second change may leave the time as it is
		info, err := os.Stat(string(l))
		if err != nil {
			return nil
		}
		mutex.Lock()
		defer mutex.Unlock()
		if info.ModTime().Equal(changed) {
			return paths
		}
		if paths = nil; time.Since(info.ModTime()) > tick {
			changed = info.ModTime()
		}
		for _, r := range l.Records() {
			dir, _ := realPath(filepath.Dir(r.Path)) // then the other two must do
			paths = append(paths, r.Path, r.Real, filepath.Join(dir, filepath.Base(r.Path)))
		}
		return paths
	}
}

// hookKeys are the settings, of any agent, that hold hooks or decide whether they run.
var hookKeys = []string{
	"hooks", "hooksConfig", "disableAllHooks", "allowManagedHooksOnly", "allow_managed_hooks_only", "features", "plugin", "plugins", "enabledPlugins",
	"version", "approvals", pluginName, "PreToolUse", "PostToolUse", "Stop", "$include",
}

// KeepsHooks reports whether a change to a file of settings certainly leaves its hooks as they were.
func KeepsHooks(name, before, after string) bool {
	was, errBefore := agents.ParseDocument(name, []byte(before))
	is, errAfter := agents.ParseDocument(name, []byte(after))
	// Some agents ignore all of a file that is not strictly JSON.
	if errBefore != nil || errAfter != nil || before == "" || isStrict(before) && !isStrict(after) {
		return false
	}
	for key, value := range is { // which one wrongly typed key is enough for
		if was[key] != nil && reflect.TypeOf(was[key]) != reflect.TypeOf(value) {
			return false
		}
	}
	return !slices.ContainsFunc(hookKeys, func(key string) bool { return !same(was[key], is[key]) })
}

func isStrict(text string) bool { return json.Valid([]byte(strings.TrimPrefix(text, agents.BOM))) }
