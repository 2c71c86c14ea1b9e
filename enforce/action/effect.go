package action

// EffectKind is something that a command can cause.
type EffectKind string

// The effects.
const (
	// Delete removes the files at Target.
	Delete EffectKind = "delete"
	// Execute runs code with the interpreter Program.
	Execute EffectKind = "execute"
	// Discard has git overwrite the tracked files of the work tree that holds Dir.
	Discard EffectKind = "discard"
	// Push updates the ref Target of Remote, from the repository that holds Dir.
	// An empty Target or Remote is left to git's defaults.
	Push EffectKind = "push"
)

// Unknown stands in a Target for a part that is known only at run time.
const Unknown = "<?>"

// Effect is one consequence of an action.
type Effect struct {
	Kind    EffectKind
	Program string
	Dir     string
	// Target is absolute if it is a path, and may be a glob.
	Target string
	Remote string

	Recursive bool
	// Forced is a push that may drop commits.
	Forced bool
	// Downloaded code comes straight from the network.
	Downloaded bool
	// Unresolved says that Target or Dir depends on something known only at run time.
	Unresolved bool
}
