package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Names in a folder of policy.
const (
	ProjectDir   = ".nemesis"
	ConfigFile   = "config.yaml"
	RulesDir     = "rules"
	aegisDir     = ".aegis"
	disabledFile = ".disabled.json"
)

// file is a policy file as it was when it was listed.
type file struct {
	layer Layer
	// root is the folder that a project's file may not lead out of.
	root, path string
	size       int64
	modified   time.Time
	inode      uint64
}

// listing collects the policy files that exist, from the lowest rank to the highest.
type listing struct {
	files []file
	err   error
}

func (d Dirs) list(project string) ([]file, error) {
	var l listing
	l.rules(User, "", filepath.Join(d.Home, aegisDir, RulesDir))
	l.folder(User, "", d.Config)
	if project != "" && project != d.Home {
		l.rules(Project, project, filepath.Join(project, aegisDir, RulesDir))
		l.folder(Project, project, filepath.Join(project, ProjectDir))
		if slices.ContainsFunc(l.files, func(f file) bool { return f.layer == Project }) {
			l.add("", "", d.trustRecord(project))
		}
	}
	return l.files, l.err
}

// absent is one cheap system call, for the usual case on the path of every decision.
func absent(path string) bool {
	err := syscall.Access(path, 0)
	return err == syscall.ENOENT || err == syscall.ENOTDIR
}

func (l *listing) folder(layer Layer, root, dir string) {
	if !absent(dir) {
		l.rules(layer, root, filepath.Join(dir, RulesDir))
		l.add(layer, root, filepath.Join(dir, "config.yml"))
		l.add(layer, root, filepath.Join(dir, ConfigFile))
	}
}

func (l *listing) rules(layer Layer, root, dir string) {
	if absent(dir) {
		return
	}
	entries, err := os.ReadDir(dir)
	l.fail(layer, dir, err)
	for _, entry := range entries {
		extension := strings.ToLower(filepath.Ext(entry.Name()))
		if (extension == ".yaml" || extension == ".yml") && !IsSkipped(layer, entry.Name()) && !entry.IsDir() {
			l.add(layer, root, filepath.Join(dir, entry.Name()))
		}
	}
	if layer == User {
		l.add(layer, root, filepath.Join(dir, disabledFile))
	}
}

// IsSkipped reports whether a name is an editor's lock or swap file, or an example among the user's rules.
func IsSkipped(layer Layer, name string) bool {
	return strings.HasPrefix(name, ".") || layer == User && strings.HasPrefix(name, "example")
}

// HasFiles reports whether a folder has a project's policy.
func HasFiles(dir string) bool { return !absent(dir+"/"+ProjectDir) || !absent(dir+"/"+aegisDir) }

func (l *listing) add(layer Layer, root, path string) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, linkErr := os.Lstat(path); linkErr != nil {
			return
		}
	}
	if l.fail(layer, path, err); err == nil {
		st, _ := info.Sys().(*syscall.Stat_t)
		l.files = append(l.files, file{layer, root, path, info.Size(), info.ModTime(), st.Ino})
	}
}

func (l *listing) fail(layer Layer, path string, err error) {
	if err != nil && l.err == nil {
		l.err = unreadable(Source{Layer: layer, File: path}, err)
	}
}

func unreadable(source Source, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return &FileError{source, fmt.Errorf("cannot be read (%w); make it a readable file, or remove it", err)}
}

func (f file) source() Source { return Source{Layer: f.layer, File: f.path} }

func (f file) read() (content []byte, err error) {
	if f.root == "" {
		content, err = rootfs.OS{}.Head(f.path, maxFileSize+1)
	} else {
		content, err = rootfs.HeadIn(f.root, f.path[len(f.root)+1:], maxFileSize+1)
	}
	if err != nil {
		return nil, unreadable(f.source(), err)
	}
	return content, nil
}
