package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/kernel/cgroup"
	"github.com/nemesis-sandbox/nemesis/kernel/ruleset"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper"
	"github.com/nemesis-sandbox/nemesis/sandbox/helper/protocol"
	"github.com/nemesis-sandbox/nemesis/sandbox/jail"
	"github.com/nemesis-sandbox/nemesis/sandbox/shield"
)

// walls are a session's BPF programs. Every method works without them.
type walls struct {
	*fileRules
	client   *helper.Client
	wantsLSM bool
	attached chan struct{}
	// noEgress and noLSM say why those programs are not in force. They are final once raise has returned.
	noEgress, noLSM error

	// changing keeps one update of the rules from overtaking another.
	changing sync.Mutex
	// doubtful gets the paths that are to be judged for harmlessness.
	doubtful *pathQueue
}

func newWalls(o Options, b *blueprint) *walls {
	w := &walls{fileRules: newFileRules(b), wantsLSM: o.Level != Jail, attached: make(chan struct{}), doubtful: newPathQueue()}
	w.client, w.noEgress = helper.Dial()
	return w
}

// attach loads the programs in the background, while the jail is assembled.
func (w *walls) attach(group *cgroup.Group) {
	dir, noCgroup := group.Unified()
	if w.noEgress == nil && noCgroup != nil {
		w.noEgress = fmt.Errorf("BPF programs need a cgroup: %w", noCgroup)
	}
	go func() {
		defer close(w.attached)
		if w.noEgress == nil {
			w.noLSM, w.noEgress = w.client.Attach(dir, ruleset.Addresses(egress.Allowlist{}.Destinations()), w.wantsLSM)
		}
		if w.noLSM = cmp.Or(w.noEgress, w.noLSM); !w.wantsLSM {
			w.noLSM = errors.New("--level jail was given")
		}
	}()
}

// raise fills the maps, and keeps only those programs that PID 1 finds to refuse their canary.
func (w *walls) raise(ctx context.Context, j *jail.Jail, hosts egress.Allowlist, found shield.Findings, denied func(ruleset.Denial)) (err error) {
	if <-w.attached; w.noEgress != nil {
		return nil
	}
	w.client.OnDenial(denied)
	if w.noLSM == nil {
		w.found.Add(found)
		if w.canary, err = ruleset.NewCanary(); err == nil {
			err = errors.Join(w.loadGrants(), w.findPrograms())
		}
		if err != nil {
			return err
		}
		w.doubtful.add(found.Named...)
	}
	if err := errors.Join(w.setHosts(hosts), w.update(nil), w.vouch(ctx)); err != nil {
		return err
	}
	refusedAddress, refusedFile, err := j.Prove(w.canary)
	if !refusedAddress {
		w.noEgress = helper.ErrEgressNeverRun
	}
	if w.noLSM = cmp.Or(w.noLSM, w.noEgress); w.noLSM == nil && !refusedFile {
		w.noLSM = helper.ErrNeverRun
	}
	lent := w.client.WithSocket(func(fd int) { err = errors.Join(err, j.EndWith(fd)) })
	return errors.Join(err, lent)
}

func (w *walls) level() Level {
	if w.noLSM == nil {
		return Kernel
	}
	return Jail
}

func (w *walls) layers() (layers []string) {
	if w.noEgress == nil {
		layers = append(layers, "BPF egress")
	}
	if w.noLSM == nil {
		layers = append(layers, "BPF LSM")
	} else if w.wantsLSM && w.noEgress != nil && !errors.Is(w.noEgress, helper.ErrNone) {
		layers = append(layers, "no BPF (see `nemesis doctor`)")
	}
	return layers
}

func (w *walls) setHosts(hosts egress.Allowlist) error {
	if w.noEgress == nil {
		return w.client.Order(protocol.Order{Addresses: ruleset.Addresses(hosts.Destinations())})
	}
	return nil
}

// update gives the kernel the rules for files anew, unless change reports that nothing has changed.
func (w *walls) update(change func() (changed bool)) error {
	if w.level() != Kernel {
		return nil
	}
	w.changing.Lock()
	defer w.changing.Unlock()
	if change != nil && !change() {
		return nil
	}
	files, marked, err := w.compile()
	defer func() {
		for _, file := range marked {
			_ = file.Close()
		}
	}()
	if err == nil {
		err = w.client.Order(protocol.Order{Files: &files}, append([]*os.File{w.canary}, marked...)...)
	}
	if err != nil {
		return fmt.Errorf("give the kernel its rules: %w; --level jail runs without them", err)
	}
	return nil
}

func (w *walls) setGrants(grants []grant.Grant) error {
	return w.update(func() bool { return w.takeGrants(grants) })
}

// add takes in what the search of a large project finds later.
func (w *walls) add(found shield.Findings) error {
	w.reconsider(found.Named...)
	return w.update(func() bool {
		w.found.Add(found)
		return len(found.Frozen)+len(found.Absent)+len(found.Aliases) > 0
	})
}

// maintain follows the config, the programs that it names, and files with a secret's name, until ctx ends.
func (w *walls) maintain(ctx context.Context) (err error) {
	if w.noLSM != nil {
		return nil
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-w.doubtful.filled:
			err = w.vouch(ctx)
		case <-tick.C:
			err = w.update(w.refreshPrograms)
		}
	}
	return err
}

// lost says why a jail has been stopped for want of its walls.
func (w *walls) lost() error {
	if w.noEgress == nil && w.client.Order(protocol.Order{}) != nil {
		return fmt.Errorf("%w, so the kernel's rules were lost and the jail was stopped; start it again", helper.ErrGone)
	}
	return nil
}

// flush waits for the last denials, and counts those that never arrived.
func (w *walls) flush() (lost uint64) {
	if w.noEgress != nil {
		return 0
	}
	_ = w.client.Order(protocol.Order{Flush: true}) // lost has said so
	return w.client.Lost()
}

func (w *walls) close() {
	if w.client != nil {
		w.client.Close()
	}
	if w.canary != nil {
		_ = w.canary.Close()
	}
}
