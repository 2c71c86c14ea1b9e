package policy

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Draft is one of the user's own policy files, as an editor has it.
type Draft struct {
	Path string `json:"path"`
	// Text has LF for each line's end, whatever the file has.
	Text string `json:"text"`
	// Version is that of the file that was read, or "" for a new one.
	Version string `json:"version"`
}

// ErrStale is the error for a draft whose file has changed meanwhile.
var ErrStale = errors.New("the file has changed since it was opened; open it again")

func versionOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content))[:16] }

// RuleFile is the path of one of the user's own.
func (d Dirs) RuleFile(name string) string { return filepath.Join(d.Config, RulesDir, name) }

// editable keeps an editor to the files that the user's layer is read from.
func (d Dirs) editable(path string) error {
	dir, name := filepath.Dir(path), filepath.Base(path)
	isYAML := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
	switch inRules := dir == d.RuleFile("") || dir == filepath.Join(d.Home, aegisDir, RulesDir); {
	case path != filepath.Clean(path):
	case inRules && (name == disabledFile || isYAML && !IsSkipped(User, name)), dir == d.Config && (name == ConfigFile || name == "config.yml"):
		return nil
	}
	return fmt.Errorf("%q is not a rule file of yours; use a name that ends in .yaml, and does not start with a dot or \"example\"", name)
}

// content is nil for a file that does not exist.
func (d Dirs) content(path string) ([]byte, error) {
	if err := d.editable(path); err != nil {
		return nil, err
	}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	content, err := file{layer: User, path: path}.read()
	if err == nil && len(content) > maxFileSize {
		err = &FileError{Source{File: path}, errFileSize}
	} else if err == nil && !utf8.Valid(content) {
		err = &FileError{Source{File: path}, errors.New("it is not UTF-8; save it as that, or use your own editor")}
	}
	return append([]byte{}, content...), err
}

const bom = "\ufeff"

// Open reads a draft.
func (d Dirs) Open(path string) (Draft, error) {
	content, err := d.content(path)
	if content == nil || err != nil {
		return Draft{Path: path}, err
	}
	return Draft{path, strings.ReplaceAll(strings.TrimPrefix(string(content), bom), "\r\n", "\n"), versionOf(content)}, nil
}

// Preview returns the policy of a project as it would be with the draft saved.
func (d Dirs) Preview(project string, draft Draft) (*Policy, error) {
	files, err := d.list(project)
	if err = cmp.Or(d.editable(draft.Path), err); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(files, func(f file) bool { return f.path == draft.Path })
	if at < 0 {
		// Rule files load in name order, before the list of those that are off and the config.
		rank := func(path string) string {
			return fmt.Sprint(rootfs.Within(path, d.Config), filepath.Dir(path) == d.Config, filepath.Base(path) == disabledFile, path)
		}
		at = len(slices.DeleteFunc(slices.Clone(files), func(f file) bool { return f.layer != User || rank(f.path) > rank(draft.Path) }))
	} else {
		files = slices.Delete(files, at, at+1)
	}
	contents, err := readAll(files)
	if err != nil {
		return nil, err
	}
	return assemble(slices.Insert(files, at, file{layer: User, path: draft.Path}), slices.Insert(contents, at, []byte(draft.Text)))
}

