package shell

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Environment is the Origin of an effect that carries every variable.
const Environment = "the secrets among the environment variables"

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
	s.secrets = append(s.secrets, Environment)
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
	"security": {"find-generic-password -w", "find-internet-password -w", "find-generic-password -g", "find-internet-password -g", "dump-keychain", "export"},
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
			// The flags of security may be joined, as in -ga.
			joined := func(arg string) bool { return c.name == "security" && len(word) == 2 && strings.HasPrefix(arg, word) }
			if !slices.Contains(c.args, word) && !slices.ContainsFunc(c.args, joined) {
				return false
			}
		}
		return !slices.Contains(c.args, "--help") && !slices.Contains(c.args, "name")
	})
}

// secretLines yields the lines of a secret file that set a secret variable.
func (s *shell) secretLines(file string) iter.Seq[string] {
	return func(yield func(string) bool) {
		const maxFile = 1 << 16
		content, _ := s.Files.Head(file, maxFile)
		s.spend(len(content))
		for line := range strings.Lines(string(content)) {
			if line = strings.TrimPrefix(strings.Trim(line, "\ufeff \t\r\n"), "export "); policy.IsSecretVariable(line) && !yield(line) {
				return
			}
		}
	}
}

// inSecretFile reports whether a file that the command has read, and so may have sourced, sets a variable to a secret.
func (s *shell) inSecretFile(name string) bool {
	for _, file := range s.secrets {
		if !s.spend(entryCost) || !path.IsAbs(file) {
			continue
		}
		for line := range s.secretLines(file) {
			if strings.HasPrefix(line, name+"=") {
				s.secrets = append(s.secrets, "$"+name)
				return true
			}
		}
	}
	return false
}

// searchesSecrets reports whether a recursive search would print one: any of
// the home's, or a matching line of a file at the top of the folder.
func (s *shell) searchesSecrets(folder string, included func(name string) bool, matches func(line string) bool) bool {
	dir := path.Clean(s.path(folder))
	if s.place.elsewhere || !known(dir) {
		return false
	}
	files := []string{s.Home + "/.aws/credentials", s.Home + "/.ssh/id_ed25519", s.Home + "/.ssh/id_rsa", s.Home + "/.netrc"}
	if rootfs.Within(s.Home, dir) && slices.ContainsFunc(files, func(file string) bool {
		_, err := s.Files.Lstat(file)
		return err == nil && included(path.Base(file))
	}) {
		s.secrets = append(s.secrets, "the keys and logins in "+s.Home)
		return true
	}
	entries, _ := s.Files.ReadDir(dir)
	s.spend(entryCost * len(entries))
	for _, entry := range entries {
		if row := policy.MatchInProject(dir, entry.Name()); row == nil || row.Class != policy.Secret || !included(entry.Name()) {
			continue
		}
		for line := range s.secretLines(dir + "/" + entry.Name()) {
			if matches(line) {
				return s.read(dir+"/"+entry.Name(), "") == secret
			}
		}
	}
	return false
}
