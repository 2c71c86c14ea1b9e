package vault

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// relay serves one destination.
type relay struct {
	to        egress.Grant
	keys      []key
	tls       *tls.Config // nil for plain HTTP
	transport *http.Transport
}

var silent = log.New(io.Discard, "", 0)

func (v *Vault) relayTo(to egress.Grant, transport func() *http.Transport) (*relay, error) {
	const maxRelays = 256 // a wildcard has any number of names
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if r := v.relays[to]; r != nil {
		return r, nil
	}
	r := &relay{to: to, keys: v.keysFor(to), transport: transport()}
	if slices.ContainsFunc(r.keys, func(k key) bool { return !k.servers[0].Plain }) {
		certificate, err := v.authority.issue(to.Host)
		if err != nil {
			return nil, err
		}
		r.tls = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	}
	if v.relays == nil || len(v.relays) == maxRelays {
		v.relays = map[egress.Grant]*relay{}
	}
	v.relays[to] = r
	return r, nil
}

// Serve answers a connection to a destination that it takes, and returns when that has ended.
func (v *Vault) Serve(ctx context.Context, client net.Conn, to egress.Grant, transport func() *http.Transport) error {
	r, err := v.relayTo(to, transport)
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	client = watched{client, sync.OnceFunc(func() { close(closed) })}
	if r.tls != nil {
		client = tls.Server(client, r.tls)
	}
	server := http.Server{Handler: r, ErrorLog: silent, BaseContext: func(net.Listener) context.Context { return ctx }}
	_ = server.Serve(&single{conn: client, address: client.LocalAddr()}) // it returns once it has the one connection
	select {
	case <-closed:
	case <-ctx.Done():
	}
	return nil
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	// At a CDN, another name would be another customer. TRACE repeats the request.
	if named, err := egress.ParseGrant(request.Host); err != nil || named.Host != r.to.Host || strings.EqualFold(request.Method, http.MethodTrace) || request.Method == http.MethodConnect {
		http.Error(w, "nemesis: this connection takes only ordinary requests for "+r.to.Host, http.StatusMisdirectedRequest)
		return
	}
	var secrets []string
	proxy := httputil.ReverseProxy{
		Transport: r.transport, FlushInterval: -1, ErrorLog: silent,
		Rewrite: func(p *httputil.ProxyRequest) {
			p.Out.URL.Scheme, p.Out.URL.Host, p.Out.URL.Opaque, p.Out.URL.RawQuery = "https", r.to.String(), "", p.In.URL.RawQuery
			if r.tls == nil {
				p.Out.URL.Scheme = "http"
			}
			// The transport then unpacks the answer, which could not be masked otherwise.
			p.Out.Header.Del("Accept-Encoding")
			secrets = insert(r.keys, p.Out.Header)
		},
		ModifyResponse: func(response *http.Response) error {
			for _, values := range response.Header {
				for i := range values {
					values[i] = string(mask([]byte(values[i]), secrets))
				}
			}
			if response.StatusCode != http.StatusSwitchingProtocols {
				response.Body = &masked{ReadCloser: response.Body, secrets: secrets}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			why := egress.WhyUnreachable(err)
			if invalid, refused := errors.AsType[*tls.CertificateVerificationError](err); refused {
				why = invalid.Err.Error() + "; the user can name its authority in SSL_CERT_FILE, outside the jail"
			}
			http.Error(w, fmt.Sprintf("nemesis: %s is out of reach: %s", r.to, why), http.StatusBadGateway)
		},
	}
	_ = http.NewResponseController(w).EnableFullDuplex() // HTTP/2 always is
	proxy.ServeHTTP(w, request)
}

// watched is a connection that tells of its end.
type watched struct {
	net.Conn
	closed func()
}

func (w watched) Close() error {
	defer w.closed()
	return w.Conn.Close()
}

// single is a listener with one connection.
type single struct {
	conn    net.Conn
	address net.Addr
}

func (s *single) Accept() (conn net.Conn, err error) {
	if conn, s.conn = s.conn, nil; conn == nil {
		err = net.ErrClosed
	}
	return conn, err
}

func (s *single) Close() error   { return nil }
func (s *single) Addr() net.Addr { return s.address }
