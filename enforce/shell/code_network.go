package shell

import (
	"cmp"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// connection starts the value of a request or a socket, which is also what comes from it. Its address follows.
const connection = downloaded + "\x02"

// credentials are the options of a request that rightly hold a secret.
const credentials = "headers auth key cert ca pfx agent httpsAgent passphrase verify context proxy proxies token"

// addressOf picks the address among a call's arguments.
func addressOf(args []string) string {
	for _, arg := range args {
		if name, value, _ := strings.Cut(arg, "="); among("url uri host hostname", name) {
			return value
		}
	}
	for _, arg := range args {
		if name, _, keyword := strings.Cut(arg, "="); strings.Contains(name, ".") && (!keyword || strings.Contains(name, "/")) || !known(name) {
			return strings.TrimPrefix(arg, connection)
		}
	}
	return unknown
}

func (r *codeRun) send(address string, traits action.Traits, args []string) {
	body := slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return among(credentials, name) || arg == token || arg == address
	})
	if strings.Contains(address+strings.Join(body, ""), environ) {
		r.secrets, body = append(r.secrets, Environment), append(body, secret)
	}
	r.connect(r.program, address, traits|r.traits, body...)
}

func (r *codeRun) networkCall(c syntax.Call, _ string) (value string, understood bool) {
	library, _, _ := strings.Cut(strings.ReplaceAll(c.Object, "(", "."), ".")
	web := among("requests httpx axios http https urllib urllib2 urllib3 aiohttp request Net::HTTP URI session got superagent undici needle HTTParty Faraday", library)
	address, open := strings.CutPrefix(c.Receiver, connection)
	switch {
	case c.Name == "Request" && web:
		return addressOf(c.Args) + marksOf(c.Args[min(1, len(c.Args)):]...), true
	case open && among("connect open", c.Name) && len(c.Args) > 0:
		r.fetched = addressOf(c.Args)
	case open && among("write end send sendall sendto request puts print post", c.Name):
		if address == unknown {
			address = cmp.Or(r.fetched, unknown)
		}
		if len(c.Args) > 0 {
			r.send(address, action.Uploading, c.Args)
		}
	case among("urlopen urlretrieve fetch sendBeacon", c.Name) && (c.Object == "" || web || c.Name != "fetch"),
		web && among("get post put patch delete request open get_response post_form download", c.Name), c.Object == "" && among("axios got node-fetch", c.Name):
		address = addressOf(c.Args)
		uploads := among("post put patch post_form", c.Name) || slices.ContainsFunc(c.Args, func(arg string) bool { return strings.HasPrefix(arg, "data=") || strings.HasPrefix(arg, "body=") })
		r.send(address, action.Removing.If(c.Name == "delete" || slices.Contains(c.Args, "method=DELETE"))|action.Uploading.If(uploads), c.Args)
		if c.Name == "urlretrieve" && len(c.Args) > 1 {
			r.save(c.Args[1], downloaded, false)
		}
	case library == "dns" && (strings.HasPrefix(c.Name, "resolve") || c.Name == "lookup"), c.Name == "gethostbyname":
		r.send(addressOf(c.Args), 0, nil)
		return unknown, true
	case among("socket net tls", library) && among("socket Socket connect createConnection create_connection", c.Name), among("TCPSocket", c.Object),
		among("HTTPConnection HTTPSConnection XMLHttpRequest WebSocket", c.Name):
		address = unknown
		if c.Name != "socket" {
			address = addressOf(c.Args)
		}
		r.fetched = address
	case open && among("on once setTimeout setEncoding makefile", c.Name):
	case c.Name == "pipe" && len(c.Args) == 1 && strings.HasPrefix(c.Args[0], connection):
		r.send(c.Args[0][len(connection):], action.Uploading|action.Shell.If(c.Receiver == shellProcess), []string{c.Receiver})
	case (c.Name == "pipe" && slices.Contains(c.Args, shellProcess) && strings.Contains(c.Receiver, downloaded)) ||
		c.Name == "write" && c.Receiver == shellProcess && strings.Contains(marksOf(c.Args...), downloaded):
		r.connect(r.program, r.fetched, action.Shell)
	case among("dup2 reopen", c.Name) && strings.Contains(marksOf(c.Args...), downloaded):
		r.plumbed = true
	default:
		return "", false
	}
	return connection + address, true
}
