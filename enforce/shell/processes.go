package shell

import (
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// everyProcess is the Target of a signal that names none.
const everyProcess = "*"

func kill(s *shell, c call) string {
	if slices.Contains(c.args, "-0") || slices.Contains(c.args, "-l") {
		return ""
	}
	for i, arg := range c.args {
		name, listed := strings.CutPrefix(arg, processes)
		switch {
		case arg == "1", arg == "-1" && i > 0, listed && name == "":
			s.emit(action.Effect{Kind: action.Signals, Program: c.name, Target: everyProcess})
		case listed:
			s.emit(action.Effect{Kind: action.Signals, Program: c.name, Target: strings.TrimSpace(strings.Join(append([]string{name}, c.args[i+1:]...), " "))})
			return ""
		}
	}
	return ""
}

// processNames returns the patterns of pkill, pgrep or killall. Chosen by parent or file, they are narrow.
func processNames(c call) []string {
	args := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return len(arg) > 2 && arg[0] == '-' && arg == strings.ToUpper(arg) })
	in := usage{valued: "u U g G P F s t signal"}.parse(args)
	switch {
	case in.has("P", "F", "0", "help", "version"):
		return nil
	case len(in.operands) == 0 && in.has("u", "U"):
		return []string{everyProcess}
	}
	return in.operands
}

func killByName(s *shell, c call) string {
	for _, name := range processNames(c) {
		s.emit(action.Effect{Kind: action.Signals, Program: c.name, Target: name})
	}
	return ""
}

func taskkill(s *shell, c call) string {
	if at := slices.IndexFunc(c.args, func(arg string) bool { return strings.EqualFold(strings.TrimLeft(arg, "/-"), "im") }); at >= 0 && at+1 < len(c.args) {
		s.emit(action.Effect{Kind: action.Signals, Program: c.name, Target: strings.TrimSuffix(strings.ToLower(c.args[at+1]), ".exe")})
	}
	return ""
}

func findProcesses(_ *shell, c call) string {
	if names := processNames(c); len(names) > 0 {
		return processes + names[0] + "\n"
	}
	return unknown
}

func listProcesses(_ *shell, c call) string {
	if (usage{}).parse(c.args).has("p", "pid", "ppid") {
		return unknown
	}
	return processes
}
