package checkpoint

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// snapshot is a project at one moment.
type snapshot struct {
	files, gitData *node // gitData is nil without a repository
	summary
}

// summary is what git had to be asked for.
type summary struct {
	// Checkpoint holds the snapshot, once it is saved.
	Checkpoint Checkpoint
	History    *history // nil if git could not read the repository
	// Staged is a digest of the index's entries, or "" if git could not read them.
	Staged string
	// Packs hold its objects. It is nil once they have been repacked.
	Packs []string
	// Forced are the tracked files that ignore rules match. Rules is a digest of those rules.
	Forced [][]byte
	Rules  uint64
}

// The cache is the last snapshot with its stamps, by which the next one reads
// only what has changed. It can always be thrown away.
const (
	cacheFile  = "stamps"
	cacheMagic = "nemesis stamps 1\n"
	nodeSize   = 20 + 4 + 5*8 + 2*4
)

func (v *Vault) saveCache(s *snapshot, entries int64) {
	s.Packs = v.packNames()
	head, _ := json.Marshal(s.summary) // plain values always encode
	data := append(append(append(make([]byte, 0, entries*(nodeSize+24)), cacheMagic...), head...), '\n')
	for _, n := range []*node{s.files, s.gitData} {
		if n != nil {
			data = n.appendTo(data)
		}
	}
	data = binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	_ = policy.ReplaceFile(filepath.Join(v.dir, cacheFile), data) // the old one stays true
}

func (v *Vault) packNames() (names []string) {
	entries, _ := os.ReadDir(packFolder(v.dir))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "pack-") {
			names = append(names, entry.Name())
		}
	}
	return names
}

// Entries is about how many files the project had at its last checkpoint, or 0.
func (v *Vault) Entries() int64 {
	const usualName = 12
	info, err := os.Lstat(filepath.Join(v.dir, cacheFile))
	if err != nil {
		return 0
	}
	return 1 + info.Size()/(nodeSize+usualName)
}

func (n *node) appendTo(data []byte) []byte {
	flags := byte(0)
	for bit, set := range [...]bool{n.partial, n.ignored, n.wasFolder} {
		if set {
			flags |= 1 << bit
		}
	}
	data = binary.LittleEndian.AppendUint16(append(append(data, n.id[:]...), byte(n.kind), flags), n.mode)
	for _, number := range [...]uint64{uint64(n.stamp.size), uint64(n.stamp.modified), uint64(n.stamp.changed), n.stamp.inode, n.rules, uint64(len(n.children))<<32 | uint64(len(n.name))} {
		data = binary.LittleEndian.AppendUint64(data, number)
	}
	data = append(data, n.name...)
	for i := range n.children {
		data = n.children[i].appendTo(data)
	}
	return data
}

// loadCache returns an empty snapshot unless the cache is whole, and its checkpoint still holds its objects.
func (v *Vault) loadCache(ctx context.Context) *snapshot {
	data, _ := os.ReadFile(filepath.Join(v.dir, cacheFile))
	end := len(data) - crc32.Size
	if end < len(cacheMagic) || string(data[:len(cacheMagic)]) != cacheMagic || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return &snapshot{}
	}
	s := &snapshot{files: &node{}}
	head, rest, _ := strings.Cut(string(data[len(cacheMagic):end]), "\n")
	if json.Unmarshal([]byte(head), &s.summary) != nil || !v.has(s.Checkpoint.ID) {
		return &snapshot{}
	}
	if present := v.packNames(); slices.ContainsFunc(s.Packs, func(name string) bool { return !slices.Contains(present, name) }) {
		if _, err := v.run(ctx, "", "rev-list", "--objects", "--quiet", refFolder+"/"+s.Checkpoint.ID); err != nil {
			return &snapshot{}
		}
		s.Packs = nil
	}
	if rest = s.files.readFrom(rest); rest != "" {
		s.gitData = &node{}
		s.gitData.readFrom(rest)
	}
	return s
}

func (n *node) readFrom(data string) (rest string) {
	var fixed [nodeSize]byte
	copy(fixed[:], data)
	number := func(i int) uint64 { return binary.LittleEndian.Uint64(fixed[24+8*i:]) }
	flags, children, nameEnd := fixed[21], number(5)>>32, nodeSize+uint32(number(5))
	*n = node{
		name: data[nodeSize:nameEnd], id: objectID(fixed[:]), kind: kind(fixed[20]), mode: binary.LittleEndian.Uint16(fixed[22:]),
		partial: flags&1 != 0, ignored: flags&2 != 0, wasFolder: flags&4 != 0,
		stamp: stamp{int64(number(0)), int64(number(1)), int64(number(2)), number(3)}, rules: number(4),
	}
	if rest = data[nameEnd:]; children > 0 {
		n.children = make([]node, children)
		for i := range n.children {
			rest = n.children[i].readFrom(rest)
		}
	}
	return rest
}
