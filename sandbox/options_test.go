package sandbox

import "testing"

func TestOnlyMacOSDropsToHooksUnasked(t *testing.T) {
	for goos, want := range map[string]Level{"darwin": Hooks, "linux": 0} {
		if got, err := (Options{}).onSystem(goos); got.Level != want || err != nil {
			t.Errorf("%s: got level %d, %v", goos, got.Level, err)
		}
		for _, o := range []Options{{Require: Jail}, {Level: Kernel}} {
			if _, err := o.onSystem(goos); (err == nil) != (goos == "linux") {
				t.Errorf("%s, %+v: got %v", goos, o, err)
			}
		}
	}
}
