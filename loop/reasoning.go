package loop

import (
	"strings"

	"github.com/sweep/sweep/loop/internal/reasoning"
)

// SeparateReasoning takes what a model marked as reasoning out of the answer and the replies.
// [Agent.Run] does so as it goes; this is for an instance that an earlier version finished.
func (in *Instance) SeparateReasoning() {
	in.Answer = withoutReasoning(in.Answer)
	for i := range in.Steps {
		in.Steps[i].separateReasoning()
	}
}

func (s *Step) separateReasoning() {
	if s.Kind != StepModel && s.Kind != StepUserModel {
		return
	}
	text, marked := reasoning.Split(s.Text)
	s.Text = text
	if marked != "" {
		s.Reasoning = strings.TrimSpace(s.Reasoning + "\n\n" + marked)
	}
}

func withoutReasoning(reply string) string {
	answer, _ := reasoning.Split(reply)
	return answer
}
