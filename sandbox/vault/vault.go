// Package vault keeps keys out of a jail. The jail holds a placeholder, and the
// real key takes its place in requests to that key's own servers. TLS is
// terminated for those servers alone.
package vault

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// Server is where a key may go.
type Server struct {
	egress.Grant
	// Plain is set if the user has named it with http://.
	Plain bool
}

// ParseServer reads HOST[:PORT], which means https, or a URL.
func ParseServer(text string) (Server, error) {
	if !strings.Contains(text, "://") {
		grant, err := egress.ParseGrant(text)
		if grant.Port == 0 {
			grant.Port = 443
		}
		return Server{Grant: grant}, err
	}
	grant, valid := egress.GrantForURL(text)
	if !valid {
		return Server{}, fmt.Errorf("%q is no http or https address", text)
	}
	return Server{grant, strings.HasPrefix(strings.ToLower(text), "http:")}, nil
}

func (s Server) is(to egress.Grant) bool {
	allowed, _ := egress.Allowlist{s.Grant}.Allows(to.Host, to.Port)
	return allowed
}

type key struct {
	value, placeholder string
	servers            []Server
}

// Vault serves one jail. It is filled before that starts, and its zero value is empty.
type Vault struct {
	keys []key

	mutex     sync.Mutex
	authority *authority
	relays    map[egress.Grant]*relay
}

// kinds begin the keys of services whose clients go by them.
var kinds = strings.Fields("sk-ant-api03- sk-ant-oat01- sk-ant- sk-proj- sk-or-v1- sk- ghp_ gho_ ghu_ ghs_ github_pat_ glpat- npm_ AIza")

// Keep returns the placeholder, which is the same in every session and says nothing of the key but its kind.
// Addresses that are not valid are passed over.
func (v *Vault) Keep(name, value string, addresses ...string) (placeholder string) {
	k := key{value: strings.TrimSpace(value)}
	if at := slices.IndexFunc(kinds, func(kind string) bool { return strings.HasPrefix(k.value, kind) }); at >= 0 {
		k.placeholder = kinds[at]
	}
	for _, address := range addresses {
		if server, err := ParseServer(address); err == nil {
			k.servers = append(k.servers, server)
		}
	}
	digest := sha256.Sum256(fmt.Append(nil, name, k.servers))
	k.placeholder += fmt.Sprintf("nemesis-placeholder-%x", digest[:10])
	v.keys = append(v.keys, k)
	return k.placeholder
}

// Empty reports whether it holds no key.
func (v *Vault) Empty() bool { return v.keys == nil }

// Takes reports whether a key is for a destination.
func (v *Vault) Takes(to egress.Grant) bool { return v.keysFor(to) != nil }

func (v *Vault) keysFor(to egress.Grant) (keys []key) {
	for _, k := range v.keys {
		if k.servers = slices.DeleteFunc(slices.Clone(k.servers), func(s Server) bool { return !s.is(to) }); len(k.servers) > 0 {
			keys = append(keys, k)
		}
	}
	return keys
}

// headers are those that a key is put into. A server might store or repeat any other.
var headers = []string{"Authorization", "X-Api-Key", "X-Goog-Api-Key", "Api-Key", "Private-Token"}

// insert replaces a placeholder that is the whole credential, and returns what must not come back.
func insert(keys []key, header http.Header) (secrets []string) {
	for _, k := range keys {
		secrets = append(secrets, k.value)
		for _, name := range headers {
			scheme, credential, hasScheme := strings.Cut(header.Get(name), " ")
			login, _ := base64.StdEncoding.DecodeString(credential) // then it is no password
			user, password, _ := strings.Cut(string(login), ":")
			switch {
			case !hasScheme && scheme == k.placeholder:
				header.Set(name, k.value)
			case credential == k.placeholder && (strings.EqualFold(scheme, "bearer") || strings.EqualFold(scheme, "token")):
				header.Set(name, scheme+" "+k.value)
			case password == k.placeholder && strings.EqualFold(scheme, "basic"):
				secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(user+":"+k.value)))
				header.Set(name, scheme+" "+secrets[len(secrets)-1])
			}
		}
	}
	// A local server's "key" is often a plain word, which its answers may have for other reasons.
	const shortest = 12
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortest })
}
