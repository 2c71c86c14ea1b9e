package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/dashboard"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// DefaultPort is the dashboard's.
const DefaultPort = 3001

// site is the dashboard's port. A hook alone opens none, since a dev server may want it.
type site struct {
	files
	service *enforce.Service

	mutex     sync.Mutex
	dashboard *dashboard.Dashboard
	stop      func()
	port      int
	problem   string
	closed    bool
}

// reopen takes the port of a predecessor that was replaced or killed, where open tabs look for it.
func (s *site) reopen() {
	content, _ := os.ReadFile(s.path("port")) // then it had none
	if port, err := strconv.Atoi(string(content)); err == nil {
		s.open(port)
	}
}

// open never fails: a port that is taken leaves the dashboard where it is, or on any that is free.
func (s *site) open(wanted int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed || s.port != 0 && (wanted == 0 || wanted == s.port) {
		s.problem = ""
		return
	}
	wanted = cmp.Or(wanted, DefaultPort)
	listener, err := net.Listen("tcp4", "127.0.0.1:"+strconv.Itoa(wanted))
	if s.problem = ""; err != nil {
		if s.problem = fmt.Sprintf("port %d cannot be used (%v); choose another with `nemesis start -p PORT`", wanted, errors.Unwrap(err)); s.port != 0 {
			return
		}
		listener, err = net.Listen("tcp4", "127.0.0.1:0")
	}
	if err == nil && s.dashboard == nil {
		if s.dashboard, err = dashboard.New(s.service); err != nil {
			_ = listener.Close()
		}
	}
	if err != nil {
		s.problem = "the dashboard cannot be opened: " + err.Error()
		return
	}
	if s.stop != nil {
		s.stop()
	}
	address, _ := listener.Addr().(*net.TCPAddr)
	s.port, s.stop = address.Port, serve(listener, s.dashboard.Handler(address.Port))
	_ = policy.ReplaceFile(s.path("port"), []byte(strconv.Itoa(s.port))) // then a successor waits for `nemesis start`
}

// serve returns what ends it. A call that waits then still gets its denial, since an agent may take silence for consent.
func serve(listener net.Listener, handler http.Handler) (stop func()) {
	calls, endCalls := context.WithCancel(context.Background())
	server := &http.Server{
		Handler: handler, BaseContext: func(net.Listener) context.Context { return calls },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
	}
	go server.Serve(listener) //nolint:errcheck // it ends when it is closed
	return func() {
		endCalls()
		ctx, cancel := context.WithTimeout(context.Background(), 500*time.Millisecond)
		defer cancel()
		_ = server.Shutdown(ctx) // what is left is cut off
		_ = server.Close()
	}
}

func (s *site) status() Status {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.port == 0 {
		return Status{Problem: s.problem}
	}
	return Status{Port: s.port, URL: urlOf(s.port), Problem: s.problem}
}

func (s *site) close() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.closed = true; s.stop != nil {
		s.stop()
	}
}
