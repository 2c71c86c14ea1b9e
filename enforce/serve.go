package enforce

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"path"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/state"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// maxRequests bounds the memory that a jail can make the supervisor hold.
// Further requests wait their turn.
const maxRequests = 16

// Answer judges one request from the bridge. hold is that of a [Caller].
func (s *Service) Answer(ctx context.Context, request io.Reader, hold func() error) hookbridge.Answer {
	hook, payload, err := hookbridge.ReadRequest(request)
	if err != nil {
		if !hook.Reports() {
			s.refuse(action.Action{}, err)
		}
		return hook.Refusal(err)
	}
	return s.AnswerHook(ctx, hook, payload, hold)
}

// AnswerHook deals with an agent's payload.
func (s *Service) AnswerHook(ctx context.Context, hook hookbridge.Hook, payload []byte, hold func() error) hookbridge.Answer {
	e, err := agents.Decode(hook, payload, s.Guard.Dir, func(name string) string { return rootfs.Getenv(s.Guard.Env, name) })
	if e == nil {
		return hook.Refusal(err)
	}
	if e.Kind == action.Run && e.Subject == hookbridge.Probe {
		return e.Answer(s.probed())
	}
	s.heard.Store(true)
	switch {
	case err != nil && e.Phase == agents.BeforeTool:
		return e.Answer(s.refuse(e.Action, err))
	case err != nil || e.Phase == agents.Aside:
		return e.Answer(action.Verdict{})
	}
	if e.Phase == agents.AfterTool {
		s.complete(e)
	}
	if e.Phase == agents.AfterTool && e.Listens() {
		e.News = s.takeNews(e.Outcome)
	}
	return e.Answer(s.once(e, hold, func(hold func() error) action.Verdict {
		if e.Phase == agents.TurnEnd {
			return s.checkClaim(e)
		}
		return s.Handle(ctx, e.Action, Caller{Prompts: e.Sender.Prompts, Hold: hold})
	}))
}

// probed fails as a real call would, if the user's rules do not load.
func (s *Service) probed() action.Verdict {
	if _, err := s.Guard.Policy(state.NoProject); err != nil {
		return action.Failure(err)
	}
	return action.Verdict{Findings: []action.Finding{{Rule: "nemesis/probe", Reason: hookbridge.ProbeAnswer}}}
}

// Heard reports whether any agent's hook has called.
func (s *Service) Heard() bool { return s.heard.Load() }

// complete shows an event the end of its transcript, if it wants that.
func (s *Service) complete(e *agents.Event) {
	const tail = 256 << 10
	if e.Complete == nil || s.Guard.Files == nil || !path.IsAbs(e.Transcript) {
		return
	}
	file, err := s.Guard.Files.Open(e.Transcript)
	if err != nil {
		return
	}
	defer file.Close()
	size, _ := file.Seek(0, io.SeekEnd) // then nothing is learnt
	lines := make([]byte, min(size, tail))
	n, _ := file.ReadAt(lines, size-int64(len(lines)))
	for line := range bytes.Lines(lines[:n]) {
		e.Complete(line)
	}
}

// Reply answers the bridge on out. waiting is called each second of a wait for
// the user. If it returns [ErrHandOver], there is no answer, and the bridge turns elsewhere.
func (s *Service) Reply(ctx context.Context, request io.Reader, out io.Writer, waiting func() error) error {
	var err error
	answer := s.Answer(ctx, request, func() error {
		if err = waiting(); err == nil {
			_, err = out.Write([]byte{hookbridge.Waiting})
		}
		return err
	})
	if err == nil {
		_, err = out.Write(answer.Encode())
	}
	return err
}

// Serve answers the bridge until ctx ends. Submitting an action is all that a
// client can do.
func (s *Service) Serve(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	Accept(listener, func(conn net.Conn, waiting func()) {
		_ = s.Reply(ctx, conn, conn, func() error { waiting(); return nil }) // without an answer, the bridge blocks the call
	})
}

// Accept serves a few connections at a time until the listener is closed, and
// then waits for those. One that calls waiting leaves its turn to the next.
func Accept(listener net.Listener, serve func(conn net.Conn, waiting func())) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for slots := make(chan struct{}, maxRequests); ; {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond) // out of descriptors, for now
			continue
		}
		slots <- struct{}{}
		serving.Go(func() {
			release := sync.OnceFunc(func() { <-slots })
			defer release()
			defer conn.Close()
			_ = conn.SetReadDeadline(time.Now().Add(hookbridge.DecisionTimeout))
			_ = conn.SetWriteDeadline(time.Now().Add(hookbridge.BridgeTimeout))
			serve(conn, func() {
				release()
				_ = conn.SetWriteDeadline(time.Now().Add(hookbridge.BridgeTimeout))
			})
		})
	}
}
