package checkpoint

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// objectType is a type as a pack numbers it.
type objectType byte

const (
	commitObject objectType = iota + 1
	treeObject
	blobObject
)

func hasher(t objectType, size int64) hash.Hash {
	h := sha1.New()
	fmt.Fprintf(h, "%s %d\x00", [...]string{commitObject: "commit", treeObject: "tree", blobObject: "blob"}[t], size)
	return h
}

func idOf(t objectType, content []byte) objectID {
	h := hasher(t, int64(len(content)))
	h.Write(content)
	return objectID(h.Sum(nil))
}

// pack writes objects into one git pack, which nothing sees until it is
// installed. It is safe for concurrent use. A nil pack only computes ids.
type pack struct {
	dir string

	mutex   sync.Mutex
	file    *os.File
	out     *bufio.Writer
	size    int64
	objects map[objectID]packed
	err     error
}

type packed struct {
	offset int64
	crc    uint32
}

const (
	packHeaderSize = 12
	// unfinished is one name for all, since they are written under the lock. So a killed process leaves at most one.
	unfinished = "tmp_nemesis"
)

func packFolder(vault string) string { return filepath.Join(vault, "objects", "pack") }

func newPack(vault string) *pack {
	return &pack{dir: packFolder(vault), objects: map[objectID]packed{}}
}

var compressors [zlib.BestSpeed + 1]sync.Pool

// compress writes an object as a pack holds it, and returns the bytes of content that it read.
func compress(to io.Writer, t objectType, size int64, content io.Reader, level int) (int64, error) {
	header := []byte{byte(t)<<4 | byte(size&0xf)}
	if size>>4 != 0 {
		header[0] |= 0x80
		header = binary.AppendUvarint(header, uint64(size>>4))
	}
	if _, err := to.Write(header); err != nil {
		return 0, err
	}
	z, reused := compressors[level].Get().(*zlib.Writer)
	if !reused {
		z, _ = zlib.NewWriterLevel(nil, level) // the level is valid
	}
	defer compressors[level].Put(z)
	z.Reset(to)
	n, err := io.Copy(z, content)
	return n, cmp.Or(err, z.Close())
}

// levelFor spares what compression would hardly shrink: small objects, and those in which few bytes are text or zero.
func levelFor(start []byte) int {
	const small, sample = 512, 1024
	plain := 0
	for _, b := range start[:min(len(start), sample)] {
		if b < 0x80 {
			plain++
		}
	}
	if len(start) < small || plain*10 < min(len(start), sample)*6 {
		return zlib.NoCompression
	}
	return zlib.BestSpeed
}

func (p *pack) add(t objectType, content []byte) objectID {
	id := idOf(t, content)
	p.put(id, t, content)
	return id
}

func (p *pack) put(id objectID, t objectType, content []byte) {
	if p == nil {
		return
	}
	var object bytes.Buffer
	_, _ = compress(&object, t, int64(len(content)), bytes.NewReader(content), levelFor(content)) // memory does not fail
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if _, present := p.objects[id]; !present && p.open() {
		p.objects[id] = packed{p.size, crc32.ChecksumIEEE(object.Bytes())}
		_, p.err = p.out.Write(object.Bytes())
		p.size += int64(object.Len())
	}
}

