package shell

import (
	"path"
	"strings"
)

func download(*shell, call) string { return downloaded }

func curl(s *shell, c call) string {
	in := usage{valued: "o A b c C d D e E F H K m r T u w x X y Y z output header data request user url"}.parse(c.args)
	if file, given := in.value("o", "output"); given {
		return s.save(file)
	}
	if in.has("O", "remote-name") {
		return s.saveByName(in.operands)
	}
	return downloaded
}

func wget(s *shell, c call) string {
	in := usage{valued: "O o P T t U e output-document directory-prefix header"}.parse(c.args)
	if file, given := in.value("O", "output-document"); given {
		return s.save(file)
	}
	if dir, given := in.value("P", "directory-prefix"); given {
		s = s.subshell()
		s.dir = s.path(dir)
	}
	return s.saveByName(in.operands)
}

// save returns what is left for standard output.
func (s *shell) save(file string) string {
	if file == "-" || file == "/dev/stdout" {
		return downloaded
	}
	s.write(file, downloaded, false)
	return ""
}

func (s *shell) saveByName(urls []string) string {
	for _, url := range urls {
		url, _, _ = strings.Cut(url, "?")
		s.write(path.Base(url), downloaded, false)
	}
	return ""
}
