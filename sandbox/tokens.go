package sandbox

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/hookbridge/install"
	"github.com/nemesis-sandbox/nemesis/sandbox/vault"
)

// Token is a variable of the user's whose value may go to one server, and not into the jail.
type Token struct {
	Name, Address string
	Server        vault.Server
}

// ParseToken reads NAME=HOST[:PORT] or NAME=URL. GitHub's variables need no host.
func ParseToken(text string) (t Token, err error) {
	if t.Name, t.Address, _ = strings.Cut(text, "="); t.Address == "" && (t.Name == "GH_TOKEN" || t.Name == "GITHUB_TOKEN") {
		t.Address = "api.github.com"
	}
	// No error repeats the text, in case that is the token itself.
	t.Server, err = vault.ParseServer(t.Address)
	isHost := strings.ContainsAny(t.Address, ".:") && !strings.ContainsAny(t.Address, "*@")
	if named, _ := regexp.MatchString(`^[A-Za-z_]\w*$`, t.Name); err != nil || !named || !isHost {
		return Token{}, errors.New("give a variable's name and its one server, as in NPM_TOKEN=registry.example.com, and not its value")
	}
	return t, nil
}

func (t Token) String() string { return t.Name + "=" + t.Address }

// bundleVariables each replace the system's certificate authorities for some programs, and extraVariable adds to Node's.
var bundleVariables = []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "GIT_SSL_CAINFO", "PIP_CERT", "NIX_SSL_CERT_FILE"}

const extraVariable = "NODE_EXTRA_CA_CERTS"

func systemBundle() string {
	paths := []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}
	return paths[max(0, slices.IndexFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}))]
}

// certificatesIn leaves out all else that a file has, such as a private key.
func certificatesIn(path string) (certificates []byte) {
	rest, _ := install.ReadFile(path) // then it has none
	for block, rest := pem.Decode(rest); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(block)...)
		}
	}
	return certificates
}

// userRoots are the authorities that the user's programs trust.
func userRoots() *x509.CertPool {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, name := range append([]string{extraVariable}, bundleVariables[1:]...) {
		roots.AppendCertsFromPEM(certificatesIn(os.Getenv(name)))
	}
	return roots
}
