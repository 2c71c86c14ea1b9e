package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"
)

// stream is a connection whose two directions can end apart.
type stream interface {
	net.Conn
	CloseWrite() error
}

// proxied is a connection to a proxy that takes plain HTTP requests, since few tunnel to port 80.
type proxied struct {
	stream
	authorization string
}

// rewrite addresses the head of a request to the proxy.
func (p proxied) rewrite(head []byte, to Grant) []byte {
	line, rest, _ := bytes.Cut(head, []byte("\n"))
	method, target, _ := bytes.Cut(line, []byte(" "))
	return fmt.Appendf(nil, "%s http://%s%s\n%s%s", method, to.Host, target, p.authorization, rest)
}

// proxyFor returns the one that the user's variables name for a web port, or nil.
func (g *Gateway) proxyFor(to Grant) (*url.URL, error) {
	if g.Proxy == nil || to.Host == Loopback {
		return nil, nil //nolint:nilnil // as in net/http
	}
	scheme := "https"
	if to.Port == 80 {
		scheme = "http"
	}
	return g.Proxy(&url.URL{Scheme: scheme, Host: net.JoinHostPort(to.Host, strconv.Itoa(int(to.Port)))})
}

// checkBehindProxy applies the rules for addresses as far as this machine can resolve the name. The proxy resolves it again.
func checkBehindProxy(ctx context.Context, to Grant, exact bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", to.Host) // behind a proxy, public names often do not resolve
	for _, addr := range addresses {
		if err := checkAddress(addr, to, exact); err != nil {
			return err
		}
	}
	return nil
}

func checkAddress(addr netip.Addr, to Grant, exact bool) error {
	if err := Dialable(addr, exact); err != nil {
		return &refusalError{Refusal{Grant: to, Why: err.Error(), Final: !errors.Is(err, ErrPrivate)}}
	}
	return nil
}

// proxyError is safe to print, and has no password.
type proxyError string

func (e proxyError) Error() string { return string(e) }

func dialProxy(ctx context.Context, proxy *url.URL, to Grant) (stream, error) {
	port, known := map[string]string{"http": "80", "https": "443"}[proxy.Scheme]
	if !known {
		return nil, proxyError("your proxy variable names no http or https proxy")
	}
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), port)))
	if err != nil {
		return nil, proxyError("your proxy is out of reach: " + WhyUnreachable(err))
	}
	server, _ := conn.(stream)
	if proxy.Scheme == "https" {
		server = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	authorization := ""
	if password, _ := proxy.User.Password(); proxy.User != nil {
		authorization = "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)) + "\r\n"
	}
	if to.Port == 80 {
		return proxied{server, authorization}, nil
	}
	_ = server.SetDeadline(time.Now().Add(dialTimeout))
	fmt.Fprintf(server, "CONNECT %[1]s HTTP/1.1\r\nHost: %[1]s\r\n%s\r\n", to, authorization)
	// A byte at a time, since the server may speak right after the proxy.
	answer, err := http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(server, maxHead)}), &http.Request{Method: http.MethodConnect}) //nolint:bodyclose // the body is the tunnel
	if err == nil && answer.StatusCode == http.StatusOK {
		return server, server.SetDeadline(time.Time{})
	}
	if _ = server.Close(); err != nil {
		return nil, proxyError("your proxy does not answer")
	}
	return nil, proxyError("your proxy answers " + strconv.Itoa(answer.StatusCode) + " " + http.StatusText(answer.StatusCode))
}

type byteReader struct{ io.Reader }

func (r byteReader) Read(p []byte) (int, error) { return r.Reader.Read(p[:min(1, len(p))]) }
