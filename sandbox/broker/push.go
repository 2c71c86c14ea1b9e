package broker

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// Push is what a push would do to a remote's refs, as the git commands that do just that.
type Push struct {
	Dir     string
	Command string
}

// update is one command of git's push protocol.
type update struct{ old, new, ref string }

var updateLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64}) ([0-9a-f]{40}|[0-9a-f]{64}) (refs/[^\x00-\x20\x7f:*?\[\\^~]+)$`)
})

var errPush = errors.New("this push is not in a form that nemesis can read; push without --signed")

// readUpdates reads up to the flush that ends the commands, and returns those bytes too.
func readUpdates(r *bufio.Reader) (updates []update, raw []byte, err error) {
	const maxCommands = 1 << 20
	for len(raw) < maxCommands {
		header := make([]byte, 4)
		if _, err := io.ReadFull(r, header); err != nil {
			return nil, nil, err
		}
		size, err := strconv.ParseUint(string(header), 16, 16)
		if raw = append(raw, header...); err != nil || size > 0 && size <= 4 {
			return nil, nil, errPush
		} else if size == 0 {
			return updates, raw, nil
		}
		line := make([]byte, size-4)
		if _, err := io.ReadFull(r, line); err != nil {
			return nil, nil, err
		}
		raw = append(raw, line...)
		command, _, _ := strings.Cut(strings.TrimSuffix(string(line), "\n"), "\x00")
		if parts := updateLine().FindStringSubmatch(command); parts != nil {
			updates = append(updates, update{parts[1], parts[2], parts[3]})
		} else if !strings.HasPrefix(command, "shallow ") {
			return nil, nil, errPush
		}
	}
	return nil, nil, errors.New("this push changes too many refs; push fewer at a time")
}

// vetPush passes the commands of a push on, once the guard has. The server applies each only if its ref is still at old.
func (b *Broker) vetPush(ctx context.Context, client *bufio.Reader, server io.Writer, remote Remote) error {
	updates, raw, err := readUpdates(client)
	if errors.Is(err, io.EOF) { // git has given up by itself
		return nil
	} else if err != nil {
		return err
	}
	if updates != nil {
		if err := b.Judge(ctx, b.describe(ctx, remote, updates)); err != nil {
			return err
		}
	}
	_, _ = server.Write(raw) // ssh's status tells
	return nil
}

func isNull(id string) bool { return strings.Trim(id, "0") == "" }

func (b *Broker) describe(ctx context.Context, remote Remote, updates []update) Push {
	git, push := repo.Git{Untrusted: b.Untrusted}, Push{Dir: remote.Repo.WorkTree}
	var commands []string
	for _, u := range updates {
		branch, isBranch := strings.CutPrefix(u.ref, "refs/heads/")
		how, from := "", u.new
		switch {
		case isNull(u.new):
			from = ""
		case isNull(u.old), isBranch && git.Descends(ctx, remote.Repo, u.new, u.old):
		default:
			// It drops nothing unseen if the remote is as it was last fetched, which is what a lease asks.
			how = "--force "
			if seen, _ := git.Run(ctx, remote.Repo, "rev-parse", "--verify", "-q", "refs/remotes/"+remote.Name+"/"+branch); isBranch && strings.TrimSpace(seen) == u.old {
				how = "--force-with-lease "
			}
		}
		commands = append(commands, "git push "+how+"-- "+quote(remote.Name)+" "+quote(from+":"+u.ref))
	}
	push.Command = strings.Join(commands, "; ")
	return push
}

func quote(word string) string {
	if rootfs.Quote(word) == word {
		return word
	}
	return action.Quoted(word)
}
