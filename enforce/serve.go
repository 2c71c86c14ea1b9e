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
func (g *Guard) Answer(ctx context.Context, request io.Reader) hookbridge.Answer {
	name, payload, err := hookbridge.ReadRequest(request)
	if err != nil {
		return hookbridge.Refusal(err)
	}
	agent, err := agents.Named(name)
	if err != nil {
		return hookbridge.Refusal(err)
	}
	a, err := agent.Decode(payload)
	if err != nil {
		return agent.Encode(action.Failure(err))
	}
	a.Start = rootfs.Getenv(g.Env, agent.StartVariable)
	return agent.Encode(g.Decide(ctx, a))
}

// Serve answers the bridge until ctx ends. Submitting an action is all that a
// client can do.
func (g *Guard) Serve(ctx context.Context, listener net.Listener) {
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
			_, _ = conn.Write(g.Answer(ctx, conn).Encode()) // without it, the bridge blocks the call
		}()
	}
}
