package policy

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"
	"unicode"
)

// Settings are what the config files set besides rules.
type Settings struct {
	Checkpoints, Record Limits
	Judge               *Judge // nil if it is off
	Budget              Budget
	RefusePrograms      []Program
}

const day = 24 * time.Hour

var defaultSettings = Settings{Checkpoints: Limits{30 * day, 4 << 30}, Record: Limits{90 * day, 1 << 30}}

// apply lays a config file's settings over the earlier ones, and returns what it may not set.
func (s *Settings) apply(c *Config, layer Layer, trusted bool) (refused string) {
	lowers := c.Budget != nil && c.Budget.Tokens > 0 && (s.Budget.Tokens == 0 || c.Budget.Tokens <= s.Budget.Tokens)
	if c.Budget != nil && (layer == User || trusted || lowers) {
		s.Budget = *c.Budget
	} else if c.Budget != nil && s.Budget.Tokens > 0 {
		refused = "the project may not raise the budget until you run `nemesis trust`"
	}
	// Refusing the shell, or the bridge, would switch the hook off.
	if layer == User || trusted {
		s.RefusePrograms = slices.Concat(s.RefusePrograms, c.RefusePrograms)
	} else if c.RefusePrograms != nil {
		refused = "the project may not refuse programs until you run `nemesis trust`"
	}
	if layer != User {
		if c.Checkpoints != nil || c.Record != nil || c.Judge != nil {
			refused = "checkpoints, record and judge are not read from a project; move them to your own config.yaml"
		}
		return refused
	}
	s.Checkpoints, s.Record = c.Checkpoints.over(s.Checkpoints), c.Record.over(s.Record)
	if s.Judge = cmp.Or(c.Judge, s.Judge); s.Judge != nil && s.Judge.Provider == off {
		s.Judge = nil
	}
	return refused
}

// Limits say how much is kept.
type Limits struct {
	Age   time.Duration
	Bytes int64
}

// Retention is Limits as a file gives them.
type Retention struct {
	Days      *int `json:"days" doc:"What is older is removed."`
	Mebibytes *int `json:"mebibytes" doc:"The oldest is removed until the rest fits."`
}

func (r *Retention) validate(*decoder) error {
	if r.Days != nil && *r.Days == 0 || r.Mebibytes != nil && *r.Mebibytes == 0 {
		return errors.New("0 would keep nothing; give days and mebibytes of 1 or more")
	}
	return nil
}

func (r *Retention) over(limits Limits) Limits {
	const century, pebibyte = 36500, 1 << 30
	if r != nil && r.Days != nil {
		limits.Age = time.Duration(min(*r.Days, century)) * day
	}
	if r != nil && r.Mebibytes != nil {
		limits.Bytes = int64(min(*r.Mebibytes, pebibyte)) << 20
	}
	return limits
}

// Budget limits a session's tokens.
type Budget struct {
	Tokens int `json:"tokens" doc:"Input and output, without what is read from the cache. 0 is no limit."`
	WarnAt int `json:"warnAt" doc:"The percentage from which it warns. The default is 80."`
}

func (b *Budget) validate(*decoder) error {
	if b.WarnAt > 100 {
		return errors.New("warnAt is a percentage; give 1 to 100")
	}
	return nil
}

// WarnFrom is a number of tokens.
func (b Budget) WarnFrom() int { return int(float64(b.Tokens) * float64(cmp.Or(b.WarnAt, 80)) / 100) }

// Judge says which model is asked, and how.
type Judge struct {
	Provider    Provider `json:"provider" doc:"openai is any server with that API."`
	Model       string   `json:"model" doc:"The default for anthropic is claude-haiku-4-5."`
	URL         string   `json:"url" doc:"The API's base address, as the provider's own SDK takes it."`
	KeyVariable string   `json:"keyVariable" doc:"The default is ANTHROPIC_API_KEY or OPENAI_API_KEY."`
	Timeout     int      `json:"timeout" doc:"In seconds, up to 8. The default is 5."`
}

// Provider is a kind of API.
type Provider string

// Anthropic is the Messages API. The other provider is OpenAI's chat completions.
const Anthropic Provider = "anthropic"

func (Provider) choices() []string { return []string{off, string(Anthropic), "openai"} }

func (j *Judge) validate(*decoder) error {
	address, err := url.Parse(j.Endpoint())
	switch {
	case j.Provider == "":
		return errors.New("the judge has no provider; add `provider: anthropic`, `openai` or `off`")
	case j.Provider == off:
		return nil
	case j.ModelName() == "":
		return errors.New("the judge has no model; add one that your server has")
	case j.Timeout > 8:
		return errors.New("a decision may take 10 s; give a timeout of 8 or less")
	case strings.ContainsFunc(j.KeyVariable, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }):
		return errors.New("keyVariable is not a variable's name; give the name, without $, and never the key itself")
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http":
		return errors.New("the judge's url is not an address; give one that starts with https://")
	}
	ip, err := netip.ParseAddr(address.Hostname())
	if near := address.Hostname() == "localhost" || err == nil && (ip.IsLoopback() || ip.IsPrivate()); address.Scheme == "http" && !near {
		return errors.New("commands would travel unencrypted; use https://, or the address of a server on your own network")
	}
	return nil
}

// Endpoint is where the question is posted.
func (j *Judge) Endpoint() string {
	base := strings.TrimRight(strings.TrimSpace(j.URL), "/")
	if j.Provider == Anthropic {
		return strings.TrimSuffix(cmp.Or(base, "https://api.anthropic.com"), "/v1") + "/v1/messages"
	}
	return cmp.Or(base, "https://api.openai.com/v1") + "/chat/completions"
}

// ModelName is "" if the provider has no default.
func (j *Judge) ModelName() string {
	if j.Provider == Anthropic {
		return cmp.Or(j.Model, "claude-haiku-4-5")
	}
	return j.Model
}

// KeyName is the variable that holds the key.
func (j *Judge) KeyName() string {
	return cmp.Or(j.KeyVariable, strings.ToUpper(string(j.Provider))+"_API_KEY")
}

// Patience is how long an answer may take.
func (j *Judge) Patience() time.Duration { return time.Duration(cmp.Or(j.Timeout, 5)) * time.Second }
