// Package bpf loads the programs in src for one cgroup, and fills their maps.
// It needs root. The programs can only refuse, whatever the maps hold.
package bpf

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"github.com/cilium/ebpf/ringbuf"
	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
)

// Walls are the programs around one cgroup. They end with this process.
type Walls struct {
	cgroup      *os.File
	uid, gid    uint32
	types       *btf.Cache
	egress, lsm *ebpf.Collection
	links       []link.Link
	ring        *ringbuf.Reader

	addresses []ruleset.Destination
	edges     []ruleset.Edge
	// marked stay open, so that no other inode gets one of these addresses.
	marked []*os.File
	inodes []uint64
}

// Attach puts the egress programs on a cgroup, which must stay open. Unless the
// owner is root, all programs bind only the tasks that have the owner's effective ids.
func Attach(cgroup *os.File, uid, gid uint32, addresses []ruleset.Address) (*Walls, error) {
	w := &Walls{cgroup: cgroup, uid: uid, gid: gid, types: btf.NewCache()}
	load := loadEgress
	if uid != 0 {
		load = func() (*ebpf.CollectionSpec, error) { return w.owned(loadOwned()) }
	}
	spec, err := load()
	if err != nil {
		return nil, err
	}
	if w.egress, err = ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{Cache: w.types}); err != nil {
		return nil, explain("load cgroup programs", err)
	}
	if w.ring, err = ringbuf.NewReader(w.egress.Maps[egressMapDenials]); err == nil {
		err = w.SetAddresses(addresses)
	}
	for name, program := range w.egress.Programs {
		if err == nil {
			err = w.keep(link.AttachRawLink(link.RawLinkOptions{Target: int(cgroup.Fd()), Program: program, Attach: spec.Programs[name].AttachType}))
		}
	}
	if err != nil {
		w.Close()
		return nil, explain("attach cgroup programs", err)
	}
	return w, nil
}

func (w *Walls) owned(spec *ebpf.CollectionSpec, err error) (*ebpf.CollectionSpec, error) {
	if err != nil {
		return nil, err
	}
	return spec, errors.Join(spec.Variables[lsmVarOwnerUid].Set(w.uid), spec.Variables[lsmVarOwnerGid].Set(w.gid))
}

func (w *Walls) keep(attached link.Link, err error) error {
	if err == nil {
		w.links = append(w.links, attached)
	}
	return err
}

// AttachLSM adds the LSM programs. Whether the kernel runs them, only a denial can show.
func (w *Walls) AttachLSM() error {
	defer func() { w.types = nil }()
	if err := probeLSM(); err != nil {
		return explain("load LSM programs", err)
	}
	spec, err := w.owned(loadLsm())
	if err != nil {
		return err
	}
	shared := map[string]*ebpf.Map{}
	for _, name := range []string{lsmMapAddresses, lsmMapDenials, lsmMapLost} {
		shared[name] = w.egress.Maps[name]
	}
	lsm, err := ebpf.NewCollectionWithOptions(spec, ebpf.CollectionOptions{MapReplacements: shared, Cache: w.types})
	if err != nil {
		return explain("load LSM programs", err)
	}
	before := len(w.links)
	err = lsm.Maps[lsmMapJail].Put(uint32(0), uint32(w.cgroup.Fd()))
	for _, program := range lsm.Programs {
		if err == nil && program.Type() == ebpf.LSM {
			err = w.keep(link.AttachLSM(link.LSMOptions{Program: program}))
		}
	}
	if err != nil {
		closeAll(w.links[before:])
		w.links = w.links[:before]
		lsm.Close()
		return explain("attach LSM programs", err)
	}
	w.lsm = lsm
	return nil
}

// probeLSM spares a kernel that refuses the whole type of program the reading
// of its BTF. Any other refuses this program only for naming no hook.
func probeLSM() error {
	program, err := ebpf.NewProgramWithOptions(&ebpf.ProgramSpec{
		Type: ebpf.LSM, AttachType: ebpf.AttachLSMMac, License: "Dual MIT/GPL", Instructions: asm.Instructions{asm.Mov.Imm(asm.R0, 0), asm.Return()},
	}, ebpf.ProgramOptions{LogDisabled: true})
	if err == nil {
		return program.Close()
	} else if errors.Is(err, unix.EPERM) {
		return err
	}
	return nil
}

// explain drops the library's guess at MEMLOCK, which no kernel with these programs charges.
func explain(what string, err error) error {
	if errors.Is(err, unix.EPERM) {
		err = unix.EPERM
	}
	return fmt.Errorf("the kernel refuses to %s (%w)", what, err)
}

// Close detaches the programs, which can take a second.
func (w *Walls) Close() {
	closeAll(w.links)
	closeAll(w.marked)
	if w.ring != nil {
		_ = w.ring.Close()
	}
	if w.egress.Close(); w.lsm != nil {
		w.lsm.Close()
	}
}

func closeAll[T io.Closer](list []T) {
	for _, item := range list {
		_ = item.Close()
	}
}
