package egress

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"time"
)

// Terminator answers connections to some allowed destinations itself, and makes the requests anew.
type Terminator interface {
	Takes(to Grant) bool
	Serve(ctx context.Context, client net.Conn, to Grant, transport func() *http.Transport) error
}

// transport reaches one destination, under the same rules as a relayed connection.
func (g *Gateway) transport(to Grant) *http.Transport {
	var roots *x509.CertPool
	if g.Roots != nil {
		roots = g.Roots()
	}
	return &http.Transport{
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			server, err := g.dial(ctx, to)
			g.record(err)
			return server, err
		},
		// That dial leads to the proxy itself, which takes whole addresses.
		Proxy: func(*http.Request) (plain *url.URL, _ error) {
			if proxy, _ := g.proxyFor(to); proxy != nil && to.Port == 80 {
				plain = &url.URL{Scheme: "http", Host: proxy.Host, User: proxy.User}
			}
			return plain, nil
		},
		TLSClientConfig: &tls.Config{RootCAs: roots}, TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 32, IdleConnTimeout: 90 * time.Second,
	}
}
