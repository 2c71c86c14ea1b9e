package helper

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/wire"
)

// ErrGone means that the connection has ended, and with it the helper's programs.
var ErrGone = errors.New("nemesis-helper has ended")

// patience covers loading the programs on a slow machine.
const patience = 2 * time.Minute

// Client is one connection. It is safe for concurrent use.
type Client struct {
	socket   *net.UnixConn
	conn     *wire.Conn
	ordering sync.Mutex
	answers  chan protocol.Answer
	gone     chan struct{}
	denied   atomic.Pointer[func(ruleset.Denial)]
	lost     atomic.Uint64
}

// NewClient takes over a connection to the helper.
func NewClient(socket *net.UnixConn) *Client {
	c := &Client{socket: socket, conn: wire.BetweenUsers(socket), answers: make(chan protocol.Answer, 1), gone: make(chan struct{})}
	go c.listen()
	return c
}

func (c *Client) listen() {
	defer close(c.gone)
	for {
		var report protocol.Report
		if c.conn.Receive(&report) != nil {
			return
		}
		c.lost.Store(max(c.lost.Load(), report.Lost))
		for _, record := range report.Denials {
			if denial, err := ruleset.ParseDenial(record); err == nil && c.denied.Load() != nil {
				(*c.denied.Load())(denial)
			}
		}
		if report.Answer != nil {
			c.answers <- *report.Answer
		}
	}
}

// OnDenial sets who is told of the denials that arrive from now on. It must not give an order.
func (c *Client) OnDenial(denied func(ruleset.Denial)) { c.denied.Store(&denied) }

// Lost counts the denials that came faster than they could be reported.
func (c *Client) Lost() uint64 { return c.lost.Load() }

// Gone is closed when the connection ends.
func (c *Client) Gone() <-chan struct{} { return c.gone }

// Attach puts the egress programs on a cgroup. If the LSM programs were asked for too, noLSM says why they could not be.
func (c *Client) Attach(cgroup *os.File, addresses []ruleset.Address, lsm bool) (noLSM, err error) {
	answer, err := c.order(protocol.Order{Attach: &protocol.Attach{Version: protocol.Version, LSM: lsm}, Addresses: addresses}, cgroup)
	if answer.NoLSM != "" {
		noLSM = errors.New(answer.NoLSM)
	}
	return noLSM, err
}

// Order waits until a later order has been carried out.
func (c *Client) Order(order protocol.Order, files ...*os.File) error {
	_, err := c.order(order, files...)
	return err
}

func (c *Client) order(order protocol.Order, files ...*os.File) (protocol.Answer, error) {
	c.ordering.Lock()
	defer c.ordering.Unlock()
	fds := make([]int, len(files))
	for i, file := range files {
		fds[i] = int(file.Fd())
	}
	_ = c.conn.Send(order, fds...) // a helper that refuses us says why, and hangs up
	runtime.KeepAlive(files)
	var answer protocol.Answer
	select {
	case answer = <-c.answers:
	case <-c.gone:
		if len(c.answers) == 0 {
			return answer, ErrGone
		}
		answer = <-c.answers
	case <-time.After(patience):
		c.Close()
		return answer, fmt.Errorf("%s does not answer", protocol.Program)
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// WithSocket lends the connection's descriptor, for a process that is to see it end.
func (c *Client) WithSocket(use func(fd int)) error {
	raw, err := c.socket.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

// Close does not wait for the programs to be detached.
func (c *Client) Close() { _ = c.conn.Close() }

// These are for a caller whose canary the programs have let pass.
var (
	ErrEgressNeverRun = errors.New("this kernel attaches cgroup programs, but does not run them; use one with CONFIG_CGROUP_BPF")
	ErrNeverRun       = errors.New("this kernel attaches LSM programs, but does not run them; add `bpf` to the `lsm=` boot parameter")
)
