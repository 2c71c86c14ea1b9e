package checkpoint

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// maxInMemory is the largest file that is read whole.
const maxInMemory = 4 << 20

func (s *scanner) unreadBytes() (total int64) {
	for _, u := range s.unread {
		total += u.size
	}
	return total
}

// read gives the changed files their ids, and adds them to objects. One that
// cannot be read is left out.
func (s *scanner) read(objects *pack) error {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(s.unread)) {
		workers.Go(func() {
			var buffer bytes.Buffer
			for i := next.Add(1) - 1; i < int64(len(s.unread)) && s.ctx.Err() == nil && objects.failure() == nil; i = next.Add(1) - 1 {
				u := &s.unread[i]
				if objects == nil && u.novel {
					continue // there is nothing to compare it with
				}
				if err := s.readOne(u, &buffer, objects); err != nil {
					s.leaveOut(u.node, &place{path: u.path, named: u.named}, err)
				}
			}
		})
	}
	workers.Wait()
	return cmp.Or(context.Cause(s.ctx), objects.failure())
}

func (s *scanner) readOne(u *unread, buffer *bytes.Buffer, objects *pack) error {
	if u.node.kind == link {
		target, err := s.root.Readlink(u.path)
		u.keep([]byte(target), objects)
		return err
	}
	source, err := rootfs.OpenRegular(func(flag int) (*os.File, error) { return s.root.OpenFile(u.path, flag, 0) })
	if err != nil {
		return err
	}
	defer source.Close()
	if u.size > maxInMemory {
		u.node.id, err = objects.stream(cancellable{s.ctx, source}, u.size, u.earlier)
		return err
	}
	buffer.Reset()
	if _, err = buffer.ReadFrom(io.LimitReader(source, 2*maxInMemory)); err == nil {
		u.keep(buffer.Bytes(), objects)
	}
	return err
}

func (u *unread) keep(content []byte, objects *pack) {
	if u.node.id = idOf(blobObject, content); u.node.id != u.earlier {
		objects.put(u.node.id, blobObject, content)
	}
}

type cancellable struct {
	ctx    context.Context //nolint:containedctx // a reader has no other way to take one
	source io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.source.Read(p)
}
