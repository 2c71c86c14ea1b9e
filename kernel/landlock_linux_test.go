package kernel

import (
	"errors"
	"os"
	"os/exec"
	"testing"
)

// Landlock cannot be lifted, so it is applied in a child. No mount is involved:
// this shows that the layer holds alone.
func TestRestrictFiles(t *testing.T) {
	if dir := os.Getenv("LANDLOCK_TEST_DIR"); dir != "" {
		restrictAndTry(t, dir)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^TestRestrictFiles$")
	child.Env = append(os.Environ(), "LANDLOCK_TEST_DIR="+t.TempDir())
	if out, err := child.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
}

func restrictAndTry(t *testing.T, dir string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(dir+"/project/sub", 0o755), os.WriteFile(dir+"/outside", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	_, err := RestrictFiles(FileRules{Writable: []string{dir + "/project"}, Canary: dir + "/canary"})
	if errors.Is(err, errors.ErrUnsupported) && os.Getenv("CI") == "" {
		t.Skip("needs Landlock")
	}
	if err := errors.Join(err, os.WriteFile(dir+"/project/f", nil, 0o644), os.Rename(dir+"/project/f", dir+"/project/sub/f")); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(dir+"/outside", nil, 0o644); !errors.Is(err, os.ErrPermission) {
		t.Errorf("writing outside gave %v", err)
	}
}
