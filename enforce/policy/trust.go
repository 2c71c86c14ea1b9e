package policy

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

func (d Dirs) trustRecord(project string) string {
	return filepath.Join(d.ProjectState(project), "trusted")
}

// digest covers the names and the content of a project's files.
func digest(files []file, contents [][]byte) string {
	hash := sha256.New()
	for i, f := range files {
		if f.layer == Project {
			fmt.Fprintf(hash, "%q %d\n%s", f.path[len(f.root):], len(contents[i]), contents[i])
		}
	}
	return fmt.Sprintf("sha256 %x\n", hash.Sum(nil))
}

// isTrusted relies on the record being listed last, in no layer.
func isTrusted(files []file, contents [][]byte) bool {
	last := len(files) - 1
	return last >= 0 && files[last].layer == "" && string(contents[last]) == digest(files, contents)
}

// Trust lets a project's present policy files loosen rules. It returns their
// paths, and what they may now do that they could not do untrusted.
func (d Dirs) Trust(project string) (paths []string, loosened []*Rule, err error) {
	files, err := d.list(project)
	if err != nil {
		return nil, nil, err
	}
	if last := len(files) - 1; last >= 0 && files[last].layer == "" {
		files = files[:last]
	}
	for _, f := range files {
		if f.layer == Project {
			paths = append(paths, f.path)
		}
	}
	if paths == nil {
		return nil, nil, fmt.Errorf("%s has no policy to trust; make one with `nemesis rules new --project NAME`", project)
	}
	contents, err := readAll(files)
	if err != nil {
		return nil, nil, err
	}
	untrusted, err := assemble(files, contents)
	if err != nil {
		return nil, nil, err
	}
	if err := errors.Join(d.OpenState(), os.MkdirAll(d.ProjectState(project), 0o700)); err != nil {
		return nil, nil, err
	}
	return paths, untrusted.Withheld, ReplaceFile(d.trustRecord(project), []byte(digest(files, contents)))
}

// Distrust undoes [Dirs.Trust].
func (d Dirs) Distrust(project string) error {
	if err := os.Remove(d.trustRecord(project)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
