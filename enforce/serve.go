package enforce

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/hookbridge/agents"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

// maxRequests bounds the memory that a jail can make the supervisor hold.
// Further requests wait their turn.
const maxRequests = 16

// Answer judges one request from the bridge.
func (s *Service) Answer(ctx context.Context, request io.Reader) hookbridge.Answer {
	name, payload, err := hookbridge.ReadRequest(request)
	if err != nil {
		s.refuse(action.Action{}, err)
		return hookbridge.Refusal(err)
	}
	agent, err := agents.Named(name)
	if err != nil {
		return hookbridge.Refusal(err)
	}
	a, err := agent.Decode(payload)
	a.Agent, a.Start = agent.Name, rootfs.Getenv(s.Guard.Env, agent.StartVariable)
	if err != nil {
		return agent.Encode(s.refuse(a, err))
	}
	return agent.Encode(s.Handle(ctx, a))
}

// Serve answers the bridge until ctx ends. Submitting an action is all that a
// client can do.
func (s *Service) Serve(ctx context.Context, listener net.Listener) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	slots := make(chan struct{}, maxRequests)
	for {
		slots <- struct{}{}
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		go func() {
			defer func() { <-slots }()
			if err != nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors, for now
				return
			}
			defer conn.Close()
			_ = conn.SetReadDeadline(time.Now().Add(hookbridge.DecisionTimeout))
			_ = conn.SetWriteDeadline(time.Now().Add(hookbridge.BridgeTimeout))
			_, _ = conn.Write(s.Answer(ctx, conn).Encode()) // without it, the bridge blocks the call
		}()
	}
}
