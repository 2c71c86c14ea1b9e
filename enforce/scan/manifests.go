package scan

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tailscale/hujson"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// document visits each text and truth of a JSON file, with the keys that lead to it. Items of a list have its key.
func (j *job) document() error {
	const maxCommented, maxToken = 4 << 20, 32 << 20
	limited := &io.LimitedReader{R: bufio.NewReader(io.NewSectionReader(j.content, 0, j.size))}
	if j.size <= maxCommented {
		text, err := j.text(0, maxCommented)
		if err != nil {
			return err
		}
		content := []byte(readable(text))
		// Its parser recurses.
		if !json.Valid(content) && strings.Count(text, "[")+strings.Count(text, "{") < 10_000 {
			if standard, err := hujson.Standardize(slices.Clone(content)); err == nil {
				content = standard
			}
		}
		limited.R = bytes.NewReader(content)
	}
	const maxDepth = 1000
	decoder := json.NewDecoder(limited)
	var keys []string
	var inObject []bool
	for expectKey := false; j.ctx.Err() == nil && len(inObject) < maxDepth; {
		limited.N = maxToken
		token, err := decoder.Token()
		if failure, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return failure
		} else if token == nil && err != nil {
			break // no program reads further than that
		}
		text, isText := token.(string)
		switch last := len(inObject) - 1; {
		case token == json.Delim('{') || token == json.Delim('['):
			if inObject = append(inObject, token == json.Delim('{')); token == json.Delim('{') {
				keys = append(keys, "")
			}
		case token == json.Delim('}'):
			inObject, keys = inObject[:last], keys[:len(keys)-1]
		case token == json.Delim(']'):
			inObject = inObject[:last]
		case expectKey:
			keys[len(keys)-1], expectKey = text, false
			continue
		case len(keys) > 0 && (isText || token == true):
			j.whole(j, keys, cmp.Or(text, "true"), max(0, decoder.InputOffset()-int64(len(text))-2))
		}
		expectKey = len(inObject) > 0 && inObject[len(inObject)-1]
	}
	if len(inObject) == maxDepth || limited.N == 0 {
		j.signals.add(Obfuscation, 0)
	}
	return context.Cause(j.ctx)
}

var (
	installScripts = strings.Fields("preinstall install postinstall preprepare prepare postprepare prepublish preuninstall postuninstall")
	inlineCode     = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\b(?:node|bun|python3?|ruby|perl|powershell)\s+-(?:e|c|p|enc|-eval)\s.*(?:child_process|subprocess|os\.system|\beval\b|\bexec\b)`)
	})
)

func (j *job) packageField(key []string, value string, offset int64) {
	switch {
	case len(key) == 1 && key[0] == "name":
		j.packageName(npmNames, value, offset)
	case len(key) != 2:
	case key[0] == "scripts" && slices.Contains(installScripts, key[1]):
		j.commands(value, offset, true)
		// Prepare runs only in the package's own checkout.
		if inlineCode().MatchString(value) && strings.HasSuffix(key[1], "install") {
			j.signals.add(InstallScript, offset)
		}
	case key[0] == "dependencies" || key[0] == "optionalDependencies" || key[0] == "devDependencies":
		j.packageName(npmNames, key[1], offset)
		// The others are not installed along with a package.
		if key[0] != "devDependencies" && strings.HasPrefix(value, "http://") {
			j.source(value, offset)
		}
	}
}

// settingsField reads an agent's or an editor's settings.
func (j *job) settingsField(key []string, value string, offset int64) {
	switch last := key[len(key)-1]; {
	case last == "disableAllHooks" && value == "true":
		j.signals.add(HookTampering, offset)
	case last == "runOn" && value == "folderOpen":
		j.signals.add(Persistence, offset)
	case last == "args": // of the command before them
		const maxArgs = 32
		if j.command != nil && len(j.command) < maxArgs {
			j.command = append(j.command, action.Quoted(value))
			j.commands(strings.Join(j.command, " "), j.commandAt, false)
		}
	case slices.Contains([]string{"command", "bash", "apiKeyHelper"}, last):
		j.command, j.commandAt = []string{value}, offset
		j.commands(value, offset, false)
	}
}

// homes are the domains, less their endings, that packages rightly come from.
var homes = strings.Fields("npmjs yarnpkg jsr pypi pythonhosted pytorch nvidia crates github githubusercontent gitlab")

// source judges the address of a registry or a package.
func (j *job) source(address string, offset int64) {
	parsed, err := url.Parse(address)
	if err != nil || !isFixed(address) {
		return
	}
	labels := strings.Split(strings.ToLower(parsed.Hostname()), ".")
	if last := len(labels) - 1; parsed.Scheme != "https" || last < 1 || !slices.Contains(homes, labels[last-1]) || !slices.Contains([]string{"org", "com", "io"}, labels[last]) {
		j.signals.add(Dependency, offset)
	}
}

var settingPatterns = sync.OnceValues(func() (registry, requirement *regexp.Regexp) {
	return regexp.MustCompile(`(?i)(?:registry(?:server)?|index(?:[-_]url)?|find[-_]links|^\s*-i|^\s*url)["']?\s*[=:\s]\s*["'\[]*(?:\w+\+)?(https?://[^\s"',\]]+)`),
		regexp.MustCompile(`^\s*["']?([A-Za-z0-9][\w.-]*)\s*(?:\[.*\]\s*)?(?:[=<>~!;"']|$)`)
})

