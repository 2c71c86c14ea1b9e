package policy

import (
	"cmp"
	"embed"
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"sync"
)

//go:generate go test -run TestGeneratedFilesAreCurrent -update

//go:embed builtin/*.yaml
var builtinFiles embed.FS

// compiledRules are the built-in rules without their examples. A hook outside a
// jail loads them at every call, and YAML would take forty times as long.
//
//go:embed builtin/compiled.json
var compiledRules []byte

var builtinRules = sync.OnceValue(func() (rules []*Rule) {
	if err := json.Unmarshal(compiledRules, &rules); err != nil {
		panic(err)
	}
	for _, rule := range rules {
		rule.Source = Source{Layer: BuiltIn}
	}
	return rules
})

// builtinSeverities are those of the built-in rules that name none.
var builtinSeverities = map[Outcome]Severity{"block": "block", "review": "error", "warn": "warn"}

// BuiltinRules reads the built-in rules from their YAML, with their examples.
func BuiltinRules() ([]*Rule, error) {
	names, err := fs.Glob(builtinFiles, "builtin/*.yaml")
	if err != nil {
		return nil, err
	}
	var all []*Rule
	for _, name := range names {
		content, err := builtinFiles.ReadFile(name)
		if err != nil {
			return nil, err
		}
		rules, _, err := ReadRules(Source{Layer: BuiltIn, File: name}, content)
		if err != nil {
			return nil, err
		}
		for _, rule := range rules {
			rule.Category, rule.Action = strings.TrimSuffix(path.Base(name), ".yaml"), cmp.Or(rule.Action, "review")
			rule.Severity = cmp.Or(rule.Severity, builtinSeverities[rule.Action])
		}
		all = append(all, rules...)
	}
	return all, nil
}
