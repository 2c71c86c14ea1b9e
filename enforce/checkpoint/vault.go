// Package checkpoint keeps earlier states of a project in a bare git repository
// outside it, and brings them back. docs/checkpoints.md gives the format.
//
// Taking one reads the project and writes git's packs directly: git add would
// obey the project's attributes, pass over nested repositories, and drop modes.
package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
)

// Checkpoint describes one.
type Checkpoint struct {
	ID      string    `json:"id"`
	Time    time.Time `json:"time"`
	Project string    `json:"project"`
	Reason  string    `json:"reason"`
	Session string    `json:"session,omitempty"`
	// Partial holds only some paths, and nothing of git's.
	Partial bool `json:"partial,omitempty"`
	// LastChange is when the project had last changed. Only [Vault.Take] sets it.
	LastChange time.Time `json:"-"`
}

// stored is the body of a checkpoint's commit.
type stored struct {
	Format int `json:"format"`
	Checkpoint
}

const (
	format      = 1
	vaultName   = "checkpoints.git"
	refFolder   = "refs/checkpoints"
	projectFile = "project"
	newestFile  = "newest"
	wholeFile   = "whole"
	idLength    = 10
)

// Vault holds the checkpoints of one project. Any number of processes may use it at once.
type Vault struct {
	// Project is a real path.
	Project string
	dirs    policy.Dirs
	dir     string
	git     repo.Git
}

// Open touches nothing yet. Git is never taken from the project or the untrusted folders.
func Open(dirs policy.Dirs, project string, untrusted []string) *Vault {
	return &Vault{Project: project, dirs: dirs, dir: filepath.Join(dirs.ProjectState(project), vaultName), git: repo.Git{Untrusted: untrusted}}
}

// Around returns the vault of the nearest folder around dir that has one, up to
// project if that is a repository. So it is found even if .git is gone.
func Around(dirs policy.Dirs, dir, project string) *Vault {
	_, isRepo := repo.Open(project)
	for ; dir != "/" && (dir != project || !isRepo); dir = filepath.Dir(dir) {
		if v := Open(dirs, dir, nil); v.holdsProject() {
			return v
		}
	}
	return Open(dirs, project, nil)
}

// All returns the vault of every project.
func All(dirs policy.Dirs) (vaults []*Vault) {
	for _, dir := range dirs.ProjectStates() {
		project, _ := os.ReadFile(filepath.Join(dir, vaultName, projectFile))
		if v := Open(dirs, string(project), nil); v.exists() {
			vaults = append(vaults, v)
		}
	}
	return vaults
}

func (v *Vault) exists() bool {
	_, err := os.Lstat(filepath.Join(v.dir, "HEAD"))
	return err == nil
}

// holdsProject is false of a folder from which single files have been checkpointed.
func (v *Vault) holdsProject() bool {
	_, err := os.Lstat(filepath.Join(v.dir, wholeFile))
	return err == nil
}

func (v *Vault) create() error {
	if v.exists() {
		return nil
	}
	err := v.dirs.OpenState()
	for _, folder := range []string{"objects/pack", refFolder, pinFolder} {
		err = cmp.Or(err, os.MkdirAll(filepath.Join(v.dir, folder), 0o700))
	}
	for _, file := range [][2]string{
		{projectFile, v.Project}, {"config", "[core]\nrepositoryformatversion = 0\nbare = true\n[gc]\nauto = 0\npackRefs = false\n"}, {"HEAD", "ref: refs/heads/none\n"},
	} {
		if err == nil {
			err = policy.SaveFile(filepath.Join(v.dir, file[0]), []byte(file[1]))
		}
	}
	return err
}

// lock is held by whoever adds or removes a checkpoint.
func (v *Vault) lock(ctx context.Context) (unlock func(), err error) {
	if err := v.create(); err != nil {
		return nil, err
	}
	return policy.Lock(ctx, filepath.Join(v.dir, "lock"))
}

func (v *Vault) ref(id string) string { return filepath.Join(v.dir, refFolder, id) }

func (v *Vault) has(id string) bool {
	info, err := os.Lstat(v.ref(id))
	return err == nil && info.Mode().IsRegular()
}

// List returns the checkpoints, newest first. It passes over one whose pack has been deleted.
func (v *Vault) List(ctx context.Context) ([]Checkpoint, error) {
	ids := v.ids()
	if ids == nil {
		return nil, nil
	}
	objects, err := v.newReader(ctx)
	if err != nil {
		return nil, err
	}
	defer objects.close()
	var list []Checkpoint
	for _, id := range ids {
		commit, err := objects.read(refFolder+"/"+id, commitObject)
		var s stored
		switch body := commit[bytes.LastIndex(commit, []byte("\n\n"))+1:]; {
		case errors.Is(err, errMissing):
			continue
		case err != nil:
			return nil, v.damaged(id, err)
		case json.Unmarshal(body, &s) != nil || s.Format > format:
			return nil, fmt.Errorf("checkpoint %s is from a newer nemesis; upgrade this one", id)
		}
		s.ID, s.Project = id, v.Project
		list = append(list, s.Checkpoint)
	}
	slices.SortFunc(list, func(a, b Checkpoint) int { return b.Time.Compare(a.Time) })
	return list, nil
}

// ids includes the refs that the user's own git has packed.
func (v *Vault) ids() (ids []string) {
	loose, _ := os.ReadDir(filepath.Join(v.dir, refFolder))
	for _, entry := range loose {
		ids = append(ids, entry.Name())
	}
	packed, _ := os.ReadFile(filepath.Join(v.dir, "packed-refs"))
	for line := range strings.Lines(string(packed)) {
		_, id, _ := strings.Cut(strings.TrimSpace(line), refFolder+"/")
		ids = append(ids, id)
	}
	slices.Sort(ids)
	if ids = slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return len(id) != idLength || id[0] == '.' }); len(ids) == 0 {
		return nil
	}
	return ids
}

func (v *Vault) damaged(id string, err error) error {
	return fmt.Errorf("checkpoint %s cannot be read (%w); try another from `nemesis checkpoint list`, or move %s away to start anew", id, err, v.dir)
}

// ErrUnknown is the error for an id that no checkpoint has.
var ErrUnknown = errors.New("there is no such checkpoint")

// Find takes the start of an id.
func (v *Vault) Find(ctx context.Context, id string) (Checkpoint, error) {
	list, err := v.List(ctx)
	list = slices.DeleteFunc(list, func(c Checkpoint) bool { return !strings.HasPrefix(c.ID, strings.ToLower(id)) })
	switch {
	case err != nil:
		return Checkpoint{}, err
	case len(list) == 0 || id == "":
		return Checkpoint{}, ErrUnknown
	case len(list) > 1:
		return Checkpoint{}, fmt.Errorf("several checkpoints start with %s; give more of the id", id)
	}
	return list[0], nil
}

// Holding returns the vault that has a checkpoint with exactly this id, in any project.
func Holding(dirs policy.Dirs, id string) (*Vault, bool) {
	for _, v := range All(dirs) {
		if fs.ValidPath(id) && v.has(id) {
			return v, true
		}
	}
	return nil, false
}

// run runs git on the vault.
func (v *Vault) run(ctx context.Context, stdin string, args ...string) (string, error) {
	cmd, err := v.git.Bare(ctx, v.dir, v.Project, args...)
	if err != nil {
		return "", err
	}
	cmd.Stdin = strings.NewReader(stdin)
	return repo.Output(cmd)
}
