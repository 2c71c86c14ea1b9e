package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nemesis-sandbox/nemesis/integration/world"
)

// painted is JavaScript that gives the time of the frame after a selector first has a text.
const painted = `(selector, text) => new Promise(done => {
	const look = () => document.querySelector(selector)?.textContent.includes(text) ? requestAnimationFrame(() => setTimeout(() => done(Date.now()))) : setTimeout(look, 2);
	look();
})`

// dashboard measures the page in Chromium, on a million records.
func dashboard(u *world.User) error {
	err := fill(u)
	link, linkErr := output(u, "nemesis", "dashboard", "--print-url")
	if err = errors.Join(err, linkErr); err != nil {
		return err
	}
	browser, stop, err := world.Browser()
	if err != nil {
		return err
	}
	defer stop()
	if err := chromedp.Do(browser, chromedp.Navigate(strings.TrimSpace(link))); err != nil {
		return err
	}
	run := func(script string) (float64, error) {
		ctx, cancel := context.WithTimeout(browser, time.Minute)
		defer cancel()
		return chromedp.Run(ctx, chromedp.Evaluate[float64](script, chromedp.EvalAwaitPromise))
	}
	opening := func(page, selector, text string) sample {
		return func() (float64, error) {
			return run(fmt.Sprintf(`(async painted => {
				location.hash = "quarantine"; await painted(".empty", "in quarantine");
				const start = Date.now(); location.hash = %q; return await painted(%q, %q) - start})(%s)`, page, selector, text, painted))
		}
	}
	n := 0
	arriving := func() (float64, error) {
		n++
		command := fmt.Sprint("echo event", n)
		payload, _ := json.Marshal(map[string]any{"tool_name": "Bash", "tool_input": map[string]string{"command": command}})
		_, err := run(fmt.Sprintf(`window.arrived = (%s)(".entry", %q), 0`, painted, command))
		hook, start := u.Command(context.Background(), "nemesis-hook", "claude"), time.Now()
		hook.Stdin = strings.NewReader(string(payload))
		err = errors.Join(err, hook.Run())
		shown, showErr := run("window.arrived")
		return shown - float64(start.UnixMilli()), errors.Join(err, showErr)
	}
	if _, err := run(`(` + painted + `)("#link", "Live")`); err != nil {
		return err
	}
	first, firstErr := opening("charts", ".legend", "allow")()
	counted, err := opening("charts", ".heading p", "Every agent")()
	if err = errors.Join(firstErr, err); err != nil {
		return err
	}
	fmt.Printf("| Dashboard: the first charts of a daemon, and the rest of the count | %.0f ms, %.0f ms | | | |\n", first, counted)
	for _, m := range []struct {
		name, target string
		take         sample
	}{
		{"opening the charts", "", opening("charts?range=month", ".legend", "allow")},
		{"opening the rules", "", opening("rules", ".rule", "/")},
		{"a search for `handler`, a fifth of them", "", opening("activity?search=handler", ".entry", "handler")},
		{"a search with a filter", "", opening("activity?search=git&verdict=ask", ".entry", "reset")},
		{"opening a session's timeline", "", opening("session?id=00000007", ".entry", "allow")},
		{"opening the activity", "", opening("activity", ".entry", "claude")},
		{"from a hook's start to its event on screen", "200 ms", arriving},
	} {
		median, err := medians(21, 37*time.Millisecond, m.take)
		if err != nil {
			return err
		}
		fmt.Printf("| Dashboard: %s | %.0f ms | | | %s |\n", m.name, median[0], m.target)
	}
	return nil
}
