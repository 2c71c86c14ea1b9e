package checkpoint

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// The most new content that one checkpoint takes in: while a tool call waits, and otherwise.
const (
	maxHurried = 512 << 20
	maxNew     = 4 << 30
)

// Request asks for a checkpoint.
type Request struct {
	// Reason is stored as it is, so it must be redacted.
	Reason, Session string
	// Named are paths in the project, relative to it, that must be held even if they are ignored.
	Named []string
	// Partial takes those alone.
	Partial bool
	// Hurried lowers the limit, and falls back on the named paths for a project that is past it.
	Hurried bool
	// Always makes a new checkpoint even if the last one holds the same.
	Always bool
}

// Take checkpoints the project, and changes nothing in it.
func (v *Vault) Take(ctx context.Context, r Request) (Checkpoint, error) {
	unlock, err := v.lock(ctx)
	if err != nil {
		return Checkpoint{}, err
	}
	defer unlock()
	last := v.loadCache(ctx)
	s, err := v.take(ctx, last, r, scope{named: r.Named, partial: r.Partial, withGit: !r.Partial})
	if isLimit(err) && r.Hurried && !r.Partial && r.Named != nil {
		s, err = v.take(ctx, last, r, scope{named: r.Named, partial: true})
	}
	if err == nil {
		s.Checkpoint.LastChange = time.Unix(0, s.scanners[0].lastChange.Load())
	}
	return s.Checkpoint, err
}

// newest is an id. Only that checkpoint may serve again, since undo goes by their order.
func (v *Vault) newest() string {
	id, _ := os.ReadFile(filepath.Join(v.dir, newestFile))
	return string(id)
}

// take needs the lock.
func (v *Vault) take(ctx context.Context, last *snapshot, r Request, in scope) (*survey, error) {
	s, err := v.look(ctx, last, in)
	defer s.close()
	if err != nil {
		return s, err
	}
	limit := int64(maxNew)
	if r.Hurried {
		limit = maxHurried
	}
	if size := s.unreadBytes(); size > limit {
		return s, &limitError{fmt.Sprintf("%d MiB is new since the last one, and the limit is %d MiB; have git ignore what is not your work", size>>20, limit>>20)}
	}
	objects := newPack(v.dir)
	defer objects.discard()
	if err := s.finish(ctx, objects); err != nil {
		return s, err
	}
	same := func(a, b *node) bool { return a == nil && b == nil || a != nil && b != nil && a.id == b.id }
	reused := !r.Always && v.newest() == last.Checkpoint.ID && same(s.files, last.files) && same(s.gitData, last.gitData)
	if reused {
		s.Checkpoint, err = last.Checkpoint, os.Chtimes(v.ref(last.Checkpoint.ID), time.Time{}, time.Now())
	} else {
		err = s.commit(r, objects)
	}
	stale := slices.ContainsFunc(s.scanners, func(s *scanner) bool { return len(s.unread) > 0 || s.relisted.Load() })
	if err == nil && !s.files.partial && (!reused || stale || s.Rules != last.Rules || last.Packs == nil) {
		v.saveCache(&s.snapshot, s.scanners[0].entries.Load())
	}
	return s, err
}

// The entries of a checkpoint's top tree.
const (
	filesEntry   = "files"
	gitEntry     = "git"
	historyEntry = "history.json"
)

// commit makes the checkpoint visible in one last step, so a crash leaves all of it or none.
func (s *survey) commit(r Request, objects *pack) error {
	top := []entry{{modeFolder, filesEntry, s.files.id}}
	if s.gitData != nil {
		described, _ := json.Marshal(gitState{s.repo.GitDir, s.repo.CommonDir, s.Staged, s.History}) // plain values always encode
		top = append(top, entry{modeFolder, gitEntry, s.gitData.id}, entry{modeFile, historyEntry, objects.add(blobObject, described)})
	}
	const maxReason = 200
	c := Checkpoint{Time: time.Now(), Project: s.Project, Reason: strings.TrimSpace(action.Printable(r.Reason, maxReason)), Session: r.Session, Partial: s.files.partial}
	body, _ := json.Marshal(stored{format, c})
	who := fmt.Sprintf("nemesis <> %d +0000", c.Time.Unix())
	id := objects.add(commitObject, fmt.Appendf(nil, "tree %s\nauthor %s\ncommitter %s\n\nCheckpoint: %s\n\n%s\n", objects.add(treeObject, encodeTree(top)), who, who, c.Reason, body))
	if err := objects.install(); err != nil {
		return err
	}
	if !c.Partial && !s.holdsProject() {
		if err := os.WriteFile(filepath.Join(s.dir, wholeFile), nil, 0o600); err != nil {
			return err
		}
	}
	c.ID = id.String()[:idLength]
	if err := policy.SaveFile(s.ref(c.ID), []byte(id.String()+"\n")); err != nil {
		return err
	}
	s.Checkpoint = c
	return policy.ReplaceFile(filepath.Join(s.dir, newestFile), []byte(c.ID))
}
