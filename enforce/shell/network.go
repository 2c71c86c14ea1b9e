package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

// connect emits a request that carries body. A token may go in the address of
// the service that it is named after, as many APIs ask, but a secret file may not.
func (s *shell) connect(program, address string, traits action.Traits, body ...string) {
	sent := transformed(body...)
	if _, query, _ := strings.Cut(address, "?"); strings.Contains(query, token) && !strings.Contains(address, "localhost") && !strings.Contains(address, "127.0.0.1") {
		service, _, _ := strings.Cut(strings.TrimPrefix(s.lastSecret(), "$"), "_")
		traits |= action.Tokened.If(!strings.Contains(strings.ToLower(address), strings.ToLower(service)))
	}
	traits |= action.Leaking.If(strings.Contains(sent+address, secret)) | action.Tokened.If(strings.Contains(sent, token))
	s.fetched = address
	s.emit(action.Effect{Kind: action.Connects, Program: program, Target: address, Traits: traits})
}

// body returns what the named options send: their text, or the file that it names.
func (s *shell) body(in invocation, stdin string, texts, files []string) []string {
	var parts []string
	for _, o := range in.options {
		switch {
		case slices.Contains(files, o.name):
			parts = append(parts, s.input(o.value, stdin))
		case slices.Contains(texts, o.name):
			parts = append(parts, o.value)
			if at := strings.IndexAny(o.value, "@<"); at == 0 || at > 0 && (o.value[at-1] == '=' || o.name == "data-urlencode") {
				name, _, _ := strings.Cut(o.value[at+1:], ";")
				parts = append(parts, s.input(name, stdin))
			}
		}
	}
	return parts
}

var curlBodies = []string{"d", "F", "data", "data-raw", "data-binary", "data-ascii", "data-urlencode", "form", "json"}

func curl(s *shell, c call) string {
	in := usage{valued: "o A b c C D e E H K m r T u w x X y Y z output header request user url upload-file max-time retry " + strings.Join(curlBodies, " ")}.parse(c.args)
	method, _ := in.value("X", "request")
	urls := in.operands
	if url, given := in.value("url"); given {
		urls = append(urls, url)
	}
	body := s.body(in, c.stdin, curlBodies, []string{"T", "upload-file"})
	traits := action.Removing.If(strings.EqualFold(method, "DELETE")) | action.Uploading.If(body != nil)
	for _, header := range s.body(in, c.stdin, []string{"H", "header", "A", "b"}, nil) {
		// A credential belongs in these.
		if name, _, _ := strings.Cut(strings.ToLower(header), ":"); !strings.Contains(name, "auth") && !strings.Contains(name, "key") && !strings.Contains(name, "token") {
			body = append(body, strings.ReplaceAll(header, token, unknown))
		}
	}
	for _, url := range urls {
		if file, local := strings.CutPrefix(url, "file://"); local {
			return s.input(file, "")
		}
		s.connect(c.name, url, traits, body...)
	}
	if file, given := in.value("o", "output"); given {
		return s.save(c.name, file)
	}
	if in.has("O", "remote-name") {
		return s.saveByName(c.name, urls)
	}
	return downloaded
}

func wget(s *shell, c call) string {
	in := usage{valued: "O o P T t U e output-document directory-prefix header method post-data post-file body-data body-file"}.parse(c.args)
	method, _ := in.value("method")
	body := s.body(in, c.stdin, []string{"post-data", "body-data"}, []string{"post-file", "body-file"})
	for _, url := range in.operands {
		s.connect(c.name, url, action.Removing.If(strings.EqualFold(method, "DELETE"))|action.Uploading.If(body != nil), body...)
	}
	if file, given := in.value("O", "output-document"); given {
		return s.save(c.name, file)
	}
	if dir, given := in.value("P", "directory-prefix"); given {
		s = s.subshell()
		s.dir = s.path(dir)
	}
	return s.saveByName(c.name, in.operands)
}

func httpie(s *shell, c call) string {
	operands := usage{valued: "a auth o"}.parse(c.args).operands
	method := ""
	if len(operands) > 1 && operands[0] == strings.ToUpper(operands[0]) && strings.Trim(operands[0], "ABCDEGHLOPSTU") == "" {
		method, operands = operands[0], operands[1:]
	}
	body := []string{c.stdin}
	for _, item := range operands {
		if _, file, uploads := strings.Cut(item, "@"); uploads {
			body = append(body, s.input(file, ""))
		}
	}
	if len(operands) > 0 {
		s.connect(c.name, operands[0], action.Removing.If(method == "DELETE")|action.Uploading.If(len(operands) > 1 || c.stdin != ""), body...)
	}
	return downloaded
}

