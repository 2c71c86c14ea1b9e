package ruleset

import (
	"bytes"
	"encoding/binary"
	"errors"
	"net/netip"
	"path"
	"slices"
	"strings"
)

// Act is enum act.
type Act uint32

// The acts. Aim is the connecting of a datagram socket, which sends nothing.
const (
	Read Act = iota + 1
	Write
	Create
	Truncate
	Chmod
	Rename
	Link
	Remove
	Connect
	Aim
	Send
)

func (a Act) String() string {
	names := []string{"", "read", "write", "create", "truncate", "chmod", "rename", "link", "remove", "connect", "connect", "send"}
	return names[int(a)%len(names)]
}

// Reason is enum reason.
type Reason uint32

// The reasons. Crossing is a folder's move to where its contents would be judged differently.
// NewRepository is no refusal, but tells of a .git that the jail has made.
const (
	FrozenFile Reason = iota + 1
	SecretFile
	TooDeep
	Crossing
	RefusedProgram
	UnlistedAddress
	NewRepository
)

// Header is struct denial.
type Header struct {
	Act          Act
	Reason       Reason
	Mark, PID    uint32
	Process      [16]byte
	Address      [16]byte
	Port, Length uint16
	Truncated    uint32
}

// Denial is one refusal by a program. Its texts were chosen in the jail.
type Denial struct {
	Act    Act
	Reason Reason
	// PID is as the host numbers it.
	PID     int
	Process string
	// Path is relative to the root, or is the program, that has the number Mark.
	Mark uint32
	Path string
	To   netip.AddrPort
}

// ParseDenial reads a record of the ring.
func ParseDenial(record []byte) (Denial, error) {
	var h Header
	size, err := binary.Decode(record, binary.LittleEndian, &h)
	if err != nil || int(h.Length) > len(record)-size {
		return Denial{}, errors.New("a denial is cut short")
	}
	names := strings.Split(string(record[size:size+int(h.Length)]), "\x00")
	if h.Truncated != 0 {
		names = append(names, "…")
	}
	slices.Reverse(names)
	process, _, _ := bytes.Cut(h.Process[:], []byte{0})
	return Denial{
		Act: h.Act, Reason: h.Reason, PID: int(h.PID), Process: string(process),
		Mark: h.Mark, Path: path.Join(names...), To: netip.AddrPortFrom(netip.AddrFrom16(h.Address).Unmap(), h.Port),
	}, nil
}
