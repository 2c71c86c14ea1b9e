package shield

import (
	"context"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Unpublished leaves out the secrets whose very bytes git holds. Hiding those
// would only make them look changed.
func Unpublished(ctx context.Context, secrets, untrusted []string) []string {
	return unpublished(ctx, secrets, untrusted, nil)
}

// unpublished reads a file that is in looked only while it is still that file.
func unpublished(ctx context.Context, secrets, untrusted []string, looked map[string]fs.FileInfo) []string {
	var hidden []string
	byRepo := map[repo.Repo][]string{}
	for _, path := range secrets {
		if r, found := repo.Find(filepath.Dir(path)); found {
			byRepo[r] = append(byRepo[r], strings.TrimPrefix(path[len(r.WorkTree):], "/"))
		} else {
			hidden = append(hidden, path)
		}
	}
	for r, paths := range byRepo {
		read := func(name string, n int64) ([]byte, error) {
			return headOfSame(r.WorkTree, name, looked[filepath.Join(r.WorkTree, name)], n)
		}
		published, _ := repo.Git{Untrusted: untrusted}.PublishedAs(ctx, r, paths, read) // in doubt, hide
		slices.Sort(published)
		for _, path := range paths {
			if _, public := slices.BinarySearch(published, path); !public {
				hidden = append(hidden, filepath.Join(r.WorkTree, path))
			}
		}
	}
	return hidden
}

// Harmless returns those of the project's files that the jail would show despite
// their names. Each is described as it was before it was judged, so a later change shows.
func Harmless(ctx context.Context, project string, paths, untrusted []string) []fs.FileInfo {
	before := map[string]fs.FileInfo{}
	var secrets []string
	for _, path := range paths {
		name, inProject := strings.CutPrefix(path, project+"/")
		info, err := os.Lstat(path)
		if !inProject || err != nil || !info.Mode().IsRegular() || before[path] != nil {
			continue
		}
		head := func(n int64) ([]byte, error) { return headOfSame(project, name, info, n) }
		row := policy.MatchInProject(filepath.Split(path))
		if before[path] = info; row != nil && row.Class == policy.Secret && row.Confirms(head) {
			secrets = append(secrets, path)
		}
	}
	for _, path := range unpublished(ctx, secrets, untrusted, before) {
		delete(before, path)
	}
	return slices.Collect(maps.Values(before))
}

// headOfSame fails if looked is set, and the file is another: the jail can swap a folder at any time.
func headOfSame(dir, name string, looked fs.FileInfo, n int64) ([]byte, error) {
	file, info, err := rootfs.OpenAndStat(rootfs.In(dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if looked != nil && !os.SameFile(looked, info) {
		return nil, fs.ErrNotExist
	}
	return io.ReadAll(io.LimitReader(file, n))
}
