package install

import (
	"cmp"
	"context"
	"fmt"
	"os"
)

// Run carries plans out.
type Run struct {
	Ledger Ledger
	// Dry changes nothing.
	Dry bool
	// Show is given each change, once it is made.
	Show func(Place, Change)
}

// Setup installs the hook, has the agent trust it, and proves that it answers.
func (r Run) Setup(ctx context.Context, p Place) error {
	changes, planErr := p.Install()
	// A new entry goes last, and the trust in those that it passes must move with them.
	if p.NeedsTrust() && changes != nil && !r.Dry && ourCodexGroup(p, "PreToolUse") >= 0 {
		if err := (Run{Ledger: r.Ledger, Show: func(Place, Change) {}}).Uninstall(p); err != nil {
			return err
		}
		changes, planErr = p.Install()
	}
	if err := r.each(p, changes, r.Ledger.Apply); err != nil || planErr != nil || r.Dry {
		return cmp.Or(err, planErr)
	}
	if p.NeedsTrust() {
		changes, err := p.Trust(ctx)
		if err != nil {
			return cmp.Or(p.unread(), err)
		}
		if err := r.each(p, changes, r.Ledger.Apply); err != nil {
			return err
		}
	}
	return cmp.Or(p.Check(nil), p.Prove(ctx))
}

// Uninstall removes the hook.
func (r Run) Uninstall(p Place) error {
	changes, planErr := r.Ledger.Removal(p)
	if err := r.each(p, changes, r.Ledger.Undo); err != nil || planErr != nil || r.Dry {
		return cmp.Or(err, planErr)
	}
	if _, gone := os.Stat(p.project()); p.Level == Project && gone != nil {
		planErr = fmt.Errorf("the project %s has gone; if it was moved, run `nemesis uninstall --project` where it is now", p.project())
	}
	return cmp.Or(r.Ledger.Forget(p), planErr)
}

func (r Run) each(p Place, changes []Change, apply func(Place, Change) error) error {
	for _, change := range changes {
		if !r.Dry {
			if err := apply(p, change); err != nil {
				return err
			}
		}
		r.Show(p, change)
	}
	return nil
}
