package checkpoint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/state"
)

// Op is what restoring does to something.
type Op string

// The operations.
const (
	BringBack Op = "restore" // it is gone
	Revert    Op = "revert"  // it has changed
	Remove    Op = "remove"  // it is new
	Lost      Op = "lost"    // it is gone, and cannot come back
)

// Change is one thing that restoring a checkpoint does.
type Change struct {
	Op Op `json:"change"`
	// Kind is file, link, folder, branch, tag, head, stash, index or repository.
	Kind string `json:"kind"`
	// Path is relative to the project. Of a branch or stash, it is the name.
	Path   string `json:"path"`
	Detail string `json:"detail,omitempty"`
}

// IsFile is true of files and links.
func (c Change) IsFile() bool { return c.Kind == kindNames[file] || c.Kind == kindNames[link] }

var kindNames = [...]string{file: "file", link: "link", folder: "folder"}

type verb uint8

const (
	unlink verb = iota
	makeFolder
	write
	setMode
	// blocked is an entry that cannot be replaced, since its present state is not held.
	blocked
)

type step struct {
	verb verb
	path string
	to   *node
}

// difference leads from the present to a checkpoint.
type difference struct {
	changes []Change
	steps   []step
	lost    []Change
	// onlyAdds leaves alone what exists.
	onlyAdds bool
}

// churning are files that git rewrites even when it only looks. They are restored along with others.
var churning = []string{"index", "FETCH_HEAD"}

func (d *difference) note(op Op, name string, n *node, detail string) {
	// The parts of a nested repository mean nothing one by one.
	if top, _, nested := strings.Cut("/"+name+"/", "/.git/"); nested && (n.kind == folder || !strings.HasSuffix(name, ".git")) {
		whole := Change{Op: Revert, Kind: "repository", Path: path.Join("."+top, ".git")}
		if slices.Contains(churning, path.Base(name)) {
			return
		}
		if len(d.changes) == 0 || d.changes[len(d.changes)-1] != whole {
			d.changes = append(d.changes, whole)
		}
		return
	}
	d.changes = append(d.changes, Change{op, kindNames[n.kind], name, detail})
}

func (d *difference) do(v verb, name string, to *node) { d.steps = append(d.steps, step{v, name, to}) }

// compare adds what turns present into target. Either may be nil.
func (d *difference) compare(name string, present, target *node) {
	switch {
	case target != nil && present == nil:
		d.add(name, target)
	case target != nil && !target.held(), d.onlyAdds && present != nil && (present.kind != folder || !target.is(folder)):
	case target == nil:
		d.remove(name, present)
	case !present.held(), present.kind == folder && target.kind != folder && !present.whole():
		d.note(Revert, name, target, "unreadable")
		d.do(blocked, name, target)
	case present.kind != target.kind:
		d.remove(name, present)
		d.add(name, target)
	case target.kind == folder:
		d.compareFolders(name, present, target)
	case present.id != target.id:
		d.note(Revert, name, target, "")
		d.do(write, name, target)
	case present.mode != target.mode:
		d.note(Revert, name, target, modeChange(present, target))
		d.do(write, name, target) // a chmod would reach whatever else is linked to it
	}
}

func modeChange(present, target *node) string {
	return fmt.Sprintf("mode %o to %o", present.mode, target.mode)
}

func (d *difference) compareFolders(name string, present, target *node) {
	final := target
	if target.partial || d.onlyAdds || name == "." {
		final = present
	}
	if final.mode != present.mode {
		d.note(Revert, name, target, modeChange(present, target))
	}
	d.inside(name, present, final, func() {
		if present.id == target.id {
			return
		}
		others := cursorIn(target)
		for i := range present.children {
			if child := &present.children[i]; !target.partial && others.seek(child.name) == nil {
				d.compare(path.Join(name, child.name), child, nil)
			}
		}
		others = cursorIn(present)
		for i := range target.children {
			child := &target.children[i]
			if now := others.seek(child.name); now == nil || now.kind != child.kind || now.id != child.id || now.mode != child.mode {
				d.compare(path.Join(name, child.name), now.orNil(), child.orNil())
			}
		}
	})
}

// inside makes a folder writable for the steps that body adds, and then gives it its final mode.
func (d *difference) inside(name string, present, final *node, body func()) {
	before := len(d.steps)
	body()
	locked := name != "." && present.mode&0o700 != 0o700 && len(d.steps) > before
	if locked {
		d.steps = slices.Insert(d.steps, before, step{setMode, name, &node{mode: present.mode | 0o700}})
	}
	if locked || final.mode != present.mode {
		d.do(setMode, name, final)
	}
}

// remove spares whatever is not held, and the folders around it.
func (d *difference) remove(name string, present *node) {
	if !present.held() {
		return
	}
	if present.kind == folder {
		d.inside(name, present, present, func() {
			for i := range present.children {
				d.remove(path.Join(name, present.children[i].name), &present.children[i])
			}
		})
	}
	if present.whole() {
		if len(present.children) == 0 {
			d.note(Remove, name, present, "")
		}
		d.do(unlink, name, present)
	}
}

func (d *difference) add(name string, target *node) {
	switch target.kind {
	case absent:
	case leftOut:
		if !state.IsOutput(name) && name != ".git" && !strings.Contains(name, ".git/") {
			d.lost = append(d.lost, Change{Op: Lost, Path: name})
		}
	case folder:
		before := len(d.changes)
		d.do(makeFolder, name, target)
		for i := range target.children {
			d.add(path.Join(name, target.children[i].name), &target.children[i])
		}
		if d.do(setMode, name, target); len(d.changes) == before {
			d.note(BringBack, name, target, "")
		}
	default:
		d.note(BringBack, name, target, "")
		d.do(write, name, target)
	}
}

// notHeldError is a path of which a checkpoint knows nothing.
type notHeldError struct{ text string }

func (e *notHeldError) Error() string { return e.text }

// narrow returns a partial tree of the given paths alone.
func narrow(whole *node, paths []string) (*node, error) {
	if paths == nil || slices.Contains(paths, ".") {
		return whole, nil
	}
	narrowed := &node{kind: folder, partial: true}
	// Outer paths come first, and those in them are then passed over.
	taken := map[string]bool{}
	for _, name := range slices.Sorted(slices.Values(paths)) {
		into, from, reached := narrowed, whole, ""
		for part := range strings.SplitSeq(name, "/") {
			if reached = path.Join(reached, part); taken[reached] {
				break
			}
			next := from.child(part)
			if next.is(leftOut) || next == nil && from != nil && from.partial {
				return nil, &notHeldError{reached + " was ignored or too large, so the checkpoint does not hold it"}
			}
			next = next.orNil()
			added := node{name: part, kind: folder, partial: true, mode: 0o755}
			switch taken[reached] = reached == name || next != nil && next.kind != folder; {
			case taken[reached] && next == nil:
				added.kind = absent
			case taken[reached]:
				added = *next
			case next != nil:
				added.mode = next.mode
			}
			if into.child(part) == nil {
				into.children = append(into.children, added)
				sortByName(into.children)
			}
			if into, from = into.child(part), next; taken[reached] {
				break
			}
		}
	}
	return narrowed, nil
}
