// Package redact takes secrets out of text before it is stored, or sent to a model.
package redact

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Mask stands where a secret was.
const Mask = "[redacted]"

// shortest is the length from which a known value is looked for. A shorter one would match by chance.
const shortest = 6

// Redactor knows secrets by their value, their form and their place. The zero value knows no values.
type Redactor struct {
	values []string
	// ByWord masks each word of a secret apart, so that a command keeps its shape whatever is taken for one.
	ByWord bool
}

const maxValues = 1000

// With also knows the values that other does.
func (r Redactor) With(other Redactor) Redactor {
	r.values = slices.Clip(r.values)
	for _, value := range other.values {
		if len(r.values) < maxValues && !slices.Contains(r.values, value) {
			r.values = append(r.values, value)
		}
	}
	return r
}

var shellWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("[^\\s;&|<>()`'\"]+") })

func maskWords(secret string) string { return shellWord().ReplaceAllLiteralString(secret, Mask) }

func (r Redactor) mask(secret string) string {
	if r.ByWord {
		return maskWords(secret)
	}
	return Mask
}

// For knows the secrets among the variables, and in the secret files at the top of the project.
func For(env []string, project string) Redactor {
	const maxFile = 1 << 16
	entries, _ := rootfs.OS{}.ReadDir(project)
	lines := slices.Clone(env)
	for _, entry := range entries {
		if row := policy.MatchInProject(project, entry.Name()); row != nil && row.Class == policy.Secret {
			content, _ := rootfs.HeadIn(project, filepath.Base(entry.Name()), maxFile)
			lines = slices.AppendSeq(lines, strings.Lines(string(content)))
		}
	}
	var r Redactor
	for _, line := range lines {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.Trim(line, "\ufeff \t\r\n"), "export "), "=")
		value, _, _ = strings.Cut(strings.TrimSpace(value), " #")
		if value = strings.Trim(value, `"' `); len(r.values) == maxValues || !policy.IsSecretVariable(strings.TrimSpace(name)+"="+value) {
			continue
		}
		if _, authority, isURL := strings.Cut(value, "://"); isURL {
			_, value, _ = strings.Cut(authority[:strings.LastIndexByte(authority, '@')], ":")
		}
		// A plain word, such as postgres, is a placeholder that also names other things.
		if len(value) >= 2*shortest || len(value) >= shortest && strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) }) {
			r.values = append(r.values, value)
		}
	}
	return r
}

const (
	secretName = `(?:secret|token|passw(?:or)?d|passphrase|pwd|pass|credentials?|(?:api|access|private|secret|license|signing|encryption|master|app|auth)[_-]?key|[_-]key|_pat|auth|dsn|cookie|sig|signature)`
	quoted     = `\\?"[^"\n]+|'[^'\n]+`
	word       = `(` + quoted + `|[^\s"'&;|)<>]+)`
	inCommand  = `\b[^\n|;&]*?\s`
)

// In each, the first group is the secret.
var forms = sync.OnceValue(func() (compiled []*regexp.Regexp) {
	for _, form := range []string{
		`-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\n)*((?:[A-Za-z0-9+/=]{8,}(?:\s|\\n)*)+(?:[A-Za-z0-9+/]*=+)?)`,
		`\b((?:gh[pousr]_|github_pat_|glpat-|sk-(?:ant|proj|or)-|[sr]k_(?:live|test)_|whsec_|xox[a-z]-|npm_[A-Za-z0-9]{12}|pypi-AgE|hf_[A-Za-z0-9]{12}|dop_v1_|shpat_|AIza|ya29\.|hvs\.|SG\.|sk-[A-Za-z0-9]{12})[\w.-]{4,}|A[KS]IA[A-Z0-9]{8,}|eyJ[\w-]{8,}\.[\w.-]*)`,
		`://[^\s/:@]*:([^\s/]+)@`,
		`://[^\s/:@]*:([^\s/@…]+)…`,
		`(?:hooks\.slack\.com/services|/api/webhooks)/([\w/-]+)`,
		`(?i)["'](?:authorization|cookie)\\?["']?\s*[:=]\s*\\?["']?(?:(?:bearer|basic|token) )?([^"'\\\n]+)`,
		`(?i)\bauthorization\s*[:=]\s*(?:bearer|basic|token) ` + word,
		`(?i)\s(?:-H|--header)[ =]?["']?[\w-]*(?:key|token|secret|auth\w*):\s*` + word,
		`://([\w-]{16,})@`,
		`(?i)(?:\bpass:|\s-(?:store|key)pass\s+|\bconfig\b[^\n|;&]*?(?:token|password|_auth|secret)\s+)` + word,
		`\b(?:zip|unzip|sqlcmd)` + inCommand + `-P\s*` + word,
		`(?i)\bbearer ([\w.~+/=-]{8,})`,
		`(?i)(?:` + secretName + `\w{0,12}\\?["']?(?:=|:\s+|\s+=\s+|\\?["']:)|[?&]key=)` + word,
		`(?i)(?:\s--(?:[a-z-]*-)?(?:secret|token|pass|passwd|password|passphrase|api-?key|access-key|secret-string|secret-key)|\saws_secret_access_key|:_authToken)\s+` + word,
		`(?i)\b(?:password|identified\s+by)\s+('[^'\n]+)`,
		`\b(?:curl|wget|https?)` + inCommand + `(?:-u|--user|-a|--auth)[ =]?["']?[^\s:]*:([^\s"']+)`,
		`\b(?:mysql\w*|mariadb[\w-]*)` + inCommand + `-p` + word,
		`\b(?:sshpass|login|mongo\w*)` + inCommand + `-p\s*` + word,
		`\bredis-cli` + inCommand + `-a\s+` + word,
		`\bsecret\s+set` + inCommand + `(?:-b|--body)[ =]` + word,
		`\b(?:echo|printf)\s+(?:-n\s+)?` + word + `["']?\s*\|[^\n|;&]*(?:--password-stdin|--with-token|sudo -S|secret (?:set|put))`,
	} {
		compiled = append(compiled, regexp.MustCompile(form))
	}
	return compiled
})

