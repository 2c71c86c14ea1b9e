package checkpoint

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

const prunedFile = "pruned"

// Due reports whether a day has passed since the last prune, or the vault has grown enough to need one sooner.
func (v *Vault) Due(limits policy.Limits) bool {
	const manyPacks = 200
	last, err := os.Stat(filepath.Join(v.dir, prunedFile))
	if err != nil {
		if last, err = os.Stat(filepath.Join(v.dir, "HEAD")); err != nil {
			return false
		}
	}
	since := time.Since(last.ModTime())
	if since < time.Minute || since > 24*time.Hour {
		return since >= time.Minute
	}
	files, size := v.packs()
	return len(files) > 2*manyPacks || size > limits.Bytes && since > time.Hour
}

func (v *Vault) packs() (files []string, size int64) {
	dir := packFolder(v.dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !strings.HasPrefix(entry.Name(), unfinished) {
			files, size = append(files, filepath.Join(dir, entry.Name())), size+info.Size()
		}
	}
	return files, size
}

// Prune removes the checkpoints that are past the age, and then the oldest until
// the rest fit. It keeps each running session's first, and the newest of a project that still exists.
func (v *Vault) Prune(ctx context.Context, limits policy.Limits) (removed []Checkpoint, err error) {
	if !v.exists() {
		return nil, nil
	}
	done, err := policy.Lock(ctx, filepath.Join(v.dir, prunedFile))
	if err != nil {
		return nil, err
	}
	defer done()
	list, err := v.List(ctx)
	if err != nil {
		return nil, err
	}
	removed, err = v.choose(ctx, list, limits)
	if err != nil {
		return nil, err
	}
	old, kept, err := v.drop(ctx, &removed)
	if err == nil && (len(removed) > 0 || len(old) > 2) {
		err = v.repack(ctx, old, kept)
	}
	if err != nil {
		return removed, err
	}
	return removed, os.Chtimes(filepath.Join(v.dir, prunedFile), time.Time{}, time.Now())
}

func (v *Vault) choose(ctx context.Context, list []Checkpoint, limits policy.Limits) (removed []Checkpoint, err error) {
	var safe []string
	var optional []Checkpoint // newest first
	pinned := v.pinned()
	_, gone := os.Lstat(v.Project)
	for i, c := range list {
		used := c.Time
		if info, err := os.Lstat(v.ref(c.ID)); err == nil {
			used = info.ModTime()
		}
		switch old := time.Since(used) > limits.Age; {
		case pinned[c.ID] || i == 0 && (gone == nil || !old):
			safe = append(safe, refFolder+"/"+c.ID)
		case old:
			removed = append(removed, c)
		default:
			optional = append(optional, c)
		}
	}
	if _, size := v.packs(); size <= limits.Bytes {
		return removed, nil
	}
	fit := sort.Search(len(optional), func(last int) bool {
		refs := slices.Clone(safe)
		for _, c := range optional[:last+1] {
			refs = append(refs, refFolder+"/"+c.ID)
		}
		out, failure := v.run(ctx, strings.Join(refs, "\n")+"\n", "rev-list", "--objects", "--disk-usage", "--stdin")
		size, parseErr := strconv.ParseInt(strings.TrimSpace(out), 10, 64)
		err = errors.Join(err, failure, parseErr)
		return size > limits.Bytes
	})
	return append(removed, optional[fit:]...), err
}

// drop deletes the refs of checkpoints, unless they have been pinned meanwhile.
// It returns the packs and the refs that then exist.
func (v *Vault) drop(ctx context.Context, checkpoints *[]Checkpoint) (packs []string, kept string, err error) {
	unlock, err := v.lock(ctx)
	if err != nil {
		return nil, "", err
	}
	defer unlock()
	pinned := v.pinned()
	*checkpoints = slices.DeleteFunc(*checkpoints, func(c Checkpoint) bool { return pinned[c.ID] })
	var packed strings.Builder // by the user's own git
	for _, c := range *checkpoints {
		if err := os.Remove(v.ref(c.ID)); errors.Is(err, os.ErrNotExist) {
			packed.WriteString("delete " + refFolder + "/" + c.ID + "\n")
		} else if err != nil {
			return nil, "", err
		}
	}
	if packed.Len() > 0 {
		if _, err := v.run(ctx, packed.String(), "update-ref", "--stdin"); err != nil {
			return nil, "", err
		}
	}
	packs, _ = v.packs()
	list, err := v.List(ctx)
	var refs strings.Builder
	for _, c := range list {
		refs.WriteString(refFolder + "/" + c.ID + "\n")
	}
	return packs, refs.String(), err
}

// repack runs without the lock, so that no tool call waits for it. A checkpoint
// taken meanwhile needs only its own pack and what the kept ones hold.
func (v *Vault) repack(ctx context.Context, old []string, kept string) error {
	dir := packFolder(v.dir)
	fresh := "none"
	if kept != "" {
		out, err := v.run(ctx, kept, "-c", "core.bigFileThreshold=16m", "pack-objects", "--revs", "--quiet", "--delta-base-offset", "--threads=1", "--window=4", filepath.Join(dir, "pack"))
		if err = errors.Join(err, policy.SyncFile(dir)); err != nil {
			return err
		}
		fresh = strings.TrimSpace(out)
	}
	for _, name := range old { // each index comes before its pack
		if strings.Contains(filepath.Base(name), fresh) {
			continue
		}
		if err := os.Remove(name); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
