package shell

import (
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// environment lists the variables as env does, with a mark for each secret value.
func (s *shell) environment() string {
	if s.place.elsewhere {
		return unknown
	}
	var out strings.Builder
	for _, entry := range s.Env {
		if name, _, _ := strings.Cut(entry, "="); policy.IsSecretVariable(entry) {
			out.WriteString(name + "=" + secret + "\n")
		}
	}
	s.secrets = append(s.secrets, "the secrets among the environment variables")
	return out.String() + unknown + "\n"
}

func printenv(s *shell, c call) string {
	names := usage{}.parse(c.args).operands
	if len(names) == 0 {
		return s.environment()
	}
	var out strings.Builder
	for _, name := range names {
		out.WriteString(s.Get(name).String() + "\n")
	}
	return out.String()
}

// secretCommands print a stored secret when their arguments hold all the words
// of one entry. They are not rules, since passing the output to the program
// that needs it is harmless.
var secretCommands = map[string][]string{
	"gh":       {"auth token", "auth status --show-token", "auth status -t"},
	"aws":      {"get-secret-value", "--with-decryption", "export-credentials", "get-session-token", "configure get aws_secret_access_key", "get-login-password"},
	"gcloud":   {"print-access-token", "print-identity-token", "secrets versions access"},
	"az":       {"get-access-token", "keyvault secret show", "keys list"},
	"vault":    {"kv get", "read", "print token"},
	"op":       {"read", "item get --reveal"},
	"pass":     {"show"},
	"bw":       {"get password", "export"},
	"security": {"find-generic-password -w", "find-internet-password -w", "find-generic-password -g", "dump-keychain"},
	"gpg":      {"--export-secret-keys"},
	"sops":     {"-d", "--decrypt", "decrypt"},
	"heroku":   {"auth:token"},
	"doppler":  {"secrets download", "secrets get"},
	"git":      {"credential fill"},
	"kubectl":  {"get secret -o", "get secrets -o", "get secret --output", "get secret -oyaml", "get secret -ojson", "config view --raw"},
}

func printsSecret(c call) bool {
	return slices.ContainsFunc(secretCommands[c.name], func(entry string) bool {
		for word := range strings.FieldsSeq(entry) {
			if !slices.Contains(c.args, word) {
				return false
			}
		}
		return !slices.Contains(c.args, "--help") && !slices.Contains(c.args, "name")
	})
}
