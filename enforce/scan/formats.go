package scan

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// format says how a file is read.
type format struct {
	// languages are those of its code. If they are guessed, only what is valid in one counts.
	languages []syntax.Language
	guessed   bool
	// read takes each piece of whole lines, and whole takes a JSON document.
	read  func(j *job, text string, offset int64)
	whole func(j *job, key []string, value string, offset int64)
	// instructions are for an agent. automatic code runs without anyone asking for it.
	instructions, automatic bool
	// binary is no text. compiled is a binary that no interpreter would get past the first byte of.
	binary, compiled bool
}

var compiledMagics = []string{"\x7fELF", "\x00asm", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe", "MZ\x90\x00", "MZx\x00", "\x89PNG", "\xff\xd8\xff", "\x1f\x8b\x08", "PACK\x00", "!<arch>\n"}

var anyLanguage = []syntax.Language{syntax.JavaScript, syntax.Python, syntax.Ruby}

// formatOf takes a slash-separated path, and the start of the content.
func formatOf(name string, start []byte) format {
	name = "/" + strings.ToLower(name)
	base, extension := path.Base(name), path.Ext(name)
	is := func(names string) bool {
		return strings.Contains(names, base) && slices.Contains(strings.Fields(names), base)
	}
	code := func(language syntax.Language) format {
		return format{languages: []syntax.Language{language}, automatic: is("setup.py sitecustomize.py usercustomize.py extconf.rb")}
	}
	switch interpreter := interpreterOf(start); {
	case syntax.OfFile(base) != "":
		return code(syntax.OfFile(base))
	case interpreter == "sh", interpreter == "" && (slices.Contains([]string{".sh", ".bash", ".zsh", ".ksh", ".command"}, extension) ||
		is(".envrc .bashrc .zshrc .profile .bash_profile") || extension == "" && (strings.Contains(name, "/.husky/") || strings.Contains(name, "/.git/hooks/"))):
		return format{read: (*job).script}
	case interpreter != "":
		return code(syntax.Language(interpreter))
	case IsInstructions(name):
		return format{read: (*job).instructionText, instructions: true}
	case base == "package.json":
		return format{whole: (*job).packageField}
	case extension == ".json" && isSettings(name):
		return format{whole: (*job).settingsField}
	case extension == ".pth" && !isBinary(start): // PyTorch uses it too
		return format{read: (*job).startUpFile, automatic: true}
	case extension == ".gyp" || extension == ".gypi":
		return format{read: (*job).gyp, automatic: true}
	case base == "build.rs":
		return format{read: (*job).buildScript, automatic: true}
	case is(".npmrc .yarnrc .yarnrc.yml bunfig.toml pip.conf pip.ini uv.toml pyproject.toml pipfile setup.cfg cargo.toml"),
		strings.HasPrefix(base, "requirements") && (extension == ".txt" || extension == ".in"), path.Base(path.Dir(name)) == ".cargo":
		return format{read: (*job).packageSettings}
	}
	if rest, opens := bytes.CutPrefix(bytes.TrimLeft(start[:min(len(start), 64)], " \t\r\n"), []byte("{")); opens && bytes.HasPrefix(bytes.TrimLeft(rest, " \t\r\n"), []byte(`"`)) {
		return format{guessed: true} // JSON, whose strings may quote any code
	}
	return format{
		languages: anyLanguage, guessed: true, binary: isBinary(start),
		compiled: slices.ContainsFunc(compiledMagics, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) }),
	}
}

// isBinary goes by the share of control bytes, so that a stray one switches nothing off.
func isBinary(start []byte) bool {
	const sample, stray = 1 << 10, 8
	start, controls := start[:min(len(start), sample)], 0
	for _, c := range start {
		if c < '\t' || '\r' < c && c < ' ' && c != 0x1b {
			controls++
		}
	}
	return controls > stray && controls > len(start)/20
}

// interpreterOf returns "sh", a language, or "".
func interpreterOf(start []byte) string {
	line, named := bytes.CutPrefix(bytes.TrimPrefix(start[:min(len(start), 256)], []byte("\ufeff")), []byte("#!"))
	if !named {
		return ""
	}
	line, _, _ = bytes.Cut(line, []byte("\n"))
	for word := range strings.FieldsSeq(string(line)) {
		switch strings.TrimRight(path.Base(word), "0123456789.") {
		case "sh", "bash", "zsh", "dash", "ksh", "ash":
			return "sh"
		case "node", "nodejs", "bun", "deno":
			return string(syntax.JavaScript)
		case "python", "pypy", "uv":
			return string(syntax.Python)
		case "ruby":
			return string(syntax.Ruby)
		}
	}
	return ""
}

var (
	instructionNames = strings.Fields(`claude.md claude.local.md agents.md agent.md gemini.md skill.md copilot-instructions.md .cursorrules .windsurfrules .clinerules
		.roorules .goosehints .rules`)
	instructionEndings = strings.Fields(".mdc .instructions.md .prompt.md .agent.md .chatmode.md")
	instructionFolders = strings.Fields("/.claude/ /.cursor/ /.windsurf/ /.clinerules/ /.codex/ /.gemini/ /.agents/ /.opencode/ /.roo/ /.kiro/ /.devin/")
)

// IsInstructions reports whether a path is that of an agent's instruction file.
func IsInstructions(name string) bool {
	name = "/" + strings.ToLower(name)
	return slices.Contains(instructionNames, path.Base(name)) || slices.ContainsFunc(instructionEndings, func(ending string) bool { return strings.HasSuffix(name, ending) }) ||
		slices.Contains([]string{".md", ".txt"}, path.Ext(name)) && slices.ContainsFunc(instructionFolders, func(folder string) bool { return strings.Contains(name, folder) })
}

// isSettings is true of an agent's or an editor's, which name commands that the host runs.
func isSettings(name string) bool {
	row := policy.Match(path.Clean(name), home)
	return row != nil && row.Class == policy.HostRun
}
