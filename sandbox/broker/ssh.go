package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

const (
	fetchService = "git-upload-pack"
	pushService  = "git-receive-pack"
	sendProtocol = "SendEnv=GIT_PROTOCOL"
)

// parseSSH reads the arguments that git gives to ssh, and no others.
func parseSSH(args []string) (to Address, service string, modern bool, err error) {
	for len(args) > 2 {
		switch {
		case args[0] == "-4" || args[0] == "-6":
			args = args[1:]
		case args[0] == "-p":
			to.Port, args = args[1], args[2:]
		case args[0] == "-o" && args[1] == sendProtocol:
			modern, args = true, args[2:]
		default:
			args = nil
		}
	}
	if len(args) != 2 {
		return to, "", false, errors.New("only git's own use of ssh leaves the jail")
	}
	service, quoted, _ := strings.Cut(args[1], " ")
	to.Login, to.Path = args[0], strings.NewReplacer(`'\''`, "'", `'\!'`, "!").Replace(strings.TrimSuffix(strings.TrimPrefix(quoted, "'"), "'"))
	return to, service, modern, nil
}

// ssh builds its command from the remote, so that none of the jail's text reaches ssh or the server's shell.
func (b *Broker) ssh(ctx context.Context, c call) error {
	to, service, modern, err := parseSSH(c.args)
	if err != nil {
		return err
	}
	remotes := slices.DeleteFunc(b.Remotes(), func(r Remote) bool { return r.Address != to })
	switch {
	case len(remotes) == 0 && b.Direct(to.Host(), cmp.Or(to.Port, "22")):
		return c.instead("ssh")
	case len(remotes) == 0:
		address := to.Login + ":" + to.Path
		if to.Port != "" {
			address = "ssh://" + to.Login + ":" + to.Port + "/" + strings.TrimPrefix(to.Path, "/")
		}
		err = fmt.Errorf("%s is not one of the project's own remotes. Ask the user to run, outside the jail: nemesis allow remote %s", address, rootfs.Quote(address))
	case service != fetchService && service != pushService:
		err = errors.New("only fetch and push go through ssh from the jail")
	}
	if err != nil {
		b.Did("ssh", to.Login+" "+service, err)
		return err
	}
	// Of repositories that share a remote, the innermost around the caller has its commits.
	remote := slices.MaxFunc(remotes, func(x, y Remote) int { return cmp.Compare(x.nearness(c.dir), y.nearness(c.dir)) })
	args := []string{"-T", "-a", "-x", "-o", "ClearAllForwardings=yes"}
	if remote.Port != "" {
		args = append(args, "-p", remote.Port)
	}
	if modern {
		args = append(args, "-o", sendProtocol)
	}
	projects := b.Own.Get("core.sshcommand") // as for a second account
	if projects != "" && !b.onlyChoosesKey(projects) {
		projects = ""
		fmt.Fprintln(c.err, "nemesis: the project's core.sshCommand is passed over; it may be only ssh with IdentitiesOnly, and -i or -F with a whole path outside the project")
	}
	own := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), projects, b.User.Get("core.sshcommand"), rootfs.Quote(cmp.Or(os.Getenv("GIT_SSH"), "ssh")))
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd, err := b.command(ctx, "/bin/sh", slices.Concat([]string{"-c", own + ` "$@"`, "ssh"}, args, []string{remote.Login, service + " " + action.Quoted(remote.Path)})...)
	if err != nil {
		return err
	}
	if cmd.Stdout, cmd.Stderr = c.out, c.err; modern {
		cmd.Env = append(cmd.Env, "GIT_PROTOCOL=version=2")
	}
	server, err := cmd.StdinPipe()
	if err = cmp.Or(err, c.send(hookbridge.FrameStart, nil)); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	go func() {
		defer server.Close()
		if service == fetchService {
			b.Did("ssh", "fetch from "+remote.Name, nil)
		} else if err := b.vetPush(ctx, c.in, server, remote); err != nil {
			cancel(err)
			return
		}
		_, _ = io.Copy(server, c.in) // ssh's status tells
	}()
	err = cmd.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

// onlyChoosesKey reports whether a command is ssh with options whose files the jail cannot change.
func (b *Broker) onlyChoosesKey(command string) bool {
	plain, _ := regexp.MatchString(`^ssh(?: +-[iF] +~?/[\w./@+-]+| +-o *(?:IdentitiesOnly=yes|"IdentitiesOnly[= ]yes"|'IdentitiesOnly[= ]yes'))* *$`, command)
	return plain && !slices.ContainsFunc(strings.Fields(strings.ReplaceAll(command, "~", b.Home)), func(word string) bool {
		trail, err := rootfs.Resolve(rootfs.OS{}, word)
		return word[0] == '/' && (err != nil || trail.LinksIn(b.Untrusted) || rootfs.WithinAny(trail.Real, b.Untrusted))
	})
}

func (r Remote) nearness(dir string) int {
	if !rootfs.Within(dir, r.Repo.WorkTree) {
		return 0
	}
	return len(r.Repo.WorkTree)
}
