package checkpoint

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

type objectID [20]byte

func (id objectID) String() string { return hex.EncodeToString(id[:]) }

type kind uint8

const (
	// leftOut is an entry that existed but is not held, so that restoring leaves it alone.
	leftOut kind = iota
	file
	link
	folder
	// absent is an entry that is known not to exist.
	absent
)

// node is one entry of a folder.
type node struct {
	name string
	id   objectID
	kind kind
	// partial marks a folder of which only the listed entries are known.
	partial bool
	// ignored says that a rule matches this very entry, which then was a folder or not.
	ignored, wasFolder bool
	mode               uint16 // permissions, with the setuid, setgid and sticky bits
	// stamp is zero unless an equal stamp proves that the entry is unchanged.
	stamp stamp
	// rules is a digest of the ignore rules that applied in a folder.
	rules    uint64
	children []node // by name
}

type stamp struct {
	size, modified, changed int64
	inode                   uint64
}

func (n *node) is(k kind) bool { return n != nil && n.kind == k }

func (n *node) held() bool { return n != nil && n.kind != leftOut && n.kind != absent }

// child accepts a nil folder.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	at, found := slices.BinarySearchFunc(n.children, name, func(child node, name string) int { return strings.Compare(child.name, name) })
	if !found {
		return nil
	}
	return &n.children[at]
}

func (n *node) at(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		if name != "." {
			n = n.child(name)
		}
	}
	return n
}

// orNil turns an absent entry into none.
func (n *node) orNil() *node {
	if n.is(absent) {
		return nil
	}
	return n
}

// whole reports whether nothing at or below a node is left out.
func (n *node) whole() bool {
	for i := range n.children {
		if !n.children[i].whole() {
			return false
		}
	}
	return n.kind != leftOut && !n.partial
}

// cursor looks children up in name order, without a search.
type cursor []node

func cursorIn(n *node) cursor {
	if n == nil {
		return nil
	}
	return n.children
}

func (c *cursor) seek(name string) *node {
	for ; len(*c) > 0 && (*c)[0].name <= name; *c = (*c)[1:] {
		if (*c)[0].name == name {
			return &(*c)[0]
		}
	}
	return nil
}

// A git tree cannot hold the name .git, nor modes other than 644 and 755. So
// names that start with reserved are ours: notesName is a blob of what the tree
// cannot say, and escaped precedes a real name.
const (
	reserved  = ".git~"
	notesName = reserved + "notes"
	escaped   = reserved + "~"
)

func storedName(name string) string {
	if strings.EqualFold(name, ".git") || strings.HasPrefix(name, reserved) {
		return escaped + name
	}
	return name
}

// entry is one line of a git tree.
type entry struct {
	mode, name string
	id         objectID
}

const (
	modeFile, modeProgram, modeLink, modeFolder = "100644", "100755", "120000", "40000"
	notePartial                                 = "partial"
)

var unheldNotes = map[kind]string{leftOut: "left-out", absent: "absent"}

var entryKinds = map[string]node{
	modeFile: {kind: file, mode: 0o644}, modeProgram: {kind: file, mode: 0o755}, modeLink: {kind: link}, modeFolder: {kind: folder, mode: 0o755},
}

func (n *node) gitMode() string {
	switch {
	case n.kind == folder:
		return modeFolder
	case n.kind == link:
		return modeLink
	case n.mode&0o100 != 0:
		return modeProgram
	}
	return modeFile
}

// entries returns a folder's tree, and its notes: "WORD NAME", each ended by a NUL.
func (n *node) entries() (entries []entry, notes []byte) {
	if n.partial {
		notes = append(notes, notePartial+" \x00"...)
	}
	for i := range n.children {
		child := &n.children[i]
		if !child.held() {
			notes = fmt.Appendf(notes, "%s %s\x00", unheldNotes[child.kind], child.name)
			continue
		}
		mode := child.gitMode()
		if entries = append(entries, entry{mode, storedName(child.name), child.id}); child.mode != entryKinds[mode].mode {
			notes = fmt.Appendf(notes, "%o %s\x00", child.mode, child.name)
		}
	}
	return entries, notes
}

func encodeTree(entries []entry) []byte {
	key := func(e entry) string {
		if e.mode == modeFolder {
			return e.name + "/"
		}
		return e.name
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(key(a), key(b)) })
	var tree []byte
	for _, e := range entries {
		tree = append(append(append(append(append(tree, e.mode...), ' '), e.name...), 0), e.id[:]...)
	}
	return tree
}

var errDamagedTree = errors.New("a folder in it is damaged")

func isName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// decodeTree returns a folder whose subfolders are still empty, and the id of its notes.
func decodeTree(tree []byte) (n node, notes objectID, err error) {
	for n.kind = folder; len(tree) > 0; {
		head, rest, _ := bytes.Cut(tree, []byte{0})
		mode, name, _ := strings.Cut(string(head), " ")
		child, valid := entryKinds[mode]
		child.name = strings.TrimPrefix(name, escaped)
		if !valid || len(rest) < len(child.id) || !isName(child.name) {
			return node{}, notes, errDamagedTree
		}
		if child.id, tree = objectID(rest), rest[len(child.id):]; name == notesName {
			notes = child.id
		} else {
			n.children = append(n.children, child)
		}
	}
	sortByName(n.children)
	return n, notes, nil
}

func (n *node) applyNotes(notes []byte) error {
	var left []node
	for note := range strings.SplitSeq(strings.TrimSuffix(string(notes), "\x00"), "\x00") {
		switch word, name, _ := strings.Cut(note, " "); word {
		case notePartial:
			n.partial = true
		case unheldNotes[leftOut]:
			left = append(left, node{name: name})
		case unheldNotes[absent]:
			if left = append(left, node{name: name, kind: absent}); !isName(name) {
				return errDamagedTree
			}
		default:
			mode, err := strconv.ParseUint(word, 8, 12)
			if err != nil || n.child(name) == nil {
				return errDamagedTree
			}
			n.child(name).mode = uint16(mode)
		}
	}
	n.children = append(n.children, left...)
	sortByName(n.children)
	return nil
}

func sortByName(nodes []node) {
	slices.SortFunc(nodes, func(a, b node) int { return strings.Compare(a.name, b.name) })
}

// seal gives each folder its id, and adds those that differ from the earlier tree.
func (n *node) seal(earlier *node, objects *pack) {
	unchanged := earlier.is(folder) && earlier.partial == n.partial && len(earlier.children) == len(n.children)
	before := cursorIn(earlier)
	for i := range n.children {
		child := &n.children[i]
		was := before.seek(child.name)
		if child.kind == folder {
			child.seal(was, objects)
		}
		unchanged = unchanged && was != nil && was.kind == child.kind && was.mode == child.mode && was.id == child.id
	}
	if unchanged {
		n.id = earlier.id
		return
	}
	entries, notes := n.entries()
	if notes != nil {
		entries = append(entries, entry{modeFile, notesName, objects.add(blobObject, notes)})
	}
	n.id = objects.add(treeObject, encodeTree(entries))
}
