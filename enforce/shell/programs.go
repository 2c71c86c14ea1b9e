package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// call is one run of a program.
type call struct {
	name  string
	args  []string
	stdin string
}

// A model emits the effects of a call, and returns its standard output.
type model func(*shell, call) string

// models holds every program and builtin that is understood. Any other has no
// effect, and passes the taint of its input on.
var models = map[string]model{}

func init() {
	for names, m := range map[string]model{
		// builtins.go
		"cd pushd": changeDir, "popd": popDir, "pwd": printDir, "echo": echo, "printf": printf, "printenv": printenv,
		"read mapfile readarray": readInput, "unset": unset, "set": setParams, "shift": shift, ": true false test [": silent,
		// interpreters.go
		"sh bash zsh dash ksh ash mksh fish": runShell, "eval": eval, "source .": source, "trap": trap, "su runuser": su,
		"python pypy node nodejs ruby perl php deno lua pwsh powershell tsx ts-node": runInterpreter,
		// files.go and find.go
		"rm unlink shred rimraf srm": remove, "find": find, "fd fdfind": findFast, "tee sponge": tee, "mkdir": makeDir, "mktemp": makeTemp,
		"cp mv install ln": copyFile, "dd": dd, "truncate": truncate, "chmod chown chgrp chflags": permit, "tar zip": archive, "unzip": unzip,
		"dirname": dirname, "realpath readlink": realpath, "ls": list, "which type": which, "ssh-keygen": makeKey,
		// filters.go
		"cat": cat, "base64": base64Filter, "xxd rev base32 openssl": decoder, "grep egrep fgrep rg ag": grep, "sed": sed, "awk gawk jq yq": program, "cut": cut,
		"head tail less more bat nl tac sort uniq tr strings od hexdump diff column fold paste gzip gunzip zcat xz": filter,
		"pbcopy xclip xsel wl-copy clip.exe": clipboard,
		// network.go
		"curl": curl, "wget": wget, "http https xh": httpie, "nc ncat netcat socat telnet": netcat, "rsync scp": transfer,
		"dig nslookup host ping mail sendmail": connectOnly, "gh glab aws gsutil gcloud az rclone s3cmd": upload,
		// runners.go
		"npm pnpm yarn bun": packageManager, "uv poetry pipenv pdm hatch pipx bundle conda mise doppler railway op aws-vault direnv infisical chamber rbenv pyenv asdf devbox pixi rye": environmentRunner,
		"ssh": ssh, "docker podman nerdctl docker-compose podman-compose": docker, "kubectl oc": kubectl, "ansible": ansible, "manage.py django-admin flask rails artisan": console,
		"tmux screen": multiplexer, "run-s run-p npm-run-all": runScripts,
		// zsh.go and macos.go
		"repeat": repeat, "foreach": foreach, "print": zshPrint, "trash trash-put": trash, "ditto": ditto, "osascript": osascript, "plutil PlistBuddy plistbuddy": editPlist,
		// processes.go
		"kill": kill, "pkill killall": killByName, "pgrep pidof": findProcesses, "ps": listProcesses, "taskkill taskkill.exe": taskkill,
		"psql mysql mariadb sqlite duckdb sqlcmd clickhouse clickhouse-client cockroach cqlsh snowsql pgcli mycli bq turso wrangler": database,
		"mongo mongosh redis-cli valkey-cli cypher-shell": store,
		"git": git, "patch apply_patch applypatch": applyPatch, "xargs": xargs, "parallel": parallel,
	} {
		for name := range strings.FieldsSeq(names) {
			models[name] = m
		}
	}
	for name, w := range wrappers {
		models[name] = w.run
	}
}

