package sandbox

import (
	"testing"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

// A new row of the table must fit the kernel's programs, which most machines that run the tests cannot load.
func TestTheTableCompiles(t *testing.T) {
	names := tableNames()
	files, err := ruleset.Compile(ruleset.Policy{Names: names})
	if err != nil || int(files.Tables.PatternCount) != len(names.Secrets)+len(names.Examples) || len(files.Steps) < len(names.Frozen) {
		t.Errorf("%d patterns and %d steps: %v", files.Tables.PatternCount, len(files.Steps), err)
	}
}
