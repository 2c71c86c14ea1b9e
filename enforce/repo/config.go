package repo

import (
	"fmt"
	"slices"
	"strings"
)

// Setting is one entry of a git config file. The section and name in Key are
// lower case; a subsection keeps its case.
type Setting struct{ Key, Value string }

// Config is a list of settings in file order. Includes are not followed.
type Config []Setting

// Get returns the value that git would use for key, or "".
func (c Config) Get(key string) string {
	for _, setting := range slices.Backward(c) {
		if setting.Key == key {
			return setting.Value
		}
	}
	return ""
}

// All returns every value of key.
func (c Config) All(key string) []string {
	var values []string
	for _, setting := range c {
		if setting.Key == key {
			values = append(values, setting.Value)
		}
	}
	return values
}

// SplitKey returns the parts of a key. Most have no subsection.
func SplitKey(key string) (section, subsection, name string) {
	dot := strings.LastIndexByte(key, '.')
	section, subsection, _ = strings.Cut(key[:max(dot, 0)], ".")
	return section, subsection, key[dot+1:]
}

// IsAddress reports whether a key says where a remote or a submodule is.
func IsAddress(key string) bool {
	section, _, name := SplitKey(key)
	return (section == "remote" || section == "submodule") && (name == "url" || name == "pushurl")
}

var quoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// String spells the settings as git reads them.
func (c Config) String() string {
	var text strings.Builder
	for _, setting := range c {
		section, subsection, name := SplitKey(setting.Key)
		if strings.Count(setting.Key, ".") > 1 {
			section += ` "` + quoter.Replace(subsection) + `"`
		}
		fmt.Fprintf(&text, "[%s]\n%s = \"%s\"\n", section, name, quoter.Replace(setting.Value))
	}
	return text.String()
}

// Includes returns the paths that the file includes, under any condition.
func (c Config) Includes() []string {
	var paths []string
	for _, s := range c {
		if s.Key == "include.path" || strings.HasPrefix(s.Key, "includeif.") && strings.HasSuffix(s.Key, ".path") {
			paths = append(paths, s.Value)
		}
	}
	return paths
}

// ParseConfig reads git's config syntax. On an error it also returns the
// settings that came before.
func ParseConfig(text string) (Config, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	var config Config
	section, rest := "", text
	for {
		rest = strings.TrimLeft(rest, " \t\r\n")
		line := func(at string) int { return 1 + strings.Count(text[:len(text)-len(at)], "\n") }
		start, ok := rest, true
		switch {
		case rest == "":
			return config, nil
		case rest[0] == '#' || rest[0] == ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case rest[0] == '[':
			section, rest, ok = cutSection(rest[1:])
		default:
			var setting Setting
			if setting, rest, ok = cutSetting(rest); ok {
				config = append(config, Setting{section + setting.Key, setting.Value})
			}
		}
		if !ok {
			return config, fmt.Errorf("line %d is not git config syntax", line(start))
		}
	}
}

func cutName(text, extra string) (name, rest string) {
	rest = strings.TrimLeftFunc(text, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || strings.ContainsRune(extra, r)
	})
	return strings.ToLower(text[:len(text)-len(rest)]), rest
}

// cutSection reads what follows "[", and returns the prefix of its keys.
func cutSection(text string) (prefix, rest string, ok bool) {
	name, rest := cutName(text, "-.")
	if after, closed := strings.CutPrefix(rest, "]"); closed {
		return name + ".", after, name != ""
	}
	rest, quoted := strings.CutPrefix(strings.TrimLeft(rest, " \t"), `"`)
	var subsection []byte
	for i := 0; quoted && i < len(rest) && rest[i] != '\n'; i++ {
		switch rest[i] {
		case '"':
			rest, closed := strings.CutPrefix(rest[i+1:], "]")
			return name + "." + string(subsection) + ".", rest, closed
		case '\\':
			i++
		}
		subsection = append(subsection, rest[i])
	}
	return "", "", false
}

var valueEscapes = map[byte]string{'\n': "", 'n': "\n", 't': "\t", 'b': "\b", '\\': `\`, '"': `"`}

func cutSetting(text string) (setting Setting, rest string, ok bool) {
	name, rest := cutName(text, "-")
	rest = strings.TrimLeft(rest, " \t")
	if name == "" || rest[0] != '=' {
		return Setting{name, "true"}, rest, name != "" && rest[0] == '\n'
	}
	var value []byte
	kept, quoted := 0, false // value[kept:] is trailing space
	for i := 1; i < len(rest); i++ {
		switch c := rest[i]; {
		case c == '\n' || !quoted && (c == '#' || c == ';'):
			return Setting{name, string(value[:kept])}, rest[i:], !quoted
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			i++
			escaped, known := valueEscapes[rest[i]]
			if !known {
				return Setting{}, "", false
			}
			value = append(value, escaped...)
		default:
			value = append(value, c)
		}
		kept = len(value)
	}
	return Setting{name, string(value[:kept])}, "", !quoted
}
