// Package ruleset compiles paths, patterns and addresses into the contents of
// the BPF programs' maps. It needs no privilege. Its structures mirror those in
// kernel/bpf/src, which explains them.
package ruleset

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// Files is everything that the LSM programs judge files by.
type Files struct {
	Tables Tables
	Steps  []Step
	// Marks go with one open descriptor each.
	Marks []Mark
}

// Limits of the maps.
const (
	MaxSteps     = 16_000 // half the map, so that the next set fits beside the last
	MaxMarks     = 240    // descriptors in one message
	MaxAddresses = 4000
	MaxDepth     = 64
	maxPatterns  = 64
	pairs        = 1024
	longName     = 31
)

// Tables is struct tables.
type Tables struct {
	Seed            uint64
	Roles           [pairs][longName + 1]uint8
	HasRole         [pairs]uint8
	SecretStart     [pairs]uint32
	SecretEnd       [pairs]uint8
	Patterns        [maxPatterns]Pattern
	PatternCount    uint32
	RefusesPrograms uint32
}

// Pattern is struct pattern.
type Pattern struct {
	Mask, Bits        [4]uint64
	Shortest, Longest uint32
	Secret            uint32
	_                 uint32
}

// Place is struct place.
type Place struct{ Anchored, Floating, Flags uint32 }

// A place's flags.
const (
	frozen uint32 = 1 << iota
	readable
	exempt
	granted
	gitFolder
	topOfRepository
	root
	program
	_ // UNJUDGED
	leads
	loose
)

// Edge is struct step.
type Edge struct{ From, Name uint32 }

// Step is one entry of the map of steps.
type Step struct {
	Edge  Edge
	Place Place
}

// Mark is struct mark.
type Mark struct {
	Place  Place
	Number uint32
}

// Version is struct version: one state of one file.
type Version struct {
	Inode         uint64
	Size, Seconds int64
	Nanoseconds   uint64
}

// Destination is struct destination.
type Destination struct {
	Bits    uint32
	Address [16]byte
	Port    [2]byte
	_       uint16
}

// Address is one entry of the map of addresses.
type Address struct {
	To      Destination
	Allowed uint32
}

// CanaryAddress is refused though it is on loopback, so that trying it is harmless anywhere.
var CanaryAddress = netip.MustParseAddrPort("127.255.255.254:9")

// ownHost is what reaches the jail's own loopback. So does the unspecified address.
var ownHost = []netip.Prefix{
	netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("0.0.0.0/32"), netip.MustParsePrefix("::1/128"), netip.MustParsePrefix("::/128"),
}

// Addresses allows loopback, every port of the ranges, and the servers.
func Addresses(ranges []netip.Prefix, servers []netip.AddrPort) []Address {
	list := []Address{{To: exactly(CanaryAddress)}}
	for _, prefix := range slices.Concat(ranges, ownHost) {
		mapped := 128 - prefix.Addr().BitLen()
		list = append(list, Address{Destination{Bits: uint32(mapped + prefix.Bits()), Address: prefix.Addr().As16()}, 1})
	}
	for _, server := range servers {
		list = append(list, Address{exactly(server), 1})
	}
	return list
}

func exactly(server netip.AddrPort) Destination {
	to := Destination{Bits: 128 + 16, Address: server.Addr().As16()}
	binary.BigEndian.PutUint16(to.Port[:], server.Port())
	return to
}
