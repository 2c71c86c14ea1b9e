package sandbox

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/kernel"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
	"github.com/nemesis-sandbox/nemesis/sandbox/vault"
)

const (
	jailNpmrc = rootfs.OwnDir + "/npmrc"
	jailLogin = rootfs.OwnDir + "/login"
)

// blueprint is everything that a jail is made from.
type blueprint struct {
	place
	// writable is the project and the write grants; granted is every grant. Both are real.
	writable, granted []string
	// flagged are the grants of paths that last for the session.
	flagged lifted
	// programs are nemesis's own, which the host runs again.
	programs []string
	launcher string
	// outerGit is the project's git folder, if that lies outside it, and othersGit are the main work tree's own files there.
	outerGit  string
	othersGit []string

	plan rootfs.Plan
	env  []string
	// allowed holds for the whole session, and remembered until `nemesis allow` changes it.
	allowed, remembered egress.Allowlist
	// unmentioned hosts are refused without a word in the summary.
	unmentioned egress.Allowlist

	// servers are those that the agent's settings name. unhooked says why its hook will not run.
	servers  []string
	unhooked error
	// hookFiles are those in the private home that install it.
	hookFiles []string

	vault     vault.Vault
	providers []agents.Provider
	// tokens are granted for this session or for good, and tokenHosts are their servers.
	tokens     []Token
	tokenHosts egress.Allowlist

	ignored ignoreFile
	userGit repo.Config

	request   rootfs.Request
	pass, set []string // variables
	// inherited are those that the agent's own file of variables sets.
	inherited []string
}

// newBlueprint checks the place and the grants.
func newBlueprint(o Options) (*blueprint, error) {
	p, err := locate()
	if err != nil {
		return nil, err
	}
	grants, err := p.book().List()
	if err != nil {
		return nil, err
	}
	flagged, err := p.lifted(o)
	if err != nil {
		return nil, err
	}
	o, set, err := withAccess(p.withPaths(o, grants), grants)
	if err != nil {
		return nil, err
	}
	read, err := p.grantedPaths("--allow-read", o.Read)
	if err != nil {
		return nil, err
	}
	write, err := p.grantedPaths("--allow-write", o.Write)
	if err != nil {
		return nil, err
	}
	gitDir, othersGit := p.outerGitDir()
	if gitDir != "" && !rootfs.WithinAny(gitDir, write.resolved) {
		write.absolute, write.resolved = append(write.absolute, gitDir), append(write.resolved, gitDir)
	} else {
		gitDir, othersGit = "", nil
	}
	self, selfErr := os.Executable()
	bridge, bridgeErr := jail.OwnProgram("nemesis-hook")
	launcher, err := jail.OwnProgram("nemesis-jail")
	return &blueprint{
		place:      p,
		remembered: hostsOf(grants),
		writable:   append([]string{p.project}, write.resolved...),
		granted:    append(read.resolved, write.resolved...),
		flagged:    flagged,
		tokens:     slices.Concat(o.Tokens, tokensOf(grants)),
		set:        set,
		outerGit:   gitDir, othersGit: othersGit,
		programs: []string{self, bridge, launcher}, launcher: launcher,
		request: rootfs.Request{
			UID: os.Geteuid(), Home: p.homeAsNamed, Project: p.project, Read: read.absolute, Write: write.absolute, Sealed: p.sealed,
			Own: rootfs.Plan{
				{Kind: rootfs.ReadOnly, Path: hookbridge.JailBridge, Source: bridge},
				{Kind: rootfs.Socket, Path: hookbridge.JailSocket},
			},
		},
	}, cmp.Or(selfErr, bridgeErr, err)
}

// lifted are the real paths that grants lift the rules for, whether they exist or not.
type lifted struct{ read, write []string }

func (p place) lifted(o Options) (lifted, error) {
	read, readErr := p.grantedPaths("--allow-read", o.Read)
	write, err := p.grantedPaths("--allow-write", o.Write)
	return lifted{append(read.resolved, read.pending...), append(write.resolved, write.pending...)}, cmp.Or(readErr, err)
}

