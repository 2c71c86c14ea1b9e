// Package action is the guard's vocabulary: what an agent asks to do, what that
// would cause, and the answer.
package action

import (
	"encoding/json"
	"strings"
)

// Kind is the sort of tool that is called.
type Kind string

// The kinds. Every agent's tools map onto these.
const (
	Run    Kind = "run"
	Write  Kind = "write"
	Patch  Kind = "patch"
	Delete Kind = "delete"
	Read   Kind = "read"
	Search Kind = "search"
	Fetch  Kind = "fetch"
	MCP    Kind = "mcp"
	Other  Kind = "other"
)

// Action is one tool call.
type Action struct {
	Agent   string
	Session string
	// Call is the agent's id for this call, which its outcome repeats.
	Call string
	// Transcript is the agent's record of the session.
	Transcript string
	Tool       string // the agent's own name for it
	Kind       Kind
	Dir        string // the working directory, as the agent sees it, or [Unknown]
	// Start is the folder that the agent was started in, if it says so.
	Start string
	// Subject is the command, path, patch, URL or MCP tool, as Kind says.
	Subject string
	// Others are further subjects, of a tool that takes several paths or URLs.
	Others []string
	// Searched says that the tool looks for a file of that name elsewhere, if the subject does not exist.
	Searched bool
	// Edits are what a write does to its file, in order.
	Edits []Edit
	// Arguments are the texts and lists of texts among an MCP tool's arguments.
	Arguments map[string][]string
	// Input is all that the agent gave the tool.
	Input map[string]json.RawMessage
	// Outcome is set in the report that comes after the tool has run.
	Outcome *Outcome
}

// Outcome is how a tool call went.
type Outcome struct {
	Failed bool
	// Output is the end of what it printed.
	Output string
}

// Edit is one change to a file's text. Without Old, it appends.
type Edit struct {
	Old, New string
	// All replaces every occurrence, and Whole the file.
	All, Whole bool
}

// Quoted spells any text as one word of a shell command.
func Quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
