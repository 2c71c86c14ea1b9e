package approval

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/integration/must"
)

func submit(t *testing.T, d Desk, session, key string) Request {
	t.Helper()
	r, _, err := d.Submit(t.Context(), Request{Kind: "action", Session: session, Key: key, Project: "/caf\xe9"}, false)
	must.Do(err)
	return r
}

func TestOfManyCallsOneUsesAnApproval(t *testing.T) {
	d := Of(policy.Dirs{State: t.TempDir()})
	id := submit(t, d, "s", "k").ID
	if d.Use(t.Context(), id) || must.Get(d.Answer(t.Context(), id, Approved, nil)).Project != "/caf\xe9" {
		t.Fatal("it was used before it was approved, or has lost its project")
	}
	var used atomic.Int32
	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() {
			if d.Use(t.Context(), id) {
				used.Add(1)
			}
		})
	}
	if calls.Wait(); used.Load() != 1 {
		t.Errorf("it was used %d times", used.Load())
	}
}

func TestTimeEndsARequestThatNobodyWatches(t *testing.T) {
	d, ago := Of(policy.Dirs{State: t.TempDir()}), func(d time.Duration) time.Time { return time.Now().Add(-d) }
	for name, change := range map[string]func(*Request){
		"waited for": func(r *Request) { r.Deadline = ago(time.Second) },
		"listed":     func(r *Request) { r.Created = ago(listedFor + time.Second) },
		"approved":   func(r *Request) { r.State, r.Answered = Approved, ago(validFor+time.Second) },
	} {
		r := submit(t, d, "s", name)
		change(&r)
		must.Do(d.write(r))
		if _, err := d.Answer(t.Context(), r.ID, Approved, nil); err == nil || d.Use(t.Context(), r.ID) || len(d.Waiting()) > 0 {
			t.Errorf("%s: it still counts", name)
		}
	}
}

func TestOneSessionCannotBuryAnother(t *testing.T) {
	d := Of(policy.Dirs{State: t.TempDir()})
	quiet := submit(t, d, "quiet", "k")
	for i := range 3 * maxPerSession {
		submit(t, d, "loud", fmt.Sprint(i))
	}
	if waiting := d.Waiting(); len(waiting) > maxPerSession+1 || waiting[0].ID != quiet.ID {
		t.Errorf("%d wait", len(waiting))
	}
}

func TestWhatCannotBeReadApprovesNothing(t *testing.T) {
	d := Of(policy.Dirs{State: t.TempDir()})
	path := d.path(submit(t, d, "s", "k"))
	for _, content := range []string{"", `{"state": "appr`, `{"format": 2, "state": "approved", "answered": "` + time.Now().Format(time.RFC3339) + `"}`} {
		must.Do(os.WriteFile(path, []byte(content), 0o600))
		if _, open := d.Open("k"); open || d.Use(t.Context(), filepath.Base(path)[:8]) {
			t.Errorf("%q counts", content)
		}
	}
}

func TestACallerThatLeavesTakesNothingFromAnother(t *testing.T) {
	d := Of(policy.Dirs{State: t.TempDir()})
	r, _, err := d.Submit(t.Context(), Request{Kind: "action", Key: "k"}, true)
	must.Do(err)
	d.Withdraw(t.Context(), r.ID)
	beats := 0
	answered := must.Get(d.Await(t.Context(), r, func() (err error) {
		if beats++; beats == 2 {
			_, err = d.Answer(t.Context(), r.ID, Approved, nil)
		}
		return err
	}))
	if again := submit(t, d, "", "k"); answered.State != Approved || again.ID != r.ID || again.State != Approved {
		t.Errorf("it is %s, and submitted again it is %+v", answered.State, again)
	}
}
