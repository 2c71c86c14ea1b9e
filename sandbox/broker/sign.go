package broker

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

var gitObject = sync.OnceValue(func() *regexp.Regexp {
	const id, person = `[0-9a-f]{40}(?:[0-9a-f]{24})?\n`, ` [^<>\n]*<[^<>\n]*> \d+ [-+]\d{4}\n`
	return regexp.MustCompile(`^(?:tree ` + id + `(?:parent ` + id + `)*author` + person + `committer|object ` + id + `type \w+\ntag [^\n]+\ntagger)` + person)
})

// sign stands in for gpg and ssh-keygen. It signs only a commit or a tag, and only with the key that the user has configured.
func (b *Broker) sign(ctx context.Context, c call) error {
	const maxObject = 1 << 20
	file := ""
	switch viaSSH := len(c.args) > 1 && c.args[0] == "-Y"; {
	case viaSSH && c.args[1] != "sign":
		return c.instead("ssh-keygen")
	case viaSSH:
		file = c.args[len(c.args)-1]
	case !slices.Contains(c.args, "-bsau"):
		return c.instead("gpg")
	}
	if err := c.send(hookbridge.FrameStart, []byte(file)); err != nil {
		return err
	}
	object, err := io.ReadAll(io.LimitReader(c.in, maxObject+1))
	if err != nil {
		return err
	}
	_, message, _ := bytes.Cut(object, []byte("\n\n"))
	title, _, _ := bytes.Cut(message, []byte("\n"))
	switch {
	case len(object) > maxObject || !gitObject().Match(object):
		err = errors.New("only a git commit or tag of up to 1 MiB can be signed from the jail")
	case !b.signs():
		err = errors.New("git is not set up to sign outside the jail; the user must set user.signingKey there")
	default:
		err = b.signWithKey(ctx, c, object)
	}
	b.Did("signature", string(title), err)
	return err
}

func (b *Broker) setting(key string) string { return cmp.Or(b.Own.Get(key), b.User.Get(key)) }

// signs reports whether the user has set git up to sign.
func (b *Broker) signs() bool {
	return b.setting("user.signingkey") != "" || slices.ContainsFunc([]string{"commit.gpgsign", "tag.gpgsign"}, func(key string) bool {
		return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(b.setting(key)))
	})
}

// signWithKey takes programs from the user's config alone, never from the project's.
func (b *Broker) signWithKey(ctx context.Context, c call, object []byte) error {
	key, format := b.setting("user.signingkey"), cmp.Or(b.setting("gpg.format"), "openpgp")
	program := b.User.Get("gpg." + format + ".program")
	if format != "ssh" {
		if format == "x509" {
			program = cmp.Or(program, "gpgsm")
		}
		cmd, err := b.command(ctx, cmp.Or(program, b.User.Get("gpg.program"), "gpg"), "--status-fd=2", "-bsau", cmp.Or(key, "<"+b.setting("user.email")+">"))
		if err != nil {
			return err
		}
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(object), c.out, c.err
		return cmd.Run()
	}
	dir, err := os.MkdirTemp("", "nemesis-sign-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	args := []string{"-Y", "sign", "-n", "git", "-f"}
	if public, literal := strings.CutPrefix(key, "key::"); literal || strings.HasPrefix(key, "ssh-") {
		args, err = append(args, dir+"/key.pub", "-U"), os.WriteFile(dir+"/key.pub", []byte(public), 0o600)
	} else if rest, inHome := strings.CutPrefix(key, "~/"); inHome {
		args = append(args, filepath.Join(b.Home, rest))
	} else {
		args = append(args, key)
	}
	cmd, missing := b.command(ctx, cmp.Or(program, "ssh-keygen"), append(args, dir+"/object")...)
	if err = cmp.Or(err, missing, os.WriteFile(dir+"/object", object, 0o600)); err != nil {
		return err
	}
	cmd.Stderr = c.err
	if err := cmd.Run(); err != nil {
		return err
	}
	signature, err := os.ReadFile(dir + "/object.sig")
	if err == nil {
		_, err = c.out.Write(signature)
	}
	return err
}
