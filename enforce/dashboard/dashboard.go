// Package dashboard is the web page and the HTTP API, which openapi.json describes.
package dashboard

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/checkpoint"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg page/openapi.json
var embedded embed.FS

// Dashboard is safe for concurrent use.
type Dashboard struct {
	*enforce.Service
	// record and tally each have a connection of their own, so that no search holds up the guard, and no chart the stream.
	record *store.Store
	tally  *store.Tally
	tokens Tokens
	logins logins

	attending sync.Mutex
	tabs      int
	leave     func()
}

// New makes the tokens, if there are none yet.
func New(service *enforce.Service) (*Dashboard, error) {
	tokens, err := LoadTokens(service.Dirs)
	return &Dashboard{Service: service, record: store.Open(service.Dirs), tally: store.Open(service.Dirs).Tally(), tokens: tokens}, err
}

// route is one operation of the API. Its handler returns what to send as JSON, or [answered].
type route struct {
	pattern string
	needs   access
	handle  func(http.ResponseWriter, *http.Request) (any, error)
}

func (d *Dashboard) routes(port int) []route {
	return []route{
		{"GET /api/v1/hello", anyone, d.hello(port)},
		{"POST /api/v1/login", anyone, d.login},
		{"POST /api/v1/logins", owner, d.newLogin},

		{"POST /api/v1/rules/evaluate", submitter, d.evaluate},
		{"POST /hooks/pre-tool-use", submitter, d.claudeHook},
		{"GET /api/v1/approvals/{id}", submitter, d.approvalState},
		{"GET /metrics", submitter, d.metrics},

		{"GET /api/v1/approvals", owner, d.approvals},
		{"POST /api/v1/approvals/{id}/approve", owner, d.answer(approval.Approved)},
		{"POST /api/v1/approvals/{id}/deny", owner, d.answer(approval.Denied)},
		{"GET /api/v1/events", owner, d.events},
		{"GET /api/v1/stream", owner, d.stream},
		{"GET /api/v1/sessions", owner, d.sessions},
		{"GET /api/v1/projects", owner, d.projects},
		{"GET /api/v1/charts", owner, d.charts},

		{"GET /api/v1/rules", owner, d.rules},
		{"POST /api/v1/rules/switch", owner, d.switchRule},
		{"POST /api/v1/rules/delete", owner, d.deleteRule},
		{"POST /api/v1/rules/test", owner, d.testRules},
		{"GET /api/v1/rules/draft", owner, d.openDraft},
		{"PUT /api/v1/rules/draft", owner, d.saveDraft},

		{"GET /api/v1/quarantine", owner, d.quarantined},
		{"GET /api/v1/quarantine/{id}", owner, d.evidence},
		{"POST /api/v1/quarantine/{id}/restore", owner, d.release(true)},
		{"POST /api/v1/quarantine/{id}/purge", owner, d.release(false)},
		{"GET /api/v1/checkpoints", owner, d.checkpoints},
		{"GET /api/v1/checkpoints/{id}", owner, d.difference},
		{"POST /api/v1/checkpoints/{id}/restore", owner, d.restore},
	}
}

// Handler serves the dashboard that listens on a port of 127.0.0.1.
func (d *Dashboard) Handler(port int) http.Handler {
	mux := http.NewServeMux()
	page, _ := fs.Sub(embedded, "page") // the name is valid
	files := http.FileServerFS(page)
	mux.Handle("GET /{$}", files)
	mux.Handle("GET /{file}", files)
	for _, r := range d.routes(port) {
		mux.Handle(r.pattern, d.admit(r.needs, respond(r.handle)))
	}
	mux.HandleFunc("/api/v1/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, statusError{http.StatusNotFound, errors.New("there is no such route for that method")})
	})
	return protect(port, mux)
}

// statusError is an error with an HTTP status of its own.
type statusError struct {
	status int
	error
}

func (e statusError) Unwrap() error { return e.error }

func respond(handle func(http.ResponseWriter, *http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, err := handle(w, r); err != nil {
			fail(w, err)
		} else if done, _ := body.(*written); done == nil {
			send(w, http.StatusOK, body)
		}
	})
}

func send(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

// problem is an error as the API gives it.
type problem struct {
	Error string `json:"error"`
	File  string `json:"file,omitempty"`
	Line  int    `json:"line,omitempty"`
}

func problemOf(err error) *problem {
	if fault, ok := errors.AsType[*policy.FileError](err); ok {
		return &problem{fault.Err.Error(), fault.File, fault.Line}
	} else if err != nil {
		return &problem{Error: err.Error()}
	}
	return nil
}

func fail(w http.ResponseWriter, err error) {
	status := http.StatusUnprocessableEntity
	_, late := errors.AsType[*approval.StateError](err)
	switch own, has := errors.AsType[statusError](err); {
	case has:
		status = own.status
	case errors.Is(err, approval.ErrUnknown), errors.Is(err, checkpoint.ErrUnknown):
		status = http.StatusNotFound
	case late, errors.Is(err, policy.ErrStale):
		status = http.StatusConflict
	}
	send(w, status, problemOf(err))
}

// bodyOf reads JSON. No body at all is the zero value.
func bodyOf[T any](w http.ResponseWriter, r *http.Request) (body T, err error) {
	const maxBody = 8 << 20
	err = json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBody)).Decode(&body)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return body, statusError{http.StatusRequestEntityTooLarge, errors.New("the body is larger than the limit of 8 MiB")}
	} else if err != nil && !errors.Is(err, io.EOF) {
		return body, statusError{http.StatusBadRequest, fmt.Errorf("the body is not the JSON that /openapi.json describes (%w)", err)}
	}
	return body, nil
}

// listOf keeps an empty list from becoming null.
func listOf[T any](items []T) []T { return append([]T{}, items...) }

type object = map[string]any

// answered is what a handler returns that has written its answer itself.
var answered = new(written)

type written struct{}
