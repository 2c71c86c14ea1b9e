package scan

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Result is what became of one file.
type Result struct {
	Path     string   `json:"path"`
	Severity Severity `json:"severity"`
	Signals  Signals  `json:"signals"`
	Size     int64    `json:"-"`
	Err      error    `json:"-"`
}

// List returns the regular files at and below the paths. It follows a link only if that is one of them, or is an instruction file.
func List(paths []string) (files []string, err error) {
	for _, top := range paths {
		if info, failure := os.Stat(top); failure != nil || !info.IsDir() {
			if failure == nil {
				files = append(files, top)
			}
			err = errors.Join(err, failure)
			continue
		}
		_ = filepath.WalkDir(top+string(filepath.Separator), func(name string, entry fs.DirEntry, failure error) error {
			if err = errors.Join(err, failure); failure == nil && (entry.Type().IsRegular() || isLinkedInstructions(name, entry)) {
				files = append(files, name)
			}
			return nil
		})
	}
	return files, err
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
	queue := make(chan string, 256)
	var reporting sync.Mutex
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for name := range queue {
				result := scanPath(ctx, dir, name)
				reporting.Lock()
				report(result)
				reporting.Unlock()
			}
		})
	}
	for _, name := range files {
		queue <- name
	}
	close(queue)
	workers.Wait()
}

func scanPath(ctx context.Context, dir, name string) Result {
	result := Result{Path: name}
	file, err := rootfs.OS{}.Open(name)
	if err != nil {
		result.Err = err
		return result
	}
	defer file.Close()
	info, err := file.Stat()
	if result.Err = err; err == nil {
		if !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		result.Size = info.Size()
		result.Signals, result.Err = File(ctx, name, file, info.Size())
	}
	result.Severity = result.Signals.Severity()
	return result
}
