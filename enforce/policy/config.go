package policy

// Config is a config.yaml.
type Config struct {
	Rules map[string]*Setting `json:"rules" doc:"Gives rules another verdict by id, or switches them off."`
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
