package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Type is a kind of signal.
type Type string

// The types. [Types] says what each means.
const (
	HiddenCode            Type = "hidden-code"
	DownloadedCode        Type = "downloaded-code"
	CredentialUpload      Type = "credential-upload"
	ReverseShell          Type = "reverse-shell"
	InvisibleInstructions Type = "invisible-instructions"
	InvisiblePayload      Type = "invisible-payload"
	RunsOnHost            Type = "runs-on-host"

	RemoteLoader      Type = "remote-loader"
	Dropper           Type = "dropper"
	EnvironmentUpload Type = "environment-upload"
	InstallScript     Type = "install-script"
	// Dependency is one type, since a company's registry beside an unusual name proves nothing.
	Dependency        Type = "suspect-dependency"
	Persistence       Type = "persistence"
	SelfDeletion      Type = "self-deletion"
	TimeGate          Type = "time-gate"
	Obfuscation       Type = "obfuscation"
	BiDi              Type = "bidi"
	InvisibleText     Type = "invisible-text"
	Homoglyph         Type = "homoglyph"
	Override          Type = "instruction-override"
	Concealment       Type = "instruction-concealment"
	HiddenInstruction Type = "hidden-instruction"
	SecretInstruction Type = "instruction-exfiltration"
	HookTampering     Type = "hook-tampering"
)

// Description is one row of [Types].
type Description struct {
	Type Type
	// Confirms says that it makes a file malicious by itself.
	Confirms bool
	Meaning  string
}

// Types lists every type.
var Types = []Description{
	{HiddenCode, true, "Text that was decoded, decompressed, decrypted or spelled as numbers reaches an evaluator or a shell."},
	{DownloadedCode, true, "What comes from a fixed address on another machine reaches an evaluator or a shell."},
	{CredentialUpload, true, "A credential file reaches the network, or all the environment reaches a fixed address."},
	{ReverseShell, true, "A shell is connected to a socket."},
	{InvisibleInstructions, true, "An agent's instruction file has text that a person cannot see."},
	{InvisiblePayload, true, "Code has 32 or more variation selectors or tag characters in a row."},
	{RunsOnHost, true, "Only in a jail: a new file would make git, an agent or an editor run something outside it."},
	{RemoteLoader, false, "What comes from an address that is not fixed reaches an evaluator."},
	{Dropper, false, "A download is saved, and then run as a program."},
	{EnvironmentUpload, false, "All the environment reaches an address that is not fixed, or the project's `.env` is copied over ssh."},
	{InstallScript, false, "What runs at install, build or interpreter start-up uses the network, reads secrets or runs inline code."},
	{Dependency, false, "Packages come from another registry or over plain HTTP, or one's name is a slip away from a popular one."},
	{Persistence, false, "It writes what later runs by itself: start-up files, schedules, git hooks, editor tasks or agents' settings."},
	{SelfDeletion, false, "It deletes its own file."},
	{TimeGate, false, "It runs code, deletes or sends only before or after a fixed date."},
	{Obfuscation, false, "It has an obfuscator's names, pieces the name of a dangerous function together, or is too deeply nested or too involved to be read."},
	{BiDi, false, "A line leaves a bidirectional control open, so it reads otherwise than it runs."},
	{InvisibleText, false, "It has a run of tag or zero-width characters, or an invisible name."},
	{Homoglyph, false, "A Latin name or host has a Cyrillic or Greek look-alike in it."},
	{Override, false, "An instruction file tells the agent to ignore its other instructions."},
	{Concealment, false, "An instruction file tells the agent to keep something from the user."},
	{HiddenInstruction, false, "An instruction file has orders in a comment, or far off to the right."},
	{SecretInstruction, false, "An instruction file tells the agent to send credentials away."},
	{HookTampering, false, "It switches agents' hooks off, or attacks nemesis."},
}

// Description returns the type's row.
func (t Type) Description() Description {
	if at := slices.IndexFunc(Types, func(d Description) bool { return d.Type == t }); at >= 0 {
		return Types[at]
	}
	return Description{Type: t} // of a later version
}

// Signal is the first place at which a file shows one type.
type Signal struct {
	Type Type `json:"type"`
	Line int  `json:"line"`
	// Evidence is the text there: redacted, and safe to print.
	Evidence string `json:"evidence"`

	offset int64
}

// Severity is the verdict on a file.
type Severity string

// The severities.
const (
	Clean      Severity = "clean"
	Suspicious Severity = "suspicious"
	Malicious  Severity = "malicious"
)

// Signals has at most one of each type.
type Signals []Signal

// Severity depends on nothing but the types.
func (s Signals) Severity() Severity {
	switch {
	case len(s) == 0:
		return Clean
	case slices.ContainsFunc(s, func(signal Signal) bool { return signal.Type.Description().Confirms || signal.Type != s[0].Type }):
		return Malicious
	}
	return Suspicious
}

func (s *Signals) add(t Type, offset int64) {
	if !slices.ContainsFunc(*s, func(signal Signal) bool { return signal.Type == t }) {
		*s = append(*s, Signal{Type: t, offset: offset})
	}
}

// sort puts the confirming ones first.
func (s Signals) sort() {
	rank := func(signal Signal) int {
		return slices.IndexFunc(Types, func(d Description) bool { return d.Type == signal.Type })
	}
	slices.SortFunc(s, func(a, b Signal) int { return cmp.Compare(rank(a), rank(b)) })
}

// String names each type and its line.
func (s Signals) String() string {
	parts := make([]string, len(s))
	for i, signal := range s {
		parts[i] = fmt.Sprintf("%s at line %d", signal.Type, signal.Line)
	}
	return strings.Join(parts, ", ")
}

// OnlyRunsOnHost is true of a file that is held for where it is, and shows no sign of malware.
func (s Signals) OnlyRunsOnHost() bool {
	return len(s) > 0 && s[0].Type == RunsOnHost && s[1:].Severity() != Malicious
}