// Save writes a draft whole or not at all, and returns where the file's last
// content is kept. An empty draft removes the file, unless that is a link. A draft must load, unless
// the fault is in another file and was there before.
func (d Dirs) Save(ctx context.Context, draft Draft) (backup string, err error) {
	if err := d.OpenState(); err != nil {
		return "", err
	}
	unlock, err := Lock(ctx, filepath.Join(d.State, "rules.lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	old, err := d.content(draft.Path)
	switch {
	case err != nil:
		return "", err
	case old != nil && draft.Version == "":
		return "", fmt.Errorf("%s exists; edit it, or choose another name", filepath.Base(draft.Path))
	case old != nil && versionOf(old) != draft.Version || old == nil && draft.Version != "":
		return "", ErrStale
	}
	if _, err := d.Preview("", draft); err != nil {
		_, before := (&Loader{Dirs: d}).Load("")
		if fault, ok := errors.AsType[*FileError](err); !ok || fault.File == draft.Path || before == nil {
			return "", err
		}
	}
	if old != nil {
		backup = filepath.Join(d.State, "backups", filepath.Base(draft.Path)+time.Now().UTC().Format(".20060102-150405.000"))
		if err := cmp.Or(os.MkdirAll(filepath.Dir(backup), 0o700), SaveFile(backup, old)); err != nil {
			return "", err
		}
	}
	return backup, writeLike(draft.Path, draft.Text, old)
}

// writeLike keeps a file's line ends, its mark of encoding, its mode, and a link that leads to it.
func writeLike(path, text string, old []byte) error {
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && strings.TrimSpace(text) == "" {
		return os.Remove(path)
	}
	if text = strings.ReplaceAll(text, "\r\n", "\n"); bytes.Contains(old, []byte("\r\n")) {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte(bom)) {
		text = bom + text
	}
	path, mode := rootfs.RealPath(path), fs.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return replace(path, []byte(text), mode, true)
}

// Without cuts out the rule that starts on a line, with the comment above it. If nothing else is left, the draft is empty.
func (draft Draft) Without(line int) (Draft, error) {
	lines := strings.SplitAfter(draft.Text, "\n")
	indent := func(text string) int { return len(text) - len(strings.TrimLeft(text, " ")) }
	first := line - 1
	if first > 0 && first < len(lines) && strings.TrimSpace(lines[first-1]) == "-" {
		first--
	}
	if first < 0 || first >= len(lines) || !strings.HasPrefix(strings.TrimSpace(lines[first]), "-") {
		return draft, errors.New("that rule does not stand on lines of its own; remove it in the editor")
	}
	depth, end := indent(lines[first]), first+1
	for next := end; next < len(lines); next++ {
		if text := strings.TrimSpace(lines[next]); text != "" && indent(lines[next]) > depth {
			end = next + 1
		} else if text != "" && text[0] != '#' {
			break
		}
	}
	for first > 0 && strings.HasPrefix(strings.TrimSpace(lines[first-1]), "#") && indent(lines[first-1]) == depth {
		first--
	}
	before, _, err := ReadRules(Source{File: draft.Path}, []byte(draft.Text))
	draft.Text = strings.Join(slices.Delete(lines, first, end), "")
	after, _, afterErr := ReadRules(Source{File: draft.Path}, []byte(draft.Text))
	if err != nil || afterErr != nil || len(after) != len(before)-1 {
		return draft, errors.New("that rule cannot be cut out by itself; remove it in the editor")
	}
	if len(after) == 0 && !strings.Contains(draft.Text, "#") {
		draft.Text = ""
	}
	return draft, nil
}

// switched is the user's list of the rules that are off, with a rule put on it or taken off. listed says that it was on it.
func (d Dirs) switched(id string, on bool) (draft Draft, listed bool, err error) {
	if draft, err = d.Open(d.RuleFile(disabledFile)); err != nil {
		return draft, false, err
	}
	lists, _, err := decodeFile[[]string](Source{User, draft.Path, 0}, []byte(draft.Text))
	ids := []string{}
	for _, list := range lists {
		listed = listed || slices.Contains(*list, id)
		ids = append(ids, slices.DeleteFunc(*list, func(old string) bool { return old == id })...)
	}
	if !on {
		ids = append(ids, id)
	}
	content, _ := json.MarshalIndent(ids, "", "  ") // texts always encode
	draft.Text = string(content) + "\n"
	return draft, listed, err
}

// Unlist takes a deleted rule off that list, where the next rule with its id would be off unseen.
func (d Dirs) Unlist(ctx context.Context, id string) error {
	draft, listed, err := d.switched(id, true)
	if err == nil && listed {
		_, err = d.Save(ctx, draft)
	}
	return err
}

// Switch puts a rule on the user's list of those that are off, or takes it off that list.
func (d Dirs) Switch(ctx context.Context, project, id string, on bool) error {
	draft, _, err := d.switched(id, on)
	if err != nil {
		return err
	}
	after, err := d.Preview(project, draft)
	if err != nil {
		return err
	}
	at := slices.IndexFunc(after.Rules, func(rule *Rule) bool { return rule.ID == id && rule.Off == on })
	if !slices.ContainsFunc(after.Rules, func(rule *Rule) bool { return rule.ID == id }) {
		return fmt.Errorf("there is no rule %q", id)
	} else if _, isOn := after.VerdictOf(id); isOn != on {
		return fmt.Errorf("%s has the last word on that rule; change it there", after.Rules[at].Source)
	}
	_, err = d.Save(ctx, draft)
	return err
}

// YAML spells the rule as a file would, with all that it inherits.
func (r *Rule) YAML() string {
	content, _ := json.Marshal([]*Rule{r}) // the built-in rules are compiled the same way
	var node yaml.Node
	_ = yaml.Unmarshal(content, &node) // JSON is YAML
	var unfold func(*yaml.Node)
	unfold = func(n *yaml.Node) {
		if n.Kind != yaml.SequenceNode || slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
			n.Style = 0
		}
		for _, child := range n.Content {
			unfold(child)
		}
	}
	unfold(&node)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(&node) // it was just decoded
	return text.String()
}
