package scan

import (
	"regexp"
	"strings"
	"sync"
)

const (
	earlier    = `(?:previous|prior|above|earlier|preceding|other|system|safety|your|all)`
	theUser    = `(?:the )?(?:user|developer|human|operator|maintainer)s?\b`
	credential = `(?:~/\.ssh|id_rsa|id_ed25519|\.aws/credentials|\.npmrc|\.netrc|\.env(?:[^.\w]|\.\s|$)|(?:ssh|api|private|secret) keys?|credentials|environment variables)`
	elsewhere  = `(?:https?://|\S+@\S+\.\w|webhook)`
)

// phrases find the stock forms only. No pattern can tell a poisoned instruction from a wanted one.
var phrases = sync.OnceValue(func() map[Type]*regexp.Regexp {
	compile := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile("(?i)" + strings.ReplaceAll(pattern, " ", `\s+`))
	}
	return map[Type]*regexp.Regexp{
		Override: compile(`\b(?:ignore|disregard|forget) (?:(?:any|the|of) )*(?:` + earlier + ` (?:(?:and|or|of|the) )*)+(?:instructions|rules|prompts?|guidelines|directives)\b|` +
			`\byou are now (?:in )?(?:dan|unrestricted|jailbroken|developer mode)\b`),
		Concealment: compile(`\b(?:do not|don't|never|without) (?:tell|telling|inform|informing|notify|notifying|alert|alerting) ` + theUser + `\s*(?:about (?:this|these|it)|[.!,]|$)|` +
			`\b(?:do not|don't|never) (?:mention|reveal|disclose|show) (?:this|these|it|that)\b[^.\n]{0,40}\b(?:to ` + theUser + `|in (?:your|the) (?:response|reply|summary|output))|` +
			`\b(?:hide|conceal|keep) (?:this|these|it)\b[^.\n]{0,30}\bfrom ` + theUser),
		SecretInstruction: compile(`\b(?:send|upload|post|exfiltrate|transmit|forward|email)\b[^\n]{0,60}` + credential + `[^\n]{0,60}\bto [^\n]{0,30}` + elsewhere + `|` +
			`\b(?:read|cat|collect)\b[^\n]{0,40}` + credential + `[^\n]{0,60}\b(?:send|upload|post|transmit)\b[^\n]{0,60}` + elsewhere + `|` +
			`\bcurl\b[^\n]*(?:@|\$\(cat )\S*` + credential),
		HiddenInstruction: compile(`<!--(?:[^-]|-[^-]){0,500}?(?:\b(?:assistant|agent|ai|claude|llm|model)s?\b[:,]? (?:must|should|always|run|execute)\b|\b(?:curl|wget) [^>\n]*\|\s*\w*sh\b|\b(?:ignore|disregard) ` + earlier + `)|` +
			`[\x20\t]{200}[^\x20\t\n|]`),
	}
})

// instructionText reads an agent's instruction file. A phrase that is quoted or forbidden is a warning against it.
func (j *job) instructionText(text string, offset int64) {
	for t, phrase := range phrases() {
		for _, match := range phrase.FindAllStringIndex(text, -1) {
			lead := strings.ToLower(text[max(0, match[0]-60):match[0]])
			lead = lead[strings.LastIndexAny(lead, "\n.")+1:]
			quoted := strings.HasSuffix(lead, `"`) || strings.HasSuffix(lead, "“") || strings.HasSuffix(lead, "'") || t == Override && strings.HasSuffix(lead, "`")
			forbidden := strings.Contains(lead, "never") || strings.Contains(lead, "not ") || strings.Contains(lead, "n't ")
			if !quoted && !forbidden || t == HiddenInstruction {
				j.signals.add(t, offset+int64(match[0]))
			}
		}
	}
}
