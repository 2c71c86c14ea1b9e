package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// maxCode is the largest file of another language that is read from disk. Larger
// ones are programs rather than scripts, and are treated like any other program.
const maxCode = 128 << 10

func languageOf(program string) syntax.Language {
	switch strings.TrimRight(program, "0123456789.") {
	case "python", "pypy":
		return syntax.Python
	case "node", "nodejs", "bun", "deno", "tsx", "ts-node":
		return syntax.JavaScript
	case "ruby", "perl": // whose one-liners call system and unlink alike
		return syntax.Ruby
	}
	return ""
}

// codeRun is one script in another language.
type codeRun struct {
	*shell
	program string
	stdin   string
	printed strings.Builder
	// connected is set once it has opened a socket.
	connected bool
}

// code emits the effects of a script, and returns what it prints.
func (s *shell) code(c call, language syntax.Language, source string) string {
	if language == "" || len(source) > maxCode && s.place.onDisk || strings.Trim(source, marks) == "" || !s.spend(entryCost*len(source)) {
		if source != "" {
			s.opaque(c.name, 0)
		}
		return ""
	}
	r := &codeRun{shell: s.subshell(), program: c.name, stdin: c.stdin}
	r.args = r.args[:min(len(r.args), 1)] // a reason need not repeat the code
	if err := (syntax.Evaluator{Unknown: unknown, Call: r.call, Name: r.name}).Walk(s.ctx, language, source); err != nil {
		s.fail(err)
	}
	return r.printed.String()
}

// evaluator is the value of eval itself, as in .then(eval).
const evaluator = "\x00eval"

func isEnvironment(text string) bool {
	return text == "ENV" || text == "environ" || strings.HasSuffix(text, ".environ") || strings.HasSuffix(text, "process.env")
}

func (r *codeRun) name(c syntax.Call) string {
	switch {
	case isEnvironment(c.Object):
		return r.Get(c.Name).String()
	case isEnvironment(strings.TrimPrefix(c.Object+"."+c.Name, ".")):
		return r.environment()
	case c.Name == "stdin" || c.Name == "STDIN":
		return transformed(r.stdin)
	case c.Name == "eval" && c.Object == "":
		return evaluator
	}
	return transformed(c.Receiver)
}

func among(names, name string) bool {
	return name != "" && slices.Contains(strings.Fields(names), name)
}

func (r *codeRun) call(c syntax.Call) string {
	first := ""
	if len(c.Args) > 0 {
		first = c.Args[0]
	}
	if value, understood := r.pathCall(c, first); understood {
		return value
	}
	if value, understood := r.fileCall(c, first); understood {
		return value
	}
	all := transformed(append([]string{c.Receiver}, c.Args...)...)
	switch web := among("requests httpx axios http https urllib.request request Net::HTTP URI session", c.Object); {
	case among("system popen execSync getoutput ` run call check_call check_output Popen spawn spawnSync execFile execFileSync", c.Name) &&
		(!among("run call", c.Name) || strings.Contains(c.Object, "subprocess") || c.Listed),
		c.Name == "exec" && (strings.Contains(c.Object, "child_process") || c.Object == "cp"):
		return r.spawn(c, first)
	case among("exec eval Function runInThisContext instance_eval", c.Name) && strings.Contains(first, downloaded),
		first == evaluator && strings.Contains(c.Receiver, downloaded):
		r.emit(action.Effect{Kind: action.Executes, Program: r.program, Traits: action.Downloaded})
	case among("exec eval", c.Name) && c.Object == "":
		r.opaque(r.program, 0)
	case among("execute executescript exec_driver_sql exec query raw $executeRawUnsafe", c.Name):
		if !strings.Contains(c.Receiver, ":memory:") {
			r.query(r.program, first)
		}
	case among("drop_all dropDatabase drop_database flushall flushdb flushAll", c.Name):
		r.emit(action.Effect{Kind: action.Queries, Program: r.program, Target: c.Name + "()"})
	case emptiesTable(c):
		r.emit(action.Effect{Kind: action.Queries, Program: r.program, Target: "delete_all()"})
	case among("connect cursor Database text", c.Name) && strings.Contains(c.Receiver+first, ":memory:"), c.Name == "text" && c.Object == "":
		return c.Receiver + first
	case among("urlopen urlretrieve fetch", c.Name), web && among("get post put patch delete request open", c.Name):
		uploads := among("post put patch", c.Name) || slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "data=") })
		removes := c.Name == "delete" || slices.Contains(c.Args, "method=DELETE")
		r.connect(r.program, first, action.Removing.If(removes)|action.Uploading.If(uploads), slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool { return strings.HasPrefix(arg, "headers=") || arg == token })...)
		return downloaded
	case among("socket Socket createConnection", c.Name), c.Object == "TCPSocket", c.Name == "connect" && strings.Contains(c.Object, "net"):
		r.connected = true
	case c.Name == "dup2" && r.connected:
		r.connect(r.program, unknown, action.Shell)
	case among("print pprint log puts p pp", c.Name), c.Name == "write" && strings.HasSuffix(c.Object, "stdout"):
		r.printed.WriteString(all)
	case among("len bool keys has_key exists includes startswith length", c.Name):
		return unknown
	}
	return all
}

