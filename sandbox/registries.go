package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// publicRegistries serve downloads only; publishing goes to other hosts.
var publicRegistries = egress.Allowlist{
	{Host: "pypi.org", Port: 443}, {Host: "files.pythonhosted.org", Port: 443},
	{Host: "index.crates.io", Port: 443}, {Host: "static.crates.io", Port: 443},
}

// npmSettings has, beside the registry, those with which users guard against bad packages.
var npmSettings = []string{"registry", "ignore-scripts", "min-release-age", "save-exact"}

var goSettings = []string{"GOPROXY", "GOSUMDB", "GONOPROXY", "GONOSUMDB", "GOPRIVATE", "GOFLAGS"}

const (
	// registryCacheAge catches changes that the cache's key cannot see, such as
	// a version manager's shim leading elsewhere.
	registryCacheAge = 24 * time.Hour
	registryTimeout  = 15 * time.Second
)

// registries is where the user's own npm and go get packages, less any password.
type registries struct {
	NPM map[string]string // npmSettings and "@scope:registry"
	Go  map[string]string // goSettings
}

// userRegistries asks npm and go, outside the project and with none of its
// programs on PATH. A tool that is missing or broken has no registry.
func userRegistries(p place, untrusted []string) registries {
	npm, _ := policy.TrustedProgram("npm", untrusted)
	goTool, _ := policy.TrustedProgram("go", untrusted)
	configHome, _ := os.UserConfigDir()
	goEnv := cmp.Or(os.Getenv("GOENV"), filepath.Join(configHome, "go/env"))
	cacheDir := filepath.Join(p.state, "cache")
	cache := filepath.Join(cacheDir, "registries-"+registryKey(
		npm, goTool, goEnv, filepath.Join(p.home, ".npmrc"), filepath.Join(npm, "../../etc/npmrc"), "/etc/npmrc",
		os.Getenv("NPM_CONFIG_USERCONFIG"), os.Getenv("npm_config_userconfig"),
	))
	var r registries
	if info, err := os.Stat(cache); err == nil && time.Since(info.ModTime()) < registryCacheAge {
		if content, err := os.ReadFile(cache); err == nil && json.Unmarshal(content, &r) == nil {
			return r
		}
	}

	// Both tools keep logs or counters, which must not land in the user's home.
	scratch, err := os.MkdirTemp(p.state, ".ask-")
	if err != nil {
		return r
	}
	defer os.RemoveAll(scratch)
	ctx, cancel := context.WithTimeout(context.Background(), registryTimeout)
	defer cancel()
	env := append(os.Environ(), "PATH="+strings.Join(policy.TrustedPath(os.Getenv("PATH"), untrusted), ":"))
	var asking sync.WaitGroup
	asking.Go(func() {
		r.NPM = askTool(ctx, append(slices.Clip(env), "NODE_DISABLE_COMPILE_CACHE=1"), npm, "config", "list", "--json", "--cache", scratch, "--no-update-notifier")
		maps.DeleteFunc(r.NPM, func(key, _ string) bool {
			return !slices.Contains(npmSettings, key) && (!strings.HasPrefix(key, "@") || !strings.HasSuffix(key, ":registry"))
		})
	})
	r.Go = askTool(ctx, append(slices.Clip(env), "GOTOOLCHAIN=local", "GOENV="+goEnv, "TEST_TELEMETRY_DIR="+scratch, "GO_TELEMETRY_CHILD=2"),
		goTool, append([]string{"env", "-json"}, goSettings...)...)
	asking.Wait()
	if content, err := json.Marshal(r); err == nil && ctx.Err() == nil && os.MkdirAll(cacheDir, 0o700) == nil {
		removeOlder(cacheDir, registryCacheAge)
		_ = policy.ReplaceFile(cache, content) // then the next start asks again
	}
	return r
}

// registryKey changes when one of the files, or a variable that the tools read, does.
func registryKey(files ...string) string {
	hash := sha256.New()
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			fmt.Fprintln(hash, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	for _, entry := range slices.Sorted(slices.Values(os.Environ())) {
		name, _, _ := strings.Cut(entry, "=")
		if lower := strings.ToLower(name); slices.Contains(goSettings, name) || strings.HasPrefix(lower, "npm_config_") {
			fmt.Fprintln(hash, entry)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

func removeOlder(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// askTool returns the one-line texts, numbers and truths in the JSON object that a program prints.
func askTool(ctx context.Context, env []string, program string, args ...string) map[string]string {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = "/", env, time.Second
	out, err := cmd.Output()
	var values map[string]any
	if err != nil || json.Unmarshal(out, &values) != nil {
		return nil
	}
	texts := map[string]string{}
	for key, value := range values {
		text, _ := value.(string)
		if number, _ := value.(float64); value == true || number != 0 {
			text = fmt.Sprint(value)
		}
		if text != "" && !strings.ContainsAny(key+text, "\r\n") {
			for _, item := range listItems(text) {
				if u, err := url.Parse(item); err == nil && u.User != nil {
					u.User = nil
					text = strings.Replace(text, item, u.String(), 1)
				}
			}
			texts[key] = text
		}
	}
	return texts
}

func listItems(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == '|' || r == ' ' })
}

func (r registries) grants() egress.Allowlist {
	var addresses []string
	for _, key := range slices.Sorted(maps.Keys(r.NPM)) {
		if strings.HasSuffix(key, "registry") {
			addresses = append(addresses, r.NPM[key])
		}
	}
	addresses = append(addresses, listItems(r.Go["GOPROXY"])...)
	// GOSUMDB is NAME[+KEY] [URL].
	if words := strings.Fields(r.Go["GOSUMDB"]); len(words) > 0 {
		name, _, _ := strings.Cut(words[len(words)-1], "+")
		addresses = append(addresses, name)
	}
	allowed := slices.Clone(publicRegistries)
	for _, address := range addresses {
		if !strings.Contains(address, "://") && strings.Contains(address, ".") {
			address = "https://" + address // as go reads it
		}
		if grant, ok := egress.GrantForURL(address); ok {
			allowed = append(allowed, grant)
		}
	}
	return allowed
}

// pairs lists a map as NAME=VALUE, the form of both variables and npmrc lines.
func pairs(settings map[string]string) []string {
	var list []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		list = append(list, key+"="+settings[key])
	}
	return list
}
