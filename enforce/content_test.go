package enforce

import (
	"slices"
	"strings"
	"testing"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
)

func edits(name string, list ...action.Edit) action.Action {
	return action.Action{Kind: action.Write, Tool: "Edit", Subject: name, Edits: list}
}

func TestAFileIsScannedAsItWouldBe(t *testing.T) {
	h := newHooked(t)
	h.write("project/a.js", "const text = atob(blob);\r\nshow(text);\r\nshow(1);\r\n")
	for _, a := range []action.Action{
		edits("new.js", replaceWith("eval(atob(blob))")...),
		edits("a.js", action.Edit{Old: "show(text);\nshow", New: "eval(text);\nshow"}),
		edits("a.js", action.Edit{Old: "show(1)", New: "run(text)"}, action.Edit{Old: "run", New: "eval", All: true}),
		{Kind: action.Patch, Subject: "*** Begin Patch\n*** Update File: a.js\n@@\n-show(text);\n+eval(text);\n show(1);\n*** End Patch"},
		{Kind: action.Patch, Subject: "--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+exec(base64.b64decode(x))\n"},
		command("echo 'eval(text)' >> a.js"),
		command("cat > b.js <<E\nconst t = atob('$BLOB');\nE\necho 'eval(t)' >> b.js"),
		command(`python3 -c 'open("c.js", "w").write("eval(atob(x))")'`),
	} {
		a.Session = a.Subject
		h.want(a, action.Deny, "would be malware: hidden-code at line")
	}
	h.want(edits("a.js", action.Edit{Old: "show(1)", New: "eval('1')"}), action.Allow)
	h.want(edits("a.js", action.Edit{Old: "atob(blob)", New: "'1'"}, action.Edit{Old: "show(text)", New: "eval(text)"}), action.Allow)
	h.want(edits("docs/a.md", replaceWith("Never write `eval(atob(blob))`, please.")...), action.Allow)
}

func TestUsersContentRules(t *testing.T) {
	h := newHooked(t)
	h.write("project/old.py", "# TODO: old\nprint('old')\n")
	h.write(userRules, `rules:
  - id: team/todo
    reason: "It adds {detail}."
    selector: {effect: {kind: write, path: "**/*.py", content: 'TODO: \w+'}}
  - id: team/print
    action: block
    selector:
      effect:
        query: {language: python, pattern: '(call function: (identifier) @name (#eq? @name "print"))'}`)
	h.want(edits("old.py", action.Edit{Old: "'old'", New: "'new'"}), action.Allow)
	h.want(edits("old.py", action.Edit{New: "# TODO: new, and print(1)\n"}), action.Ask, "It adds TODO: new.")
	h.want(edits("notes.txt", action.Edit{New: "TODO: new\nprint(1)"}), action.Allow)
	if verdict := h.want(command("echo 'print(1)' >> old.py"), action.Deny); !slices.Equal(verdict.Rules(), []string{"team/print"}) {
		t.Errorf("got %v", verdict.Rules())
	}
	for pattern, says := range map[string]string{"(nonsense) @a": "not valid", "(call)": "captures nothing", `((call) @a (#any-of? @a "b"))`: "#any-of?", `((call) @a (#match? @a "("))`: "regexp"} {
		h.write(userRules, "rules: [{id: a, selector: {effect: {query: {language: python, pattern: '"+strings.TrimSpace(pattern)+"'}}}}]")
		h.want(command("ls"), action.Deny, "a.yaml:1", says)
	}
}
