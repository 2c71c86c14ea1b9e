package scan

import (
	"encoding/binary"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// An anchor is a literal that some part of a flow is spelled with. Code is parsed
// only where both ends of a flow have one, which spares nearly all of it.

// roles are the parts that anchors play.
type roles uint16

const (
	evaluates roles = 1 << iota
	spawns
	decodes
	connects
	secretly
	persists
	writes
	deletes
	ownFile
	dates
	// disguises are enough by themselves, and obfuscates are counted.
	disguises
	obfuscates
)

// flows lists the roles that can end a flow, with those that can start it.
var flows = [][2]roles{
	{evaluates | spawns, decodes | connects},
	{connects, secretly},
	{writes | spawns | deletes, persists},
	{deletes | spawns, ownFile},
	{evaluates | spawns | deletes | connects, dates},
	{disguises, disguises},
	{obfuscates, obfuscates},
}

// partners are the roles that r could make a flow with.
func (r roles) partners() (partners roles) {
	for _, flow := range flows {
		if r&flow[0] != 0 {
			partners |= flow[1]
		}
	}
	return partners
}

func (r roles) paired() bool { return r.partners()&r != 0 }

// anchors has the roles in each of anyLanguage.
type anchors uint64

func shiftOf(language syntax.Language) int { return 16 * slices.Index(anyLanguage, language.Family()) }

func (a anchors) of(language syntax.Language) roles { return roles(a >> shiftOf(language)) }

// In these, ' stands for any quote, +space and +line for those characters, and the _ after eval, exec and atob for
// the word's end. A literal that starts with a letter must start a word.
var spellings = map[syntax.Language]map[roles]string{
	syntax.JavaScript: {
		evaluates: `eval_ Function( runInThisContext runInNewContext runInContext vm.Script ._compile( compileFunction globalThis[ global[ window[ constructor'] constructor.constructor ).constructor(`,
		spawns:    `child_ execSync spawnSync execFile spawn( Bun.spawn`,
		decodes:   `atob_ 'base64 'hex' fromCharCode fromCodePoint inflateSync inflateRawSync gunzipSync unzipSync brotliDecompressSync createDecipher ).reverse() unescape( ;base64,`,
		connects: `fetch( fetch)( axios 'http' 'https' 'net' 'tls' 'dns' node:http node:net node:tls node:dns http.get https.get http.request https.request net.connect net.Socket
			net.createConnection XMLHttpRequest WebSocket( sendBeacon 'got' 'undici' 'node-fetch' 'request'`,
		secretly:  `process.env) process.env, process.env; process.env} process.env+space process.env+line`,
		writes:    `writeFile appendFile createWriteStream`,
		deletes:   `unlink rmSync .rm( rimraf`,
		ownFile:   `__filename`,
		dates:     `Date('20 Date(20 Date.parse('20 Date.UTC(20 getFullYear()`,
		disguises: `'ev'+ 'ev'+space 'child'+ 'child'+space`,
	},
	syntax.Python: {
		evaluates: `eval_ exec_ __builtins__ builtins, builtins.`,
		spawns:    `subprocess os.system os.popen os.exec pty.spawn __import__ system(`,
		decodes:   `b64decode urlsafe_b64decode standard_b64decode decodebytes a2b_ b32decode b85decode a85decode b16decode fromhex unhexlify decompress( codecs.decode [::-1] chr( (chr, bytes([ decrypt(`,
		connects:  `urlopen urlretrieve requests httpx aiohttp urllib3 socket.socket create_connection HTTPConnection HTTPSConnection gethostbyname`,
		secretly:  `environ) environ, environ} environ.items environ.copy environ+line`,
		writes:    `open( write_text write_bytes`,
		deletes:   `os.remove unlink rmtree`,
		ownFile:   `(__file__) argv[0])`,
		dates:     `datetime(20 date(20 .year`,
	},
	syntax.Ruby: {
		evaluates: `eval_ instance_eval class_eval`,
		spawns:    `system exec_ spawn popen Open3`,
		decodes:   `decode64 strict_decode64 urlsafe_decode64 unpack Zlib .reverse`,
		connects:  `Net::HTTP URI.open open-uri TCPSocket HTTParty Faraday`,
		secretly:  `ENV.to_ ENV.inspect`,
		writes:    `File.write File.open`,
		deletes:   `File.delete File.unlink FileUtils.rm`,
		ownFile:   `(__FILE__)`,
		dates:     `Time.new(20 Date.new(20 .year`,
	},
}

// sharedSpellings holds in every language. The names of sensitive files come from their one table.
func sharedSpellings() map[roles]string {
	shared := map[roles]string{
		decodes: `\x65\x \x6f\x \x61\x \x69\x \u0065\u \u006f\u`, connects: "curl+space wget+space /dev/tcp/",
		persists: "crontab launchctl systemctl nemesis disableAllHooks",
	}
	for digit := range 16 {
		shared[obfuscates] += fmt.Sprintf(" _0x%x", digit)
	}
	shared[obfuscates] += " +[])[ +[]]+"
	for start := 160; start < 260; start++ { // a time in seconds or milliseconds
		shared[dates] += fmt.Sprintf(" >%d+digits >+space%d+digits", start, start)
	}
	for _, base := range []policy.Base{policy.InProject, policy.InHome, policy.InRoot, policy.InGitDir} {
		for row := range policy.Rows(base) {
			role := map[policy.Class]roles{policy.Secret: secretly, policy.HostRun: persists}[row.Class]
			for _, pattern := range row.Patterns {
				first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(pattern, ".config/"), ".local/share/"), "/")
				switch {
				case strings.ContainsAny(first, "* "), row.Holding != nil && base != policy.InProject:
				case base == policy.InGitDir:
					shared[role] += " .git/" + first + " .git',"
				case base == policy.InRoot || first == "Library":
					shared[role] += " " + strings.Fields(pattern)[0][:strings.IndexAny(strings.Fields(pattern)[0]+"*", "*")]
				case strings.HasPrefix(pattern, ".config/") || strings.HasPrefix(pattern, ".local/"):
					shared[role] += " config/" + first + " share/" + first + " '" + path.Base(first) + "',"
				default:
					shared[role] += " '" + first + " /" + first
				}
			}
		}
	}
	return shared
}

