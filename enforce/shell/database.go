package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// database finds SQL wherever a client takes it: options, operands, files and input.
func database(s *shell, c call) string {
	in := usage{valued: "c e f q Q i command execute query file cmd sql"}.parse(c.args)
	client := strings.TrimRight(c.name, "0123456789")
	if client == "sqlite" || client == "duckdb" {
		in = usage{}.parse(c.args)
		if file := in.operand(0); file == "" || file == ":memory:" || strings.HasPrefix(path.Clean(s.path(file)), "/tmp/") && !strings.HasPrefix(s.path(file), s.Home+"/") {
			return unknown
		}
	}
	for _, o := range in.options {
		if o.name == "f" || o.name == "file" || o.name == "i" {
			o.value, _ = s.load(o.value, c.stdin)
		}
		s.query(client, o.value)
	}
	for _, operand := range in.operands {
		if strings.Contains(operand, " ") || strings.HasPrefix(operand, ".") && !strings.Contains(operand, "/") {
			s.query(client, operand)
		}
	}
	s.query(client, c.stdin)
	return unknown
}

// store is a client whose commands are not SQL.
func store(s *shell, c call) string {
	in := usage{valued: "h p a n u eval host port pattern user"}.parse(c.args)
	code, given := in.value("eval")
	if !given {
		code = strings.Join(in.operands, " ")
	}
	for line := range strings.Lines(code + "\n" + c.stdin) {
		if line = strings.TrimSpace(line); strings.Trim(line, marks) != "" {
			s.emit(action.Effect{Kind: action.Queries, Program: c.name, Target: line})
		}
	}
	if in.has("scan") || strings.EqualFold(in.operand(0), "keys") {
		return "*\n"
	}
	return unknown
}

// query emits each statement of text. One that a transaction rolls back is a rehearsal.
func (s *shell) query(client, text string) {
	list := statements(text)
	if len(list) > 1 && strings.EqualFold(list[len(list)-1], "rollback") && client != "mysql" && client != "mariadb" &&
		!slices.ContainsFunc(list, func(statement string) bool { return strings.EqualFold(statement, "commit") }) {
		return
	}
	for _, statement := range list {
		s.emit(action.Effect{Kind: action.Queries, Program: client, Target: statement})
	}
}

// statements splits SQL at semicolons. It drops comments and the content of
// strings, so that neither can hide or fake a keyword, and folds white space.
func statements(text string) []string {
	var list []string
	var current strings.Builder
	flush := func() {
		if statement := strings.Join(strings.Fields(current.String()), " "); strings.Trim(statement, marks) != "" {
			list = append(list, statement)
		}
		current.Reset()
	}
	for text != "" {
		switch c := text[0]; {
		case c == ';':
			flush()
			text = text[1:]
		case c == '\'':
			_, text, _ = strings.Cut(text[1:], "'")
			current.WriteString("''")
		case strings.HasPrefix(text, "--"):
			_, text, _ = strings.Cut(text, "\n")
			current.WriteByte(' ')
		case strings.HasPrefix(text, "/*") && !strings.HasPrefix(text, "/*!"):
			_, text, _ = strings.Cut(text[2:], "*/")
			current.WriteByte(' ')
		case (c == '\\' || c == '.') && current.Len() < 64 && strings.TrimSpace(current.String()) == "":
			// A client's own command ends with its line.
			line, rest, _ := strings.Cut(text, "\n")
			current.WriteString(line)
			flush()
			text = rest
		default:
			current.WriteByte(c)
			text = text[1:]
		}
	}
	flush()
	return list
}
