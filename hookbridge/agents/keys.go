package agents

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Key says where a provider's key is sent, in a header: to Hosts, or to the server that one of the URLVariables names.
type Key struct{ Hosts, URLVariables []string }

var (
	anthropicKey = Key{[]string{"api.anthropic.com"}, []string{"ANTHROPIC_BASE_URL"}}
	openAIKey    = Key{[]string{"api.openai.com"}, []string{"OPENAI_BASE_URL"}}
	googleKey    = Key{[]string{"generativelanguage.googleapis.com", "aiplatform.googleapis.com"}, []string{"GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"}}
	copilotKey   = Key{URLVariables: []string{"COPILOT_PROVIDER_BASE_URL"}}
)

// Keys has the variables that can stay outside a jail.
var Keys = map[string]Key{
	"ANTHROPIC_API_KEY": anthropicKey, "ANTHROPIC_AUTH_TOKEN": anthropicKey, "CLAUDE_CODE_OAUTH_TOKEN": anthropicKey,
	"OPENAI_API_KEY": openAIKey, "CODEX_API_KEY": openAIKey,
	"GEMINI_API_KEY": googleKey, "GOOGLE_API_KEY": googleKey, "GOOGLE_GENERATIVE_AI_API_KEY": googleKey,
	"OPENROUTER_API_KEY":       {[]string{"openrouter.ai"}, []string{"OPENROUTER_BASE_URL"}},
	"OPENCODE_API_KEY":         {Hosts: []string{"opencode.ai", "api.opencode.ai"}},
	"COPILOT_PROVIDER_API_KEY": copilotKey, "COPILOT_PROVIDER_BEARER_TOKEN": copilotKey,
}

// keysOf returns the variables of a provider, by its usual name.
func keysOf(provider string) []string {
	more := map[string][]string{"openai": {"CODEX_API_KEY"}, "google": {"GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"}}
	return append(more[provider], strings.ToUpper(provider)+"_API_KEY")
}

var (
	reference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:\w+ )?(?:\$[A-Z_][A-Z0-9_]*|\$\{(?:env:)?\w+(?::-)?\}|\{env:\w+\}|\{file:[^}]+\})$`)
	})
	secretFlag = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)[-?&](?:\w*key|\w*token|secret|password|pass|auth)[= ][^-$\s{]`)
	})
	longWord = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	})
)

// refers reports whether a setting names a variable or a file, and is not the value itself.
func refers(text string) bool { return reference().MatchString(text) }

// mayBeSecret errs towards yes, since many services put a token into a path or an argument of any name.
func (v Visit) mayBeSecret(text string) bool {
	return v.HasSecret(text) || secretFlag().MatchString(text) || slices.ContainsFunc(longWord().FindAllString(text, -1), func(word string) bool {
		return strings.ContainsAny(word, "0123456789")
	})
}

// keepProviderKey replaces the key in the table of the provider in use, if the table says where that goes.
func (v Visit) keepProviderKey(table map[string]any, usual []string) {
	for _, name := range []string{"base_url", "baseURL"} {
		if url := Document(table).Text(name); url != "" {
			usual = []string{url}
		}
	}
	for key, inner := range table {
		if options, isTable := inner.(map[string]any); isTable && key == "options" {
			v.keepProviderKey(options, usual)
		} else if text, _ := inner.(string); text != "" && !refers(text) && usual != nil && !refers(usual[0]) && slices.Contains([]string{"API_KEY", "EXPERIMENTAL_BEARER_TOKEN"}, variableName(key)) {
			table[key] = v.Keep(key, text, usual)
		}
	}
}

// carryServers leaves the MCP servers that can go in without a secret. The token of a remote one stays outside.
func (v Visit) carryServers(servers map[string]any) {
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		server, isTable := servers[name].(map[string]any)
		if !isTable {
			continue
		}
		url := Document(server).Text("url") + Document(server).Text("httpUrl")
		// rest is what is not vouched for below.
		rest, secret := maps.Clone(server), ""
		for field, value := range server {
			entries, isTable := value.(map[string]any)
			isHeaders := field == "headers" || field == "http_headers"
			if !isTable || !isHeaders && field != "env" && field != "environment" {
				continue
			}
			plain := map[string]any{}
			for key, value := range entries {
				text, _ := value.(string)
				token, isBearer := strings.CutPrefix(text, "Bearer ")
				switch words := variableName(key); {
				case text == "" || refers(text):
				case isHeaders && isBearer && words == "AUTHORIZATION":
					entries[key] = "Bearer " + v.Keep("mcp "+name, token, []string{url})
				case isHeaders && (words == "X_API_KEY" || words == "API_KEY"):
					entries[key] = v.Keep("mcp "+name+key, text, []string{url})
				case isHeaders, v.Foreign(words, text), Keys[words].Hosts != nil, strings.Contains(words, "WEBHOOK"):
					secret = key
				default:
					plain[key] = text
				}
			}
			rest[field] = plain
		}
		delete(rest, "bearer_token_env_var")
		args, _ := json.Marshal(rest["args"])
		if text, _ := json.Marshal(rest); secret == "" && (v.mayBeSecret(string(text)) || v.mayBeSecret(strings.ReplaceAll(string(args), `","`, " "))) {
			secret = "its command or address"
		}
		if secret != "" {
			delete(servers, name)
			v.LeftOut("the MCP server " + name + " is not carried in, since " + secret + " may hold a secret; have it read a variable, and grant that with `nemesis allow token` or --env")
		}
	}
}