// packageSettings reads the line-based manifests and settings of npm, Python and Cargo.
func (j *job) packageSettings(text string, offset int64) {
	registry, requirement := settingPatterns()
	base, section := strings.ToLower(path.Base(j.name)), ""
	for line := range strings.Lines(text) {
		setting := strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		switch listed := requirement.FindStringSubmatch(setting); {
		case strings.HasPrefix(setting, "#") || strings.HasPrefix(setting, ";"):
		case strings.HasPrefix(setting, "["):
			section = setting
		case registry.MatchString(setting):
			if !strings.HasPrefix(setting, "url") || strings.Contains(section, "source") || strings.Contains(section, "index") {
				j.source(registry.FindStringSubmatch(setting)[1], offset)
			}
		case strings.HasPrefix(setting, "http://"), strings.Contains(setting, "@ http://"):
			_, address, _ := strings.Cut(setting, "http://")
			j.source(strings.Fields(strings.Trim("http://"+address, `",'`))[0], offset)
		case base == "cargo.toml" && listed != nil && strings.Contains(section, "dependencies"):
			j.packageName(crateNames, listed[1], offset)
		case listed != nil && (strings.HasPrefix(base, "requirements") || strings.Contains(section, "dependencies") || strings.Contains(section, "packages") ||
			base == "pyproject.toml" && strings.ContainsAny(setting[:1], `"'`)):
			j.packageName(pythonNames, strings.ReplaceAll(listed[1], "_", "-"), offset)
		case base == "pyproject.toml" && strings.HasPrefix(setting, "dependencies"):
			for _, item := range strings.Split(strings.ReplaceAll(setting, "'", `"`), `"`)[1:] {
				if listed := requirement.FindStringSubmatch(item); listed != nil {
					j.packageName(pythonNames, listed[1], offset)
				}
			}
		}
		offset += int64(len(line))
	}
}

// startUpFile reads a .pth file, of which Python runs each line that starts with import.
func (j *job) startUpFile(text string, offset int64) {
	for line := range strings.Lines(text) {
		if start := strings.TrimPrefix(line, "\ufeff"); strings.HasPrefix(start, "import ") || strings.HasPrefix(start, "import\t") {
			found, _ := j.signalsOfCode(syntax.Python, line) // it fails only once the scan is cancelled
			for _, signal := range found {
				j.signals.add(signal.Type, offset)
			}
			if anchorsIn([]byte(strings.ReplaceAll(line, "__import__", ""))).of(syntax.Python)&spawns != 0 {
				j.signals.add(InstallScript, offset)
			}
		}
		offset += int64(len(line))
	}
}

// gyp reads the commands that node-gyp expands, as in "<!(command)".
func (j *job) gyp(text string, offset int64) {
	for line := range strings.Lines(text) {
		if _, rest, expands := strings.Cut(line, "<!"); expands && !strings.HasPrefix(strings.TrimSpace(line), "#") {
			rest = strings.TrimPrefix(strings.TrimPrefix(rest, "@"), "(")
			j.commands(strings.ReplaceAll(rest[:max(0, strings.LastIndexByte(rest, ')'))], `\"`, `"`), offset, true)
		}
		offset += int64(len(line))
	}
}

// buildScript reads Cargo's build.rs for the commands that it spells out, and for the network.
func (j *job) buildScript(text string, offset int64) {
	s := skeleton{language: syntax.JavaScript, maxString: maxWindow} // whose comments and strings are close enough
	s.feed([]byte(text), 0, len(text), offset)
	code := string(s.text)
	for _, network := range []string{"TcpStream::connect", "reqwest::", "ureq::"} {
		if at := strings.Index(code, network); at >= 0 {
			j.signals.add(InstallScript, s.offsetOf(at))
		}
	}
	at := 0
	for _, statement := range strings.SplitAfter(code, "Command::new") {
		var words []string
		for rest := statement; at > 0; {
			next := strings.IndexAny(rest, `";`)
			literal, err := strconv.QuotedPrefix(rest[max(0, next):])
			if next < 0 || err != nil {
				break
			}
			word, _ := strconv.Unquote(literal) // it has just been checked
			words, rest = append(words, action.Quoted(word)), rest[next+len(literal):]
		}
		if words != nil {
			j.commands(strings.Join(words, " "), s.offsetOf(at), true)
		}
		at += len(statement)
	}
}
