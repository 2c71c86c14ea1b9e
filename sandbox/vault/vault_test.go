package vault

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

const secret = "sk-ant-api03-made-up-secret"

func TestAKeyGoesOnlyWhereItIsTheCredential(t *testing.T) {
	var v Vault
	placeholder := v.Keep("KEY", secret+"\r\n", "api.invalid")
	if !strings.HasPrefix(placeholder, "sk-ant-api03-") || placeholder != new(Vault).Keep("KEY", "sk-ant-api03-other", "api.invalid") {
		t.Errorf("%s has lost the kind, or depends on the key", placeholder)
	}
	for _, to := range []egress.Grant{{Host: "api.invalid", Port: 80}, {Host: "a.api.invalid", Port: 443}} {
		if v.Takes(to) {
			t.Errorf("it would go to %s", to)
		}
	}
	for line, want := range map[string]bool{
		"Authorization: Bearer P": true, "Authorization: token P": true, "X-Api-Key: P": true,
		"Authorization: Bearer P,": false, "Authorization: Other P": false, "X-Api-Key: xP": false, "Cookie: P": false,
	} {
		name, value, _ := strings.Cut(line, ": ")
		header := http.Header{name: {strings.Replace(value, "P", placeholder, 1)}}
		if insert(v.keysFor(egress.Grant{Host: "api.invalid", Port: 443}), header); strings.HasSuffix(header.Get(name), secret) != want {
			t.Errorf("%s became %s", line, header)
		}
	}
}

func TestAnEventIsNotHeldBack(t *testing.T) {
	const event = "data: asks\n\n"
	buffer := make([]byte, 100)
	n, _ := (&masked{ReadCloser: io.NopCloser(strings.NewReader(event)), secrets: []string{secret}}).Read(buffer)
	if string(buffer[:n]) != event {
		t.Errorf("the first read gave %q", buffer[:n])
	}
}

func FuzzMasking(f *testing.F) {
	f.Add("bad key sk-", "sk-ant")
	f.Add(strings.Repeat("s", 32<<10-5), secret)
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + secret + after
		want := strings.ReplaceAll(text, secret, strings.Repeat("*", len(secret)))
		for _, pieces := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			got, err := io.ReadAll(&masked{ReadCloser: io.NopCloser(pieces(strings.NewReader(text))), secrets: []string{secret}})
			if err != nil || !bytes.Equal(got, []byte(want)) {
				t.Fatalf("got %q, %v", got, err)
			}
		}
	})
}
