package repo

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Entry is a file whose content no commit holds, or a folder of only such files.
type Entry struct {
	Path string
	// A tracked file that is not Modified has only staged changes.
	Modified, Untracked, Ignored bool
}

// Status lists the entries at paths, or in the whole work tree. A deleted file
// is none, since a commit still holds it.
func (g Git) Status(ctx context.Context, r Repo, paths []string) ([]Entry, error) {
	// A submodule would be asked through its own config.
	out, err := g.Run(ctx, r, append([]string{
		"--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", "--untracked-files=normal", "--ignored=matching", "--",
	}, paths...)...)
	var entries []Entry
	for line := range strings.SplitSeq(out, "\x00") {
		if len(line) > 3 && strings.Trim(line[:2], " D") != "" {
			entries = append(entries, Entry{Path: line[3:], Modified: !strings.ContainsAny(line[1:2], " D?!"), Untracked: line[0] == '?', Ignored: line[0] == '!'})
		}
	}
	return entries, err
}

// maxPathspecs keeps a command line well below the kernel's limit.
const maxPathspecs = 500

// Published returns those of paths (relative to the work tree) whose present
// bytes are in the index, so that anyone who can read the repository has them.
// It compares content, because an index entry alone is easily forged.
func (g Git) Published(ctx context.Context, r Repo, paths []string) ([]string, error) {
	return g.PublishedAs(ctx, r, paths, r.head)
}

// Head returns the first n bytes of a file, whose path is relative to the work tree.
type Head func(path string, n int64) ([]byte, error)

func (r Repo) head(path string, n int64) ([]byte, error) { return rootfs.HeadIn(r.WorkTree, path, n) }

// PublishedAs is [Git.Published] for the content that read gives.
func (g Git) PublishedAs(ctx context.Context, r Repo, paths []string, read Head) ([]string, error) {
	var published []string
	for chunk := range slices.Chunk(r.possiblyTracked(paths), maxPathspecs) {
		out, err := g.Run(ctx, r, append([]string{"--literal-pathspecs", "ls-files", "--stage", "-z", "--"}, chunk...)...)
		if err != nil {
			return nil, err
		}
		for entry := range strings.SplitSeq(out, "\x00") {
			head, path, _ := strings.Cut(entry, "\t")
			if fields := strings.Fields(head); len(fields) == 3 && hasBlobID(read, path, fields[1]) {
				published = append(published, path)
			}
		}
	}
	return published, nil
}

// possiblyTracked spares a run of git for the usual secret, which is untracked.
// Up to version 3, an index that is not split holds each path as plain text.
func (r Repo) possiblyTracked(paths []string) []string {
	const largeIndex, manyPaths = 1 << 20, 50
	index, err := rootfs.OS{}.Head(r.GitDir+"/index", largeIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	plain := bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x02")) || bytes.HasPrefix(index, []byte("DIRC\x00\x00\x00\x03"))
	if !plain || len(index) == largeIndex || len(paths) > manyPaths || bytes.Contains(index, []byte("link\x00")) {
		return paths
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !bytes.Contains(index, []byte(path+"\x00")) })
}

// hasBlobID also accepts the file with LF for CRLF, as git stores it when it
// converts line ends.
func hasBlobID(read Head, path, id string) bool {
	content, err := read(path, maxFileSize+1)
	if err != nil || len(content) > maxFileSize {
		return false
	}
	return slices.ContainsFunc([]string{string(content), strings.ReplaceAll(string(content), "\r\n", "\n")}, func(text string) bool {
		return objectID("blob", len(id), strings.NewReader(text), int64(len(text))) == id
	})
}

// TrackedNames lists the index without running git, in order. It knows only the
// usual form, of version 2 or 3 with SHA-1, and finds nothing in another.
func (r Repo) TrackedNames() (names []string) {
	const largest, header, fixed, extended = 256 << 20, 12, 62, 0x40
	content, _ := rootfs.OS{}.Head(r.GitDir+"/index", largest)
	index := string(content)
	if len(index) < header || !strings.HasPrefix(index, "DIRC\x00\x00\x00\x02") && !strings.HasPrefix(index, "DIRC\x00\x00\x00\x03") {
		return nil
	}
	for count, rest := binary.BigEndian.Uint32(content[8:]), index[header:]; count > 0 && len(rest) > fixed+2; count-- {
		start := fixed
		if rest[fixed-2]&extended != 0 {
			start += 2
		}
		name, _, _ := strings.Cut(rest[start:], "\x00")
		names, rest = append(names, name), rest[min(len(rest), (start+len(name)+8)&^7):]
	}
	return names
}

// objectID takes the length of the repository's ids.
func objectID(kind string, length int, content io.Reader, size int64) string {
	hash := sha1.New()
	if length == hex.EncodedLen(sha256.Size) {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "%s %d\x00", kind, size)
	_, _ = io.Copy(hash, content) // a part of it has another id
	return hex.EncodeToString(hash.Sum(nil))
}

// Holds reports whether some commit, of the tips or before them, has a file with this content. It looks first at name in the first tip.
func (g Git) Holds(ctx context.Context, r Repo, tips []string, name string, content io.ReaderAt, size int64) bool {
	if len(tips) == 0 {
		return false
	}
	atFirst, _ := g.Run(ctx, r, "--no-replace-objects", "rev-parse", "--verify", "-q", tips[0]+":"+name) // it may have no such file
	if atFirst = strings.TrimSpace(atFirst); atFirst != "" && hasBlobID(r.head, name, atFirst) {
		return true
	}
	id := objectID("blob", len(tips[0]), io.NewSectionReader(content, 0, size), size)
	if _, err := g.Run(ctx, r, "cat-file", "-e", id); err != nil {
		return false
	}
	found, _ := g.Run(ctx, r, slices.Concat([]string{"--no-replace-objects", "log", "-1", "--root", "--no-renames", "--format=%H", "--find-object=" + id}, tips[:min(len(tips), maxPathspecs)], []string{"--"})...)
	return found != ""
}

// HoldsLink reports whether one of the commits has a link at a path, with that target.
func (g Git) HoldsLink(ctx context.Context, r Repo, tips []string, name, target string) bool {
	if len(tips) == 0 || strings.Contains(name, "\n") {
		return false
	}
	ids, _ := g.Feed(ctx, r, strings.Join(tips, ":"+name+"\n")+":"+name+"\n", "--no-replace-objects", "cat-file", "--batch-check=%(objectname)") // then none has
	return slices.Contains(strings.Split(ids, "\n"), objectID("blob", len(tips[0]), strings.NewReader(target), int64(len(target))))
}
