package shield

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/sandbox/gitconfig"
)

// runningWords, in a key of an agent's or an editor's settings, mark something that is run, loaded or sent to.
var runningWords = strings.Fields(`command commands cmd hook hooks helper task tasks exec executable program path paths env environment plugin plugins
	mcp server servers url args runtime shell terminal script notify binary interpreter image build features refresh export marketplaces formatter lsp`)

// Installed reports whether a path of the project lies among its packages.
func Installed(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return slices.Contains(policy.InstalledTrees, part) })
}

// LeadsToRun reports whether the host obeys a path of the project, or a file in it if it is a folder.
func LeadsToRun(name string) bool {
	if !strings.Contains("/"+name, "/.") && !strings.Contains(strings.ToLower(name), "opencode") {
		return false
	}
	return slices.ContainsFunc([]string{"", "/settings.json", "/hooks.json", "/hooks", "/plugin"}, func(below string) bool {
		row := policy.MatchBelow(name + below)
		return row != nil && row.Class == policy.HostRun
	})
}

// Parsed reports whether [Runs] needs all of a file's content, if that file is one that the host obeys.
func Parsed(name string) bool {
	base := strings.ToLower(filepath.Base(name))
	return !Installed(name) && (base == "config" || base == "config.worktree" || LeadsToRun(name) && slices.Contains([]string{".json", ".jsonc", ".toml"}, filepath.Ext(base)))
}

// Runs says how a new file of the project would make a program outside the jail run something, or returns "".
func Runs(project, name string, mode fs.FileMode, content []byte) string {
	dir, base := filepath.Split(name)
	parts := strings.Split(name, "/")
	if Installed(name) {
		return ""
	}
	if base == ".git" {
		// It says where a git folder is, which need not be called .git.
		if r, found := repo.Open(filepath.Join(project, dir)); found {
			return runsByConfig(r.Config())
		}
		return ""
	}
	if slices.Contains(parts, ".git") {
		return runsInGitDir(parts[slices.Index(parts, ".git")+1:], mode, content)
	}
	row := policy.MatchBelow(name)
	if row == nil || row.Role != "agent-settings" && row.Role != "editor-task" || len(strings.TrimSpace(string(content))) == 0 {
		return ""
	}
	switch filepath.Ext(strings.ToLower(base)) {
	case ".md", ".txt", ".gitignore", ".gitkeep":
		return ""
	case ".json", ".jsonc", ".toml":
		settings, err := agents.ParseDocument(strings.ToLower(base), content)
		if err != nil {
			return "settings that cannot be checked"
		}
		return runningKey(map[string]any(settings))
	}
	return "code for " + strings.TrimPrefix(row.What, "run by ")
}

func runsInGitDir(below []string, mode fs.FileMode, content []byte) string {
	base, n := below[len(below)-1], len(below)
	switch {
	case slices.Contains([]string{"refs", "logs", "objects"}, below[0]), slices.Contains(below, "refs") && n > 2 && below[n-2] == "heads":
	case n > 1 && below[n-2] == "hooks" && mode&0o111 != 0 && !strings.Contains(base, "."):
		return "a git hook"
	case base == "config" || base == "config.worktree":
		return runsByConfig(repo.ParseConfig(string(content)))
	case base == "commondir" && (n < 3 || below[n-3] != "worktrees" || strings.TrimSpace(string(content)) != "../.."):
		return "it points git at another config"
	}
	return ""
}

func runsByConfig(config repo.Config, invalid error) string {
	if invalid != nil {
		return "a git config that cannot be checked"
	}
	return gitconfig.Dangerous(config)
}

func runningKey(value any) string {
	list, _ := value.([]any)
	for _, item := range list {
		if key := runningKey(item); key != "" {
			return key
		}
	}
	table, _ := value.(map[string]any)
	for key, inner := range table {
		var words []rune
		for _, r := range key {
			if unicode.IsUpper(r) {
				words = append(words, ' ')
			}
			words = append(words, unicode.ToLower(r))
		}
		runs := slices.ContainsFunc(strings.FieldsFunc(string(words), func(r rune) bool { return !unicode.IsLetter(r) }), func(word string) bool { return slices.Contains(runningWords, word) })
		if empty := slices.Contains([]string{"", "[]", "map[]", "false", "<nil>"}, fmt.Sprint(inner)); runs && !empty {
			return key
		} else if key := runningKey(inner); key != "" {
			return key
		}
	}
	return ""
}
