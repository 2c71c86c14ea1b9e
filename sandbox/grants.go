package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/sandbox/egress"
)

// GrantKinds are what `nemesis allow` takes.
var GrantKinds = []string{"host", "port", "read", "write"}

// Grant is remembered for one project.
type Grant struct {
	Kind  string `json:"kind"`
	Value string `json:"value"`
	// Real is where a path led when it was granted. An agent may have replaced a link in it since.
	Real string `json:"real,omitempty"`
}

// IsPath is false of hosts and ports.
func (g Grant) IsPath() bool { return g.Kind == "read" || g.Kind == "write" }

func (g Grant) egress() (egress.Grant, error) {
	if g.Kind == "port" {
		port, err := egress.ParsePort(g.Value)
		return egress.Grant{Host: egress.Loopback, Port: port}, err
	}
	return egress.ParseGrant(g.Value)
}

type grantFile struct {
	Version int     `json:"version"`
	Grants  []Grant `json:"grants"`
}

const grantVersion = 1

func (p place) grantPath() string { return filepath.Join(p.projectState(), "grants.json") }

func (p place) grants() ([]Grant, error) {
	content, err := os.ReadFile(p.grantPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var file grantFile
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	switch {
	case file.Version > grantVersion:
		return nil, fmt.Errorf("%s is from a newer nemesis; upgrade this one", p.grantPath())
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read (%w); remove it, and give the grants again", p.grantPath(), err)
	}
	return file.Grants, nil
}

// hostsOf passes over a grant that is not valid, and so allows nothing for it.
func hostsOf(grants []Grant) (allowed egress.Allowlist) {
	for _, g := range grants {
		if grant, err := g.egress(); err == nil && !g.IsPath() {
			allowed = append(allowed, grant)
		}
	}
	return allowed
}

// withPaths adds the remembered paths that still lead where they did.
func (p place) withPaths(o Options, grants []Grant) Options {
	for _, g := range grants {
		if !g.IsPath() {
			continue
		}
		switch leadsTo, _, err := p.resolveGrant(g.Value); {
		case err != nil:
			o.notice("the grant of %q is passed over: %v", g.Value, err)
		case leadsTo != g.Real:
			o.warn("the grant of %q is passed over, since it now leads to %q; if that is right, give it again", g.Value, leadsTo)
		case g.Kind == "read":
			o.Read = append(slices.Clip(o.Read), g.Value)
		default:
			o.Write = append(slices.Clip(o.Write), g.Value)
		}
	}
	return o
}

// Grants lists those of the project around the current folder.
func Grants() ([]Grant, error) {
	p, err := locate()
	if err != nil {
		return nil, err
	}
	return p.grants()
}

// canonical checks a grant as a flag of `nemesis shell` would be.
func (p place) canonical(g Grant, removing bool) (Grant, error) {
	if !g.IsPath() {
		grant, err := g.egress()
		if g.Kind, g.Value = "host", grant.String(); grant.Host == egress.Loopback && grant.Port != 0 {
			g.Kind, g.Value = "port", strconv.Itoa(int(grant.Port))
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
	Grants  []Grant
	// Running counts the jails that have taken the change, and Problems are those that could not.
	Running  int
	Problems []error
}

// ChangeGrants adds or removes grants of the project around the current folder: all, or none.
func ChangeGrants(ctx context.Context, grants []Grant, remove bool) (Changed, error) {
	p, err := locate()
	if err == nil {
		err = os.MkdirAll(p.projectState(), 0o700)
	}
	if err != nil {
		return Changed{}, err
	}
	unlock, err := policy.Lock(ctx, p.grantPath()+".lock")
	if err != nil {
		return Changed{}, err
	}
	defer unlock()
	kept, err := p.grants()
	if err != nil {
		return Changed{}, err
	}
	changed := Changed{Project: p.project}
	for _, given := range grants {
		g, err := p.canonical(given, remove)
		if err != nil {
			return Changed{}, err
		}
		before := len(kept)
		kept = slices.DeleteFunc(kept, func(old Grant) bool { return old.Kind == g.Kind && old.Value == g.Value })
		if changed.Grants = append(changed.Grants, g); !remove {
			kept = append(kept, g)
		} else if len(kept) == before {
			return Changed{}, fmt.Errorf("this project has no grant of %s %s; see `nemesis allow --list`", g.Kind, g.Value)
		}
	}
	content, _ := json.MarshalIndent(grantFile{grantVersion, kept}, "", "  ") // plain values always encode
	if err := policy.SaveFile(p.grantPath(), append(content, '\n')); err != nil {
		return Changed{}, err
	}
	changed.Running, changed.Problems = p.ringJails()
	return changed, nil
}
