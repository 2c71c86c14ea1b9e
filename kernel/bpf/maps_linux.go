package bpf

import (
	"errors"
	"fmt"
	"os"

	"github.com/cilium/ebpf"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

var errNoLSM = errors.New("the LSM programs are not attached")

// replace adds before it removes, so that what both sets hold is never missing.
func replace[K comparable, V any](m *ebpf.Map, keys *[]K, entries map[K]V) error {
	stale := *keys
	*keys = nil
	var err error
	for key, value := range entries {
		if *keys = append(*keys, key); err == nil {
			err = m.Put(key, value)
		}
	}
	for _, key := range stale {
		if _, kept := entries[key]; !kept {
			_ = m.Delete(key) // its Put may have failed
		}
	}
	return err
}

// SetAddresses replaces what may be reached.
func (w *Walls) SetAddresses(addresses []ruleset.Address) error {
	if len(addresses) > ruleset.MaxAddresses {
		return fmt.Errorf("the kernel's programs take %d addresses", ruleset.MaxAddresses)
	}
	entries := map[ruleset.Destination]uint32{}
	for _, address := range addresses {
		entries[address.To] = address.Allowed
	}
	return replace(w.egress.Maps[egressMapAddresses], &w.addresses, entries)
}

// SetFiles replaces the rules for files. It takes over marked, which has a descriptor for each mark.
func (w *Walls) SetFiles(files *ruleset.Files, marked []*os.File) error {
	if w.lsm == nil || len(marked) != len(files.Marks) || len(marked) > ruleset.MaxMarks || len(files.Steps) > ruleset.MaxSteps {
		closeAll(marked)
		return errors.New("these rules do not fit the programs that are attached")
	}
	entries := map[ruleset.Edge]ruleset.Place{}
	for _, step := range files.Steps {
		entries[step.Edge] = step.Place
	}
	return errors.Join(replace(w.lsm.Maps[lsmMapSteps], &w.edges, entries), w.mark(files.Marks, marked), w.lsm.Variables[lsmVarTables].Set(&files.Tables))
}

// mark never reads the files, which may be on a filesystem of the caller's making.
func (w *Walls) mark(marks []ruleset.Mark, marked []*os.File) error {
	entries := map[uint64]ruleset.Mark{}
	for i, mark := range marks {
		var inode uint64
		if _, err := w.lsm.Programs[lsmProgNemesisInode].Run(&ebpf.RunOptions{Context: uint64(marked[i].Fd()), ContextOut: &inode}); err != nil || inode == 0 {
			closeAll(marked)
			return errors.Join(errors.New("the kernel does not tell the inode of a marked file"), err)
		}
		entries[inode] = mark
	}
	err := replace(w.lsm.Maps[lsmMapMarks], &w.inodes, entries)
	closeAll(w.marked)
	w.marked = marked
	return err
}

// AddHarmless lets these versions of files be read despite their names.
func (w *Walls) AddHarmless(versions []ruleset.Version) error {
	if w.lsm == nil {
		return errNoLSM
	}
	for _, version := range versions {
		if err := w.lsm.Maps[lsmMapHarmless].Put(version, uint8(1)); err != nil {
			return err
		}
	}
	return nil
}
