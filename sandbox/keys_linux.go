package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// keyServers lists where one of the agent's variables may go, or nothing if it cannot be kept outside.
func (b *blueprint) keyServers(o Options, name string) []string {
	key := agents.Keys[name]
	servers := slices.Clone(key.Hosts)
	for _, provider := range b.providers {
		if provider.Own == name || slices.Contains(provider.Keys, name) {
			servers = append(servers, provider.URL)
		}
	}
	for _, variable := range key.URLVariables {
		servers = append(servers, rootfs.Getenv(rootfs.Environment(append(b.inherited, os.Environ()...), []string{variable}, o.Env), variable))
	}
	return slices.DeleteFunc(servers, func(server string) bool { return server == "" })
}

// keepKeys puts placeholders in the place of the agent's keys and of granted tokens. --env lets a real one in.
func (b *blueprint) keepKeys(o Options) {
	named := func(name string) bool {
		return slices.ContainsFunc(o.Env, func(entry string) bool { return strings.HasPrefix(entry+"=", name+"=") })
	}
	servers, values := map[string][]string{}, map[string]string{}
	for _, entry := range b.env {
		if name, value, _ := strings.Cut(entry, "="); value != "" && !named(name) {
			servers[name], values[name] = b.keyServers(o, name), value
		}
	}
	for _, token := range b.tokens {
		if values[token.Name] = cmp.Or(values[token.Name], os.Getenv(token.Name)); values[token.Name] == "" {
			o.notice("%s is not set, so its grant has no effect", token.Name)
			continue
		}
		servers[token.Name], b.tokenHosts = append(servers[token.Name], token.Address), append(b.tokenHosts, token.Server.Grant)
	}
	for name, to := range servers {
		if len(to) > 0 && !named(name) {
			b.env = rootfs.Environment(nil, nil, append(b.env, name+"="+b.vault.Keep(name, values[name], to...)))
		}
	}
}

// trustVault has the jail's programs trust the vault, beside whatever they would trust.
func (b *blueprint) trustVault() error {
	if b.vault.Empty() {
		return nil
	}
	authority, err := b.vault.Authority()
	copies := map[string]string{}
	usual := cmp.Or(b.getenv(bundleVariables[0]), systemBundle())
	for _, name := range append([]string{extraVariable}, bundleVariables...) {
		from := b.getenv(name)
		if name != extraVariable {
			from = cmp.Or(from, usual)
		}
		if copies[from] == "" {
			copies[from] = fmt.Sprintf("%s/authorities-%d.crt", rootfs.OwnDir, len(copies))
			b.addFiles(map[string]string{copies[from]: string(certificatesIn(from)) + string(authority)})
		}
		b.env = append(b.env, name+"="+copies[from])
	}
	b.env = rootfs.Environment(nil, nil, b.env)
	return err
}
