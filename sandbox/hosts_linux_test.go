package sandbox

import (
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

func TestAListedHostThatWasDeniedIsNotAskedAboutAgain(t *testing.T) {
	service := enforce.NewService(policy.Dirs{State: t.TempDir()}, nil)
	h := &hosts{session: &session{blueprint: &blueprint{}, service: service, record: service.Resume(store.Session{})}, asked: map[string]approval.Request{}}
	to := egress.Grant{Host: "a.invalid"}
	r, _ := h.ask(t.Context(), to, false)
	if again, filed := h.ask(t.Context(), to, false); !filed || again.ID != r.ID {
		t.Fatalf("request %s became %+v", r.ID, again)
	}
	if _, err := service.Desk.Answer(t.Context(), r.ID, approval.Denied, nil); err != nil {
		t.Fatal(err)
	}
	if _, filed := h.ask(t.Context(), to, false); filed || len(service.Desk.Waiting()) > 0 {
		t.Error("it is asked about again")
	}
}
