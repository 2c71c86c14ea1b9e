// Package protocol is what passes between a supervisor and nemesis-helper.
//
// One connection serves one cgroup. When it ends, the helper kills what is left
// in the cgroup, and only then detaches.
package protocol

import "github.com/nemesis-sandbox/nemesis/kernel/ruleset"

// Socket is where systemd listens for the installed helper.
const Socket = "/run/nemesis/helper.sock"

// Program is the helper's name.
const Program = "nemesis-helper"

// ChildFlag starts the helper for its parent alone. Descriptor 3 then brings a
// socket for each connection, and the further arguments are cgroups to remove at the end.
const ChildFlag = "--child"

// Version changes with the protocol, and with the structures of package ruleset.
const Version = 1

// Order has the parts that are set carried out. Each gets one [Answer].
type Order struct {
	// Attach is the first order, and needs Addresses. The cgroup is sent along.
	Attach *Attach `json:",omitempty"`
	// Addresses and Files replace the last ones. The files that are marked are sent along.
	Addresses []ruleset.Address `json:",omitempty"`
	Files     *ruleset.Files    `json:",omitempty"`
	Harmless  []ruleset.Version `json:",omitempty"`
	// Flush delays the answer until every denial so far has been reported.
	Flush bool `json:",omitempty"`
}

// Attach says which programs are wanted beside the egress ones.
type Attach struct {
	Version int
	LSM     bool
}

// Report is an answer, or denials.
type Report struct {
	Answer *Answer `json:",omitempty"`
	// Denials are for [ruleset.ParseDenial]. Lost counts all that were dropped so far.
	Denials [][]byte `json:",omitempty"`
	Lost    uint64   `json:",omitempty"`
}

// Answer says why an order failed, or why the egress programs were attached alone.
type Answer struct{ Error, NoLSM string }
