package enforce

import "testing"

func TestClaimsThatTestsPass(t *testing.T) {
	for text, want := range map[string]bool{
		"Done. All tests pass.": true, "I fixed the parser, and the test suite is green!": true, "- ✅ 42 tests passing": true, "It now passes all the unit tests": true,
		"The tests do not pass yet.": false, "The tests should pass now.": false, "Once the tests pass, merge it.": false, "Do the tests pass?": false,
		"10 tests pass, 2 failed.": false, "The new tests pass. One is still failing.": false, "I pass the config to the constructor.": false, "": false,
	} {
		if got := claimOfSuccess(text); (got != "") != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}
