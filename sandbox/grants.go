package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/nemesis-sandbox/nemesis/enforce/approval"
	"github.com/nemesis-sandbox/nemesis/enforce/grant"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/sandbox/broker"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// GrantKinds are what `nemesis allow` takes.
var GrantKinds = []string{grant.Host, grant.Port, grant.Read, grant.Write, grant.Remote, grant.Token, grant.Access}

func egressOf(g grant.Grant) (egress.Grant, error) {
	if g.Kind == grant.Port {
		port, err := egress.ParsePort(g.Value)
		return egress.Grant{Host: egress.Loopback, Port: port}, err
	}
	return egress.ParseGrant(g.Value)
}

func (p place) book() grant.Book { return grant.Of(policy.Dirs{State: p.state}, p.project) }

// hostsOf passes over a grant that is not valid, and so allows nothing for it.
func hostsOf(grants []grant.Grant) (allowed egress.Allowlist) {
	for _, g := range grants {
		if host, err := egressOf(g); err == nil && (g.Kind == grant.Host || g.Kind == grant.Port) {
			allowed = append(allowed, host)
		}
	}
	return allowed
}

func tokensOf(grants []grant.Grant) (tokens []Token) {
	for _, g := range grants {
		if g.Kind != grant.Token {
			continue
		}
		if token, err := ParseToken(g.Value); err == nil {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

// withPaths adds the remembered paths that still lead where they did.
func (p place) withPaths(o Options, grants []grant.Grant) Options {
	for _, g := range grants {
		if !g.IsPath() {
			continue
		}
		switch leadsTo, _, err := p.resolveGrant(g.Value); {
		case err != nil:
			o.notice("the grant of %q is passed over: %v", g.Value, err)
		case leadsTo != g.Real:
			o.warn("the grant of %q is passed over, since it now leads to %q; if that is right, give it again", g.Value, leadsTo)
		case g.Kind == grant.Read:
			o.Read = append(slices.Clip(o.Read), g.Value)
		default:
			o.Write = append(slices.Clip(o.Write), g.Value)
		}
	}
	return o
}

// Grants lists those of the project around the current folder.
func Grants() ([]grant.Grant, error) {
	p, err := locate()
	if err != nil {
		return nil, err
	}
	return p.book().List()
}

// canonical checks a grant as a flag of `nemesis shell` would be.
func (p place) canonical(g grant.Grant, removing bool) (grant.Grant, error) {
	if g.Kind == grant.Action {
		return g, nil
	}
	if g.Kind == grant.Token {
		token, err := ParseToken(g.Value)
		g.Value = token.String()
		return g, err
	}
	if g.Kind == grant.Access {
		return g, CheckAccess(g.Value)
	}
	if g.Kind == grant.Remote {
		if _, isSSH := broker.ParseAddress(g.Value); !isSSH {
			return g, errors.New("give an ssh address, such as git@example.com:team/app.git; for https, allow its host")
		}
		return g, nil
	}
	if !g.IsPath() {
		host, err := egressOf(g)
		if g.Kind, g.Value = grant.Host, host.String(); host.Host == egress.Loopback && host.Port != 0 {
			g.Kind, g.Value = grant.Port, strconv.Itoa(int(host.Port))
		}
		return g, err
	}
	if g.Value == "" {
		return g, errors.New("give a path")
	}
	if g.Value = filepath.Clean(p.absolute(g.Value)); removing {
		return g, nil
	}
	var err error
	if g.Real, _, err = p.resolveGrant(g.Value); err != nil {
		err = fmt.Errorf("allow %s: %w", g.Kind, err)
	}
	return g, err
}

// Changed is the outcome of [ChangeGrants].
type Changed struct {
	Project string
	Grants  []grant.Grant
	// Running counts the jails that have taken the change, and Problems are those that could not.
	Running  int
	Problems []error
}

// ChangeGrants adds or removes grants of the project around the current folder: all, or none.
func ChangeGrants(ctx context.Context, grants []grant.Grant, remove bool) (Changed, error) {
	p, err := locate()
	if err != nil {
		return Changed{}, err
	}
	changed := Changed{Project: p.project}
	for _, given := range grants {
		g, err := p.canonical(given, remove)
		if err != nil {
			return Changed{}, err
		}
		changed.Grants = append(changed.Grants, g)
	}
	if err := p.book().Change(ctx, changed.Grants, remove); err != nil {
		return Changed{}, err
	}
	changed.Running, changed.Problems = p.book().Ring()
	desk := approval.Of(p.dirs)
	for _, r := range desk.Waiting() {
		if !remove && r.Project == p.project && slices.ContainsFunc(changed.Grants, r.Grant().Same) {
			desk.Withdraw(ctx, r.ID)
		}
	}
	return changed, nil
}
