package policy

import (
	"fmt"
	"strings"
)

// Config is a config.yaml.
type Config struct {
	Rules       map[string]*Setting `json:"rules" doc:"Gives rules another verdict by id, or switches them off."`
	Checkpoints *Retention          `json:"checkpoints" doc:"For each project. The defaults are 30 days and 4096 MiB. Not read from a project."`
	Record      *Retention          `json:"record" doc:"The defaults are 90 days and 1024 MiB. Not read from a project."`
	Judge       *Judge              `json:"judge" doc:"Sends commands that cannot be analysed to a model. Not read from a project."`
	Budget      *Budget             `json:"budget" doc:"For each session. A project can only lower it until it is trusted."`

	RefusePrograms []Program `json:"refusePrograms" doc:"Names on PATH, or absolute paths, that a jail at kernel level can neither run nor read. A project's count once it is trusted."`
}

// Program names an executable.
type Program string

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Program) UnmarshalText(text []byte) error {
	name := string(text)
	if name == "" || strings.ContainsAny(name, "*?") || !strings.Contains(name, "/") && strings.ContainsAny(name, " \t,") ||
		strings.Contains(name, "/") && !strings.HasPrefix(name, "/") && !strings.HasPrefix(name, "~/") {
		return fmt.Errorf("%q is no program; give one name such as docker, or a path that starts with / or ~/", name)
	}
	*p = Program(name)
	return nil
}

// Setting is a rule's verdict in a config file.
type Setting struct {
	word   string
	source Source
}

func (*Setting) choices() []string { return append([]string{off}, Outcome("").choices()...) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Setting) UnmarshalText(text []byte) (err error) {
	s.word, err = choose(s, string(text), "a rule's verdict")
	return err
}

func (s *Setting) validate(d *decoder) error {
	s.source = d.source()
	return nil
}

// override is the rule that has the setting's effect.
func (s *Setting) override(id string) *Rule {
	if s.word == off {
		return &Rule{ID: id, Off: true, Source: s.source}
	}
	return &Rule{ID: id, Action: Outcome(s.word), Source: s.source}
}
