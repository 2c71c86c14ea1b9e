package dashboard

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

func (d *Dashboard) policyOf(project string) (*policy.Policy, error) {
	if project != "" && !filepath.IsAbs(project) {
		return nil, statusError{http.StatusBadRequest, errors.New("a project is an absolute path")}
	}
	return d.Guard.Policy(project)
}

// rules also answers while a file does not load, so that the page can open that file.
func (d *Dashboard) rules(_ http.ResponseWriter, r *http.Request) (any, error) {
	p, err := d.policyOf(r.URL.Query().Get("project"))
	rules, notices := []policy.Summary{}, []string{}
	if err == nil {
		for _, rule := range p.Rules {
			rules = append(rules, rule.Summary())
		}
		notices = listOf(p.Notices)
	}
	return object{"rules": rules, "notices": notices, "problem": problemOf(err), "folder": d.Dirs.RuleFile("")}, nil
}

type ruleChoice struct {
	ID, Project string
	On          bool
}

// rule returns the last with the id.
func (d *Dashboard) rule(choice ruleChoice) (*policy.Rule, error) {
	p, err := d.policyOf(choice.Project)
	if err != nil {
		return nil, err
	}
	for _, rule := range slices.Backward(p.Rules) {
		if rule.ID == choice.ID {
			return rule, nil
		}
	}
	return nil, statusError{http.StatusNotFound, fmt.Errorf("there is no rule %q", choice.ID)}
}

func (d *Dashboard) switchRule(w http.ResponseWriter, r *http.Request) (any, error) {
	choice, err := bodyOf[ruleChoice](w, r)
	if err == nil {
		_, err = d.rule(choice)
	}
	if err == nil {
		err = d.Dirs.Switch(r.Context(), choice.Project, choice.ID, choice.On)
	}
	return object{}, err
}

func (d *Dashboard) deleteRule(w http.ResponseWriter, r *http.Request) (any, error) {
	choice, err := bodyOf[ruleChoice](w, r)
	if err != nil {
		return nil, err
	}
	rule, err := d.rule(choice)
	if err != nil {
		return nil, err
	}
	if rule.Defined.Layer != policy.User {
		return nil, errors.New("only a rule of your own can be deleted; switch this one off instead")
	}
	draft, err := d.Dirs.Open(rule.Defined.File)
	if err == nil {
		draft, err = draft.Without(rule.Defined.Line)
	}
	if err != nil {
		return nil, err
	}
	backup, err := d.Dirs.Save(r.Context(), draft)
	if err == nil {
		err = d.Dirs.Unlist(r.Context(), choice.ID)
	}
	return object{"backup": backup}, err
}

const override = `# Yours outranks the built-in rule with this id, and inherits what it omits.
rules:
  - id: %q
    action: %s # allow, warn, review (ask) or block (deny)
    # unless: {words: ["--context=kind-*"]}
`

// openDraft opens a file, or that of a rule. For a built-in rule it starts an override, and with neither a new rule.
func (d *Dashboard) openDraft(_ http.ResponseWriter, r *http.Request) (any, error) {
	query := r.URL.Query()
	if query.Has("path") {
		draft, err := d.Dirs.Open(query.Get("path"))
		return object{"draft": draft}, err
	}
	if !query.Has("id") {
		path := d.unusedFile("custom")
		return object{"draft": policy.Draft{Path: path, Text: enforce.ExampleRules(strings.TrimSuffix(filepath.Base(path), ".yaml"))}}, nil
	}
	rule, err := d.rule(ruleChoice{ID: query.Get("id"), Project: query.Get("project")})
	if err != nil {
		return nil, err
	}
	answer := object{"rule": rule.YAML(), "examples": listOf(rule.Examples.Match)}
	switch rule.Summary().Origin {
	case policy.User:
		answer["line"] = rule.Defined.Line
		answer["draft"], err = d.Dirs.Open(rule.Defined.File)
	case policy.BuiltIn:
		path := d.unusedFile(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(rule.ID, "-"))
		answer["draft"] = policy.Draft{Path: path, Text: fmt.Sprintf(override, rule.ID, cmp.Or(rule.Action, "review"))}
	}
	return answer, err
}

func (d *Dashboard) unusedFile(name string) string {
	path := d.Dirs.RuleFile(name + ".yaml")
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = d.Dirs.RuleFile(fmt.Sprint(name, "-", n, ".yaml"))
	}
}

func (d *Dashboard) saveDraft(w http.ResponseWriter, r *http.Request) (any, error) {
	draft, err := bodyOf[policy.Draft](w, r)
	if err != nil {
		return nil, err
	}
	backup, err := d.Dirs.Save(r.Context(), draft)
	if err == nil {
		draft, err = d.Dirs.Open(draft.Path)
	}
	return object{"backup": backup, "draft": draft}, err
}

// testRules checks a draft, and judges a command as if that were saved. It runs, saves and records nothing.
func (d *Dashboard) testRules(w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := bodyOf[struct {
		Draft        *policy.Draft
		Command, Cwd string
	}](w, r)
	if err != nil {
		return nil, err
	}
	guard, answer := *d.Guard, object{}
	if body.Draft != nil {
		guard.Policy = func(project string) (*policy.Policy, error) { return d.Dirs.Preview(project, *body.Draft) }
		p, err := guard.Policy("")
		if answer["problem"] = problemOf(err); err != nil {
			return answer, nil //nolint:nilerr // a draft's fault is the answer
		}
		answer["notices"] = listOf(slices.DeleteFunc(p.Notices, func(text string) bool { return !strings.HasPrefix(text, body.Draft.Path) }))
	}
	if body.Command == "" {
		return answer, nil
	}
	a, err := commandIn(body.Cwd, body.Command)
	if err != nil {
		return nil, err
	}
	verdict, findings := guard.Decide(r.Context(), a), []object{}
	for _, f := range verdict.Findings {
		findings = append(findings, object{"rule": f.Rule, "verdict": f.Score.Decision().String(), "reason": f.Reason})
	}
	answer["verdict"], answer["score"], answer["findings"] = verdict.Decision().String(), verdict.Score(), findings
	return answer, nil
}
