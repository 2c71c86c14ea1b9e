package shell

import (
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/syntax"
)

// hide notes a text that the program has decoded. It stays plain, so that it can still be a path or an address.
func (a *analysis) hide(text string) string {
	const maxHidden = 64
	if text = Unmarked(text); len(a.hidden) == maxHidden {
		return decoded
	}
	if !slices.Contains(a.hidden, text) {
		a.hidden = append(a.hidden, text)
	}
	return text
}

// isHidden reports whether code has a part that was decoded. A short one might be there by chance, so those must make up most of it.
func (a *analysis) isHidden(code string) bool {
	const telling = 8
	code, covered := strings.TrimSpace(code), 0
	for _, text := range a.hidden {
		if text = strings.TrimSpace(text); len(text) >= telling && strings.Contains(code, text) {
			return true
		} else if text != "" && len(text) < telling {
			covered += len(text) * strings.Count(code, text)
		}
	}
	return strings.Contains(code, decoded) || 4*covered > 3*len(code)
}

// decode undoes an encoding. What cannot be decoded here keeps its marks, and gains one.
func (a *analysis) decode(encoding, text string) string {
	const maxDecoded = 1 << 16
	var plain []byte
	var err error
	switch compact := strings.TrimRight(strings.Join(strings.Fields(text), ""), "="); {
	case !known(text):
		err = errors.ErrUnsupported
	case encoding == "base64":
		plain, err = base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/").Replace(compact))
	case encoding == "hex":
		plain, err = hex.DecodeString(compact)
	case encoding == "reverse":
		plain = []byte(strings.TrimSuffix(text, "\n"))
		slices.Reverse(plain)
	case encoding == "percent":
		text, err = url.PathUnescape(text)
		plain = []byte(text)
	case encoding == "compressed":
		var source io.Reader
		if source, err = zlib.NewReader(strings.NewReader(text)); err != nil {
			source, err = gzip.NewReader(strings.NewReader(text))
		}
		if err == nil {
			plain, err = io.ReadAll(io.LimitReader(source, maxDecoded))
		}
	default:
		err = errors.ErrUnsupported
	}
	if err != nil || !a.spend(len(plain)) {
		return marksOf(text, decoded)
	}
	return a.hide(string(plain))
}

// decoders gives the encoding that a function undoes.
var decoders = map[string]string{
	"atob": "base64", "b64decode": "base64", "urlsafe_b64decode": "base64", "standard_b64decode": "base64", "decodebytes": "base64", "a2b_base64": "base64",
	"decode64": "base64", "strict_decode64": "base64", "urlsafe_decode64": "base64", "fromhex": "hex", "unhexlify": "hex", "a2b_hex": "hex", "b16decode": "hex",
	"b32decode": "other", "b85decode": "other", "a85decode": "other", "createDecipheriv": "other", "createDecipher": "other", "decrypt": "other",
}

// decodingCall evaluates the functions that hide code: decoders, and texts that are spelled as numbers or backwards.
func (r *codeRun) decodingCall(c syntax.Call, first string) (value string, understood bool) {
	const long = 8
	encoding := ""
	if len(c.Args) == 2 {
		encoding = strings.ToLower(c.Args[1])
	}
	switch {
	case decoders[c.Name] != "":
		return r.decode(decoders[c.Name], first), true
	case (c.Name == "from" && c.Object != "" || c.Name == "Buffer" || c.Name == "decode") && among("base64 base64url hex", encoding):
		return r.decode(strings.TrimSuffix(encoding, "url"), first), true
	case c.Object == "codecs" && strings.HasPrefix(encoding, "rot"), among("unpack unpack1", c.Name) && among("m m0 m*", first):
		return marksOf(c.Receiver, first, decoded), true
	case among("decompress inflateSync inflateRawSync gunzipSync unzipSync brotliDecompressSync inflate", c.Name) && (known(first) || r.isHidden(first)):
		return r.decode("compressed", first), true
	case among("unescape decodeURIComponent unquote", c.Name) && known(first) && 6*strings.Count(first, "%") > len(first) && len(first) > 3*long:
		return r.decode("percent", first), true
	case c.Name == syntax.Escapes:
		return r.hide(first), true
	case c.Name == "reverse" && known(c.Receiver) && len(c.Receiver) >= long/2, c.Name == syntax.Element && first == "::-1" && known(c.Receiver):
		return r.decode("reverse", c.Receiver), true
	case c.Name == syntax.Xor:
		return marksOf(append(c.Args, scrambled)...), true
	case among("fromCharCode fromCodePoint chr bytes bytearray", c.Name), c.Name == "from" && c.Listed, c.Name == "map" && len(c.Args) > long:
		var text []byte
		for _, arg := range c.Args {
			if code, err := strconv.ParseUint(arg, 0, 7); err == nil {
				text = append(text, byte(code))
			}
		}
		switch {
		case len(text) >= long:
			return r.hide(string(text)), true
		case len(text) > 0 && len(text) == len(c.Args):
			if r.spelled += len(text); r.spelled >= long { // letter by letter
				return decoded, true
			}
			return string(text), true
		case strings.Contains(first, scrambled):
			return marksOf(first, decoded), true
		}
	}
	return "", false
}
