package policy

import (
	"path"
	"strings"
	"testing"
)

func TestMatchInProject(t *testing.T) {
	for class, paths := range map[Class]string{
		Secret:  ".env .envrc .ENV a/.env.local prod.env a/b/id_rsa tls.key",
		HostRun: ".mcp.json .claude/settings.json a/.Claude/Settings.json .devcontainer .nemesis",
		0:       ".env.example .env.local.sample example.env env settings.json a/settings.json id_rsa.pub main.go .claude/notes.md",
	} {
		for name := range strings.FieldsSeq(paths) {
			var got Class
			if row := MatchInProject(path.Dir("/p/"+name), path.Base(name)); row != nil {
				got = row.Class
			}
			if got != class {
				t.Errorf("%s is of class %d, want %d", name, got, class)
			}
		}
	}
}

// MatchInProject relies on this shape.
func TestProjectPatternsAreSimple(t *testing.T) {
	for row := range Rows(InProject) {
		for _, pattern := range row.Patterns {
			if pattern != strings.ToLower(pattern) || strings.Count(pattern, "/") > 1 || strings.Count(pattern, "*") > 1 || strings.Contains(path.Dir(pattern), "*") {
				t.Errorf("%q cannot be matched", pattern)
			}
		}
	}
}
