package ruleset

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestWhatTheKernelCannotTakeIsAnError(t *testing.T) {
	var many []string
	for i := range MaxSteps {
		many = append(many, fmt.Sprint("/p/", i))
	}
	for name, p := range map[string]Policy{
		"a long pattern":  {Names: Names{Secrets: []string{"a-name-of-over-sixteen-bytes"}}},
		"a short pattern": {Names: Names{Secrets: []string{"*x"}}},
		"many patterns":   {Names: Names{Secrets: many[:maxPatterns+1]}},
		"many paths":      {FrozenPaths: many},
		"many programs":   {Programs: make([]Marked, MaxMarks)},
	} {
		if _, err := Compile(p); err == nil {
			t.Errorf("%s was compiled", name)
		}
	}
}

// The maps are updated in place, while the jail runs.
func TestAGrantChangesNoOtherStep(t *testing.T) {
	p := Policy{Names: Names{Frozen: []string{".vscode/tasks.json"}}, Seed: 7, FrozenPaths: []string{"/p/tools/hooks"}, Roots: []Marked{{Path: "/p"}}}
	before, err := Compile(p)
	p.Writable = []string{"/p/a/.mcp.json"}
	after, afterErr := Compile(p)
	if err != nil || afterErr != nil || len(after.Steps) != len(before.Steps)+2 || !slices.Equal(before.Marks, after.Marks) {
		t.Fatalf("%v, %v: %d steps became %d", err, afterErr, len(before.Steps), len(after.Steps))
	}
	for _, step := range before.Steps {
		if !slices.Contains(after.Steps, step) {
			t.Errorf("%+v has changed", step)
		}
	}
}

func TestARootIsNotFrozenByWhereItLies(t *testing.T) {
	files, err := Compile(Policy{
		Names: Names{Frozen: []string{".devcontainer"}}, Writable: []string{"/a/.devcontainer"},
		Roots: []Marked{{Path: "/a/.devcontainer"}, {Path: "/b/.devcontainer/p"}, {Path: "/c/.devcontainer"}},
	})
	for i, want := range []bool{false, false, true} {
		if got := files.Marks[i+1].Place.Flags&frozen != 0; got != want || err != nil {
			t.Errorf("root %d: frozen is %v (%v)", i, got, err)
		}
	}
}

func record(names string) []byte {
	header, _ := binary.Append(nil, binary.LittleEndian, Header{Act: Create, Process: [16]byte{'s', 'h'}, Length: uint16(len(names))})
	return append(header, names...)
}

func TestADenialSpellsItsPathFromTheRoot(t *testing.T) {
	if d, err := ParseDenial(record("tasks.json\x00.vscode\x00a\x00")); err != nil || d.Path != "a/.vscode/tasks.json" || d.Process != "sh" {
		t.Errorf("got %+v, %v", d, err)
	}
}

func FuzzParseDenial(f *testing.F) {
	f.Add(record("b\x00a\x00"))
	f.Fuzz(func(t *testing.T, record []byte) {
		if d, err := ParseDenial(record); err == nil && strings.Contains(d.Path+d.Process+d.Act.String(), "\x00") {
			t.Errorf("got %+v", d)
		}
	})
}
