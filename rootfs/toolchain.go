package rootfs

import (
	"bytes"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// managers are the folders, relative to the home, where version managers and
// installers keep programs and nothing else of the user's.
var managers = []string{
	".nvm", ".config/nvm", ".fnm", ".local/share/fnm", ".volta", ".nodenv", ".local/share/pnpm/global",
	".pyenv", ".local/share/uv/python", ".local/share/uv/tools", ".local/pipx", ".local/share/pipx",
	".rustup", ".rbenv", ".rvm", ".goenv", ".jenv", ".sdkman/candidates", ".ghcup", ".elan",
	".asdf", ".tool-versions", ".local/share/mise/installs", ".linuxbrew",
}

// managerVariables name such folders wherever they are.
var managerVariables = []string{
	"NVM_DIR", "FNM_DIR", "VOLTA_HOME", "PYENV_ROOT", "RUSTUP_HOME", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR",
	"GOROOT", "JAVA_HOME", "DOTNET_ROOT", "HOMEBREW_PREFIX",
}

// dataVariables name files that programs need in order to work: certificate
// authorities, terminal descriptions and locales.
var dataVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE",
	"GIT_SSL_CAINFO", "NIX_SSL_CERT_FILE", "PIP_CERT", "TERMINFO", "LOCALE_ARCHIVE",
}

// prefixParts are the siblings of a bin folder that its programs load. The rest
// of a prefix is left out, since it may be someone's project or ~/.local.
var prefixParts = []string{
	"lib", "lib64", "libexec", "include", "share", "jmods", "release", "versions", "plugins",
	"pyvenv.cfg", "conda-meta", "package.json", "node_modules", "dist",
}

// commonPrograms are followed through links even in the distribution's own
// folders, which are too large to list at every start.
var commonPrograms = []string{"node", "npm", "npx", "python", "python3", "go", "cargo", "java", "ruby"}

// maxShebang is as much of a "#!" line as the kernel reads.
const maxShebang = 256

var distributionBins = []string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}

// ToolSearch describes where the user's programs are found.
type ToolSearch struct {
	Home   string
	Getenv func(string) string
	// Command is the program to launch: a name on PATH, or an absolute path.
	Command string
	// Untrusted are the real folders that an agent can write to. A link in one
	// of them could lead anywhere, so none is followed.
	Untrusted []string
}

type toolFinder struct {
	ToolSearch
	host    Host
	bins    []Trail
	visible []string
	plan    Plan
}

// Toolchains returns read-only steps for the programs on PATH, the command and
// its interpreter, and what those need beside them.
func Toolchains(host Host, search ToolSearch) Plan {
	f := toolFinder{ToolSearch: search, host: host, visible: append(slices.Clone(systemPaths), "/etc")}
	home, err := Resolve(host, f.Home)
	if err == nil {
		f.Home = home.Real
		for _, dir := range managers {
			f.show(f.trusted(home.follow(host, dir)))
		}
	}
	for _, name := range slices.Concat(managerVariables, dataVariables) {
		f.show(f.resolve(f.Getenv(name)))
	}
	for _, dir := range filepath.SplitList(f.Getenv("PATH")) {
		f.addBin(dir)
	}
	for _, name := range commonPrograms {
		f.addProgram(f.lookup(name))
	}
	f.addCommand(f.Command)
	return f.plan
}

func (f *toolFinder) trusted(trail Trail, err error) (Trail, bool) {
	return trail, err == nil && !trail.LinksIn(f.Untrusted) && !WithinAny(trail.Real, f.Untrusted)
}

func (f *toolFinder) resolve(path string) (Trail, bool) {
	if !filepath.IsAbs(path) {
		return Trail{}, false
	}
	return f.trusted(Resolve(f.host, path))
}

// show mounts a trail, unless it ends in a folder of mixed content.
func (f *toolFinder) show(trail Trail, ok bool) {
	if !ok || f.mixed(trail.Real) || !trail.Mode.IsDir() && !trail.Mode.IsRegular() {
		return
	}
	f.plan = append(f.plan, trail.Links...)
	if !WithinAny(trail.Real, f.visible) {
		f.visible = append(f.visible, trail.Real)
		f.plan = append(f.plan, Mount{Kind: ReadOnly, Path: trail.Real, Source: trail.Real})
	}
}

