package integration

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/nemesis-sandbox/nemesis/"

// layers lists, for each folder, what it may import beside its own packages.
var layers = map[string][]string{
	"cmd":            {"sandbox", "enforce", "enforce/action", "hookbridge"},
	"sandbox":        {"enforce", "enforce/action", "hookbridge", "kernel", "rootfs"},
	"enforce":        {"enforce/action", "hookbridge", "rootfs"},
	"hookbridge":     {"enforce/action"},
	"enforce/action": nil,
	"kernel":         nil,
	"rootfs":         nil,
	"integration":    {"hookbridge", "enforce"},
}

func layerOf(pkg string) string {
	if pkg = strings.TrimPrefix(pkg, module); pkg == "enforce/action" {
		return pkg
	}
	top, _, _ := strings.Cut(pkg, "/")
	return top
}

func goList(t *testing.T, args ...string) string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	check(t, err)
	return string(out)
}

func TestImportsPointOneWay(t *testing.T) {
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...")) {
		packages := strings.Fields(line)
		own := layerOf(packages[0])
		allowed, known := layers[own]
		if !known {
			t.Errorf("%s is outside the layout", packages[0])
		}
		for _, imported := range packages[1:] {
			if layer := layerOf(imported); strings.HasPrefix(imported, module) && layer != own && !slices.Contains(allowed, layer) {
				t.Errorf("%s imports %s", packages[0], imported)
			}
		}
	}
}

func TestTheBridgeStaysSmall(t *testing.T) {
	for imported := range strings.FieldsSeq(goList(t, "-deps", "../cmd/nemesis-hook")) {
		foreign := strings.Contains(imported, ".") && !strings.HasPrefix(imported, module)
		if foreign || slices.Contains([]string{"net", "fmt", "reflect", "runtime/cgo"}, imported) {
			t.Errorf("nemesis-hook starts on every tool call, and must not link %s", imported)
		}
	}
}