// hints are in any text that one of the forms matches. Most commands have none, and so need no pattern.
var hints = strings.Fields(`secret token pass pwd credential key _pat auth dsn cookie sig bearer identified :// hook login mysql mariadb mongo redis curl wget http sudo zip sqlcmd
	ghp_ gho_ ghu_ ghs_ ghr_ glpat- sk- k_live k_test whsec_ xox npm_ pypi- hf_ dop_ shpat_ aiza ya29 hvs. sg. akia asia eyj`)

// Text returns text without its secrets, and no longer than about limit bytes.
func (r Redactor) Text(text string, limit int) string {
	// What is cut here lies well past what is kept, unless masks shorten the rest a lot.
	text = text[:min(len(text), 4*limit)]
	for _, value := range r.values {
		text = r.maskValue(text, value)
	}
	if lower := strings.ToLower(text); slices.ContainsFunc(hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
		for _, form := range forms() {
			text = r.maskForm(text, form)
		}
	}
	if text = maskRandom(text); len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// maskValue also finds a value that was cut short.
func (r Redactor) maskValue(text, value string) string {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, value[:shortest])
		if !found {
			return out.String() + text
		}
		same := 0
		for same < len(rest) && shortest+same < len(value) && rest[same] == value[shortest+same] {
			same++
		}
		if out.WriteString(before); shortest+same == len(value) || same == len(rest) || strings.HasPrefix(rest[same:], "…") {
			out.WriteString(r.mask(value[:shortest+same]))
			text = rest[same:]
		} else {
			out.WriteByte(value[0])
			text = text[len(before)+1:]
		}
	}
}

// quoting says of each byte whether a shell would find it inside quotes.
func quoting(text string) []bool {
	inside := make([]bool, len(text)+1)
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'':
			inside[i], inside[i+1] = quote != 0, true
			i++
			continue
		case quote == 0 && c == '#' && (i == 0 || text[i-1] <= ' '):
			quote = '\n'
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
		inside[i] = quote != 0
	}
	return inside
}

func (r Redactor) maskForm(text string, form *regexp.Regexp) string {
	var out strings.Builder
	kept, inQuotes := 0, sync.OnceValue(func() []bool { return quoting(text) })
	for _, match := range form.FindAllStringSubmatchIndex(text, -1) {
		value := strings.TrimLeft(text[match[2]:match[3]], `\"'`)
		// A command must never hide in a mask. What looks like an opening quote may close one, and
		// since the text may be no shell at all, its words are then masked apart.
		start := match[3] - len(value)
		closed := match[3] < len(text) && strings.ContainsAny(text[match[3]:match[3]+1], `\"'`)
		mask := r.mask
		for at := range len(value) {
			rest := value[at:]
			ends := rest[0] == ';' || rest[0] == '|' || strings.HasPrefix(rest, "&&")
			splits := start > match[2] && strings.ContainsAny(rest[:1], " \t&<>")
			if rest[0] == '`' || strings.HasPrefix(rest, "$(") || ends && !closed {
				match[3], value = start+at, value[:at]
				break
			} else if (ends || splits) && !inQuotes()[start+at] {
				mask = maskWords
			}
		}
		// A variable's name gives nothing away.
		if isReference := len(value) > 1 && value[0] == '$' && !unicode.IsDigit(rune(value[1])); !isReference && !slices.Contains([]string{"", "bearer", "basic", "token"}, strings.ToLower(value)) {
			out.WriteString(text[kept:start] + mask(value))
			kept = match[3]
		}
	}
	return out.String() + text[kept:]
}

// maskRandom finds keys of unknown form: long words that keep switching between capitals, small letters and digits.
func maskRandom(text string) string {
	const long = 32
	class := func(c byte) int {
		return slices.IndexFunc([]string{"az", "AZ", "09", "++", "//", "__", "--"}, func(r string) bool { return r[0] <= c && c <= r[1] })
	}
	var out strings.Builder
	for start := 0; start < len(text); {
		end, switches, seen, small := start, 0, 0, 0
		for ; end < len(text) && class(text[end]) >= 0; end++ {
			if class(text[end]) == 0 {
				small++
			}
			if seen |= 1 << class(text[end]); end > start && class(text[end]) < 3 && class(text[end-1]) < 3 && class(text[end]) != class(text[end-1]) {
				switches++
			}
		}
		if end-start >= long && seen&7 == 7 && 100*switches >= 38*(end-start) && 100*small <= 66*(end-start) {
			out.WriteString(Mask)
		} else {
			end = max(end, start+1)
			out.WriteString(text[start:end])
		}
		start = end
	}
	return out.String()
}
