package bpf

import (
	"encoding/binary"
	"errors"

	"github.com/cilium/ebpf/ringbuf"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

// Denials waits for some records of the ring, or for [Walls.Flush]. lost counts
// all that have not fitted so far. One goroutine may call it, beside any other method.
func (w *Walls) Denials() (records [][]byte, lost uint64, flushed bool, err error) {
	const batch = 100
	header := binary.Size(ruleset.Header{})
	for len(records) < batch {
		record, err := w.ring.Read()
		if flushed = errors.Is(err, ringbuf.ErrFlushed); flushed {
			break
		} else if err != nil {
			return nil, 0, false, err
		}
		var h ruleset.Header
		_, _ = binary.Decode(record.RawSample, binary.LittleEndian, &h) // the reader parses it again
		// What follows the names was never written, and holds older records.
		if records = append(records, record.RawSample[:min(len(record.RawSample), header+int(h.Length))]); record.Remaining == 0 {
			break
		}
	}
	err = w.egress.Maps[egressMapLost].Lookup(uint32(0), &lost)
	return records, lost, flushed, err
}

// Flush makes [Walls.Denials] report when it has returned all that the ring now holds.
func (w *Walls) Flush() error { return w.ring.Flush() }
