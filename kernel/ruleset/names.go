package ruleset

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
)

func lower(name string) []byte {
	folded := []byte(name)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] = c + 'a' - 'A'
		}
	}
	return folded
}

func mix(hash, word uint64) uint64 {
	hash = (hash ^ word) * 0x9e3779b97f4a7c15
	return hash ^ hash>>32
}

// hash is hash_name.
func (t *Tables) hash(name string) uint32 {
	const end = 32
	var words [2 * end]byte
	copy(words[:end], lower(name))
	copy(words[end:], lower(name[max(0, len(name)-end):]))
	hash := t.Seed ^ uint64(len(name))
	for i := 0; i < len(words); i += 8 {
		hash = mix(hash, binary.LittleEndian.Uint64(words[i:]))
	}
	return uint32(hash) | 1
}

func pair(text string) int {
	text += "\x00\x00"
	return int((text[0]^text[0]>>2&16)&31)<<5 | int(text[1]&31)
}

// The values of enum role.
const (
	alone = iota
	asParent
	asGitParent
	asChild
	asGitChild
)

// note keeps a name from passing the quick filter.
func (t *Tables) note(name string, role int) {
	first, last := pair(name), pair(name)
	if len(name) >= longName {
		first, last = 0, pairs-1
	}
	for i := first; i <= last; i++ {
		t.HasRole[i] = 1
		t.Roles[i][min(len(name), longName)] |= 1 << role
	}
}

// addPattern takes a name with at most one *.
func (t *Tables) addPattern(text string, secret bool) error {
	const end = 16
	prefix, suffix, open := strings.Cut(text, "*")
	if len(prefix) > end || len(suffix) > end || len(prefix) < 2 && len(suffix) < 2 || t.PatternCount == maxPatterns {
		return fmt.Errorf("the kernel's programs cannot take the pattern %q", text)
	}
	var mask, bits [2 * end]byte
	copy(bits[:], lower(prefix))
	copy(bits[2*end-len(suffix):], lower(suffix))
	for i, c := range bits {
		if c != 0 {
			mask[i] = 0xff
		}
	}
	p := &t.Patterns[t.PatternCount]
	t.PatternCount++
	for i := range p.Mask {
		p.Mask[i], p.Bits[i] = binary.LittleEndian.Uint64(mask[8*i:]), binary.LittleEndian.Uint64(bits[8*i:])
	}
	if p.Shortest, p.Longest = uint32(len(prefix)+len(suffix)), uint32(len(prefix)); open {
		p.Longest = math.MaxUint32
	}
	if !secret {
		return nil
	}
	if p.Secret = 1; len(prefix) >= 2 {
		for length := p.Shortest; length <= min(p.Longest, longName); length++ {
			t.SecretStart[pair(prefix)] |= 1 << length
		}
	} else {
		t.SecretEnd[pair(suffix[len(suffix)-2:])] = 1
	}
	return nil
}