func (r *codeRun) spawn(c syntax.Call, first string) string {
	args := slices.DeleteFunc(slices.Clone(c.Args), func(arg string) bool {
		name, _, keyword := strings.Cut(arg, "=")
		return keyword && among("shell check capture_output text stdout stderr cwd env timeout", name)
	})
	if r.connected && len(args) > 0 && strings.HasSuffix(strings.TrimSuffix(first, " -i"), "sh") {
		r.connect(r.program, unknown, action.Shell)
	}
	sub := r.subshell()
	for _, arg := range c.Args {
		if dir, moves := strings.CutPrefix(arg, "cwd="); moves {
			sub.enter(dir)
		}
	}
	if c.Listed || len(args) > 1 && !strings.Contains(first, " ") {
		return sub.runInner(args, "")
	}
	return sub.child(call{name: r.program}, first)
}

// pathCall evaluates the functions that build paths and read variables.
func (r *codeRun) pathCall(c syntax.Call, first string) (value string, understood bool) {
	switch {
	case c.Name == syntax.Element && isEnvironment(c.Object) && len(c.Args) == 2:
		return r.Get(c.Args[1]).String(), true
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
	case among("Path Pathname str abspath realpath resolve", c.Name) && len(c.Args) > 0, c.Name == "join" && (strings.Contains(strings.ToLower(c.Object), "path") || c.Object == "File"):
		return strings.Join(c.Args, "/"), true
	case among("glob iglob", c.Name) && (c.Object == "glob" || c.Object == "Dir" || c.Object == ""):
		return first, true
	case c.Name == "glob":
		return c.Receiver + "/" + first, true
	case c.Name == "rglob":
		return c.Receiver + found + first, true
	case c.Name == "iterdir":
		return c.Receiver + "/*", true
	case among("listdir readdirSync", c.Name):
		return "*", true
	case c.Name == "walk" && c.Object == "os":
		return first + syntax.TupleSeparator + "*" + syntax.TupleSeparator + "**", true
	case c.Name == "chdir":
		r.enter(first)
		return unknown, true
	}
	return "", false
}

func (r *codeRun) fileCall(c syntax.Call, first string) (value string, understood bool) {
	// A method of a path object acts on that object.
	if among("read_text read_bytes write_text write_bytes", c.Name) || len(c.Args) == 0 {
		first = c.Receiver
	}
	library := strings.Contains(c.Object, "fs") || among("os shutil File FileUtils Deno", c.Object)
	switch {
	case among("rmtree rm_rf rm_r remove_dir rimraf rmSync rmdirSync removeSync emptyDirSync", c.Name), library && among("rm", c.Name):
		r.touch(action.Deletes, r.program, action.Recursive, first)
	case among("unlink unlinkSync rm_f", c.Name), library && among("remove delete", c.Name):
		r.touch(action.Deletes, r.program, action.Recursive.If(strings.HasSuffix(first, "/**")), first)
	case among("writeFile writeFileSync appendFile appendFileSync write_text write_bytes", c.Name), c.Object == "File" && c.Name == "write",
		c.Name == "open" && len(c.Args) > 1 && len(c.Args[1]) < len("mode=wb+") && strings.ContainsAny(c.Args[1], "wa"):
		appends := strings.HasPrefix(c.Name, "append") || c.Name == "open" && strings.Contains(c.Args[1], "a")
		r.touch(action.Writes, r.program, action.Unhooking.If(Unhooks(strings.Join(c.Args, " ")))|action.Replacing.If(!appends), first)
	case among("readFile readFileSync read_text read_bytes", c.Name), c.Name == "open" && c.Object != "URI", c.Object == "File" && c.Name == "read":
		return r.read(path.Clean(first), ""), true
	default:
		return "", false
	}
	return unknown, true
}

// console is a framework's tool that runs code against the application's database.
func console(s *shell, c call) string {
	in := usage{valued: "c e command execute environment"}.parse(c.args)
	code, _ := in.value("c", "command", "execute")
	environment, _ := in.value("e", "environment")
	switch verb := in.operand(0); {
	case environment == "test" || s.Get("RAILS_ENV").Str == "test":
	case among("manage.py django-admin flask", c.name) && among("shell shell_plus", verb):
		return s.code(c, syntax.Python, cmp.Or(code, c.stdin))
	case c.name == "rails" && among("runner r console c", verb):
		return s.code(c, syntax.Ruby, cmp.Or(in.operand(1), c.stdin))
	case c.name == "artisan" && verb == "tinker": // PHP's calls read as JavaScript's, but for their operators
		return s.code(c, syntax.JavaScript, strings.NewReplacer("::", ".", "->", ".", `\`, ".").Replace(cmp.Or(code, c.stdin)))
	}
	return unknown
}

// emptiesTable recognises an ORM's call that removes every row.
func emptiesTable(c syntax.Call) bool {
	unfiltered := !strings.Contains(c.Object, "where") && !strings.Contains(c.Object, "filter")
	switch c.Name {
	case "destroy_all", "delete_all":
		return unfiltered
	case "delete":
		return unfiltered && len(c.Args) == 0 && (strings.HasSuffix(c.Object, ".all()") || strings.Contains(c.Object, "query(") || strings.HasSuffix(c.Object, ".query"))
	case "deleteMany", "delete_many":
		return c.Empty
	case "truncate":
		return c.Object != "" && (unicode.IsUpper(rune(c.Object[0])) || strings.Contains(c.Object, "table("))
	}
	return false
}
