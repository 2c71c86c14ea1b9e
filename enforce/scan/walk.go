package scan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Result is what became of one file.
type Result struct {
	Path     string   `json:"path"`
	Severity Severity `json:"severity"`
	Signals  Signals  `json:"signals"`
	Err      error    `json:"-"`
}

// List returns the regular files at and below the paths, in no order. It follows a link only if that is one of them, or is an instruction file.
func List(paths []string) ([]string, error) {
	var l listing
	l.readers.SetLimit(runtime.GOMAXPROCS(0))
	for _, top := range paths {
		switch info, err := os.Stat(top); {
		case err != nil:
			l.add(nil, err)
		case info.IsDir():
			l.folder(top)
		default:
			l.add([]string{top}, nil)
		}
	}
	_ = l.readers.Wait() // their errors are in l
	return l.files, errors.Join(l.failures...)
}

type listing struct {
	readers  errgroup.Group
	mutex    sync.Mutex
	files    []string
	failures []error
}

func (l *listing) add(files []string, err error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.files, l.failures = append(l.files, files...), append(l.failures, err)
}

func (l *listing) folder(dir string) {
	entries, err := os.ReadDir(dir)
	var files []string
	for _, entry := range entries {
		switch name := filepath.Join(dir, entry.Name()); {
		case entry.IsDir():
			if !l.readers.TryGo(func() error { l.folder(name); return nil }) {
				l.folder(name)
			}
		case entry.Type().IsRegular() || isLinkedInstructions(name, entry):
			files = append(files, name)
		}
	}
	l.add(files, err)
}

func isLinkedInstructions(name string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink || !IsInstructions(name) {
		return false
	}
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

// Files scans on every processor, and calls report for each file, one at a time and in no order.
func Files(ctx context.Context, files []string, report func(Result)) {
	dir, _ := os.Getwd() // only the folders' names matter
	var taken atomic.Int64
	var reporting sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := taken.Add(1); n <= int64(len(files)); n = taken.Add(1) {
				result := scanPath(ctx, dir, files[n-1])
				reporting.Lock()
				report(result)
				reporting.Unlock()
			}
		})
	}
	workers.Wait()
}

func scanPath(ctx context.Context, dir, name string) Result {
	file, info, err := rootfs.OpenAndStat(func(flag int) (*os.File, error) { return os.OpenFile(name, flag, 0) })
	if err != nil {
		return Result{Path: name, Err: err}
	}
	defer file.Close()
	absolute := name
	if !filepath.IsAbs(name) {
		absolute = filepath.Join(dir, name)
	}
	signals, err := File(ctx, absolute, file, info.Size())
	return Result{Path: name, Severity: signals.Severity(), Signals: signals, Err: err}
}
