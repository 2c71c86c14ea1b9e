package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

func changeDir(s *shell, c call) string {
	in := usage{}.parse(c.args)
	target := in.operand(0)
	switch {
	case len(in.operands) == 0:
		target = s.Get("HOME").String()
	case target == "-":
		target = s.Get("OLDPWD").String()
	}
	if c.name == "pushd" {
		s.pushed = append(slices.Clip(s.pushed), s.dir)
		s.spend(len(s.pushed))
	}
	s.variables["OLDPWD"] = scalar(s.dir)
	s.enter(target)
	return ""
}

// enter changes folder. If the new one is missing, either something unseen makes
// it first, or cd fails and the script goes on where it was.
func (s *shell) enter(name string) {
	dir, before := s.path(name), cmp.Or(s.stranded, s.dir)
	if filepath.IsAbs(name) {
		s.stranded = ""
	}
	if !known(dir) {
		s.dir = unknown
		return
	}
	s.dir = filepath.Clean(dir)
	if s.place.elsewhere {
		return
	}
	if _, err := rootfs.Resolve(s.Files, s.dir); errors.Is(err, fs.ErrNotExist) && !s.made(s.dir) && !s.exitsOnError {
		s.stranded = before
	}
}

func (s *shell) made(dir string) bool {
	for ; dir != "/"; dir = filepath.Dir(dir) {
		if s.folders[dir] {
			return true
		}
	}
	return false
}

func popDir(s *shell, c call) string {
	if last := len(s.pushed) - 1; last >= 0 && len(c.args) == 0 {
		s.dir, s.pushed, s.stranded = s.pushed[last], s.pushed[:last], ""
	} else {
		s.dir = unknown
	}
	return ""
}

func printDir(s *shell, _ call) string { return s.dir + "\n" }

func echo(_ *shell, c call) string {
	args, end, escapes := c.args, "\n", false
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' && strings.Trim(args[0][1:], "neE") == "" {
		if strings.Contains(args[0], "n") {
			end = ""
		}
		args, escapes = args[1:], escapes || strings.Contains(args[0], "e")
	}
	text := strings.Join(args, " ")
	if escapes {
		text, _, _ = expand.Format(&expand.Config{}, "%b", []string{text}) // the format is valid
	}
	return text + end
}

func printf(s *shell, c call) string {
	in := usage{valued: "v", inOrder: true}.parse(c.args)
	var out strings.Builder
	for args := in.from(1); s.spend(len(in.operand(0))); {
		text, used, err := expand.Format(&expand.Config{}, in.operand(0), args)
		if err != nil || !s.spend(len(text)) {
			return derived(c.args...)
		}
		out.WriteString(text)
		if args = args[used:]; used == 0 || len(args) == 0 {
			break
		}
	}
	if name, assigns := in.value("v"); assigns {
		s.variables[name] = scalar(out.String())
		return ""
	}
	return out.String()
}

func readInput(s *shell, c call) string {
	in := usage{valued: "a d i n N p t u"}.parse(c.args)
	value := strings.TrimSpace(c.stdin)
	if len(in.operands) != 1 || strings.Contains(value, "\n") || value == "" {
		value = transformed(value)
	}
	array, _ := in.value("a")
	for _, name := range append(in.operands, array, "REPLY") {
		s.variables[name] = scalar(value)
	}
	return ""
}

func unset(s *shell, c call) string {
	for _, name := range c.args {
		s.variables[name] = expand.Variable{}
		delete(s.functions, name)
	}
	return ""
}

func setParams(s *shell, c call) string {
	if len(c.args) == 0 {
		return s.environment()
	}
	s.exitsOnError = s.exitsOnError || usage{inOrder: true}.parse(c.args).has("e") || slices.Contains(c.args, "errexit")
	if i := slices.Index(c.args, "--"); i >= 0 {
		s.params = c.args[i+1:]
	} else if len(c.args) > 0 && strings.IndexAny(c.args[0], "-+") != 0 {
		s.params = c.args
	}
	return ""
}

func shift(s *shell, _ call) string {
	s.params = s.params[min(1, len(s.params)):]
	return ""
}
