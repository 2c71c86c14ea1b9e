package integration

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// tab is the dashboard in real Chromium.
type tab struct {
	site
	ctx context.Context //nolint:containedctx // lives as long as one test
}

func (u *user) browse() tab {
	u.t.Helper()
	ctx, stop, err := world.Browser()
	need(u.t, !errors.Is(err, exec.ErrNotFound), "chromium")
	check(u.t, err)
	u.t.Cleanup(stop)
	b := tab{u.dashboard(), ctx}
	check(u.t, chromedp.Do(ctx, chromedp.Navigate(b.url+"#token="+b.token)))
	b.shows("#link", "Live")
	return b
}

func js(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func evaluate[T any](b tab, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

func (b tab) holds(what, expression string) {
	b.t.Helper()
	for end := time.Now().Add(20 * time.Second); !evaluate[bool](b, "Boolean("+expression+")"); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(end) {
			b.t.Fatalf("want %s, on this page:\n%s", what, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func (b tab) shows(selector, text string) {
	b.t.Helper()
	b.holds(selector+" with "+text, fmt.Sprintf("[...document.querySelectorAll(%s)].some(e => e.checkVisibility() && e.innerText.includes(%s))", js(selector), js(text)))
}

func (b tab) lacks(selector string) {
	b.t.Helper()
	b.holds("no "+selector, "!document.querySelector("+js(selector)+")")
}

func (b tab) click(selector string) {
	b.t.Helper()
	b.shows(selector, "")
	at := evaluate[[]float64](b, fmt.Sprintf(`{const e = document.querySelector(%s); e.scrollIntoView({block: "center"}); const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2]}`, js(selector)))
	check(b.t, chromedp.Do(b.ctx, chromedp.MouseClickXY(at[0], at[1])))
}

func (b tab) press(keys string) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, chromedp.KeyEvent(keys)))
}

// enter types over what a field has.
func (b tab) enter(selector, text string) {
	b.t.Helper()
	b.click(selector)
	evaluate[bool](b, "document.activeElement.select(), true")
	b.press(text)
}
