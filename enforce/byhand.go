package enforce

import (
	"context"
	"fmt"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

// User is the agent of what the user does by hand.
const User = "user"

// UserLog is the record of that, for one project.
func (s *Service) UserLog(project string) *store.Log {
	return s.Store.Log(store.Session{ID: digest(User, project), Agent: User, Project: project, Started: time.Now()}, s.env)
}

// Note records what the user has done. That stands even if it cannot be recorded.
func (s *Service) Note(project string, e store.Event) {
	e.Dir, e.Score = project, 100
	s.UserLog(project).Add(e)
}

// Restore is [checkpoint.Vault.Restore], recorded.
func (s *Service) Restore(ctx context.Context, vault *checkpoint.Vault, c checkpoint.Checkpoint, paths []string) (before checkpoint.Checkpoint, err error) {
	before, changes, err := vault.Restore(ctx, c, paths)
	if noun := map[bool]string{true: "change", false: "changes"}[len(changes) == 1]; before.ID != "" {
		s.Note(vault.Project, store.Event{Kind: store.Restore, Subject: fmt.Sprintf("%s, with %d %s", c.ID, len(changes), noun), Checkpoint: before.ID})
	}
	return before, err
}

// Release purges an item, or restores it: to where it was, or else to the absolute path to.
func (s *Service) Release(ctx context.Context, item quarantine.Item, restore bool, to string) (err error) {
	shelf, done := quarantine.Of(s.Dirs, item.Project), "purged"
	if restore {
		done, err = "restored", shelf.Restore(ctx, item, to)
	} else {
		err = shelf.Purge(ctx, item)
	}
	if err == nil {
		s.Note(item.Project, store.Event{Kind: store.File, Subject: item.Name(), Reason: fmt.Sprintf("The user has %s item %s.", done, item.ID)})
	}
	return err
}