// stream adds a blob that is too large for memory, unless it turns out to be the known one.
func (p *pack) stream(content io.Reader, size int64, known objectID) (objectID, error) {
	h := hasher(blobObject, size)
	source := bufio.NewReaderSize(io.TeeReader(io.LimitReader(content, size), h), 1<<18)
	if p == nil {
		_, err := io.CopyN(io.Discard, source, size)
		return objectID(h.Sum(nil)), err
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if !p.open() {
		return objectID{}, p.err
	}
	start, _ := source.Peek(1 << 16) // a short read shows below
	crc := crc32.NewIEEE()
	n, err := compress(io.MultiWriter(p.out, crc), blobObject, size, source, levelFor(start[len(start)/2:]))
	if err == nil && n != size {
		err = io.ErrUnexpectedEOF
	}
	if p.err = p.out.Flush(); p.err != nil {
		return objectID{}, p.err
	}
	id := objectID(h.Sum(nil))
	if _, present := p.objects[id]; err != nil || present || id == known {
		_, p.err = p.file.Seek(p.size, io.SeekStart)
		p.err = cmp.Or(p.err, p.file.Truncate(p.size))
		return id, err
	}
	p.objects[id] = packed{p.size, crc.Sum32()}
	p.size, p.err = p.file.Seek(0, io.SeekCurrent)
	return id, nil
}

func (p *pack) open() bool {
	if p.file == nil && p.err == nil {
		if p.file, p.err = os.OpenFile(filepath.Join(p.dir, unfinished), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); p.err == nil {
			p.out, p.size = bufio.NewWriterSize(p.file, 1<<16), packHeaderSize
			_, p.err = p.out.Write(make([]byte, packHeaderSize))
		}
	}
	return p.err == nil
}

// failure is the first write that went wrong.
func (p *pack) failure() error {
	if p == nil {
		return nil
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.err
}

// discard removes a pack that was not installed.
func (p *pack) discard() {
	if p != nil && p.file != nil {
		_ = p.file.Close()
		_ = os.Remove(p.file.Name()) // or the next one replaces it
	}
}

// install puts the pack on disk, and then its index, by which git finds it.
func (p *pack) install() error {
	if p.file == nil || p.err != nil {
		return p.err
	}
	header := binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), uint32(len(p.objects)))
	flushErr := p.out.Flush()
	_, headerErr := p.file.WriteAt(header, 0)
	h := sha1.New()
	_, readErr := io.Copy(h, io.NewSectionReader(p.file, 0, p.size))
	sum := h.Sum(nil)
	_, sumErr := p.file.Write(sum)
	if err := cmp.Or(flushErr, headerErr, readErr, sumErr); err != nil {
		return err
	}
	index, err := os.OpenFile(p.file.Name()+"_index", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(index.Name())
	_, err = index.Write(p.index(sum))
	if err := errors.Join(err, p.file.Sync(), index.Sync(), index.Close()); err != nil {
		return err
	}
	name := filepath.Join(p.dir, fmt.Sprintf("pack-%x", sum))
	if err := os.Rename(p.file.Name(), name+".pack"); err != nil {
		return err
	}
	if err := os.Rename(index.Name(), name+".idx"); err != nil {
		return err
	}
	return policy.SyncFile(p.dir)
}

// index is version 2 of the format in gitformat-pack(5).
func (p *pack) index(packSum []byte) []byte {
	ids := slices.SortedFunc(maps.Keys(p.objects), func(a, b objectID) int { return bytes.Compare(a[:], b[:]) })
	index, below := []byte("\xfftOc\x00\x00\x00\x02"), 0
	for first := range 256 {
		for below < len(ids) && int(ids[below][0]) <= first {
			below++
		}
		index = binary.BigEndian.AppendUint32(index, uint32(below))
	}
	const far = 1 << 31
	var crcs, offsets, farOffsets []byte
	for _, id := range ids {
		object := p.objects[id]
		index, crcs = append(index, id[:]...), binary.BigEndian.AppendUint32(crcs, object.crc)
		if object.offset < far {
			offsets = binary.BigEndian.AppendUint32(offsets, uint32(object.offset))
		} else {
			offsets = binary.BigEndian.AppendUint32(offsets, far|uint32(len(farOffsets)/8))
			farOffsets = binary.BigEndian.AppendUint64(farOffsets, uint64(object.offset))
		}
	}
	index = slices.Concat(index, crcs, offsets, farOffsets, packSum)
	sum := sha1.Sum(index)
	return append(index, sum[:]...)
}
