package ruleset

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Names are the rules that hold at any depth.
type Names struct {
	// Frozen are slash-separated, and InGit are the names that are frozen in a git folder.
	Frozen, InGit []string
	// Installed are folders in which nothing is frozen or secret. In Vendored ones, nothing is frozen.
	Installed, Vendored []string
	// Secrets, and the Examples that are exceptions to them, have at most one * each.
	Secrets, Examples []string
}

// Policy is what to enforce. Its paths are real, though they need not exist.
type Policy struct {
	Names
	// Seed keeps a jail from finding names with the same hash. It must not change in a session.
	Seed uint64
	// Roots are the folders that rules hold in, and every mount point in them.
	Roots []Marked
	// Programs are refused wherever they are.
	Programs []Marked
	// FrozenPaths cannot be changed. Writable ones can be, whatever their last name.
	// In Exempt ones no pattern freezes anything, and in Readable ones nothing is secret.
	FrozenPaths, Writable, Exempt, Readable []string
	// Aliases gives the name of a link that leads to a folder.
	Aliases map[string]string
}

// Marked is a file or folder that the kernel knows by its inode.
type Marked struct {
	Path string
	// Number comes back in a [Denial]. 0 is the canary's.
	Number uint32
	// Name is what a mount point is called in its own filesystem.
	Name string
	// Public marks a root in which nothing is secret, and Free one in which no rule holds.
	Public, Free bool
}

// CanaryName is what the canary, a memory file, is made with.
const CanaryName = "nemesis-canary"

// The names and states that places.h knows.
const (
	anyName = 0
	start   = 1
)

type compiler struct {
	Files
	steps map[Edge]*Place
}

// Compile returns marks for the canary, the roots and the programs, in that order.
func Compile(p Policy) (Files, error) {
	c := &compiler{steps: map[Edge]*Place{}}
	c.Tables.Seed = p.Seed
	err := c.addNames(p.Names)
	c.Tables.note("memfd:"+CanaryName, alone)
	c.Marks = []Mark{{Place: Place{Flags: root | frozen}}}

	// Every path is a branch of one tree, which each root joins at its own path.
	for _, file := range p.FrozenPaths {
		c.anchor(file, leads).Flags |= frozen
		if slices.ContainsFunc(p.Roots, func(root Marked) bool { return root.Path == path.Dir(file) }) {
			file = "/" + path.Base(file) // or the project's name would be a parent of every path
		}
		c.notePath(file)
	}
	for _, file := range p.Writable {
		c.anchor(file, 0).Flags |= granted
	}
	for _, file := range p.Exempt {
		c.anchor(file, 0).Flags |= exempt
	}
	for _, file := range p.Readable {
		c.anchor(file, 0).Flags |= readable
	}
	for folder, name := range p.Aliases {
		if step := c.steps[Edge{start, c.Tables.hash(name)}]; step != nil && step.Floating != 0 {
			c.anchor(folder, leads).Floating = step.Floating
			c.noteParent(path.Base(folder))
		}
	}
	for _, folder := range p.Roots {
		place := c.rootPlace(folder)
		c.Marks = append(c.Marks, Mark{Place: place, Number: folder.Number})
		if name := cmp.Or(folder.Name, path.Base(folder.Path)); place.Flags&frozen != 0 {
			c.Tables.note(name, alone)
		} else if place.Floating != 0 {
			c.noteParent(name)
		}
	}
	for _, file := range p.Programs {
		c.Marks, c.Tables.RefusesPrograms = append(c.Marks, Mark{Place: Place{Flags: program}, Number: file.Number}), 1
	}
	for edge, place := range c.steps {
		c.Steps = append(c.Steps, Step{edge, *place})
	}
	if len(c.Steps) > MaxSteps || len(c.Marks) > MaxMarks {
		err = fmt.Errorf("the kernel's programs take %d protected paths, and %d writable folders, mounts and refused programs", MaxSteps, MaxMarks-1)
	}
	return c.Files, err
}

// noteParent is for a folder that stands in for any parent.
func (c *compiler) noteParent(name string) {
	c.Tables.note(name, asParent)
	c.Tables.note(name, asGitParent)
}

func (c *compiler) notePath(file string) {
	if parent := path.Base(path.Dir(file)); parent == "/" {
		c.Tables.note(path.Base(file), alone)
	} else {
		c.Tables.note(parent, asParent)
		c.Tables.note(path.Base(file), asChild)
	}
}

