package enforce

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/sequence"
)

// TestRule tries a rule alone on its examples, and returns a line for each that fails.
func (g Guard) TestRule(ctx context.Context, rule *policy.Rule) (failures []string) {
	alone := *rule
	alone.Off = false
	judge := func(script string) action.Verdict { return g.tryChain(ctx, &alone, script) }
	if rule.Chain == nil {
		g.Policy = func(string) (*policy.Policy, error) { return policy.Only(&alone), nil }
		judge = func(command string) action.Verdict {
			return g.Decide(ctx, action.Action{Kind: action.Run, Subject: command})
		}
	}
	try := func(commands []string, want bool, complaint string) {
		for _, command := range commands {
			verdict := judge(command)
			if slices.Contains(verdict.Rules(), action.FailureRule) {
				failures = append(failures, fmt.Sprintf("%s: %s: %q: %s", rule.Source, rule.ID, command, verdict.Reason()))
			} else if (len(verdict.Findings) > 0) != want {
				failures = append(failures, fmt.Sprintf("%s: %s %s %q", rule.Source, rule.ID, complaint, command))
			}
		}
	}
	try(rule.Examples.Match, true, "does not match")
	try(rule.Examples.Miss, false, "must not match")
	return failures
}

// tryChain takes each line for one call of a session. One that ends in "# fails" fails.
func (g *Guard) tryChain(ctx context.Context, rule *policy.Rule, script string) (verdict action.Verdict) {
	var memory sequence.Memory
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		for _, outcome := range []*action.Outcome{nil, {Failed: strings.HasSuffix(line, "# fails")}} {
			a := action.Action{Kind: action.Run, Subject: line, Outcome: outcome}
			trace := failClosed(ctx, func(ctx context.Context) (Trace, error) {
				trace, err := g.trace(ctx, a)
				if err == nil {
					observe(&memory, []*policy.Rule{rule}, a, &trace)
				}
				return trace, err
			})
			for _, finding := range trace.Verdict.Findings {
				if finding.Rule == rule.ID || finding.Rule == action.FailureRule {
					verdict.Add(finding)
				}
			}
		}
	}
	return verdict
}

const ruleTemplate = `# Edits apply at once. Try them with: nemesis rules test
name: %[1]q
rules:
  - id: %[2]q
    description: Deploying to production
    action: review # allow, warn, review (ask) or block (deny)
    reason: "{command} changes what customers use. Deploy to staging, or ask the user."
    selector:
      binary: example-deploy
      words: ["release --env=prod*"]
    unless:
      flags: {anyOf: [preview]}
    examples:
      match: [example-deploy release --env production]
      miss: [example-deploy release --env staging, example-deploy release --env prod --preview]
`

// ExampleRules is a rule file to start from.
func ExampleRules(name string) string {
	return fmt.Sprintf(ruleTemplate, name, name+"/deploy-production")
}

// NewRuleFile writes an example rule into a new file in dir.
func NewRuleFile(dir, name string) (path string, err error) {
	if extension := filepath.Ext(name); extension == ".yaml" || extension == ".yml" {
		name = name[:len(name)-len(extension)]
	}
	if name == "" || filepath.Base(name) != name || policy.IsSkipped(policy.User, name) {
		return "", fmt.Errorf("%q cannot name a rule file; use a plain name that does not start with a dot or \"example\"", name)
	}
	return writeRuleFile(dir, name)
}

// WriteExampleRules writes one that is not in force, into a folder that has no rules yet.
func WriteExampleRules(dir string) (path string, err error) {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		return "", os.ErrExist
	}
	return writeRuleFile(dir, "example")
}

func writeRuleFile(dir, name string) (path string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	path = filepath.Join(dir, name+".yaml")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, os.ErrExist) {
		return "", fmt.Errorf("%s exists; edit it, or choose another name", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(ExampleRules(name))
	return path, errors.Join(err, file.Close())
}
