package enforce

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// maxRequests bounds the memory that a jail can make the supervisor hold.
// Further requests wait their turn.
const maxRequests = 16

// Answer judges one request from the bridge. hold is that of a [Caller].
func (s *Service) Answer(ctx context.Context, request io.Reader, hold func() error) hookbridge.Answer {
	name, payload, err := hookbridge.ReadRequest(request)
	if err != nil {
		s.refuse(action.Action{}, err)
		return hookbridge.Refusal(err)
	}
	return s.AnswerAgent(ctx, name, payload, hold)
}

// AnswerAgent judges an agent's payload.
func (s *Service) AnswerAgent(ctx context.Context, name string, payload []byte, hold func() error) hookbridge.Answer {
	agent, err := agents.Named(name)
	if err != nil {
		return hookbridge.Refusal(err)
	}
	a, err := agent.Decode(payload)
	if a.Agent = agent.Name; agent.StartVariable != "" {
		a.Start = rootfs.Getenv(s.Guard.Env, agent.StartVariable)
	}
	if err != nil {
		return agent.Encode(s.refuse(a, err))
	}
	return agent.Encode(s.Handle(ctx, a, Caller{Prompts: agent.Prompts, Hold: hold}))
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