func (c *compiler) step(from, name uint32) *Place {
	edge := Edge{from, name}
	if c.steps[edge] == nil {
		c.steps[edge] = &Place{}
	}
	return c.steps[edge]
}

// state names what follows an edge, the same in every compilation, so that maps can be updated in place.
func (c *compiler) state(from, name uint32) uint32 {
	return uint32(mix(mix(c.Tables.Seed, uint64(from)), uint64(name))) | 2
}

func (c *compiler) addNames(names Names) (err error) {
	hash := c.Tables.hash
	for _, pattern := range names.Frozen {
		parts := strings.Split(pattern, "/")
		c.notePath("/" + pattern)
		place := c.step(start, hash(parts[0]))
		for from, i := uint32(start), 1; i < len(parts); i++ {
			place.Floating = c.state(from, hash(parts[i-1]))
			from, place = place.Floating, c.step(place.Floating, hash(parts[i]))
		}
		place.Flags |= frozen
	}
	for _, name := range names.Installed {
		c.step(start, hash(name)).Flags |= readable | exempt
	}

	for _, name := range names.Vendored {
		c.step(start, hash(name)).Flags |= exempt
	}
	c.addGit(names.InGit)
	for i, pattern := range slices.Concat(names.Examples, names.Secrets) {
		err = errors.Join(err, c.Tables.addPattern(pattern, i >= len(names.Examples)))
	}
	return err
}

func (c *compiler) addGit(frozenNames []string) {
	hash := c.Tables.hash
	inGit := c.state(start, hash(".git"))
	inModule := c.state(inGit, anyName)
	c.Tables.note(".git", asGitParent)
	// A branch may be called api_key or opencode.json.
	*c.step(start, hash(".git")) = Place{Floating: inGit, Flags: readable | exempt | gitFolder | topOfRepository}
	for _, folder := range []uint32{inGit, inModule} {
		for _, name := range frozenNames {
			c.Tables.note(name, asGitChild)
			c.step(folder, hash(name)).Flags |= frozen
		}
		for name, each := range map[string]uint32{"worktrees": inGit, "modules": inModule} {
			c.Tables.note(name, asGitChild)
			holder := c.state(inGit, hash(name))
			c.step(folder, hash(name)).Floating = holder
			*c.step(holder, anyName) = Place{Floating: each, Flags: gitFolder}
		}
	}
	// A submodule's name may have slashes, so any folder in one may be the real one, but for those where a branch may be called config.
	*c.step(inModule, anyName) = Place{Floating: inModule, Flags: gitFolder | loose}
	for _, name := range []string{"refs", "logs", "objects"} {
		c.step(inModule, hash(name))
	}
}

// treeTop is the state for /.
const treeTop = 4

// anchor returns the step that ends a path, after adding those that lead there, with flags.
func (c *compiler) anchor(file string, flags uint32) *Place {
	from := uint32(treeTop)
	if dir := path.Dir(file); dir != "/" {
		parent := c.anchor(dir, flags)
		parent.Anchored, parent.Flags = c.state(treeTop, c.pathHash(dir)), parent.Flags|flags
		from = parent.Anchored
	}
	return c.step(from, c.Tables.hash(path.Base(file)))
}

func (c *compiler) pathHash(file string) (hash uint32) {
	for name := range strings.SplitSeq(file, "/") {
		hash = c.state(hash, c.Tables.hash(name))
	}
	return hash
}

// rootPlace is where the automaton starts in a folder. Of the patterns, only
// its own name counts: a project may well lie in some .devcontainer or node_modules.
func (c *compiler) rootPlace(folder Marked) Place {
	place := Place{Flags: root}
	if folder.Free {
		return Place{Flags: root | readable | exempt}
	}
	if folder.Public {
		place.Flags |= readable
	}
	if step := c.steps[Edge{start, c.Tables.hash(path.Base(folder.Path))}]; step != nil {
		place.Floating, place.Flags = step.Floating, place.Flags|step.Flags&(frozen|readable|exempt)
	}
	from := uint32(treeTop)
	var alias uint32
	for name := range strings.SplitSeq(folder.Path[1:], "/") {
		step := c.steps[Edge{from, c.Tables.hash(name)}]
		if step == nil {
			return place
		}
		if from, alias, place.Flags = step.Anchored, step.Floating, place.Flags|step.Flags&(frozen|readable|exempt); step.Flags&granted != 0 {
			place.Flags &^= frozen
		}
	}
	place.Anchored, place.Floating = from, cmp.Or(alias, place.Floating)
	return place
}