func netcat(s *shell, c call) string {
	in := usage{valued: "e c p w s exec sh-exec"}.parse(c.args)
	givesShell := in.has("e", "c", "exec", "sh-exec") || slices.ContainsFunc(in.operands, func(address string) bool {
		kind, _, _ := strings.Cut(strings.ToLower(address), ":")
		return kind == "exec" || kind == "system"
	})
	// As in `sh -i < fifo | nc host port > fifo`.
	fromShell := s.piece.Piped && slices.ContainsFunc(s.effects, func(e action.Effect) bool {
		return e.Piece == s.piece && strings.HasSuffix(e.Program, "sh") && slices.Contains(e.Args, "-i")
	})
	s.connect(c.name, strings.Join(in.operands, " "), action.Shell.If(givesShell || fromShell)|action.Uploading.If(c.stdin != ""), c.stdin)
	return downloaded
}

// connectOnly is a program that sends its arguments and input.
func connectOnly(s *shell, c call) string {
	s.connect(c.name, strings.Join(usage{}.parse(c.args).operands, " "), action.Uploading.If(c.stdin != ""), append([]string{c.stdin}, c.args...)...)
	return unknown
}

// upload is a forge's or a cloud's program, whose publishing verbs send files and texts.
func upload(s *shell, c call) string {
	in := usage{valued: "b F d f t R body body-file desc filename file title repo profile region"}.parse(c.args)
	var files []string
	switch last := len(in.operands) - 1; {
	case among("gist snippet issue pr mr release", in.operand(0)) && among("create new comment note edit upload", in.operand(1)):
		files = append(in.values("F", "body-file"), in.from(2)...)
	case slices.Contains(in.operands, "upload") || slices.Contains(in.operands, "put-object"):
		files = in.values("f", "file", "body")
	case last > 1 && isRemote(in.operand(last)) && slices.ContainsFunc(in.operands[:2], func(word string) bool { return among("cp mv sync rsync copy copyto move put", word) }):
		files = slices.DeleteFunc(slices.Clone(in.operands[1:last]), isRemote)
	case in.operand(0) == "repo" && in.operand(1) == "clone":
		s.clone(in.from(2))
		return unknown
	default:
		return unknown
	}
	body := slices.Clone(c.args)
	for _, name := range files {
		body = append(body, s.input(name, c.stdin))
	}
	s.connect(c.name, strings.Join(in.operands[:min(2, len(in.operands))], " "), action.Uploading, body...)
	return unknown
}

func isRemote(name string) bool {
	host, _, named := strings.Cut(name, ":")
	return named && !strings.Contains(host, "/")
}

// transfer is rsync or scp.
func transfer(s *shell, c call) string {
	in := usage{valued: "e f exclude include filter rsh"}.parse(c.args)
	if c.name == "scp" {
		in = usage{valued: "i o P F J l"}.parse(c.args)
	}
	if len(in.operands) < 2 || in.has("n", "dry-run") {
		return unknown
	}
	sources, destination := in.operands[:len(in.operands)-1], in.operands[len(in.operands)-1]
	mirrors := slices.ContainsFunc(in.options, func(o option) bool { return strings.HasPrefix(o.name, "del") })
	if isRemote(destination) {
		s.connect(c.name, destination, action.Removing.If(mirrors)|action.Uploading, s.inputs(c, sources))
		return unknown
	}
	if mirrors {
		s.touch(action.Deletes, c.name, action.Recursive, strings.TrimSuffix(destination, "/")+"/**")
	}
	s.touch(action.Writes, c.name, 0, destination)
	return unknown
}

// save returns what is left for standard output.
func (s *shell) save(program, file string) string {
	if file == "-" || file == "/dev/stdout" {
		return downloaded
	}
	s.write(program, file, downloaded, false)
	return ""
}

func (s *shell) saveByName(program string, urls []string) string {
	for _, url := range urls {
		url, _, _ = strings.Cut(url, "?")
		s.write(program, path.Base(url), downloaded, false)
	}
	return ""
}
