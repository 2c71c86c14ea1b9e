package shell

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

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

func (r *codeRun) databaseCall(c syntax.Call, first string) (value string, understood bool) {
	switch {
	case among("execute executescript exec_driver_sql exec query raw $executeRawUnsafe", c.Name):
		if !strings.Contains(c.Receiver, ":memory:") {
			r.query(r.program, first)
		}
	case among("drop_all dropDatabase drop_database flushall flushdb flushAll", c.Name):
		r.emit(action.Effect{Kind: action.Queries, Program: r.program, Target: c.Name + "()"})
	case emptiesTable(c):
		r.emit(action.Effect{Kind: action.Queries, Program: r.program, Target: "delete_all()"})
	case among("connect cursor Database text", c.Name) && strings.Contains(c.Receiver+first, ":memory:"):
		return c.Receiver + first, true
	case c.Name == "text" && (c.Object == "" || strings.HasPrefix(c.Object, "sqlalchemy")):
		return first, true
	}
	return "", false
}
