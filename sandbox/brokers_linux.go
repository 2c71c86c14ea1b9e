package sandbox

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce"
	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/repo"
	"github.com/nemesis-sandbox/nemesis/enforce/store"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/rootfs"
	"github.com/nemesis-sandbox/nemesis/sandbox/broker"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
	"github.com/nemesis-sandbox/nemesis/sandbox/gitconfig"
)

const (
	brokerRule = "jail/broker"
	jailOpen   = hookbridge.BrokerPath + "/" + hookbridge.OpenURL
	jailSSH    = hookbridge.JailDir + "/bin/" + hookbridge.GitSSH
	jailSign   = hookbridge.JailDir + "/bin/" + hookbridge.GitSign
)

func (b *blueprint) addBrokers() {
	b.request.Own = append(b.request.Own, rootfs.Mount{Kind: rootfs.Socket, Path: hookbridge.BrokerSocket})
	for _, path := range []string{jailOpen, jailSSH, jailSign} {
		b.request.Own = append(b.request.Own, rootfs.Mount{Kind: rootfs.Link, Path: path, Source: hookbridge.JailBridge})
	}
	// The variables outrank a repository's own core.sshCommand, which would need its keys.
	b.set = append(b.set, "BROWSER="+jailOpen, "GIT_SSH_COMMAND="+jailSSH, "GIT_SSH_VARIANT=ssh")
}

func (s *session) serveBrokers(ctx context.Context, socket *os.File) error {
	listener, err := net.FileListener(socket)
	if err = errors.Join(err, socket.Close()); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	b := &broker.Broker{
		Home: s.home, Untrusted: s.writable, User: s.userGit, Own: s.gitConfigs.atLaunch(s.project), Remotes: s.remotes, Permit: s.permitOpening, Did: s.recordBrokered,
		Direct: func(host, port string) bool {
			to, err := egress.ParseGrant(net.JoinHostPort(host, port))
			return err == nil && s.gateway.Allows(to)
		},
		Judge: func(ctx context.Context, push broker.Push) error {
			return s.service.JudgePush(ctx, push.Dir, push.Command)
		},
	}
	s.service.Brokered = func(remote string) bool {
		return slices.ContainsFunc(s.remotes(), func(r broker.Remote) bool { return r.Name == remote })
	}
	go enforce.Accept(listener, func(conn net.Conn, _ func()) { b.Serve(ctx, conn) })
	return nil
}

// remotes are those that the project had at launch, unless a jail added them, and those that the user has granted.
func (s *session) remotes() (remotes []broker.Remote) {
	// A jail could have made a nested repository or a submodule, so only the top one's word counts.
	top := s.gitConfigs.atLaunch(s.project)
	usersOwn := gitconfig.UsersAddresses(top)
	for _, m := range s.gitConfigs.all {
		remotes = append(remotes, slices.DeleteFunc(broker.RemotesOf(m.Repo, m.Launch, slices.Concat(s.userGit, top)), func(r broker.Remote) bool {
			return !slices.Contains(usersOwn, r.URL)
		})...)
	}
	grants, _ := s.book().List() // then it has none
	own, _ := repo.Open(s.project)
	for _, g := range grants {
		if address, isSSH := broker.ParseAddress(g.Value); g.Kind == grant.Remote && isSSH {
			config, _ := own.Config() // then it goes by its address
			named := broker.RemotesOf(own, config, slices.Concat(s.userGit, top))
			remote := broker.Remote{Address: address, Name: g.Value, Repo: own}
			if at := slices.IndexFunc(named, func(r broker.Remote) bool { return r.Address == address }); at >= 0 {
				remote = named[at]
			}
			remotes = append(remotes, remote)
		}
	}
	return remotes
}

func (s *session) recordBrokered(tool, subject string, refusal error) {
	event := store.Event{Kind: store.Connection, Tool: tool, Subject: subject, Verdict: action.Allow.String(), Score: 100}
	if refusal != nil {
		event.Verdict, event.Score, event.Rules, event.Reason = action.Deny.String(), 0, []string{brokerRule}, refusal.Error()
	}
	s.record.Add(event)
}

// permitOpening waits even without the dashboard, since whoever logs in is at the terminal.
func (s *session) permitOpening(ctx context.Context, url string, tell io.Writer) error {
	key := fmt.Sprintf("%x", sha256.Sum256([]byte(s.project+"\x00open\x00"+url)))
	if grants, _ := s.book().List(); slices.ContainsFunc(grants, func(g grant.Grant) bool { return g.Key == key }) { // or it asks
		return nil
	}
	if s.openings.Add(1) > maxAppeals {
		return errors.New("this session has asked to open too many addresses; show the user the address instead")
	}
	// The user must see all that would be sent, so nothing is redacted.
	r, isNew, err := s.service.Desk.Submit(ctx, approval.Request{
		Kind: grant.Action, Key: key, Always: key, Tool: "browser", Subject: url, Project: s.project, Session: s.record.ID, Agent: s.record.Agent,
		Findings: []approval.Finding{{Rule: brokerRule, Reason: "The jail would open this in your browser, with your logins. An address can carry data out."}},
	}, true)
	if err != nil {
		return err
	}
	if isNew {
		s.notify(r, os.Environ())
	}
	fmt.Fprintf(tell, "nemesis: to open this in the browser, the user must run `%s` in another terminal\n", enforce.ApproveCommand+r.ID)
	if r, err = s.service.Desk.Await(ctx, r, ctx.Err); err != nil {
		s.service.Desk.Withdraw(context.WithoutCancel(ctx), r.ID)
		return err
	}
	if r.State != approval.Approved || !s.service.Desk.Use(ctx, r.ID) {
		return errors.New("the user has not approved opening it; show them the address instead")
	}
	return nil
}

// brokeredGitConfig sends signing through the broker.
func brokeredGitConfig() string {
	var text strings.Builder
	for _, format := range []string{"openpgp", "x509", "ssh"} {
		fmt.Fprintf(&text, "[gpg %q]\nprogram = %s\n", format, jailSign)
	}
	return text.String()
}
