package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/nemesis-sandbox/nemesis/kernel/bpf"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

const (
	firstOrderWait = time.Minute
	killWait       = 30 * time.Second
)

// session is one connection, and the programs around its cgroup.
type session struct {
	socket   *net.UnixConn
	conn     *wire.Conn
	peer     *unix.Ucred
	lsmSlots chan struct{}

	claim   cgroup.Claim
	walls   *bpf.Walls
	hasSlot bool
	flushed chan struct{}
}

func (n *session) serve(ctx context.Context) {
	defer n.end()
	// A suspended client reads nothing, so only a deadline ends a write to it.
	defer context.AfterFunc(ctx, func() { _ = n.socket.SetDeadline(time.Now()) })()
	unattached := time.AfterFunc(firstOrderWait, func() { _ = n.socket.Close() })
	for {
		var order protocol.Order
		err := n.conn.Receive(&order)
		files := n.conn.Files()
		if unattached.Stop(); err != nil {
			closeAll(files)
			return
		}
		if n.walls != nil {
			n.answer(protocol.Answer{}, n.obey(order, files))
		} else if n.answer(n.attach(order, files)); n.walls == nil {
			return
		}
	}
}

func (n *session) answer(answer protocol.Answer, err error) {
	if err != nil {
		answer.Error = err.Error()
	}
	_ = n.conn.Send(protocol.Report{Answer: &answer}) // the next Receive fails too
}

func (n *session) attach(order protocol.Order, files []*os.File) (answer protocol.Answer, err error) {
	defer func() {
		if err != nil {
			closeAll(files)
		}
	}()
	switch {
	case order.Attach != nil && order.Attach.Version != protocol.Version:
		return answer, fmt.Errorf("the installed %s is of another release; run `sudo nemesis setup --system` again, and end the jails that it serves", protocol.Program)
	case order.Attach == nil || len(files) != 1:
		return answer, errors.New("the first order must bring one cgroup")
	}
	if n.claim, err = cgroup.Check(files[0], int(n.peer.Pid), int(n.peer.Uid)); err != nil {
		return answer, fmt.Errorf("%s refuses: %w", protocol.Program, err)
	}
	if n.walls, err = bpf.Attach(n.claim.Dir, n.peer.Uid, n.peer.Gid, order.Addresses); err != nil {
		return answer, err
	}
	if order.Attach.LSM {
		if err := n.attachLSM(); err != nil {
			answer.NoLSM = err.Error()
		}
	}
	n.flushed = make(chan struct{}, 1)
	go n.forward()
	return answer, nil
}

func (n *session) attachLSM() error {
	select {
	case n.lsmSlots <- struct{}{}:
	default:
		return fmt.Errorf("%d jails at kernel level are running, which is the limit", maxLSM)
	}
	err := n.walls.AttachLSM()
	if n.hasSlot = err == nil; !n.hasSlot {
		<-n.lsmSlots
	}
	return err
}

func (n *session) obey(order protocol.Order, files []*os.File) (err error) {
	if order.Files != nil {
		err = n.walls.SetFiles(order.Files, files)
	} else {
		closeAll(files)
	}
	if order.Addresses != nil {
		err = errors.Join(err, n.walls.SetAddresses(order.Addresses))
	}
	if order.Harmless != nil {
		err = errors.Join(err, n.walls.AddHarmless(order.Harmless))
	}
	if order.Flush && n.walls.Flush() == nil {
		<-n.flushed
	}
	return err
}

// forward waits for a slow client. The ring then fills, and the kernel counts what is lost.
func (n *session) forward() {
	defer close(n.flushed)
	for {
		records, lost, flushed, err := n.walls.Denials()
		if err != nil || n.conn.Send(protocol.Report{Denials: records, Lost: lost}) != nil {
			return
		}
		if flushed {
			n.flushed <- struct{}{}
		}
	}
}

// end leaves no process that has lost its walls.
func (n *session) end() {
	if n.walls != nil {
		n.claim.Kill(killWait)
	}
	_ = n.conn.Close()
	if n.walls == nil {
		return
	}
	n.claim.Remove()
	n.walls.Close()
	if _ = n.claim.Dir.Close(); n.hasSlot {
		<-n.lsmSlots
	}
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
