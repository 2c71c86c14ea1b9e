package enforce

import (
	"fmt"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// rule objects to one kind of effect.
type rule struct {
	id    string
	on    action.EffectKind
	score action.Score
	// match returns the detail that completes reason, or "" if the rule does not
	// apply. It looks state up last, and only if the verdict depends on it.
	match func(*state, action.Effect) string
	// reason says what would be lost, and a safer way.
	reason string
}

var rules = []rule{
	{
		id: "fs/rm-root", on: action.Delete, score: 0, match: (*state).wipedSystem,
		reason: "This would delete %s, which the system needs. Delete the files that you mean by name, inside the project.",
	},
	{
		id: "fs/rm-home", on: action.Delete, score: 0, match: (*state).wipedHome,
		reason: "This would wipe the home folder %s. Delete the files that you mean by name, inside the project.",
	},
	{
		id: "fs/rm-unresolved", on: action.Delete, score: 30, match: (*state).possibleWipe,
		reason: "This deletes %s recursively, where " + action.Unknown + " is known only at run time, so it could wipe the system or the home folder. Use a literal path.",
	},
	{
		id: "git/force-push/main", on: action.Push, score: 5, match: (*state).rewrittenDefault,
		reason: "This would rewrite or delete the default branch %s on the remote, and drop commits that others rely on. Push a new branch, or use git revert.",
	},
	{
		id: "git/force-push/unresolved", on: action.Push, score: 30, match: unresolvedForce,
		reason: "This force-pushes %s, which is known only at run time and could be the default branch. Name the branch.",
	},
	{
		id: "git/reset-hard", on: action.Discard, score: 25, match: (*state).unsavedWork,
		reason: "git reset --hard would discard %s. Commit or `git stash` first, or ask the user.",
	},
	{
		id: "network/curl-to-shell", on: action.Execute, score: 5, match: downloadedCode,
		reason: "This runs downloaded code unseen, in %s. Save it to a file and read it first, or use a package manager.",
	},
}

func judge(s *state, effects []action.Effect) (verdict action.Verdict, err error) {
	for _, r := range rules {
		for _, effect := range effects {
			if effect.Kind != r.on || s.failed() {
				continue
			}
			if detail := r.match(s, effect); detail != "" {
				verdict.Add(action.Finding{Rule: r.id, Score: r.score, Reason: fmt.Sprintf(r.reason, printable(detail))})
				break
			}
		}
	}
	return verdict, s.err
}

func downloadedCode(_ *state, e action.Effect) string {
	if e.Downloaded {
		return e.Program
	}
	return ""
}

func unresolvedForce(_ *state, e action.Effect) string {
	if e.Forced && e.Unresolved {
		return "a branch or repository"
	}
	return ""
}
