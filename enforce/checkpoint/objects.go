package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
)

// reader reads a vault's objects through git, which knows every form that a pack can take.
type reader struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
	// known are folders that need not be read.
	known map[objectID]*node
}

func (v *Vault) newReader(ctx context.Context) (r *reader, err error) {
	r = &reader{known: map[objectID]*node{}}
	if r.cmd, err = v.git.Bare(ctx, v.dir, v.Project, "cat-file", "--batch"); err != nil {
		return nil, err
	}
	if r.in, err = r.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := r.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.out = bufio.NewReaderSize(out, 1<<16)
	return r, r.cmd.Start()
}

func (r *reader) close() {
	_ = r.cmd.Process.Kill()
	_ = r.cmd.Wait()
}

var errMissing = errors.New("a part of it is missing")

// copy writes an object, and checks it against its id. After a failed write the next can still be read.
func (r *reader) copy(to io.Writer, name string, t objectType) error {
	_, _ = io.WriteString(r.in, name+"\n") // the read then fails too
	line, _ := r.out.ReadString('\n')
	head := strings.Fields(line)
	if len(head) == 2 && head[1] == "missing" {
		return errMissing
	} else if len(head) != 3 {
		return errors.New("git could not read it")
	}
	size, _ := strconv.ParseInt(head[2], 10, 64) // or the id will not match
	h, content := hasher(t, size), io.LimitReader(r.out, size)
	_, err := io.Copy(io.MultiWriter(h, to), content)
	_, _ = io.Copy(io.Discard, content)
	_, _ = r.out.Discard(len("\n"))
	if err == nil && hex.EncodeToString(h.Sum(nil)) != head[0] {
		err = fmt.Errorf("object %s of the checkpoint is damaged", name)
	}
	return err
}

func (r *reader) read(name string, t objectType) ([]byte, error) {
	var content bytes.Buffer
	err := r.copy(&content, name, t)
	return content.Bytes(), err
}

func (r *reader) learn(n *node) {
	if n.is(folder) {
		r.known[n.id] = n
		for i := range n.children {
			r.learn(&n.children[i])
		}
	}
}

// fill reads everything below a folder that has only its id.
func (r *reader) fill(n *node) error {
	if known := r.known[n.id]; known != nil {
		n.children, n.partial = known.children, known.partial
		return nil
	}
	tree, err := r.read(n.id.String(), treeObject)
	if err != nil {
		return err
	}
	read, notesID, err := decodeTree(tree)
	if err == nil && notesID != (objectID{}) {
		var notes []byte
		if notes, err = r.read(notesID.String(), blobObject); err == nil {
			err = read.applyNotes(notes)
		}
	}
	n.children, n.partial = read.children, read.partial
	for i := 0; i < len(n.children) && err == nil; i++ {
		if n.children[i].kind == folder {
			err = r.fill(&n.children[i])
		}
	}
	return err
}

// saved is a checkpoint, read back.
type saved struct {
	files, gitData *node
	gitState
}

// load takes what it can from the cached snapshot.
func (r *reader) load(id string, cached *snapshot) (s saved, err error) {
	r.learn(cached.files)
	r.learn(cached.gitData)
	tree, err := r.read(refFolder+"/"+id+"^{tree}", treeObject)
	if err != nil {
		return s, err
	}
	top, _, err := decodeTree(tree)
	if s.files, s.gitData = top.child(filesEntry), top.child(gitEntry); err != nil || !s.files.is(folder) {
		return s, errDamagedTree
	}
	if described := top.child(historyEntry); described != nil && s.gitData != nil {
		text, err := r.read(described.id.String(), blobObject)
		if err != nil {
			return s, err
		}
		if err := json.Unmarshal(text, &s.gitState); err != nil {
			return s, err
		}
		if err := r.fill(s.gitData); err != nil {
			return s, err
		}
	}
	return s, r.fill(s.files)
}
