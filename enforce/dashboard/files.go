package dashboard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/scan"
)

// head keeps the start of what is written to it, and then fails.
type head struct {
	content []byte
	limit   int
	full    bool
}

func (h *head) Write(p []byte) (int, error) {
	n := min(len(p), h.limit-len(h.content))
	if h.content, h.full = append(h.content, p[:n]...), n < len(p); h.full {
		return n, errors.New("enough")
	}
	return n, nil
}

func (d *Dashboard) quarantined(http.ResponseWriter, *http.Request) (any, error) {
	items, err := quarantine.Everything(d.Dirs)
	return object{"items": listOf(items), "problem": problemOf(err)}, nil
}

func (d *Dashboard) item(r *http.Request) (quarantine.Item, error) {
	items, _ := quarantine.Everything(d.Dirs) // one that cannot be read is not found
	at := slices.IndexFunc(items, func(item quarantine.Item) bool { return item.ID == r.PathValue("id") })
	if at < 0 {
		return quarantine.Item{}, statusError{http.StatusNotFound, errors.New("that file is not in quarantine")}
	}
	return items[at], nil
}

type sourceLine struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
}

// excerpt returns the lines around the signals, or all of a short file. Of a long line, it keeps what is around the evidence.
func excerpt(content []byte, signals scan.Signals) []sourceLine {
	const short, around, widest = 200, 15, 2000
	lines, number, whole := []sourceLine{}, 0, bytes.Count(content, []byte("\n")) <= short
	for line := range bytes.Lines(content) {
		number++
		if !whole && !slices.ContainsFunc(signals, func(s scan.Signal) bool { return number >= s.Line-around && number <= s.Line+around }) {
			continue
		}
		line, start := bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), 0
		if at := slices.IndexFunc(signals, func(s scan.Signal) bool { return s.Line == number }); at >= 0 && len(line) > widest {
			evidence := signals[at].Evidence
			start = max(0, bytes.Index(line, []byte(evidence[:min(len(evidence), 20)]))-widest/4)
		}
		text := string(line[start:min(len(line), start+widest)])
		if start > 0 {
			text = "…" + text
		}
		if start+widest < len(line) {
			text += "…"
		}
		lines = append(lines, sourceLine{number, text})
	}
	return lines
}

func (d *Dashboard) evidence(_ http.ResponseWriter, r *http.Request) (any, error) {
	item, err := d.item(r)
	if err != nil {
		return nil, err
	}
	source, meanings := head{limit: 32 << 20}, map[scan.Type]string{}
	if err := quarantine.Of(d.Dirs, item.Project).Content(item, &source); err != nil && !source.full {
		return nil, err
	}
	for _, signal := range item.Signals {
		meanings[signal.Type] = signal.Type.Description().Meaning
	}
	return object{"item": item, "lines": excerpt(source.content, item.Signals), "meanings": meanings}, nil
}

func (d *Dashboard) release(restore bool) func(http.ResponseWriter, *http.Request) (any, error) {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		item, err := d.item(r)
		if err == nil {
			err = d.Release(context.WithoutCancel(r.Context()), item, restore, "")
		}
		return item, err
	}
}

func (d *Dashboard) checkpoints(_ http.ResponseWriter, r *http.Request) (any, error) {
	const latest = 500
	var found []checkpoint.Checkpoint
	var err error
	for _, vault := range checkpoint.All(d.Dirs) {
		if project := r.URL.Query().Get("project"); project == "" || project == vault.Project {
			list, failure := vault.List(r.Context())
			found, err = append(found, list...), errors.Join(err, failure)
		}
	}
	slices.SortStableFunc(found, func(a, b checkpoint.Checkpoint) int { return b.Time.Compare(a.Time) })
	return object{"checkpoints": listOf(found[:min(len(found), latest)]), "problem": problemOf(err)}, nil
}

func (d *Dashboard) checkpoint(r *http.Request) (*checkpoint.Vault, checkpoint.Checkpoint, error) {
	id := r.PathValue("id")
	if vault, found := checkpoint.Holding(d.Dirs, id); found && strings.Trim(id, "0123456789abcdef") == "" {
		c, err := vault.Find(r.Context(), id)
		return vault, c, err
	}
	return nil, checkpoint.Checkpoint{}, fmt.Errorf("%w: %q", checkpoint.ErrUnknown, id)
}

func (d *Dashboard) difference(_ http.ResponseWriter, r *http.Request) (any, error) {
	const maxChanges = 500
	vault, c, err := d.checkpoint(r)
	if err != nil {
		return nil, err
	}
	changes, err := vault.Compare(r.Context(), c, nil)
	patch := head{limit: 256 << 10}
	if err == nil && changes != nil {
		if err = vault.Patch(r.Context(), c, nil, &patch); patch.full {
			err = nil
		}
	}
	return object{"checkpoint": c, "changes": listOf(changes[:min(len(changes), maxChanges)]), "count": len(changes), "patch": string(patch.content), "truncated": patch.full}, err
}

func (d *Dashboard) restore(_ http.ResponseWriter, r *http.Request) (any, error) {
	vault, c, err := d.checkpoint(r)
	if err != nil {
		return nil, err
	}
	// Closing the tab must not leave it half done.
	before, err := d.Restore(context.WithoutCancel(r.Context()), vault, c, nil)
	if before.ID == "" {
		return nil, err
	}
	return object{"before": before.ID, "problem": problemOf(err)}, nil
}
