package dashboard

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/scan"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func TestEveryRouteIsDescribedWithItsToken(t *testing.T) {
	var description struct {
		Paths map[string]map[string]struct{ Security *[]any }
	}
	must.Do(json.Unmarshal(must.Get(embedded.ReadFile("page/openapi.json")), &description))
	routes, described := new(Dashboard).routes(0), 0
	for _, operations := range description.Paths {
		described += len(operations)
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(r.pattern, " ")
		operation, found := description.Paths[path][strings.ToLower(method)]
		needs := owner
		if operation.Security != nil {
			needs = map[int]access{0: anyone, 2: submitter}[len(*operation.Security)]
		}
		if !found || needs != r.needs || described != len(routes) {
			t.Errorf("%s: described: %v, as one of %d, with access %d", r.pattern, found, described, needs)
		}
	}
}

func TestEvidenceIsShownWhereverItIs(t *testing.T) {
	content := strings.Repeat("x\r\n", 5000) + strings.Repeat("a", 1<<20) + "EVIDENCE" + strings.Repeat("b", 1<<20)
	lines := excerpt([]byte(content), scan.Signals{{Line: 5001, Evidence: "EVIDENCE"}})
	last := lines[len(lines)-1]
	if len(lines) != 16 || last.Number != 5001 || !strings.Contains(last.Text, "aEVIDENCEb") || len(last.Text) > 2100 || !slices.Contains(lines, sourceLine{5000, "x"}) {
		t.Errorf("got %d lines, the last of %d bytes", len(lines), len(last.Text))
	}
}
