package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/quarantine"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

const day = 24 * time.Hour

var ranges = map[string]struct {
	span time.Duration
	n    int
}{"hour": {store.Slot, 12}, "day": {time.Hour, 24}, "week": {6 * time.Hour, 28}, "month": {day, 30}}

type counted struct {
	Name  string `json:"name"`
	Count int    `json:"count"`
}

func dimension(counts store.Counts, name string) map[string]int {
	found := map[string]int{}
	for key, n := range counts {
		if key[0] == name {
			found[key[1]] = n
		}
	}
	return found
}

func mostFrequent(counts map[string]int) []counted {
	const shown = 8
	list := []counted{}
	for name, n := range counts {
		list = append(list, counted{name, n})
	}
	slices.SortFunc(list, func(a, b counted) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.Name, b.Name)) })
	return list[:min(len(list), shown)]
}

// charts answers at once. While a large record is still being counted, it says so, and the page asks again.
func (d *Dashboard) charts(_ http.ResponseWriter, r *http.Request) (any, error) {
	chosen, known := ranges[cmp.Or(r.URL.Query().Get("range"), "day")]
	if !known {
		return nil, statusError{http.StatusBadRequest, errors.New("range is hour, day, week or month")}
	}
	ctx, cancel := context.WithTimeout(r.Context(), 80*time.Millisecond)
	defer cancel()
	complete, err := d.tally.Advance(ctx)
	// Spans start at round local times.
	_, offset := time.Now().Zone()
	zone := time.Duration(offset) * time.Second
	start := time.Now().Add(zone).Truncate(chosen.span).Add(-zone - time.Duration(chosen.n-1)*chosen.span)
	all, spans := store.Counts{}, []object{}
	for i, counts := range d.tally.Spans(start, chosen.span, chosen.n) {
		spans = append(spans, object{"start": start.Add(time.Duration(i) * chosen.span), "verdicts": dimension(counts, store.ByVerdict), "answers": dimension(counts, store.ByAnswer)})
		for key, n := range counts {
			all[key] += n
		}
	}
	return object{
		"complete": complete, "spans": spans, "verdicts": dimension(all, store.ByVerdict), "answers": dimension(all, store.ByAnswer),
		"rules": mostFrequent(dimension(all, store.ByRule)), "hosts": mostFrequent(dimension(all, store.ByHost)),
	}, err
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics is in Prometheus's text format.
func (d *Dashboard) metrics(w http.ResponseWriter, r *http.Request) (any, error) {
	for complete := false; !complete; {
		ctx, cancel := context.WithTimeout(r.Context(), 80*time.Millisecond)
		var err error
		complete, err = d.tally.Advance(ctx)
		if cancel(); err != nil || r.Context().Err() != nil {
			return nil, statusError{http.StatusServiceUnavailable, cmp.Or(err, r.Context().Err())}
		}
	}
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	totals := d.tally.Totals()
	for _, m := range []struct {
		name, label, help string
		always            []string
	}{
		{"nemesis_verdicts_total", store.ByVerdict, "Tool calls that were judged.", []string{"allow", "warn", "ask", "deny"}},
		{"nemesis_approvals_total", store.ByAnswer, "Questions, by their answer.", []string{store.Granted, store.Refused, store.Unanswered}},
		{"nemesis_rule_matches_total", store.ByRule, "Objections by each rule.", nil},
		{"nemesis_events_total", store.ByKind, "Events in the record.", store.Kinds},
	} {
		counts := dimension(totals, m.label)
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s counter\n", m.name, m.help)
		for _, value := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clone(m.always), maps.Keys(counts))))) {
			fmt.Fprintf(w, "%s{%s=\"%s\"} %d\n", m.name, m.label, labelEscaper.Replace(value), counts[value])
		}
	}
	held, _ := quarantine.Everything(d.Dirs) // those that can be read
	gauge := "# HELP %s %s\n# TYPE %[1]s gauge\n%[1]s %[3]d\n"
	fmt.Fprintf(w, gauge, "nemesis_approvals_waiting", "Questions that can be answered.", len(d.Desk.Waiting()))
	fmt.Fprintf(w, gauge, "nemesis_quarantined_files", "Files in quarantine.", len(held))
	return answered, nil
}
