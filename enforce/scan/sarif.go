package scan

import (
	"net/url"
	"path/filepath"
)

// SARIF returns the results as a log in that format, version 2.1.0, ready to be encoded as JSON.
func SARIF(results []Result) any {
	type object = map[string]any
	rules, found := []object{}, []object{}
	for _, t := range Types {
		rules = append(rules, object{"id": t.Type, "shortDescription": object{"text": t.Meaning}})
	}
	for _, result := range results {
		address := url.URL{Path: filepath.ToSlash(result.Path)}
		if filepath.IsAbs(result.Path) {
			address.Scheme = "file"
		}
		for _, signal := range result.Signals {
			found = append(found, object{
				"ruleId": signal.Type, "level": map[Severity]string{Suspicious: "warning", Malicious: "error"}[result.Severity],
				"message": object{"text": signal.Type.Description().Meaning},
				"locations": []object{{"physicalLocation": object{
					"artifactLocation": object{"uri": address.String()}, "region": object{"startLine": signal.Line, "snippet": object{"text": signal.Evidence}},
				}}},
			})
		}
	}
	return object{
		"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0",
		"runs": []object{{"tool": object{"driver": object{"name": "nemesis", "rules": rules}}, "results": found}},
	}
}
