package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// pathCall evaluates the functions that build paths and read variables.
func (r *codeRun) pathCall(c syntax.Call, first string) (value string, understood bool) {
	switch {
	case c.Name == "getenv", among("get fetch", c.Name) && isEnvironment(c.Object):
		return r.Get(first).String(), true
	case among("home homedir", c.Name):
		return r.Home, true
	case among("getcwd cwd pwd", c.Name):
		return r.dir, true
	case among("mkdtemp mkdtempSync mktmpdir gettempdir tmpdir TemporaryDirectory", c.Name):
		return strings.TrimSpace(makeTemp(r.shell, call{})), true
	case among("expanduser expand_path", c.Name):
		if len(c.Args) == 0 {
			first = c.Receiver
		}
		if rest, inHome := strings.CutPrefix(first, "~"); inHome {
			return r.Home + rest, true
		}
		return first, true
	case among("Path Pathname abspath realpath resolve", c.Name) && len(c.Args) > 0 && c.Object != "Promise" && c.Object != "dns", c.Name == "join" && (strings.Contains(strings.ToLower(c.Object), "path") || c.Object == "File"):
		return strings.Join(c.Args, "/"), true
	case among("glob iglob", c.Name) && (c.Object == "glob" || c.Object == "Dir" || c.Object == ""):
		return first, true
	case c.Name == "joinpath", c.Name == "resolve" && len(c.Args) == 0:
		return strings.Join(append([]string{c.Receiver}, c.Args...), "/"), true
	case c.Name == "userInfo":
		return r.Home, true
	case c.Name == "glob":
		return c.Receiver + "/" + first, true
	case c.Name == "rglob":
		return c.Receiver + found + first, true
	case c.Name == "iterdir":
		return c.Receiver + "/*", true
	case among("listdir readdirSync readdir", c.Name):
		return "*", true
	case c.Name == "walk" && c.Object == "os":
		return first + syntax.TupleSeparator + "*" + syntax.TupleSeparator + "**", true
	case c.Name == "chdir":
		r.enter(first)
		return unknown, true
	}
	return "", false
}

// opened starts the value of a file that is open for writing. Its path follows.
const opened = "\x01"

func (r *codeRun) fileCall(c syntax.Call, first string) (value string, understood bool) {
	// A method of a path object acts on that object.
	rest := c.Args[min(1, len(c.Args)):]
	if among("read_text read_bytes write_text write_bytes", c.Name) || len(c.Args) == 0 || c.Name == "open" && strings.Contains(c.Receiver, "/") {
		first, rest = c.Receiver, c.Args
	}
	library := strings.Contains(c.Object, "fs") || among("os shutil File FileUtils Deno Bun IO", c.Object)
	mode := strings.TrimPrefix(append(slices.Clip(rest), "")[0], "mode=")
	switch {
	case among("rmtree rm_rf rm_r remove_dir rimraf rmSync rmdirSync removeSync emptyDirSync", c.Name), library && c.Name == "rm":
		r.touch(action.Deletes, r.program, action.Recursive, first)
	case among("unlink unlinkSync rm_f", c.Name), library && among("remove delete", c.Name):
		r.touch(action.Deletes, r.program, action.Recursive.If(strings.HasSuffix(first, "/**")), first)
	case among("chmod chmodSync", c.Name):
		r.touch(action.Permits, r.program, 0, first)
	case among("writeFile writeFileSync appendFile appendFileSync write_text write_bytes writeTextFile", c.Name), library && among("write binwrite", c.Name) && c.Object != "os":
		r.save(first, strings.Join(rest[:min(1, len(rest))], "")+marksOf(rest...), strings.HasPrefix(c.Name, "append") || slices.Contains(rest, "flag=a"))
	case c.Name == "createWriteStream", c.Name == "open" && len(mode) <= len("wb+") && strings.ContainsAny(mode, "wa"):
		r.save(first, unknown+" ", strings.Contains(mode, "a"))
		return opened + first, true
	case among("write writelines puts end", c.Name) && strings.HasPrefix(c.Receiver, opened):
		r.save(c.Receiver[len(opened):], first, true)
	case among("pipe pipeline copyfileobj dump", c.Name) && slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, opened) }):
		at := slices.IndexFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, opened) })
		r.save(c.Args[at][len(opened):], cmp.Or(marksOf(append(c.Args[:at:at], c.Receiver)...), strings.Join(c.Args[:at], " ")), true)
	case among("readFile readFileSync read_text read_bytes createReadStream readTextFile", c.Name), c.Name == "open" && c.Object != "URI", library && among("read readlines binread", c.Name):
		return r.read(path.Clean(first), ""), true
	default:
		return "", false
	}
	return unknown, true
}

func (r *codeRun) save(name, content string, appending bool) {
	if name == "" {
		return
	}
	r.write(r.program, name, strings.ReplaceAll(content, environ, secret), appending)
	if strings.HasPrefix(content, downloaded) {
		r.remember(name, downloaded)
	}
}
