package policy

import (
	"os"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func TestPhrases(t *testing.T) {
	for phrase, commands := range map[string]map[string]bool{
		"volume rm|prune": {"volume rm a": true, "-H x volume prune": true, "--debug volume RM": true, "run volume rm": false, "volume": false, "volume rm --help": false},
		"** delete":       {"a b delete c": true, "delete": true, "list --filter delete": false, "delete --dry-run=none": true, "delete --dry-run": false},
		"down -v !--keep": {"down -tv": true, "-v down": true, "down": false, "down -v --keep": false, "down -v=false": false},
		"--env=prod*":     {"--env production": true, "a --env=prod": true, "--env test prod": false},
		"* delete-*":      {"ec2 delete-vpc": true, "s3 cp delete-me": false},
	} {
		for args, want := range commands {
			if got := anyPhrase([]*Phrase{{text: phrase}}, strings.Fields(args)); got != want {
				t.Errorf("%q on %q: got %v", phrase, args, got)
			}
		}
	}
}

func FuzzRuleFile(f *testing.F) {
	f.Add(must.Get(os.ReadFile("testdata/aegis.yaml")))
	f.Add([]byte("x-a: &a {binary: b}\nrules: [{id: a, selector: {<<: *a, words: ['a|b ** -c=d !e']}}]"))
	f.Fuzz(func(t *testing.T, content []byte) {
		rules, _, err := ReadRules(Source{File: "a.yaml"}, content)
		if err != nil && !strings.HasPrefix(err.Error(), "a.yaml") {
			t.Errorf("the error names no file: %v", err)
		}
		for _, rule := range rules {
			for _, s := range rule.Selector {
				anyPhrase(s.Words, []string{"a", "-c", "d"})
				s.RawPattern.finds("a")
			}
		}
	})
}