// everyday programs have no model, and need no second opinion.
var everyday = func() map[string]bool {
	names := map[string]bool{}
	for name := range strings.FieldsSeq(`alias basename bc break cal cmp comm continue date df du exit expr file free getconf hash hostname id jobs local lsof man
		md5sum netstat nproc return rmdir seq sha1sum sha256sum shasum sleep ss stat touch tput tree tty ulimit umask uname uptime wait wc whoami yes
		cc gcc g++ clang clang++ cmake ctest ninja go gofmt goimports golangci-lint gotestsum rustc rustfmt rustup java javac swift zig
		tsc eslint prettier biome jest vitest mocha playwright vite webpack esbuild next pytest unittest venv json.tool ruff black isort mypy pyright flake8 pylint
		rspec rubocop phpunit shellcheck shfmt yamllint`) {
		names[name] = true
	}
	return names
}()

// run interprets a command that is not a function.
func (s *shell) run(args []string, stdin string) string {
	if len(args) == 0 || !s.spend(entryCost*len(args)) {
		return ""
	}
	c := call{name: s.modelName(path.Base(args[0])), args: args[1:], stdin: stdin}
	if s.copies[path.Base(args[0])] {
		c.name = "nemesis"
	}
	if subcommand, dashed := strings.CutPrefix(c.name, "git-"); dashed {
		c.name, c.args = "git", append([]string{subcommand}, c.args...)
	}
	if c.name == "cargo" && len(c.args) > 0 && strings.HasPrefix(c.args[0], "+") {
		c.args = c.args[1:] // the toolchain
	}
	if c.name != "git" { // which first drops its own options
		s.announce(c.name, c.args)
	}
	if strings.HasPrefix(args[0], downloaded) {
		return s.interpret(call{name: "the shell"}, args[0])
	}
	if strings.Contains(args[0], "/") {
		s.execute(args[0], action.Direct)
	}
	m, understood := models[c.name]
	if !understood { // python3.12 is python
		m, understood = models[strings.TrimRight(c.name, "0123456789.")]
	}
	if strings.Contains(args[0], "/") && (!understood || args[0][0] != '/' && !among("manage.py rails artisan", c.name)) {
		if script, onDisk := s.load(args[0], ""); script != unknown {
			return s.runScript(c, args[0], script, onDisk)
		}
	}
	if printsSecret(c) {
		s.secrets = append(s.secrets, "what "+c.name+" prints")
		return token
	}
	if understood {
		return m(s, c)
	}
	if !everyday[c.name] && !s.unfamiliar[c.name] && !s.place.onDisk {
		s.unfamiliar[c.name] = true
		s.opaque(c.name, action.Unfamiliar)
	}
	inputs := []string{stdin}
	for _, arg := range c.args {
		if len(s.files) > 0 {
			inputs = append(inputs, s.files[path.Clean(s.path(arg))])
		}
	}
	return derived(inputs...)
}

// announce emits the run itself, which is what rules about a program's
// subcommands and flags match.
func (s *shell) announce(name string, args []string) {
	if slices.ContainsFunc(args, func(arg string) bool { return !known(arg) }) {
		args = slices.Clone(args)
		for i := range args {
			args[i] = spell(args[i])
		}
	}
	s.binary, s.args = spell(name), args
	s.emit(action.Effect{Kind: action.Runs, Program: s.binary, Traits: action.Unhooking.If(s.startsUnhooked(name, args))})
}

// movedSettings are the variables that give an agent other settings than those with its hook.
var movedSettings = map[string]string{
	"claude": "CLAUDE_CONFIG_DIR", "codex": "CODEX_HOME", "gemini": "GEMINI_CLI_HOME", "copilot": "COPILOT_HOME", "opencode": "XDG_CONFIG_HOME",
	"hermes": "HERMES_HOME", "openclaw": "OPENCLAW_STATE_DIR", "devin": "XDG_CONFIG_HOME", "cursor-agent": "HOME", "agy": "HOME",
}

func (s *shell) startsUnhooked(name string, args []string) bool {
	moved, isAgent := movedSettings[name]
	if !isAgent || s.place.elsewhere || slices.Contains(args, "--version") || slices.Contains(args, "--help") {
		return false
	}
	return s.variables[moved].Set || s.variables["HOME"].Set || slices.Contains(args, "features.hooks=false") ||
		slices.ContainsFunc(offSwitches, func(variable string) bool { return s.variables[variable].Set })
}

func silent(*shell, call) string { return "" }
