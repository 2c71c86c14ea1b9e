package policy

import (
	"bytes"
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// Loader keeps the policy of each project, and reads it again when a file has
// changed. It is safe for concurrent use.
type Loader struct {
	Dirs Dirs

	mutex  sync.Mutex
	loaded map[string]*loaded
}

type loaded struct {
	files    []file
	contents [][]byte
	// settled says that the files were old enough for any later edit to show in their times.
	settled bool
	policy  *Policy
	err     error
}

// Load returns the policy in force in a project. A file that does not load is a [*FileError].
func (l *Loader) Load(project string) (*Policy, error) {
	files, err := l.Dirs.list(project)
	if err != nil {
		return nil, err
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	last := l.loaded[project]
	unchanged := last != nil && slices.Equal(files, last.files)
	if unchanged && last.settled {
		return last.policy, last.err
	}
	const coarsestClock, maxProjects = 2 * time.Second, 64
	next := &loaded{files: files, settled: !slices.ContainsFunc(files, func(f file) bool { return time.Since(f.modified) < coarsestClock })}
	if next.contents, err = readAll(files); err != nil {
		return nil, err
	}
	if unchanged && slices.EqualFunc(next.contents, last.contents, bytes.Equal) {
		next.policy, next.err = last.policy, last.err
	} else {
		next.policy, next.err = assemble(files, next.contents)
	}
	if l.loaded == nil || len(l.loaded) == maxProjects {
		l.loaded = map[string]*loaded{}
	}
	l.loaded[project] = next
	return next.policy, next.err
}

// RefusedPrograms is that setting alone, which costs nothing where no file could set it.
func (l *Loader) RefusedPrograms(project string) ([]Program, error) {
	if files, err := l.Dirs.list(project); err != nil || files == nil {
		return nil, err
	}
	loaded, err := l.Load(project)
	if err != nil {
		return nil, err
	}
	return loaded.RefusePrograms, nil
}

func readAll(files []file) (contents [][]byte, err error) {
	contents = make([][]byte, len(files))
	for i, f := range files {
		if contents[i], err = f.read(); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// FromFiles returns the built-in rules with the named files laid over them.
func FromFiles(paths []string) (*Policy, error) {
	files := make([]file, len(paths))
	for i, path := range paths {
		files[i] = file{layer: User, path: path}
	}
	contents, err := readAll(files)
	if err != nil {
		return nil, err
	}
	return assemble(files, contents)
}

// assemble lays the files over the built-in rules.
func assemble(files []file, contents [][]byte) (*Policy, error) {
	s := newStack(builtinRules())
	trusted := isTrusted(files, contents)
	for i, f := range files {
		if f.layer == "" {
			continue
		}
		rules, configs, notices, err := overrides(f.source(), contents[i])
		if err != nil {
			return nil, err
		}
		s.Notices = append(s.Notices, notices...)
		for _, config := range configs {
			if refused := s.apply(config, f.layer, trusted); refused != "" {
				s.Notices = append(s.Notices, f.path+": "+refused)
			}
		}
		for _, rule := range rules {
			if err := s.lay(rule, f.layer == User || trusted); err != nil {
				return nil, &FileError{rule.Source, err}
			}
		}
	}
	s.file()
	return &s.Policy, nil
}

// overrides reads any policy file as the rules that it amounts to.
func overrides(source Source, content []byte) (rules []*Rule, configs []*Config, notices []string, err error) {
	switch dir, name := filepath.Split(source.File); {
	case name == disabledFile:
		lists, _, err := decodeFile[[]string](source, content)
		for _, ids := range lists {
			for _, id := range *ids {
				rules = append(rules, &Rule{ID: id, Off: true, Source: source})
			}
		}
		return rules, nil, nil, err
	case filepath.Base(dir) != RulesDir && strings.TrimSuffix(name, filepath.Ext(name)) == "config":
		configs, notices, err := decodeFile[Config](source, content)
		for _, config := range configs {
			for _, id := range slices.Sorted(maps.Keys(config.Rules)) {
				if setting := config.Rules[id]; setting != nil {
					rules = append(rules, setting.override(id))
				}
			}
		}
		return rules, configs, notices, err
	}
	rules, notices, err = ReadRules(source, content)
	return rules, nil, notices, err
}

// ReadRules decodes a rule file.
func ReadRules(source Source, content []byte) (rules []*Rule, notices []string, err error) {
	const idPart = 30
	documents, notices, err := decodeFile[RuleFile](source, content)
	for _, document := range documents {
		for _, rule := range document.Rules {
			if summary := []rune(cmp.Or(rule.Description, "unknown")); rule.ID == "" {
				rule.ID = cmp.Or(document.Name, filepath.Base(source.File)) + "/" + cmp.Or(rule.Category, "default") + "/" + string(summary[:min(len(summary), idPart)])
				rule.unnamed = true
			}
			rules = append(rules, rule)
		}
	}
	return rules, notices, err
}

// stack is a policy while its layers are laid.
type stack struct {
	Policy
	// top is the index of the last rule with each id.
	top map[string]int
}

func newStack(rules []*Rule) *stack {
	s := &stack{Policy: Policy{Rules: slices.Clone(rules), Settings: defaultSettings}, top: make(map[string]int, len(rules))}
	for i, rule := range rules {
		s.top[rule.ID] = i
	}
	return s
}

// lay adds a rule. An override that may not replace stands beside the rule that
// it overrides, and since the strictest finding wins, it can only tighten.
func (s *stack) lay(override *Rule, mayReplace bool) error {
	var base *Rule
	at, overrides := s.top[override.ID]
	if overrides = overrides && !override.unnamed; overrides {
		base = s.Rules[at]
	}
	rule, err := override.over(base)
	if err != nil {
		return err
	}
	remark := func(text string) { s.Notices = append(s.Notices, rule.Source.String()+": "+text) }
	switch {
	case !overrides && !rule.selects() && rule.Off:
		remark("there is no rule " + rule.ID + " to switch off; see `nemesis rules list`")
		return nil
	case overrides && mayReplace:
		s.Rules[at] = rule
		return nil
	case overrides && !base.Off && (rule.Off || rule.Score() > base.Score() || override.selects() || override.Unless != nil):
		s.Withheld = append(s.Withheld, rule)
		remark("the project may not loosen " + rule.ID + " until you run `nemesis trust`")
		if rule.Off || rule.Score() >= base.Score() && !override.selects() {
			return nil
		}
	}
	s.top[rule.ID], s.Rules = len(s.Rules), append(s.Rules, rule)
	return nil
}