// complete works out the plan, the environment and the allowlist.
func (b *blueprint) complete(o Options) error {
	home, err := openPrivateHome(b.place)
	if err != nil {
		return err
	}
	b.request.PrivateHome = home.dir
	b.set = append(b.set, "PWD="+b.dir, "XDG_RUNTIME_DIR="+rootfs.RuntimeDir(os.Geteuid()))
	b.addFiles(egress.EtcFiles())
	b.addFiles(accountFiles(b.homeAsNamed))
	b.addRegistries()
	b.addBrokers()
	if err := b.addGit(); err != nil {
		return err
	}
	if o.Agent != nil {
		if err := b.addAgent(o, home); err != nil {
			return err
		}
	}
	for _, entry := range o.Env {
		if strings.Contains(entry, "=") {
			b.set = append(b.set, entry)
		} else if value, present := os.LookupEnv(entry); present {
			b.set = append(b.set, entry+"="+value)
		}
	}
	b.env = rootfs.Environment(append(b.inherited, os.Environ()...), b.pass, b.set)
	b.keepKeys(o)
	if b.addManagedHooks(o.Agent, home); o.Agent != nil {
		if err := b.addPrivateHook(o.Agent, home); err != nil {
			return err
		}
		b.allowServers(o.Agent)
		b.unhooked = cmp.Or(b.unhooked, b.inside(home).InJail(o.Agent).SwitchedOff(o.Command[1:]))
	}
	if o.NoDefaultHosts {
		b.allowed = nil
	}
	if b.allowed = slices.Concat(b.allowed, o.Allow, b.tokenHosts); o.Learn {
		b.allowed = append(b.allowed, everyPublicHost)
	}

	command := o.Command[0]
	if strings.Contains(command, "/") && !filepath.IsAbs(command) {
		command = filepath.Join(b.dir, command)
	}
	b.request.Tools = rootfs.Toolchains(rootfs.OS{}, rootfs.ToolSearch{Home: b.homeAsNamed, Getenv: b.getenv, Command: command, Untrusted: b.writable})
	if bridge := b.programs[1]; o.Agent != nil { // a project's settings may have the hook by that path
		b.request.Tools = append(b.request.Tools, rootfs.Mount{Kind: rootfs.ReadOnly, Path: bridge, Source: bridge})
	}
	b.request.Hidden = slices.Concat(b.request.Hidden, shield.HostSecrets(b.home, b.request.Tools.Paths(rootfs.ReadOnly)), hostSockets())
	b.env = rootfs.Environment(nil, nil, append(b.env, "PATH="+hookbridge.BrokerPath+":"+cmp.Or(b.getenv("PATH"), "/usr/bin:/bin")))
	if err := b.trustVault(); err != nil {
		return err
	}
	b.plan, err = rootfs.Build(rootfs.OS{}, b.request)
	return err
}

// getenv reads the jail's environment.
func (b *blueprint) getenv(name string) string { return rootfs.Getenv(b.env, name) }

func (b *blueprint) addFiles(files map[string]string) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		b.request.Own = append(b.request.Own, rootfs.Mount{Kind: rootfs.File, Path: path, Content: files[path]})
	}
}

// addRegistries puts npm's at the global level, so that a project's .npmrc still outranks them.
func (b *blueprint) addRegistries() {
	r := userRegistries(b.place, b.writable)
	b.allowed = append(b.allowed, r.grants()...)
	b.addFiles(map[string]string{jailNpmrc: strings.Join(pairs(r.NPM), "\n") + "\n"})
	b.set = slices.Concat(b.set, pairs(r.Go), []string{"NPM_CONFIG_GLOBALCONFIG=" + jailNpmrc})
	// pnpm cannot link from the home's mount to the project's, and would put its store into the project for that.
	b.set = append(b.set, "pnpm_config_store_dir="+b.homeAsNamed+"/.local/share/pnpm/store")
	// Its later versions do not read npm's global settings.
	b.set = append(b.set, "pnpm_config_npmrc_auth_file="+jailNpmrc)
}

func (b *blueprint) addGit() error {
	user := userGitConfig(b.place, b.writable)
	b.userGit = user
	b.ignored = newIgnoreFile(b.place, user)
	b.addFiles(map[string]string{jailGitConfig: jailedGitConfig(user) + brokeredGitConfig()})
	b.request.Own = append(b.request.Own, rootfs.Mount{Kind: rootfs.ReadOnly, Path: jailGitIgnore, Source: b.ignored.path})
	b.set = append(b.set, "GIT_CONFIG_SYSTEM="+jailGitConfig)
	return b.ignored.add(nil)
}

func parseGrants(texts []string) (egress.Allowlist, error) {
	var list egress.Allowlist
	for _, text := range texts {
		grant, err := egress.ParseGrant(text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		list = append(list, grant)
	}
	return list, nil
}

// accountFiles adds the user to /etc/passwd if the account comes from a
// directory service, which the jail cannot reach.
func accountFiles(home string) map[string]string {
	passwd, _ := os.ReadFile("/etc/passwd")
	uid := fmt.Sprint(os.Geteuid())
	for line := range strings.Lines(string(passwd)) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == uid {
			return nil
		}
	}
	name := os.Getenv("USER")
	if name == "" || strings.ContainsAny(name+home, ":\n") {
		name = "user"
	}
	return map[string]string{"/etc/passwd": fmt.Sprintf("%s\n%s:x:%s:%d::%s:/bin/sh\n", strings.TrimSpace(string(passwd)), name, uid, os.Getegid(), home)}
}

// hostSockets returns the real paths of the sockets that host processes have
// bound. A read-only mount does not stop a connection, and Landlock does so
// only from ABI 9.
func hostSockets() []string {
	bound, _ := kernel.HostSockets()
	slices.Sort(bound)
	var sockets []string
	for _, path := range slices.Compact(bound) {
		if trail, err := rootfs.Resolve(rootfs.OS{}, path); err == nil && trail.Mode&fs.ModeSocket != 0 {
			sockets = append(sockets, trail.Real)
		}
	}
	return sockets
}

// fileRules mirrors the plan for Landlock, so that each holds if the other fails.
func (b *blueprint) fileRules() kernel.FileRules {
	rules := kernel.FileRules{
		Writable: slices.DeleteFunc(b.plan.Paths(rootfs.Writable, rootfs.Private, rootfs.Scratch), func(path string) bool { return path == "/dev" }),
		Devices:  []string{"/dev", "/proc"},
		Sockets:  b.plan.Paths(rootfs.Socket),
		Canary:   "/dev/canary",
	}
	for _, path := range b.granted {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
			rules.Sockets = append(rules.Sockets, path)
		}
	}
	return rules
}
