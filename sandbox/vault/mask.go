package vault

import (
	"bytes"
	"io"
	"strings"
)

func mask(text []byte, secrets []string) []byte {
	for _, secret := range secrets {
		if bytes.Contains(text, []byte(secret)) {
			text = bytes.ReplaceAll(text, []byte(secret), bytes.Repeat([]byte("*"), len(secret)))
		}
	}
	return text
}

// masked is a body with stars in the place of secrets. It holds back only an
// ending that may be the start of one, so events stream as they come.
type masked struct {
	io.ReadCloser
	secrets []string
	// buffer[next:ready] is to be read, and what follows it is held back.
	buffer      []byte
	next, ready int
	err         error
}

func (m *masked) Read(p []byte) (int, error) {
	const chunk = 32 << 10
	for m.next == m.ready {
		if m.err != nil {
			return 0, m.err
		}
		held := copy(m.buffer, m.buffer[m.ready:])
		if cap(m.buffer) < held+chunk/2 {
			m.buffer = append(make([]byte, 0, held+chunk), m.buffer[:held]...)
		}
		var n int
		n, m.err = m.ReadCloser.Read(m.buffer[held:cap(m.buffer)])
		m.buffer = mask(m.buffer[:held+n], m.secrets)
		if m.next, m.ready = 0, len(m.buffer); m.err == nil {
			m.ready -= startOfSecret(m.buffer, m.secrets)
		}
	}
	n := copy(p, m.buffer[m.next:m.ready])
	m.next += n
	return n, nil
}

// startOfSecret returns the length of the longest ending that begins one.
func startOfSecret(text []byte, secrets []string) (longest int) {
	for _, secret := range secrets {
		for n := min(len(secret)-1, len(text)); n > longest; n-- {
			if ending := text[len(text)-n:]; ending[0] == secret[0] && strings.HasPrefix(secret, string(ending)) {
				longest = n
			}
		}
	}
	return longest
}
