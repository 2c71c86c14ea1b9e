package dashboard

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nemesis-sandbox/nemesis/enforce/policy"
	"github.com/nemesis-sandbox/nemesis/hookbridge"
)

// access is who may use a route.
type access int

const (
	anyone    access = iota // it tells and changes nothing without a secret of its own
	submitter               // an agent, which must not be able to answer its own questions
	owner
)

// Tokens last until their files are removed.
type Tokens struct{ Owner, Submit string }

// LoadTokens makes them if they do not exist.
func LoadTokens(dirs policy.Dirs) (t Tokens, err error) {
	dir := filepath.Join(dirs.State, hookbridge.DaemonDir)
	if err := cmp.Or(dirs.OpenState(), os.MkdirAll(dir, 0o700)); err != nil {
		return t, err
	}
	unlock, err := policy.Lock(context.Background(), filepath.Join(dir, "tokens.lock"))
	if err != nil {
		return t, err
	}
	defer unlock()
	for name, token := range map[string]*string{policy.OwnerToken: &t.Owner, "submit.token": &t.Submit} {
		content, err := os.ReadFile(filepath.Join(dir, name))
		if *token = strings.TrimSpace(string(content)); errors.Is(err, fs.ErrNotExist) || err == nil && len(*token) < len(rand.Text()) {
			*token = rand.Text()
			err = policy.SaveFile(filepath.Join(dir, name), []byte(*token+"\n"))
		}
		if err != nil {
			return Tokens{}, err
		}
	}
	return t, nil
}

// The page may load only its own files, and may turn no text into markup.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// protect holds every web defence but the token. Another port of this machine is another origin.
func protect(port int, next http.Handler) http.Handler {
	hosts := []string{fmt.Sprint("127.0.0.1:", port), fmt.Sprint("localhost:", port)}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin", "X-Frame-Options": "DENY",
		} {
			w.Header().Set(name, value)
		}
		origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
		followsLink := r.Method == http.MethodGet && r.URL.Path == "/"
		switch {
		case !slices.Contains(hosts, strings.ToLower(r.Host)):
			fail(w, statusError{http.StatusForbidden, errors.New("the Host must be " + hosts[0])})
		case origin != "" && origin != "http://"+strings.ToLower(r.Host), site != "" && site != "same-origin" && site != "none" && !followsLink:
			fail(w, statusError{http.StatusForbidden, errors.New("requests from another origin are refused")})
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func same(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// admit takes the token only from a header. A cookie would go to every port, and an address into logs.
func (d *Dashboard) admit(needs access, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") {
			token = ""
		}
		switch token = strings.TrimSpace(token); {
		case needs == anyone, same(token, d.tokens.Owner), needs == submitter && same(token, d.tokens.Submit):
			next.ServeHTTP(w, r)
		case same(token, d.tokens.Submit):
			fail(w, statusError{http.StatusForbidden, errors.New("this token can only submit actions")})
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, statusError{http.StatusUnauthorized, errors.New("send `Authorization: Bearer TOKEN`; see `nemesis dashboard --help`")})
		}
	})
}

// hello proves that this server knows the token. A tab asks before it sends that to a port which another program may have taken.
func (d *Dashboard) hello(port int) func(http.ResponseWriter, *http.Request) (any, error) {
	return func(_ http.ResponseWriter, r *http.Request) (any, error) {
		proof := hmac.New(sha256.New, []byte(d.tokens.Owner))
		fmt.Fprintf(proof, "%d %s", port, r.URL.Query().Get("challenge"))
		return object{"proof": fmt.Sprintf("%x", proof.Sum(nil))}, nil
	}
}

// logins are codes that each give the token once. Other users can read a browser's command line.
type logins struct{ codes sync.Map }

func (d *Dashboard) newLogin(http.ResponseWriter, *http.Request) (any, error) {
	code := rand.Text()
	d.logins.codes.Store(code, nil)
	time.AfterFunc(2*time.Minute, func() { d.logins.codes.Delete(code) })
	return object{"code": code}, nil
}

func (d *Dashboard) login(w http.ResponseWriter, r *http.Request) (any, error) {
	body, err := bodyOf[struct{ Code string }](w, r)
	if _, valid := d.logins.codes.LoadAndDelete(body.Code); err != nil || !valid {
		return nil, statusError{http.StatusUnauthorized, errors.New("this link has been used, or is too old; run `nemesis dashboard` again")}
	}
	return object{"token": d.tokens.Owner}, nil
}

// LoginLink returns a link for one login, within two minutes, to the dashboard at a URL.
func LoginLink(ctx context.Context, url string, tokens Tokens) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"api/v1/logins", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+tokens.Owner)
	response, err := (&http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}).Do(request) // through no proxy
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var answer struct{ Code string }
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Code == "" {
		return "", errors.New("the daemon has another token; run `nemesis stop`, and try again")
	}
	return url + "#code=" + answer.Code, nil
}