type anchor struct {
	text    string
	anchors anchors
	// skip is where in text the four bytes are by which it is found.
	skip int
	// wordEnd is set if no letter may follow, and digits if a long number must.
	wordEnd, digits bool
}

// anchorTable finds anchors by four of their bytes. The filter spends a byte on each bit, which is quicker to test.
type anchorTable struct {
	filter  [1 << filterBits]byte
	buckets map[uint32][]anchor
}

const filterBits = 17

func slotOf(four uint32) uint32 { return four * 0x9e3779b1 >> (32 - filterBits) }

func (t *anchorTable) admits(four uint32) byte { return t.filter[slotOf(four)] }

// frequent has the runs of four bytes that would make poor keys.
const frequent = `const constructor process. window global function Function from create write request config/ .config subprocess import builtin class_eval instance
	standard strict Date compile child 'https "https http. system send run decompress decodeb unlink open node: .year ).con .code share/ environ FileUtils`

var table = sync.OnceValue(func() *anchorTable {
	t := &anchorTable{buckets: map[uint32][]anchor{}}
	shared := sharedSpellings()
	for _, language := range anyLanguage {
		for _, set := range []map[roles]string{spellings[language], shared} {
			for role, words := range set {
				for word := range strings.FieldsSeq(words) {
					t.add(word, anchors(role)<<shiftOf(language))
				}
			}
		}
	}
	return t
})

func (t *anchorTable) add(word string, of anchors) {
	a := anchor{anchors: of}
	word, a.digits = strings.CutSuffix(word, "+digits")
	if word == "eval_" || word == "exec_" || word == "atob_" {
		word, a.wordEnd = word[:len(word)-1], true
	}
	word = strings.NewReplacer("+space", " ", "+line", "\n").Replace(word)
	for _, quote := range []string{"'", `"`, "`"} {
		a.text = strings.ReplaceAll(word, "'", quote)
		for a.skip = 0; a.skip+4 < len(a.text) && strings.Contains(frequent, a.text[a.skip:a.skip+4]); {
			a.skip++
		}
		four := fourOf([]byte(a.text[a.skip:]))
		t.filter[slotOf(four)] = 1
		if at := slices.IndexFunc(t.buckets[four], func(other anchor) bool { return other.text == a.text && other.wordEnd == a.wordEnd }); at >= 0 {
			t.buckets[four][at].anchors |= of
		} else {
			t.buckets[four] = append(t.buckets[four], a)
		}
	}
}

func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// eachAnchor visits the anchors of a text, nearly in order.
func eachAnchor(text []byte, visit func(at int, found anchors)) {
	t := table()
	for block := t.skip(text, 0); block < len(text); block = t.skip(text, block+stride) {
		for at := block; at < block+stride && at+4 <= len(text); at++ {
			if four := fourOf(text[at:]); t.admits(four) != 0 {
				for i, bucket := 0, t.buckets[four]; i < len(bucket); i++ {
					if a := &bucket[i]; a.isAt(text, at-a.skip) {
						visit(at-a.skip, a.anchors)
					}
				}
			}
		}
	}
}

// stride is how many places are tested at once.
const stride = 8

func fourOf(text []byte) uint32 { return binary.LittleEndian.Uint32(text) }

// skip returns the first multiple of stride, from at on, near which an anchor may be.
func (t *anchorTable) skip(text []byte, at int) int {
	for ; at+stride+4 <= len(text); at += stride {
		b := (*[stride + 4]byte)(text[at:])
		if t.admits(fourOf(b[0:]))|t.admits(fourOf(b[1:]))|t.admits(fourOf(b[2:]))|t.admits(fourOf(b[3:]))|
			t.admits(fourOf(b[4:]))|t.admits(fourOf(b[5:]))|t.admits(fourOf(b[6:]))|t.admits(fourOf(b[7:])) != 0 {
			break
		}
	}
	return at
}

func (a *anchor) isAt(text []byte, at int) bool {
	const restOfNumber = 7
	switch end := at + len(a.text); {
	case at < 0 || end > len(text) || string(text[at:end]) != a.text:
		return false
	case at > 0 && isLetter(a.text[0]) && isLetter(text[at-1]), a.wordEnd && end < len(text) && (isLetter(text[end]) || text[end] == '_'):
		return false
	case a.digits:
		return end+restOfNumber <= len(text) && !slices.ContainsFunc(text[end:end+restOfNumber], func(c byte) bool { return !isDigit(c) })
	}
	return true
}

func anchorsIn(text []byte) (all anchors) {
	eachAnchor(text, func(_ int, found anchors) { all |= found })
	return all
}
