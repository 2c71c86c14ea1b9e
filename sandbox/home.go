package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// privateHome is the folder that takes the place of the user's home. An agent
// has written to it, so it is only ever opened through os.Root.
type privateHome struct {
	dir string
	// seeds holds what was last copied in, out of the agent's reach.
	seeds string
}

func openPrivateHome(p place) (privateHome, error) {
	h := privateHome{dir: filepath.Join(p.projectState(), "home"), seeds: filepath.Join(p.projectState(), "seeds")}
	if _, err := os.Lstat(h.seeds); err == nil {
		// An agent can take the permissions off its own home.
		if err := os.Chmod(h.dir, 0o700); !errors.Is(err, fs.ErrNotExist) {
			return h, err
		}
	}
	if err := errors.Join(os.RemoveAll(h.seeds), os.MkdirAll(h.dir, 0o700), os.MkdirAll(h.seeds, 0o700)); err != nil {
		return h, fmt.Errorf("make the private home: %w", err)
	}
	// Without one, zsh opens with a questionnaire.
	return h, h.put(".zshrc", nil)
}

// seed copies the user's settings in, and returns the steps that show the
// folders among them. Nothing is ever copied back.
func (h privateHome) seed(settings []agents.Setting, home string, untrusted []string, warn func(string, ...any)) (rootfs.Plan, error) {
	var steps rootfs.Plan
	for _, setting := range settings {
		trail, err := rootfs.Resolve(rootfs.OS{}, setting.From)
		switch {
		case err != nil && !setting.Always, trail.LinksIn(untrusted):
		case err == nil && trail.Mode.IsDir():
			steps = append(steps, rootfs.Mount{Kind: rootfs.ReadOnly, Path: filepath.Join(home, setting.To), Source: trail.Real})
		case err != nil || trail.Mode.IsRegular():
			if err := h.copy(setting); errors.Is(err, errUnfiltered) {
				warn("%s is not carried in, since %s", setting.From, action.Printable(err.Error(), 200))
			} else if err != nil {
				return nil, fmt.Errorf("copy %s into the private home: %w", setting.From, err)
			}
		}
	}
	return steps, nil
}

var errUnfiltered = errors.New("it does not parse")

// copy acts when the user's file has changed since it was last copied, so a
// change made in the jail lasts until then.
func (h privateHome) copy(setting agents.Setting) error {
	// Claude Code's go by their own names, and those of other agents, which may have the same, by their paths.
	record := filepath.Join(h.seeds, url.PathEscape(strings.TrimPrefix(setting.To, ".claude/")))
	last, err := os.ReadFile(record)
	copied := err == nil
	content, err := os.ReadFile(setting.From)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if setting.Filter != nil {
		if content, err = setting.Filter(bytes.TrimPrefix(content, []byte("\ufeff"))); err != nil {
			return fmt.Errorf("%w (%w); repair or remove that file", errUnfiltered, err)
		}
	}
	if copied && bytes.Equal(content, last) {
		return nil
	}
	fresh := content
	if copied && setting.Refreshed != nil {
		fresh = h.refreshed(setting, last, content)
	}
	if err := h.put(setting.To, fresh); err != nil {
		return err
	}
	if info, err := os.Stat(setting.From); err == nil && info.Mode()&0o100 != 0 { // a script that the settings name
		if root, err := os.OpenRoot(h.dir); err == nil {
			_, _ = root.Chmod(setting.To, 0o700), root.Close() // running it says what is wrong
		}
	}
	return policy.ReplaceFile(record, content)
}

// refreshed returns the agent's state, with the entries that the user has changed since they were last copied.
func (h privateHome) refreshed(setting agents.Setting, last, content []byte) []byte {
	state, _ := h.read(setting.To) // then it starts anew
	before, _ := agents.ParseDocument(setting.To, last)
	now, _ := agents.ParseDocument(setting.To, content)
	merged, err := agents.Rewrite(setting.To, state, func(state agents.Document) {
		for _, key := range setting.Refreshed {
			entries := map[string]any{}
			maps.Copy(entries, state.At(key))
			maps.DeleteFunc(entries, func(name string, _ any) bool { return before.At(key)[name] != nil })
			maps.Copy(entries, now.At(key))
			state[key] = entries
		}
	})
	if err != nil || len(state) == 0 {
		return content
	}
	return merged
}

// put writes a file, and keeps what was there as NAME.previous.
func (h privateHome) put(name string, content []byte) error {
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	fresh := fmt.Sprintf("%s.new-%d", name, os.Getpid())
	file, err := createNew(root, fresh)
	if err != nil {
		return fmt.Errorf("%w; remove %s", err, filepath.Join(h.dir, filepath.Dir(name)))
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	_ = root.Rename(name, name+".previous") // there may be none
	return root.Rename(fresh, name)
}

// read is [install.Reader] for a path below the home.
func (h privateHome) read(name string) ([]byte, error) {
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return agents.ReadSettings(root.OpenFile, name)
}

// link makes a link, unless something has that name.
func (h privateHome) link(name, target string) error {
	root, err := os.OpenRoot(h.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err = root.MkdirAll(filepath.Dir(name), 0o700); err == nil {
		err = root.Symlink(target, name)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; remove %s", err, filepath.Join(h.dir, filepath.Dir(name)))
	}
	return nil
}

func createNew(root *os.Root, name string) (*os.File, error) {
	if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o700), root.RemoveAll(name)); err != nil {
		return nil, err
	}
	return root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}
