package broker

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
)

const maxURL = 8 << 10

// open asks first, since an address can carry data out, or act with the user's logins.
func (b *Broker) open(ctx context.Context, c call) error {
	address := append(c.args, "")[0]
	parsed, err := url.Parse(address)
	if len(c.args) != 1 || err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || len(address) > maxURL ||
		strings.ContainsFunc(address, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' }) {
		return errors.New("only one plain http or https address can be opened from the jail; show the user the path instead")
	}
	opener := "xdg-open"
	if chosen, _, _ := strings.Cut(os.Getenv("BROWSER"), ":"); chosen != "" && !strings.ContainsAny(chosen, " %") {
		opener = chosen
	}
	// The browser may outlive the jail.
	browser, err := b.command(context.WithoutCancel(ctx), opener, address)
	if err == nil {
		err = b.Permit(ctx, address, c.err)
	}
	if err == nil {
		err = browser.Start()
	}
	if b.Did("browser", address, err); err == nil {
		go browser.Wait() //nolint:errcheck // only reaps it
	}
	return err
}
