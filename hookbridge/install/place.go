// Package install writes and removes the configuration that makes an agent call the bridge.
//
// Planning is apart from acting: a [Place] turns the content of files into
// [Change] values, and a [Ledger] applies those and remembers what was there.
package install

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
)

// Level is whose settings hold a hook.
type Level string

// The levels.
const (
	User    Level = "user"
	Project Level = "project"
	Managed Level = "managed"
)

// Levels lists them.
var Levels = []Level{User, Project, Managed}

// Reader returns a file's content, or [fs.ErrNotExist].
type Reader func(path string) ([]byte, error)

// ReadFile is the [Reader] of the real files.
func ReadFile(path string) ([]byte, error) { return agents.ReadSettings(os.OpenFile, path) }

// Machine is where agents run.
type Machine struct {
	agents.User
	// OS is a GOOS.
	OS string
	// Project is "" outside any. WorkDir is where an agent would start.
	Project, WorkDir string
	// Bridge is the absolute path of nemesis-hook.
	Bridge string
	Read   Reader
}

// Has reports whether an agent is installed.
func (m Machine) Has(agent *agents.Agent) bool {
	home := agent.Home.Of(m.User)
	return slices.ContainsFunc(append([]string{"."}, setups[agent.Name].signs...), func(sign string) bool {
		_, err := os.Stat(filepath.Join(home, sign))
		return err == nil
	}) || slices.ContainsFunc(append([]string{agent.Name}, agent.Commands...), func(command string) bool {
		_, err := exec.LookPath(command)
		return err == nil
	})
}

// Place is one agent's settings at one level.
type Place struct {
	Agent string `json:"agent"`
	Level Level  `json:"level"`
	// Dir is the folder of that level, and Home the agent's folder for the user.
	Dir  string `json:"dir"`
	Home string `json:"home"`

	machine Machine
}

// ErrNoLevel says that an agent reads no hooks at a level.
var ErrNoLevel = errors.New("it reads no hooks at that level")

// Place returns [ErrNoLevel] if there is none.
func (m Machine) Place(agent *agents.Agent, level Level) (Place, error) {
	p, s := Place{Agent: agent.Name, Level: level, Home: agent.Home.Of(m.User), machine: m}, setups[agent.Name]
	switch {
	case level == User:
		p.Dir = p.Home
	case level == Project && s.project != "" && m.Project != "":
		p.Dir = filepath.Join(m.Project, s.project)
	case level == Managed && s.managed != "" && m.OS == "darwin":
		p.Dir = cmp.Or(s.managedOnMac, s.managed)
	case level == Managed && s.managed != "":
		p.Dir = s.managed
	default:
		return p, ErrNoLevel
	}
	return p, nil
}

// Change is the new content of a file. Nil stands for no file.
type Change struct {
	Path          string
	Before, After []byte
}

// Install plans to put the hook in place. It stops at a file that it cannot change, and returns the changes before that.
func (p Place) Install() ([]Change, error) { return p.plan(setups[p.Agent].files(p), file.add) }

// Remove plans to take the hook out, as far as the files allow.
func (p Place) Remove() (changes []Change, err error) {
	files := setups[p.Agent].files(p)
	if p.Agent == "codex" && p.Level != Managed {
		files = append(files, codexDistrust(p))
	}
	// What loads a file goes before that file.
	for _, f := range slices.Backward(files) {
		change, failure := p.plan([]file{f}, file.remove)
		changes, err = append(changes, change...), errors.Join(err, failure)
	}
	return changes, err
}

func (p Place) plan(files []file, edit func(file, []byte) ([]byte, error)) (changes []Change, err error) {
	for _, f := range files {
		change := Change{Path: p.path(f.name)}
		if change.Before, err = p.machine.Read(change.Path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return changes, err
		}
		if change.After, err = edit(f, change.Before); err != nil {
			return changes, fmt.Errorf("%s is left as it is: %w", change.Path, err)
		}
		if !bytes.Equal(change.Before, change.After) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

func (p Place) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(p.Dir, name)
}

// document is empty for a file that is missing or broken.
func (p Place) document(name string) agents.Document {
	content, _ := p.machine.Read(p.path(name))
	document, _ := agents.ParseDocument(name, content)
	return document
}

func (p Place) exists(name string) bool {
	_, err := p.machine.Read(p.path(name))
	return err == nil
}
