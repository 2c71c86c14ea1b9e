package install

import (
	"embed"
	"strings"
)

//go:embed plugins/*.js
var plugins embed.FS

// plugin returns the one file that an agent without command hooks loads.
func (p Place) plugin(name string) string {
	shared, _ := plugins.ReadFile("plugins/bridge.js") // both are embedded
	own, _ := plugins.ReadFile("plugins/" + name)
	// OpenCode calls whatever a plugin exports.
	bridge := strings.NewReplacer("export function", "function", `["BRIDGE"]`, encode(append([]string{p.machine.Bridge}, p.args("")...), "", "")).Replace(string(shared))
	return strings.Replace(string(own), "import { ask } from \"./bridge.js\";\n", bridge, 1)
}
