package enforce

import (
	"path"
	"slices"
	"strings"

	"github.com/nemesis-sandbox/nemesis/enforce/action"
	"github.com/nemesis-sandbox/nemesis/enforce/policy"
)

// Tell keeps a sentence for the model, which gets it with the result of its next tool call.
func (s *Service) Tell(text string) {
	const most = 10
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if len(s.news) < most && !slices.Contains(s.news, text) {
		s.news = append(s.news, text)
	}
}

// takeNews returns what the model has not been told.
func (s *Service) takeNews(outcome *action.Outcome) string {
	if s.Diagnose != nil {
		s.Diagnose(outcome.Output)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	news := strings.Join(s.news, " ")
	s.news = nil
	return news
}

// noteSecrets remembers the files with a secret's name that a call in a jail is about to make.
func (s *Service) noteSecrets(trace Trace) {
	const most = 100
	for i := 0; s.jail != nil && trace.facts != nil && i < len(trace.Effects); i++ {
		if e := trace.Effects[i : i+1]; e[0].Kind == action.Writes && policy.HasSecretName(path.Base(e[0].Target)) {
			if _, missing := trace.facts.Files.Lstat(e[0].Target); missing != nil {
				s.mutex.Lock()
				s.announced = append(s.announced[max(0, len(s.announced)-most):], trace.facts.Written(e)...)
				s.mutex.Unlock()
			}
		}
	}
}

// Announced reports whether the agent has said that it makes this file of the project.
func (s *Service) Announced(name string) bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Contains(s.announced, name)
}
