package action

import "strings"

// EffectKind is something that a command can cause.
type EffectKind string

// The effects. [EffectKinds] says what each means.
const (
	Runs     EffectKind = "run"
	Reads    EffectKind = "read"
	Writes   EffectKind = "write"
	Deletes  EffectKind = "delete"
	Permits  EffectKind = "permissions"
	Executes EffectKind = "execute"
	Discards EffectKind = "discard"
	Rewinds  EffectKind = "rewind"
	Pushes   EffectKind = "push"
	Queries  EffectKind = "query"
	Connects EffectKind = "network"
	Reveals  EffectKind = "reveal"
	Signals  EffectKind = "signal"
	Elevates EffectKind = "privilege"
	Calls    EffectKind = "mcp"
	Clones   EffectKind = "clone"
)

// EffectKinds lists every kind.
var EffectKinds = []struct {
	Name    EffectKind
	Meaning string
}{
	{Runs, "A program runs, after wrappers and expansion."},
	{Reads, "The file at the target is read."},
	{Writes, "The file at the target is made or changed."},
	{Deletes, "The files at the target are deleted, or moved away."},
	{Permits, "The mode or owner of the files at the target changes."},
	{Executes, "Code runs: the file at the target, or code that the guard cannot read."},
	{Discards, "Git drops unsaved work at the target."},
	{Rewinds, "Git moves a branch back, or deletes it. The target is the branch, or the range of commits."},
	{Pushes, "Git updates the target, a ref of a remote. If it is empty, git's defaults decide."},
	{Queries, "A database gets the target, one statement without its comments and strings."},
	{Connects, "A request goes to the target, an address."},
	{Reveals, "A secret is shown to the model, or put on the clipboard."},
	{Signals, "The processes that the target names are ended. * is all of them."},
	{Elevates, "A command runs as another user."},
	{Calls, "An MCP tool is called. The target is its name, as lower-case words."},
	{Clones, "Git clones a repository into the target."},
}

// OnFiles reports whether the kind's target is a path.
func (k EffectKind) OnFiles() bool {
	return k == Reads || k == Writes || k == Deletes || k == Permits || k == Discards
}

// Traits are what the command itself tells about an effect.
type Traits uint32

// The traits, in the order of [TraitNames].
const (
	Recursive Traits = 1 << iota
	Wildcard
	Unresolved
	Elsewhere
	Replacing
	Moving
	Forced
	Leased
	Removing
	Downloaded
	Staged
	Untracked
	Ignored
	Leaking
	Tokened
	Shell
	Unhooking
	Saved
	Uploading
	Weakening
	Direct
	Unfamiliar
	Hidden
	Disguised
	Gated
)

// TraitNames are the names of the traits in rules.
var TraitNames = []struct{ Name, Meaning string }{
	{"recursive", "It reaches everything below the target. Of code: it starts copies of itself."},
	{"wildcard", "The target is a glob, or comes from find."},
	{"unresolved", "The target is known only at run time."},
	{"elsewhere", "It happens on another machine, or in a container."},
	{"replacing", "A write replaces the whole file."},
	{"moving", "A delete is a move."},
	{"forced", "A push may drop commits."},
	{"leased", "A forced push goes through only if the remote is as it was last seen."},
	{"removing", "A ref is deleted; a request is an HTTP DELETE or mirrors deletions; a discard spares tracked files."},
	{"downloaded", "The code, or what is written, comes straight from the network."},
	{"staged", "A discard takes staged changes too."},
	{"untracked", "A discard takes untracked files."},
	{"ignored", "A discard takes ignored files."},
	{"leaking", "A request, or what is written, carries a secret file or the environment."},
	{"tokened", "A request has a secret variable in its body."},
	{"shell", "A connection is given a shell."},
	{"unhooking", "The text that is written switches hooks off, or an agent starts with variables that do."},
	{"saved", "The command has already committed or stashed what a delete takes."},
	{"uploading", "A request has a body."},
	{"weakening", "A test is deleted, skipped, or loses half of its assertions."},
	{"direct", "A file runs as a program, rather than through an interpreter."},
	{"unfamiliar", "A program runs that the guard does not know."},
	{"hidden", "The code was decoded first."},
	{"disguised", "The name of the function that has the effect was pieced together."},
	{"gated", "It happens only before or after a fixed date."},
}

// TraitNamed returns 0 for an unknown name.
func TraitNamed(name string) Traits {
	for i := range TraitNames {
		if TraitNames[i].Name == name {
			return 1 << i
		}
	}
	return 0
}

func (t Traits) String() string {
	var names []string
	for i, trait := range TraitNames {
		if t&(1<<i) != 0 {
			names = append(names, trait.Name)
		}
	}
	return strings.Join(names, ", ")
}

// If returns t if the condition holds, and else none.
func (t Traits) If(condition bool) Traits {
	if condition {
		return t
	}
	return 0
}

// Unknown stands in a text for a part that is known only at run time.
const Unknown = "<?>"

// Effect is one consequence of an action.
type Effect struct {
	Kind   EffectKind
	Traits Traits
	// Program names what has the effect, for a reason.
	Program string
	Dir     string
	// Target is absolute if it is a path, and may then be a glob.
	Target string
	// Names, if set, narrows Target to what lies below it and has a part that matches one of these globs.
	Names  []string
	Remote string
	// Edits, if known, are what a write does to the file.
	Edits []Edit
	// Origin is the address that a download came from, or the secret that leaks.
	Origin string
	// At is where in a scanned text the effect is.
	At int

	// Binary and Args are the command that has the effect, and Piece its pipeline.
	Binary string
	Args   []string
	Piece  *Piece
}

// Has reports whether the effect has one of the traits.
func (e *Effect) Has(traits Traits) bool { return e.Traits&traits != 0 }

// Piece is a pipeline, or a command outside one.
type Piece struct {
	Text                       string
	Piped, Redirected, Chained bool
}
