package repo

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
)

// Descends reports whether one commit is proved to descend from another. Git's own answer can be swayed by
// grafts, replacements and forged objects, so it only proposes commits, and each is checked against its id.
func (g Git) Descends(ctx context.Context, r Repo, commit, ancestor string) bool {
	between, err := g.Run(ctx, r, "--no-replace-objects", "rev-list", "--ancestry-path", "--end-of-options", ancestor+".."+commit, "--")
	if err != nil {
		return false
	}
	out, _ := g.Feed(ctx, r, between, "--no-replace-objects", "cat-file", "--batch") // then nothing is proved
	parents := map[string][]string{}
	for objects := bufio.NewReader(strings.NewReader(out)); ; {
		var id string
		var size int
		if _, err := fmt.Fscanf(objects, "%s commit %d\n", &id, &size); err != nil || size < 0 || size > len(out) {
			break
		}
		content := make([]byte, size+1)
		if _, err := io.ReadFull(objects, content); err != nil || objectID("commit", len(id), strings.NewReader(string(content[:size])), int64(size)) != id {
			break
		}
		_, headers, _ := strings.Cut(string(content), "\n")
		for line := range strings.Lines(headers) {
			parent, isParent := strings.CutPrefix(strings.TrimSpace(line), "parent ")
			if !isParent {
				break
			}
			parents[id] = append(parents[id], parent)
		}
	}
	for reached := []string{commit}; len(reached) > 0; reached = reached[1:] {
		if reached[0] == ancestor {
			return true
		}
		reached = append(reached, parents[reached[0]]...)
		delete(parents, reached[0])
	}
	return false
}
