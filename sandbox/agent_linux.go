package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/redact"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// inside is the machine as an agent in the jail finds it.
func (b *blueprint) inside(home privateHome) install.Machine {
	return install.Machine{
		User: agents.User{Home: b.home, Getenv: b.getenv}, OS: runtime.GOOS, Project: b.project, WorkDir: b.dir,
		Read: func(path string) ([]byte, error) {
			if name, below := strings.CutPrefix(path, b.project+"/"); below {
				return rootfs.HeadIn(b.project, name, agents.MaxDocument)
			} else if name, below := strings.CutPrefix(path, b.home+"/"); below {
				return home.read(name)
			} else if at := slices.IndexFunc(b.request.Own, func(m rootfs.Mount) bool { return m.Path == path }); at >= 0 {
				return []byte(b.request.Own[at].Content), nil
			}
			return install.ReadFile(path)
		},
	}
}

// addManagedHooks hooks every agent that can be at that level, since the user may start it from a shell.
func (b *blueprint) addManagedHooks(launched *agents.Agent, home privateHome) {
	for _, agent := range agents.All {
		place := b.inside(home).InJail(agent)
		if place.Level != install.Managed {
			continue
		}
		changes, err := place.Install()
		if agent == launched {
			b.unhooked = err
		}
		for _, change := range changes {
			b.addFiles(map[string]string{change.Path: string(change.After)})
		}
	}
}

// addPrivateHook hooks any other agent in the private home, anew at each start.
func (b *blueprint) addPrivateHook(agent *agents.Agent, home privateHome) error {
	place := b.inside(home).InJail(agent)
	if place.Level != install.User {
		return nil
	}
	changes, err := place.Install()
	if b.hookFiles = place.Files(); err != nil {
		b.unhooked = fmt.Errorf("in the private home %s, %w", home.dir, err)
	}
	for _, change := range changes {
		name, below := strings.CutPrefix(change.Path, b.home+"/")
		if !below {
			b.unhooked = fmt.Errorf("its settings are moved to %s; drop the --env that does that", change.Path)
		} else if err := home.put(name, change.After); err != nil {
			return err
		}
	}
	return nil
}

func (b *blueprint) addAgent(o Options, home privateHome) error {
	agent := o.Agent
	visit := agents.Visit{User: agents.User{Home: b.home, Getenv: os.Getenv}, Inside: agent.Home.Path, Project: b.project}
	visit.Dir, b.pass = agent.Home.Of(visit.User), agent.Variables
	visit.Foreign = func(name, value string) bool {
		return policy.IsSecretVariable(name+"="+value) && !rootfs.NamedIn(b.pass, name)
	}
	visit.HasSecret = func(text string) bool { return redact.For(nil, "").Text(text, len(text)) != text }
	visit.Keep = func(name, value string, servers []string) string {
		if servers == nil {
			servers = b.keyServers(o, name)
		}
		return b.vault.Keep(name, value, servers...)
	}
	told := map[string]bool{} // a file is filtered more than once
	visit.LeftOut = func(why string) {
		if !told[why] {
			told[why] = true
			o.notice("%s", action.Printable(why, 400))
		}
	}
	if agent.Configured != nil {
		b.providers = agent.Configured(visit)
	}
	for _, provider := range b.providers {
		b.servers, b.pass = append(b.servers, provider.URL), append(slices.Clip(b.pass), provider.Own)
	}
	if agent.EnvFile != "" {
		b.inherited = variablesIn(filepath.Join(visit.Dir, agent.EnvFile), b.pass)
	}
	hosts, err := parseGrants(agent.Hosts)
	optional, optionalErr := parseGrants(agent.OptionalHosts)
	folders, seedErr := home.seed(settingsOf(agent, visit), b.home, b.writable, o.warn)
	login := filepath.Join(b.state, "logins", agent.Name)
	if err = errors.Join(err, optionalErr, seedErr, os.MkdirAll(login, 0o700)); err != nil {
		return err
	}
	for _, name := range agent.Logins {
		err = errors.Join(err, home.link(name, filepath.Join(jailLogin, filepath.Base(name))))
	}
	b.request.Hidden = shield.SecretsBelow(folders.Sources())
	b.allowed, b.unmentioned = append(b.allowed, hosts...), optional
	b.request.Own = append(append(b.request.Own, folders...), rootfs.Mount{Kind: rootfs.Private, Path: jailLogin, Source: login})
	if b.set = append(b.set, agent.Set...); agent.LoginVariable != "" {
		b.set = append(b.set, agent.LoginVariable+"="+jailLogin)
	}
	return err
}

// variablesIn returns the NAME=VALUE lines of a .env file that have one of the names.
func variablesIn(path string, names []string) (entries []string) {
	content, _ := install.ReadFile(path) // most have none
	for line := range strings.Lines(strings.TrimPrefix(string(content), agents.BOM)) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		value, _, _ = strings.Cut(value, " #")
		if name = strings.TrimSpace(name); rootfs.NamedIn(names, name) {
			entries = append(entries, name+"="+strings.Trim(strings.TrimSpace(value), `"'`))
		}
	}
	return entries
}

// settingsOf leaves out the hook that `nemesis setup` has put into them, since the jail has its own.
func settingsOf(agent *agents.Agent, visit agents.Visit) []agents.Setting {
	if agent.Settings == nil {
		return nil
	}
	settings := agent.Settings(visit)
	// A file that settings name may lie in a folder that is shown whole.
	settings = slices.DeleteFunc(slices.Clone(settings), func(file agents.Setting) bool {
		return slices.ContainsFunc(settings, func(folder agents.Setting) bool { return strings.HasPrefix(file.From, folder.From+"/") })
	})
	for i, setting := range settings {
		if name, below := strings.CutPrefix(setting.From, visit.Dir+"/"); below && setting.Filter != nil {
			settings[i].Filter = func(content []byte) ([]byte, error) { return setting.Filter(install.WithoutHook(agent, name, content)) }
		}
	}
	return settings
}

// allowServers allows those that the agent is pointed at.
func (b *blueprint) allowServers(agent *agents.Agent) {
	for _, name := range agent.URLVariables {
		b.servers = append(b.servers, b.getenv(name))
	}
	for _, url := range b.servers {
		if grant, ok := egress.GrantForURL(url); ok {
			b.allowed = append(b.allowed, grant)
		}
	}
}

func (s *session) unguardedText(why string) string {
	return fmt.Sprintf("WARNING: THE GUARD DOES NOT SEE %s's TOOL CALLS, so only the jail protects you: %s", s.Agent.Title, action.Printable(why, 1000))
}

// checkHeard raises the alarm when the project changes although the agent, which has been online, has never called its hook.
func (s *session) checkHeard() {
	if s.Agent == nil || s.unhooked != nil || s.service.Heard() || s.gateway.Reached() == nil || s.terminal == nil {
		return
	}
	s.alarm.Do(func() { s.ring("files have changed, but " + s.Agent.Title + " has not called its hook") })
}

// reportUnheard is the proof that the hook fires. An agent that never went online can have run no tool.
func (s *session) reportUnheard() {
	switch {
	case s.Agent == nil || s.service.Heard() || s.gateway.Reached() == nil:
	case s.unhooked != nil:
		s.warn("%s", s.unguardedText(s.unhooked.Error()))
	case agents.Launched(s.Command) == s.Agent:
		s.warn("WARNING: %s never called its hook, so if it ran any tool, the guard did not judge it; see docs/agents.md for what switches a hook off", s.Agent.Title)
	}
}
