package enforce

import (
	"context"
	"os"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Unlink removes a new link through which the host would run something. What it leads to can change unseen, so
// no content could clear it. Quarantine holds only files, and the record has all there was to the link.
func (s *Service) Unlink(ctx context.Context, session *Session, root *os.Root, name string, untrusted []string) {
	target, err := root.Readlink(name)
	git := repo.Git{Untrusted: untrusted}
	if err != nil || session.committed(ctx, root, name, git, func(ctx context.Context, r repo.Repo, tips []string, name string) bool {
		return git.HoldsLink(ctx, r, tips, name, target)
	}) {
		return
	}
	if rules, err := s.Guard.Policy(session.Project); err == nil { // rules that do not load change nothing
		if decision, on := rules.VerdictOf(MaliciousRule); !on || decision < action.Ask {
			return
		}
	}
	const what = "It is a new link, through which something could be run outside the jail"
	mend := "ln -s " + rootfs.Quote(target) + " " + rootfs.Quote(root.Name()+"/"+name)
	sighting := Sighting{name, Reported, what + ", and was removed. To have it back: " + action.Printable(mend, 600)}
	if err := root.Remove(name); err != nil {
		sighting.Fate, sighting.Reason = Loose, what+". It could not be removed: "+action.Printable(err.Error(), 300)+"."
	}
	s.Tell(action.Printable(name, 200) + ": " + what + ", so it cannot stay. Tell the user, and do not make it again.")
	session.sight(sighting, store.Event{Verdict: action.Deny.String(), Rules: []string{MaliciousRule}, Mend: mend})
}
