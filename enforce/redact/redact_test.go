package redact

import (
	"os"
	"strings"
	"testing"
	"unicode/utf8"
)

// No value here is a real secret.
const fake = "zq9canary4x"

func TestSecretsAreMasked(t *testing.T) {
	for _, form := range []string{
		"export DB_PASSWORD=%", "API_KEY='% with spaces' make", `AWS_SECRET_ACCESS_KEY="%"`, "PGPASSWORD=% psql", `{"api_key": "%"}`, `{\"token\":\"%\"}`, "password: %",
		`secret = "%"`, "psql postgres://app:%@db.invalid/shop", "git clone https://x:%@x.invalid", "https://x:%…", `curl -H "Authorization: Bearer %"`,
		"curl -H 'X-Api-Key: %'", "curl -H 'Cookie: a=b; id=%'", "curl -u admin:% x.invalid", "curl 'x.invalid/?key=%&b=1'", "x.invalid?access_token=%",
		"tool --password %", "tool --auth-token=%", "mysql -u root -p% shop", "sshpass -p % ssh web", "docker login -u a -p %", "redis-cli -h a -a % ping",
		"echo % | docker login --password-stdin", "gh secret set A --body %", "ALTER USER a PASSWORD '%'", "create user a identified by '%'",
		`curl -H "X-Api-Key:%"`, "git clone https://0123456789%@x.invalid", "openssl enc -pass pass:%", "tool --pass %", "tool --access-key %", "git config github.token %",
		"npm config set _auth %", "zip -P % a.zip a", "sqlcmd -P %", "keytool -storepass %", "curl -H Authorization: Basic %",
		"aws configure set aws_secret_access_key %", "echo ghp_%", "echo sk-ant-api03-%", "echo eyJhbGciOiJub25lIn0.%.x", "https://hooks.slack.com/services/T/B/%",
		"-----BEGIN OPENSSH PRIVATE KEY-----\n%\n-----END OPENSSH PRIVATE KEY-----", "-----BEGIN RSA PRIVATE KEY-----\n%", "use J7fK2mQ9xL4vB8nR1tY6%W3pZ5cH0",
	} {
		if got := (Redactor{}).Text(strings.ReplaceAll(form, "%", fake), 1000); strings.Contains(got, "canary") || !strings.Contains(got, Mask) {
			t.Errorf("%s gives %s", form, got)
		}
	}
}

func TestOrdinaryTextIsKept(t *testing.T) {
	for _, text := range []string{
		"git show 3c1d9e2f4a5b6c7d8e9f0a1b2c3d4e5f6a7b8c9d", `curl -H "Authorization: Bearer $GITHUB_TOKEN" https://x.invalid:8443/a`, "TOKEN=$(gh auth token) make",
		"go test -run TestThePasswordIsNeverStoredInVersion2OfTheFile ./internal/auth", "mkdir -p src/components/UserProfile2/SettingsPanel", "grep -rn token src",
		"git clone git@x.invalid:a/b.git", "ssh -p 22 web", "git commit -m 'Check the password first'", "cat 550e8400-e29b-41d4-a716-446655440000.json",
	} {
		if got := (Redactor{}).Text(text, 1000); got != text {
			t.Errorf("%s gives %s", text, got)
		}
	}
}

func TestNoCommandHidesInAMask(t *testing.T) {
	for _, start := range []string{"echo cookie=1; ", "grep -rn authorization: src; ", "echo -----BEGIN RSA PRIVATE KEY-----\n", `TOKEN="x$(`, "TOKEN=x`", `echo TOKEN=\"x; `} {
		if got := (Redactor{}).Text(start+"frob --wipe", 1000); !strings.HasSuffix(got, "frob --wipe") {
			t.Errorf("got %s", got)
		}
	}
}

func TestAClosingQuoteOpensNoSingleMask(t *testing.T) {
	for _, text := range []string{
		`echo 'token=' ; frob --wipe ; echo ''`, `echo "password='"; frob --wipe; echo "'"`, `echo "token="&frob --wipe&echo ""`, `sudo 'token=' frob --wipe ''`,
		"# don't\necho 'token=' ; frob --wipe ; echo ''", `echo \' 'token=' ; frob --wipe ; echo ''`,
	} {
		if got := (Redactor{}).Text(text, 1000); !strings.Contains(got, Mask+" "+Mask) {
			t.Errorf("got %s", got)
		}
	}
	for text, want := range map[string]string{"Don't\npassword: 'a b&c'": "Don't\npassword: '[redacted] [redacted]&[redacted]'", `TOKEN='a b;c' make`: `TOKEN='[redacted]' make`, `sh -c "TOKEN='a|b' make"`: `sh -c "TOKEN='[redacted]' make"`} {
		if got := (Redactor{}).Text(text, 1000); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestByWordKeepsTheShapeOfACommand(t *testing.T) {
	r := Redactor{values: []string{"1; frob --wipe"}, ByWord: true}
	for text, want := range map[string]string{
		"sleep 1; frob --wipe":                         "sleep [redacted]; [redacted] [redacted]",
		`sh -c "echo 'token=' ; frob --all ; echo ''"`: `sh -c "echo 'token=' ; [redacted] [redacted] ; [redacted] ''"`,
	} {
		if got := r.Text(text, 1000); got != want {
			t.Errorf("got %s", got)
		}
	}
}

func TestKnownValuesAreMaskedAnywhere(t *testing.T) {
	project := t.TempDir()
	if err := os.WriteFile(project+"/.env", []byte("\ufeffexport A_SECRET = \"from-the-file\" # note\r\nURL=db://a:in-the-url@h\r\nDB_PASSWORD=postgres\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	r := For([]string{"SOME_TOKEN=" + fake, "EDITOR=not-a-secret"}, project)
	got := r.Text("x"+fake+" from-the-file in-the-url from-the… from-there postgres not-a-secret", 1000)
	if want := "x[redacted] [redacted] [redacted] [redacted]… from-there postgres not-a-secret"; got != want {
		t.Errorf("got %s", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add("curl -u a:b https://x:y@z?key=1 'token: \\\"")
	f.Fuzz(func(t *testing.T, text string) {
		if got := (Redactor{values: []string{fake}}).Text(text+fake, 100); strings.Contains(got, fake) || !utf8.ValidString(got) || len(got) > 310 {
			t.Errorf("got %q", got)
		}
	})
}
