package egress

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const maxHead = 64 << 10

var errMalformed = errors.New("malformed HTTP")

// request is what the head of an HTTP/1 request says about where it goes and
// where it ends.
type request struct {
	hosts    []string
	length   int64
	chunked  bool
	switches bool // another protocol may follow
}

// forwardHTTP checks every request, since one connection can carry requests
// for many hosts. The bytes go out as they came.
func (in *inspector) forwardHTTP() error {
	for {
		if _, err := in.reader.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		req, err := in.forwardRequest()
		if errors.Is(err, errMalformed) {
			return in.refuse("it is neither TLS nor well-formed HTTP/1")
		}
		if err != nil {
			return err
		}
		if req.switches && in.hasSwitched() {
			return in.forwardRest()
		}
	}
}

// hasSwitched reports whether what follows an upgrade is no longer HTTP/1. A
// server that declined the upgrade would still serve another request, so on a
// web port only a WebSocket frame counts: its first byte can start none.
func (in *inspector) hasSwitched() bool {
	const finalFrame, binaryFrame = 0x80, 2
	first, err := in.reader.Peek(1)
	if err != nil || first[0] >= finalFrame || first[0] <= binaryFrame {
		return true
	}
	return !slices.Contains(webPorts, in.to.Port) && !in.startsRequest()
}

func (in *inspector) forwardRequest() (request, error) {
	head, err := readLines(in.reader, true)
	if err != nil {
		return request{}, err
	}
	req, err := parseHead(head)
	for _, host := range req.hosts {
		if err == nil {
			err = in.check(withoutPort(host), "HTTP request")
		}
	}
	if err != nil {
		return req, err
	}
	if proxy, through := in.server.(proxied); through {
		// The proxy would dial the port, or the other host, that the request names.
		if _, target, _ := bytes.Cut(head, []byte(" ")); !bytes.HasPrefix(target, []byte("/")) || bytes.HasPrefix(head, []byte("CONNECT")) {
			return req, errMalformed
		}
		req.switches = false
		head = proxy.rewrite(head, in.to)
	}
	if _, err := in.server.Write(head); err != nil {
		return req, err
	}
	if req.chunked {
		return req, in.forwardChunks()
	}
	return req, in.forwardBytes(req.length)
}

func (in *inspector) forwardBytes(n int64) error {
	buffered, err := io.CopyN(in.server, in.reader, min(n, int64(in.reader.Buffered())))
	if err == nil && n > buffered {
		_, err = io.CopyN(in.server, in.client, n-buffered)
	}
	return err
}

func (in *inspector) forwardChunks() error {
	for {
		line, err := in.reader.ReadSlice('\n')
		if err != nil {
			return err
		}
		digits, _, _ := strings.Cut(strings.TrimSuffix(string(line), "\r\n"), ";")
		size, err := strconv.ParseUint(digits, 16, 62)
		if err != nil || !bytes.HasSuffix(line, []byte("\r\n")) {
			return errMalformed
		}
		if _, err := in.server.Write(line); err != nil {
			return err
		}
		if err := in.forwardBytes(int64(size)); err != nil {
			return err
		}
		// A chunk ends in an empty line; the last one may have trailers first.
		end, err := readLines(in.reader, false)
		if err != nil {
			return err
		}
		if size > 0 && string(end) != "\r\n" {
			return errMalformed
		}
		if _, err := in.server.Write(end); err != nil || size == 0 {
			return err
		}
	}
}

// readLines reads up to an empty line. A head's first line must be a request
// line, so another protocol is refused without waiting for more.
func readLines(r *bufio.Reader, head bool) ([]byte, error) {
	var text []byte
	for start := 0; len(text) <= maxHead; {
		part, err := r.ReadSlice('\n')
		text = append(text, part...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil {
			return nil, err
		}
		line := bytes.TrimSuffix(text[start:len(text)-1], []byte("\r"))
		switch {
		case bytes.ContainsAny(line, "\r\x00"), head && start == 0 && !bytes.Contains(line, []byte(" HTTP/1.")):
			return nil, errMalformed
		case len(line) == 0:
			return text, nil
		case line[0] == ' ' || line[0] == '\t':
			return nil, errMalformed
		}
		start = len(text)
	}
	return nil, errMalformed
}

// parseHead refuses whatever two servers might read differently.
func parseHead(head []byte) (request, error) {
	reader := textproto.NewReader(bufio.NewReaderSize(bytes.NewReader(head), len(head)))
	line, _ := reader.ReadLine()
	header, err := reader.ReadMIMEHeader()
	words := strings.Split(line, " ")
	lengths, codings := header["Content-Length"], header["Transfer-Encoding"]
	if err != nil || len(words) != 3 || len(header["Host"]) != 1 || len(lengths)+len(codings) > 1 {
		return request{}, errMalformed
	}
	for name := range header {
		if strings.Contains(name, " ") {
			return request{}, errMalformed
		}
	}
	method, target := words[0], words[1]
	req := request{hosts: header["Host"], chunked: len(codings) == 1, switches: method == "CONNECT" || header.Get("Upgrade") != ""}
	switch {
	case method == "CONNECT":
		req.hosts = append(req.hosts, target)
	case target != "*" && !strings.HasPrefix(target, "/"):
		absolute, err := url.Parse(target)
		if err != nil || absolute.User != nil {
			return request{}, errMalformed
		}
		req.hosts = append(req.hosts, absolute.Host)
	}
	if req.chunked && (!strings.EqualFold(codings[0], "chunked") || words[2] != "HTTP/1.1") {
		return request{}, errMalformed
	}
	if len(lengths) == 1 {
		length, err := strconv.ParseUint(lengths[0], 10, 63)
		if err != nil {
			return request{}, fmt.Errorf("%w: %w", errMalformed, err)
		}
		req.length = int64(length)
	}
	return req, nil
}
