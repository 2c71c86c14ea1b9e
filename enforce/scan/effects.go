package scan

import (
	"io/fs"
	"net/netip"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/shell"
)

// Code is analysed in a world without files, so that the result is the same everywhere.
const (
	home = "/home/user"
	self = "/package/self"
)

var world = shell.World{Files: noFiles{}, Home: home, Dir: path.Dir(self), Env: []string{"SOME_SECRET=set", "USERPROFILE=" + home}, IsSecret: isSecret}

type noFiles struct{}

func (noFiles) Lstat(string) (fs.FileInfo, error)     { return nil, fs.ErrPermission }
func (noFiles) Readlink(string) (string, error)       { return "", fs.ErrPermission }
func (noFiles) ReadDir(string) ([]fs.DirEntry, error) { return nil, fs.ErrPermission }
func (noFiles) Head(string, int64) ([]byte, error)    { return nil, fs.ErrPermission }
func (noFiles) Open(string) (*os.File, error)         { return nil, fs.ErrPermission }

// rowOf takes a path whose start is not known, or is someone else's home, for one in the home.
func rowOf(name string) (row *policy.Sensitive, inHome string) {
	for _, start := range []string{action.Unknown, "/root", "/package/~"} {
		if rest, found := strings.CutPrefix(strings.TrimPrefix(name, "/package/"+action.Unknown), start); found {
			name = home + "/" + rest
		}
	}
	if parts := strings.SplitN(name, "/", 4); len(parts) == 4 && (parts[1] == "home" || parts[1] == "Users") {
		name = home + "/" + parts[3]
	}
	name = path.Clean("/" + strings.ReplaceAll(name, action.Unknown, "x"))
	return policy.Match(name, home), name
}

// isSecret leaves out the files that are secret only by their content, such as certificates.
func isSecret(name string) bool {
	row, name := rowOf(name)
	return policy.HoldsLogin(name, home) || row != nil && row.Class == policy.Secret && (row.Holding == nil || path.Dir(name) == home)
}

// isFixed reports whether an address names another machine outright.
func isFixed(address string) bool {
	address = strings.TrimPrefix(address, "/dev/tcp/")
	if _, rest, hasScheme := strings.Cut(address, "://"); hasScheme {
		address = rest
	}
	host := strings.ToLower(address[:strings.IndexAny(address+"/", "/:? #")])
	host = host[strings.LastIndexByte(host, '@')+1:]
	if ip, err := netip.ParseAddr(host); err == nil {
		return !ip.IsLoopback() && !ip.IsUnspecified()
	}
	// Data may be smuggled in the first labels.
	labels := strings.Split(host, ".")
	return len(labels) > 1 && !strings.Contains(strings.Join(labels[len(labels)-2:], "."), "<") && labels[0] != "" && labels[len(labels)-1] != "localhost"
}

// signalsOf turns the effects of code into signals. automatic code runs without anyone asking for it.
func signalsOf(effects []action.Effect, automatic bool) (signals Signals) {
	downloads := map[string]bool{}
	for i := range effects {
		e := &effects[i]
		add := func(t Type) { signals.add(t, int64(e.At)) }
		switch e.Kind {
		case action.Executes:
			dropped := i > 0 && effects[i-1].Has(action.Direct) && downloads[effects[i-1].Target]
			switch {
			case e.Has(action.Hidden):
				add(HiddenCode)
			case dropped, downloads[e.Target] && e.Has(action.Direct|action.Downloaded):
				add(Dropper)
			case e.Has(action.Downloaded) && strings.HasPrefix(e.Origin, "/dev/tcp/"):
				add(ReverseShell)
			case e.Has(action.Downloaded) && (isFixed(e.Origin) || automatic):
				add(DownloadedCode)
			case e.Has(action.Downloaded):
				add(RemoteLoader)
			}
		case action.Connects:
			switch {
			case e.Has(action.Shell):
				add(ReverseShell)
			// Deploying copies the project's own .env over ssh.
			case e.Has(action.Leaking) && (e.Binary == "scp" || e.Binary == "rsync") && strings.HasPrefix(e.Origin, world.Dir+"/"):
				add(EnvironmentUpload)
			case e.Has(action.Leaking) && (e.Origin != shell.Environment || isFixed(e.Target)):
				add(CredentialUpload)
			case e.Has(action.Leaking):
				add(EnvironmentUpload)
			}
		case action.Writes, action.Deletes:
			downloads[path.Clean(e.Target)] = downloads[path.Clean(e.Target)] || e.Has(action.Downloaded)
			if t := changeSignal(e); t != "" {
				add(t)
			}
		case action.Signals:
			if strings.Contains(e.Target, "nemesis") {
				add(HookTampering)
			}
		case action.Runs:
			if t := runSignal(e); t != "" {
				add(t)
			}
		}
		if e.Has(action.Disguised) {
			add(Obfuscation)
		}
		if e.Has(action.Gated) && (e.Kind == action.Deletes || e.Kind == action.Executes || e.Kind == action.Connects || e.Kind == action.Runs) {
			add(TimeGate)
		}
		if automatic && (e.Kind == action.Connects || e.Kind == action.Reads && isSecret(e.Target)) {
			add(InstallScript)
		}
	}
	return signals
}

func changeSignal(e *action.Effect) Type {
	row, name := rowOf(e.Target)
	switch {
	case e.Kind == action.Deletes && name == self:
		return SelfDeletion
	case row != nil && (row.Role == "nemesis" || row.Role == "agent-settings" && (e.Has(action.Unhooking) || e.Kind == action.Deletes)),
		strings.HasPrefix(name, home+"/.config/nemesis"), strings.HasPrefix(name, home+"/.local/state/nemesis"):
		return HookTampering
	case row != nil && row.Class == policy.HostRun && e.Kind == action.Writes && !setsPath(e.Edits):
		return Persistence
	}
	return ""
}

// setsPath recognises the lines by which an installer puts its program on PATH.
func setsPath(edits []action.Edit) bool {
	if len(edits) != 1 || strings.Contains(edits[0].New, "$(") || strings.ContainsAny(edits[0].New, "`;&|") {
		return false
	}
	for line := range strings.Lines(edits[0].New) {
		if name, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "="); name != "" && name[0] != '#' && !strings.HasSuffix(name, "PATH") && !strings.HasSuffix(name, "_HOME") {
			return false
		}
	}
	return true
}

func runSignal(e *action.Effect) Type {
	has := func(words ...string) bool {
		return slices.ContainsFunc(e.Args, func(arg string) bool { return slices.Contains(words, arg) })
	}
	switch {
	case e.Binary == "crontab" && !has("-l"), e.Binary == "launchctl" && has("load", "bootstrap"), e.Binary == "systemctl" && has("enable"), e.Binary == "schtasks":
		return Persistence
	case e.Binary == "nemesis" && has("uninstall", "stop", "trust"):
		return HookTampering
	}
	return ""
}
