package rootfs

import (
	"maps"
	"slices"
	"strings"
)

// harmlessVariables describe the user's terminal, language and tools. A
// trailing * stands for any ending.
var harmlessVariables = slices.Concat([]string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TZ", "LANG", "LANGUAGE",
	"LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
	"TERM", "COLORTERM", "COLORFGBG", "TERM_PROGRAM", "TERM_PROGRAM_VERSION", "VTE_VERSION",
	"NO_COLOR", "FORCE_COLOR", "CLICOLOR", "CLICOLOR_FORCE", "LS_COLORS",
	"EDITOR", "VISUAL", "PAGER", "LESS", "CI", "DO_NOT_TRACK",
	"PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "VIRTUAL_ENV", "CONDA_PREFIX", "NODE_ENV",
	"GOTOOLCHAIN", "GOFLAGS", "CGO_ENABLED", "CC", "CXX",
}, managerVariables, dataVariables)

// Environment returns the jail's variables: the host's that are harmless or
// named in pass (where a trailing * stands for any ending), then each NAME=VALUE
// in set, later ones winning.
func Environment(host, pass, set []string) []string {
	values := map[string]string{}
	for _, entry := range host {
		name, _, _ := strings.Cut(entry, "=")
		if NamedIn(harmlessVariables, name) || NamedIn(pass, name) {
			values[name] = entry
		}
	}
	for _, entry := range set {
		name, _, _ := strings.Cut(entry, "=")
		values[name] = entry
	}
	return slices.Sorted(maps.Values(values))
}

// NamedIn reports whether a list has a name. A trailing * stands for any ending.
func NamedIn(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}

// Getenv reads a variable from a list of NAME=VALUE.
func Getenv(env []string, name string) string {
	for _, entry := range env {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}
