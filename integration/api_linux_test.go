package integration

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// site is a user's dashboard, as a client of its API sees it.
type site struct {
	t                        *testing.T
	url, port, token, submit string
	header                   map[string]string
}

func (u *user) dashboard() site {
	u.t.Helper()
	link := strings.Fields(u.sh("nemesis dashboard --print-url; nemesis dashboard --print-token submit").stdout)
	url, token, _ := strings.Cut(link[0], "#token=")
	return site{t: u.t, url: url, port: strings.Trim(url[strings.LastIndexByte(url, ':'):], ":/"), token: token, submit: link[1]}
}

func (s site) as(token string) site {
	s.token = token
	return s
}

func (s site) with(name, value string) site {
	s.header = map[string]string{name: value}
	return s
}

type fields = map[string]any

func (s site) open(method, path string, body any) *http.Response {
	s.t.Helper()
	content, err := json.Marshal(body)
	check(s.t, err)
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, bytes.NewReader(content))
	check(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	for name, value := range s.header {
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	return response
}

// do gives the body as standard output, and the headers as standard error.
func (s site) do(method, path string, body any) outcome {
	s.t.Helper()
	response := s.open(method, path, body)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	check(s.t, err)
	var header strings.Builder
	check(s.t, response.Header.Write(&header))
	return outcome{s.t, method + " " + path, string(content), header.String(), response.StatusCode}
}

func (s site) get(path string) outcome            { return s.do(http.MethodGet, path, nil) }
func (s site) post(path string, body any) outcome { return s.do(http.MethodPost, path, body) }

// attend stands in for an open tab.
func (s site) attend() {
	s.t.Helper()
	response := s.open(http.MethodGet, "api/v1/stream?attend=true", nil)
	s.t.Cleanup(func() { _ = response.Body.Close() })
	_, err := bufio.NewReader(response.Body).ReadString('\n')
	check(s.t, err)
}

func (o outcome) field(names ...string) (value any) {
	o.t.Helper()
	check(o.t, json.Unmarshal([]byte(o.stdout), &value))
	for _, name := range names {
		object, _ := value.(fields)
		value = object[name]
	}
	return value
}

func (o outcome) text(names ...string) string {
	o.t.Helper()
	text, _ := o.field(names...).(string)
	return text
}

func TestEveryRouteNeedsTheTokenTheHostAndTheOrigin(t *testing.T) {
	s := newUser(t).dashboard()
	paths, _ := s.get("openapi.json").field("paths").(fields)
	for path, methods := range paths {
		operations, _ := methods.(fields)
		for method, operation := range operations {
			method, path := strings.ToUpper(method), strings.ReplaceAll(path[1:], "{id}", "0")
			described, _ := operation.(fields)
			if security, own := described["security"].([]any); !own || len(security) > 0 {
				s.as("").do(method, path, nil).exits(401)
				s.as("").with("Cookie", "token="+s.token).do(method, path+"?token="+s.token, nil).exits(401)
				if !own {
					s.as(s.submit).do(method, path, nil).exits(403)
				}
			}
			for _, header := range [][2]string{
				{"Host", "attacker.invalid:" + s.port}, {"Host", "127.0.0.1:1"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}, {"Sec-Fetch-Site", "same-site"},
			} {
				s.with(header[0], header[1]).do(method, path, nil).exits(403)
			}
		}
	}
	s.as("").get("").exits(200).prints("default-src 'none'", "frame-ancestors 'none'").lacks("Set-Cookie").lacks(s.token)
	s.with("Host", "attacker.invalid").get("").exits(403)
	if conn, err := net.Dial("tcp", "127.0.0.2:"+s.port); len(paths) < 20 || err == nil {
		t.Errorf("%d paths are described, and another address gave %v", len(paths), conn)
	}
	code := fields{"code": s.post("api/v1/logins", nil).text("code")}
	s.as("").post("api/v1/login", code).prints(s.token)
	s.as("").post("api/v1/login", code).exits(401)
}

// described checks an answer against the schema that openapi.json gives it.
func (s site) described(method, pattern, path string, body any) outcome {
	s.t.Helper()
	compiler := jsonschema.NewCompiler()
	check(s.t, compiler.AddResource("urn:api", s.get("openapi.json").field()))
	schema, err := compiler.Compile("urn:api#/paths/" + strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace("/"+pattern) + "/" + strings.ToLower(method) + "/responses/200/content/application~1json/schema")
	check(s.t, err)
	o := s.do(method, strings.Replace(pattern, "{id}", path, 1), body).exits(200)
	if err := schema.Validate(o.field()); err != nil {
		o.fail("%v", err)
	}
	return o
}

func TestTheAPIServesAnyAgent(t *testing.T) {
	u := unsavedUser(t)
	owner := u.dashboard()
	agent := owner.as(owner.submit)
	evaluate := func(body fields) outcome { return agent.described("POST", "api/v1/rules/evaluate", "", body) }
	evaluate(fields{"command": "ls", "lang": "en"}).prints(`"action":"allow"`, `"severity":"off"`, `"riskScore":0`, `"matchedRules":[]`, `"requiresApproval":false`)
	evaluate(fields{"command": "rm -rf ~"}).prints(`"action":"block"`, `"requiresApproval":false`)
	evaluate(fields{"command": discard}).prints(`"action":"review"`, "known only at run time")
	agent.post("api/v1/rules/evaluate", fields{"cwd": "/"}).exits(400)
	agent.post("api/v1/rules/evaluate", fields{"command": 7}).exits(400)
	agent.post("api/v1/rules/evaluate", fields{"command": strings.Repeat("x", 9<<20)}).exits(413)

	body := fields{"command": discard, "cwd": u.Project, "requestId": "req_1", "agentType": "mine"}
	id := evaluate(body).prints(`"requestId":"req_1"`, `"severity":"error"`, `"riskScore":75`, `["git/reset-hard"]`).text("approvalRequestId")
	agent.described("GET", "api/v1/approvals/{id}", id, nil).prints("waiting")
	owner.described("POST", "api/v1/approvals/{id}/approve", id, nil)
	owner.post("api/v1/approvals/"+id+"/deny", nil).exits(409)
	evaluate(body).prints(`"action":"allow"`)
	evaluate(body).prints(`"action":"review"`)

	hook := func(command string) outcome {
		return agent.described("POST", "hooks/pre-tool-use", "", fields{"tool_name": "Bash", "cwd": u.Project, "tool_input": fields{"command": command}})
	}
	hook("ls").is("{}\n")
	hook("rm -rf ~").prints(`"permissionDecision":"deny"`)
	agent.post("hooks/pre-tool-use", "nonsense").exits(200).prints(`"permissionDecision":"deny"`)

	for _, path := range []string{"approvals", "events", "sessions", "projects", "charts", "rules", "rules/draft", "quarantine", "checkpoints"} {
		owner.described("GET", "api/v1/"+path, "", nil)
	}
	owner.get("api/v1/events?agent=mine&verdict=ask&search=reset").prints(discard).lacks("rm -rf")
	agent.get("metrics").prints(`nemesis_verdicts_total{verdict="deny"} 3`, `nemesis_approvals_total{answer="granted"} 1`, `{rule="git/reset-hard"} 3`, "nemesis_approvals_waiting 2\n")
	for _, path := range []string{u.Home + "/.bashrc", u.Home + "/.config/nemesis/rules/../../../x.yaml", u.Project + "/.nemesis/rules/a.yaml"} {
		owner.do("PUT", "api/v1/rules/draft", fields{"path": path, "text": "rules: []"}).exits(422)
		owner.get("api/v1/rules/draft?path=" + path).exits(422)
	}
}

func TestARuleThatIsOffStaysOffUntilItIsDeleted(t *testing.T) {
	u := newUser(t)
	const define = `mkdir -p ~/.config/nemesis/rules; printf 'rules:\n  - id: t/a\n    action: block\n    selector: {binary: figlet}\n' > ~/.config/nemesis/rules/a.yaml`
	u.sh(define)
	site := u.dashboard()
	site.post("api/v1/rules/switch", fields{"id": "t/a", "on": false}).exits(200)
	u.sh("rm -rf ~/.local/state/nemesis/backups; touch ~/.local/state/nemesis/backups")
	site.post("api/v1/rules/delete", fields{"id": "t/a"}).exits(422)
	u.run("nemesis", "check", "figlet hi").exits(0)

	u.sh("rm ~/.local/state/nemesis/backups")
	site.post("api/v1/rules/delete", fields{"id": "t/a"}).exits(200)
	u.sh(define)
	u.run("nemesis", "check", "figlet hi").exits(2)
}
