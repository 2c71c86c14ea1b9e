package rootfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
)

// Request is what a session wants to see. Paths are absolute.
type Request struct {
	UID int
	// Home is the user's home as $HOME spells it. PrivateHome takes its place.
	Home, PrivateHome string
	Project           string
	// Read and Write are the user's grants. They must exist.
	Read, Write []string
	// Tools comes from [Toolchains].
	Tools Plan
	// Own are further steps: generated files, sockets, the bridge.
	Own Plan
	// Hidden are real host paths that no mount may show, unless a grant names
	// them or something in them.
	Hidden []string
	// Sealed are real host paths that no mount may show at all.
	Sealed []string
}

// Build returns the steps that assemble the jail's root.
func Build(host Host, req Request) (Plan, error) {
	home, err := Resolve(host, req.Home)
	if errors.Is(err, fs.ErrNotExist) {
		home, err = Trail{Real: filepath.Clean(req.Home)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("home folder: %w", err)
	}
	steps := append(privateSystem(req.UID), Mount{Kind: Private, Path: home.Real, Source: req.PrivateHome})
	steps = append(steps, home.Links...)
	for _, path := range systemPaths {
		if trail, err := Resolve(host, path); err == nil {
			steps = append(steps, trail.steps(ReadOnly)...)
		}
	}

	var granted, writable []string
	for i, path := range slices.Concat([]string{req.Project}, req.Write, req.Read) {
		kind := Writable
		if i > len(req.Write) {
			kind = ReadOnly
		}
		trail, err := Resolve(host, path)
		if err == nil {
			err = Shareable(trail.Real, home.Real, req.Sealed)
		}
		if err != nil {
			return nil, err
		}
		if trail.Mode&fs.ModeDevice != 0 {
			kind = Device
		}
		// A link that the agent could have planted does not speak for the user.
		if !trail.LinksIn(writable) {
			granted = append(granted, trail.Real)
		} else if WithinAny(trail.Real, req.Hidden) {
			return nil, fmt.Errorf("%s is a link to %s, which holds secrets; grant that path itself if you mean it", path, trail.Real)
		}
		if kind == Writable {
			writable = append(writable, trail.Real)
		}
		if kind != ReadOnly || !WithinAny(trail.Real, writable) {
			steps = append(steps, trail.steps(kind)...)
		}
	}

	hidden := slices.DeleteFunc(slices.Clone(req.Hidden), func(path string) bool { return slices.Contains(granted, path) })
	for _, m := range req.Tools {
		if !WithinAny(m.Path, writable) && !WithinAny(m.Path, hidden) && !WithinAny(m.Path, req.Sealed) {
			steps = append(steps, m)
		}
	}
	steps = append(steps, req.Own...)
	etc, err := mirrorEtc(host, "/etc", slices.DeleteFunc(slices.Clone(steps), func(m Mount) bool {
		return m.Kind == Link || !Within(m.Path, "/etc")
	}))
	if err != nil {
		return nil, err
	}
	steps = append(steps, etc...)
	return arrange(append(steps, masks(steps, hidden, req.Sealed)...)), nil
}

// Shareable says why a real host path can be neither a project nor a grant.
func Shareable(path, home string, sealed []string) error {
	switch {
	case path == "/":
		return errors.New("/ is the whole machine; use a project's folder")
	case Within(home, path):
		return fmt.Errorf("%s holds your whole home folder; use a folder inside your home", path)
	case slices.Contains(reservedPaths, path), WithinAny(path, []string{"/proc", "/sys", "/dev/pts", OwnDir, hostEtc}):
		return fmt.Errorf("the jail has its own %s; use a project's folder", path)
	case WithinAny(path, sealed):
		return fmt.Errorf("%s belongs to nemesis, and no jail may see it; use another folder", path)
	}
	return nil
}

func (t Trail) steps(kind Kind) Plan {
	return append(slices.Clone(t.Links), Mount{Kind: kind, Path: t.Real, Source: t.Real})
}

// masks hides the given host paths wherever a step would show them.
func masks(steps Plan, hidden, sealed []string) Plan {
	var plan Plan
	for _, m := range steps {
		if m.Kind != ReadOnly && m.Kind != Writable {
			continue
		}
		for i, path := range slices.Concat(hidden, sealed) {
			// Beside a grant of something in it, a hidden path stays hidden.
			if Within(path, m.Source) && (i < len(hidden) || path != m.Source) {
				plan = append(plan, Mount{Kind: Hide, Path: m.Path + path[len(m.Source):], Content: secretNote(path)})
			}
		}
	}
	return plan
}

// arrange orders steps, drops those that an earlier one makes needless, and
// works out which need a mount point.
func arrange(steps Plan) Plan {
	steps.sort()
	var plan Plan
	for _, m := range steps {
		under, mounted := plan.top(m.Path)
		usersOwn := mounted && (under.Kind == ReadOnly || under.Kind == Writable || under.Kind == Device)
		sameFiles := usersOwn && m.Source == under.Source+m.Path[len(under.Path):]
		repeated := len(plan) > 0 && plan[len(plan)-1].Path == m.Path
		switch {
		case m.Kind == Hide && !usersOwn:
			continue
		case m.Kind == Link && (usersOwn || repeated):
			continue
		case sameFiles && (m.Kind == under.Kind || m.Kind == ReadOnly && under.Kind == Writable):
			continue
		}
		m.Create = !usersOwn
		plan = append(plan, m)
	}
	return plan
}
