package sandbox

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// The kernel sees only names, and refuses every file that has a secret's. The
// supervisor vouches for those that are harmless: a certificate without a key,
// a file that git holds.

// reconsider has files judged soon, if they have a secret's name.
func (w *walls) reconsider(paths ...string) {
	for _, path := range paths {
		if w.noLSM == nil && policy.HasSecretName(filepath.Base(path)) {
			w.doubtful.add(path)
		}
	}
}

func (w *walls) vouch(ctx context.Context) error {
	var versions []ruleset.Version
	for _, info := range shield.Harmless(ctx, w.project, w.doubtful.take(), w.writable) {
		versions = append(versions, ruleset.VersionOf(info))
	}
	if versions == nil {
		return nil
	}
	return w.client.Order(protocol.Order{Harmless: versions})
}

// pathQueue is a bounded set that one goroutine waits on.
type pathQueue struct {
	mutex  sync.Mutex
	paths  map[string]bool
	filled chan struct{}
}

func newPathQueue() *pathQueue {
	return &pathQueue{paths: map[string]bool{}, filled: make(chan struct{}, 1)}
}

// add may drop a path. It is added again when reading it is refused.
func (q *pathQueue) add(paths ...string) {
	const limit = 16_000
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, path := range paths[:min(len(paths), limit-len(q.paths))] {
		q.paths[path] = true
	}
	select {
	case q.filled <- struct{}{}:
	default:
	}
}

func (q *pathQueue) take() []string {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	defer clear(q.paths)
	return slices.Collect(maps.Keys(q.paths))
}
