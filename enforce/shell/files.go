package shell

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/rootfs"
)

func remove(s *shell, c call) string {
	in := usage{}.parse(c.args)
	if c.name == "shred" {
		in = usage{valued: "n s iterations size"}.parse(c.args)
	}
	if !in.has("help", "version") {
		s.touch(action.Deletes, c.name, action.Recursive.If(c.name == "rimraf" || in.has("r", "R", "recursive")), in.operands...)
	}
	return ""
}

func tee(s *shell, c call) string {
	in := usage{}.parse(c.args)
	for _, name := range in.operands {
		s.write(c.name, name, c.stdin, in.has("a", "append"))
	}
	return c.stdin
}

func (s *shell) isFolder(name string) bool {
	full := path.Clean(s.path(name))
	if strings.HasSuffix(name, "/") || s.folders[full] {
		return true
	}
	trail, err := rootfs.Resolve(s.Files, full)
	return err == nil && trail.Mode.IsDir()
}

// copyFile also serves mv, install and ln, whose operands have the same shape.
func copyFile(s *shell, c call) string {
	in := usage{valued: "t m o g S target-directory mode owner group suffix"}.parse(c.args)
	sources := in.operands
	destination, intoFolder := in.value("t", "target-directory")
	if !intoFolder {
		if len(sources) < 2 || c.name == "install" && in.has("d") {
			return ""
		}
		sources, destination = sources[:len(sources)-1], sources[len(sources)-1]
		intoFolder = !in.has("T") && s.isFolder(destination)
	}
	for _, source := range sources {
		target := destination
		if intoFolder {
			target = strings.TrimSuffix(destination, "/") + "/" + path.Base(source)
		}
		if c.name == "mv" {
			s.touch(action.Deletes, c.name, action.Recursive|action.Moving.If(destination != "/dev/null"), source)
		}
		s.write(c.name, target, s.read(source, c.stdin), false)
		if path.Base(source) == "nemesis" && !s.isFolder(source) {
			s.copies[path.Base(target)] = true
		}
		if c.name == "mv" {
			s.noteMove(source, target)
		} else if c.name == "ln" && in.has("s", "symbolic") {
			s.noteLink(source, target)
		}
	}
	return ""
}

func dd(s *shell, c call) string {
	content, output := c.stdin, ""
	for _, arg := range c.args {
		switch key, value, _ := strings.Cut(arg, "="); key {
		case "if":
			content = s.input(value, c.stdin)
		case "of":
			output = value
		}
	}
	if output == "" {
		return content
	}
	s.write(c.name, output, content, false)
	return ""
}

func truncate(s *shell, c call) string {
	s.touch(action.Writes, c.name, action.Replacing, usage{valued: "s r size reference"}.parse(c.args).operands...)
	return ""
}

func permit(s *shell, c call) string {
	in := usage{}.parse(c.args)
	names := in.from(1)
	if in.has("reference", "x", "w", "r") { // chmod -x has its mode among the options
		names = in.operands
	}
	s.touch(action.Permits, c.name, action.Recursive.If(in.has("R", "recursive")), names...)
	return ""
}

// archive passes the taint of what it packs on to what it makes.
func archive(s *shell, c call) string {
	args := c.args
	if c.name == "tar" && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args = append([]string{"-" + args[0]}, args[1:]...)
	}
	in := usage{valued: "f C file directory exclude"}.parse(args)
	output, _ := in.value("f", "file")
	members := in.operands
	if c.name == "zip" {
		output, members = in.operand(0), in.from(1)
	} else if !in.has("c", "create") {
		if dir, _ := in.value("C", "directory"); in.has("x", "extract") && !in.has("O", "to-stdout") {
			s.touch(action.Writes, c.name, action.Recursive, cmp.Or(dir, ".")+"/"+unknown)
		}
		return derived(c.stdin)
	}
	inside := s.subshell()
	if dir, given := in.value("C", "directory"); given {
		inside.enter(dir)
	}
	var contents []string
	for _, member := range members {
		contents = append(contents, inside.read(member, ""))
	}
	if in.has("remove-files") {
		inside.touch(action.Deletes, c.name, action.Recursive|action.Moving, members...)
	}
	if output == "" || output == "-" {
		return transformed(contents...)
	}
	s.write(c.name, output, transformed(contents...), false)
	return ""
}

func unzip(s *shell, c call) string {
	if in := (usage{valued: "d P"}).parse(c.args); in.has("o") {
		dir, _ := in.value("d")
		s.touch(action.Writes, c.name, action.Recursive, cmp.Or(dir, ".")+"/"+unknown)
	}
	return unknown
}

func makeDir(s *shell, c call) string {
	for _, name := range (usage{valued: "m mode"}).parse(c.args).operands {
		s.folders[path.Clean(s.path(name))] = true
	}
	return ""
}

func makeTemp(s *shell, _ call) string {
	name := "/tmp/tmp.new" + strconv.Itoa(len(s.folders))
	s.folders[name] = true
	return name + "\n"
}

func dirname(_ *shell, c call) string {
	name := usage{}.parse(c.args).operand(0)
	if !known(name) {
		return derived(name)
	}
	return path.Dir(path.Clean(name)) + "\n"
}

func realpath(s *shell, c call) string { return s.path(usage{}.parse(c.args).operand(0)) + "\n" }

// which gives a program's name a folder, so that running the answer is understood.
func which(_ *shell, c call) string {
	return "/usr/bin/" + path.Base(usage{}.parse(c.args).operand(0)) + "\n"
}

// makeKey is ssh-keygen, which replaces a key that exists once it is told yes.
func makeKey(s *shell, c call) string {
	in := usage{valued: "a b C f F N P R t"}.parse(c.args)
	if name, given := in.value("f"); given && !in.has("l", "y", "e", "F", "R", "p", "c", "L", "Y") {
		s.touch(action.Writes, c.name, action.Replacing, name)
	}
	return unknown
}

// list yields the names that `ls | xargs rm` would get.
func list(_ *shell, c call) string {
	in := usage{}.parse(c.args)
	switch {
	case in.has("l"):
		return unknown
	case len(in.operands) == 0:
		return "*\n"
	}
	return strings.Join(in.operands, "\n") + "\n"
}
