// Package grant keeps what the user has allowed in a project for good, and
// tells the project's running jails of a change.
package grant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// The kinds. An Action comes only from an approval or a suggestion.
const (
	Host   = "host"
	Port   = "port"
	Read   = "read"
	Write  = "write"
	Remote = "remote"
	Token  = "token"
	Access = "access"
	Action = "action"
)

// Grant is remembered for one project.
type Grant struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
	// Real is where a path led when it was granted. An agent may have replaced a link in it since.
	Real string `json:"real,omitempty"`
	// An action is known by its Key, and is let past these Rules only. Subject and Dir are for display.
	Key     string   `json:"key,omitempty"`
	Rules   []string `json:"rules,omitempty"`
	Subject string   `json:"subject,omitempty"`
	Dir     string   `json:"dir,omitempty"`
}

// ForAction makes the grant of one exact action.
func ForAction(key string, rules []string, subject, dir string) Grant {
	return Grant{Kind: Action, Value: key[:min(len(key), 8)], Key: key, Rules: rules, Subject: subject, Dir: dir}
}

// IsPath is true of reads and writes.
func (g Grant) IsPath() bool { return g.Kind == Read || g.Kind == Write }

// Same reports whether one grant would replace the other.
func (g Grant) Same(other Grant) bool { return g.Kind == other.Kind && g.Value == other.Value }

type file struct {
	Version int     `json:"version"`
	Grants  []Grant `json:"grants"`
}

const version = 1

// Book is one project's grants. Any number of processes may use it at once.
type Book struct{ dir string }

// Of takes a real path, and touches nothing yet.
func Of(dirs policy.Dirs, project string) Book { return Book{dirs.ProjectState(project)} }

func (b Book) path() string { return filepath.Join(b.dir, "grants.json") }

// List returns the grants, oldest first.
func (b Book) List() ([]Grant, error) {
	content, err := os.ReadFile(b.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var f file
	if err == nil {
		err = json.Unmarshal(content, &f)
	}
	switch {
	case f.Version > version:
		return nil, fmt.Errorf("%s is from a newer nemesis; upgrade this one", b.path())
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read (%w); remove it, and give the grants again", b.path(), err)
	}
	return f.Grants, nil
}

// Change adds or removes grants: all, or none. It rings no jail.
func (b Book) Change(ctx context.Context, grants []Grant, remove bool) error {
	if err := os.MkdirAll(b.dir, 0o700); err != nil {
		return err
	}
	unlock, err := policy.Lock(ctx, b.path()+".lock")
	if err != nil {
		return err
	}
	defer unlock()
	kept, err := b.List()
	if err != nil {
		return err
	}
	for _, g := range grants {
		before := len(kept)
		if kept = slices.DeleteFunc(kept, g.Same); !remove {
			kept = append(kept, g)
		} else if len(kept) == before {
			return fmt.Errorf("this project has no grant of %s %s; see `nemesis allow --list`", g.Kind, g.Value)
		}
	}
	content, _ := json.MarshalIndent(file{version, kept}, "", "  ") // plain values always encode
	return policy.SaveFile(b.path(), append(content, '\n'))
}