// mixed reports whether a folder is known to hold more than programs.
func (f *toolFinder) mixed(dir string) bool {
	if Shareable(dir, f.Home, nil) != nil {
		return true
	}
	rest, inHome := strings.CutPrefix(dir, f.Home+"/")
	return inHome && slices.Contains([]string{".local", ".local/share", ".local/state", ".config", ".cache", "share"}, rest)
}

func (f *toolFinder) addBin(dir string) {
	// WSL appends Windows folders, which are slow and whose programs run outside Linux.
	if windows, _ := filepath.Match("/mnt/?/", dir[:min(len(dir), len("/mnt/c/"))]); windows {
		return
	}
	bin, ok := f.resolve(dir)
	if !ok || !bin.Mode.IsDir() {
		return
	}
	listed := slices.ContainsFunc(f.bins, func(t Trail) bool { return t.Real == bin.Real })
	f.bins = append(f.bins, bin)
	f.show(bin, true)
	if listed || f.mixed(bin.Real) || slices.Contains(distributionBins, bin.Real) {
		return
	}
	f.addInstallation(bin.Real)
	entries, _ := f.host.ReadDir(bin.Real)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			f.addProgram(f.trusted(bin.follow(f.host, entry.Name())))
		}
	}
}

func isProgram(trail Trail) bool { return trail.Mode.IsRegular() && trail.Mode&0o111 != 0 }

func (f *toolFinder) lookup(name string) (Trail, bool) {
	if strings.Contains(name, "/") {
		return f.resolve(name)
	}
	for _, bin := range f.bins {
		if trail, err := bin.follow(f.host, name); err == nil && isProgram(trail) {
			return f.trusted(trail, nil)
		}
	}
	return Trail{}, false
}

func (f *toolFinder) addProgram(program Trail, ok bool) {
	if ok && isProgram(program) {
		f.addInstallation(filepath.Dir(program.Real))
		f.show(program, true)
	}
}

// addCommand also shows a command that cannot be executed, so that the jail
// reports that rather than a missing file.
func (f *toolFinder) addCommand(name string) {
	program, ok := f.lookup(name)
	if !ok || !program.Mode.IsRegular() {
		return
	}
	f.addProgram(program, true)
	f.show(program, true)
	head, _ := f.host.Head(program.Real, maxShebang)
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if words, script := bytes.CutPrefix(line, []byte("#!")); script {
		for word := range strings.FieldsSeq(string(words)) {
			f.addProgram(f.lookup(word))
		}
	}
}

// addInstallation shows what the programs in a real folder were installed with.
func (f *toolFinder) addInstallation(dir string) {
	prefix := filepath.Dir(dir)
	if WithinAny(prefix, f.visible) {
		return
	}
	if outer, _, inPackage := strings.Cut(dir+"/", "/node_modules/"); inPackage {
		f.show(f.resolve(outer + "/node_modules"))
		return
	}
	switch {
	case !slices.Contains([]string{"bin", "sbin", "shims"}, filepath.Base(dir)):
		if f.isApplication(dir) {
			f.show(f.resolve(dir))
		}
	case exists(f.host, prefix, "pkg/tool"), exists(f.host, prefix, "Cellar"), f.isApplication(prefix) && !f.usersOwn(prefix):
		f.show(f.resolve(prefix))
	case f.usersOwn(prefix) && prefix != f.Home && exists(f.host, prefix, ".git"):
		f.show(f.resolve(dir))
	default:
		f.show(f.resolve(dir))
		parts := prefixParts
		if exists(f.host, prefix, "conda-meta") || exists(f.host, prefix, "release") {
			parts = append([]string{"ssl", "conf"}, parts...) // conda's and Java's own
		}
		for _, part := range parts {
			if path := filepath.Join(prefix, part); exists(f.host, path) && (prefix != f.Home || strings.HasPrefix(part, "lib")) {
				f.show(f.resolve(path))
			}
		}
	}
}

// usersOwn reports whether a folder is one that people work in: in the home, and not hidden.
func (f *toolFinder) usersOwn(dir string) bool {
	return Within(dir, f.Home) && !strings.Contains(dir[len(f.Home):], "/.")
}

// isApplication tells an unpacked application from a folder in which a program
// merely lies, such as a checkout or ~/Downloads.
func (f *toolFinder) isApplication(dir string) bool {
	if f.mixed(dir) || exists(f.host, dir, ".git") {
		return false
	}
	return Within(dir, f.Home+"/.local/opt") || exists(f.host, dir, "package.json") ||
		Within(dir, f.Home+"/.local/share") && strings.Contains(dir, "/versions")
}
