package loop

import "slices"

// A Turn is one message of the user, and what the agent did about it.
type Turn struct {
	Message string // without the question template
	Answer  string
	Steps   []Step // from its [StepUser] up to the next
}

// Turns divides the transcript at each message that the agent was sent.
func (in *Instance) Turns() []Turn {
	var turns []Turn
	var spoken string // by the simulated user, most lately
	for i, step := range in.Steps {
		switch step.Kind {
		case StepUserModel:
			spoken, _ = userWords(step.Text)
		case StepUser:
			turn := Turn{Message: spoken, Steps: in.Steps[i:i]}
			if len(turns) < len(in.Goal.Turns) {
				turn.Message = in.Goal.Turns[len(turns)]
			}
			if len(turns) > 0 {
				turns[len(turns)-1].Answer = answerBefore(in.Steps[:i], step.Follows)
			}
			turns = append(turns, turn)
		}
		if len(turns) > 0 {
			last := &turns[len(turns)-1]
			last.Steps = last.Steps[:len(last.Steps)+1]
		}
	}
	if len(turns) > 0 {
		turns[len(turns)-1].Answer = in.Answer
	}
	return turns
}

// Prompt is the first message of the user, be that the goal's or a simulated user's.
func (in *Instance) Prompt() string {
	if len(in.Goal.Turns) > 0 {
		return in.Goal.Turns[0]
	}
	if turns := in.Turns(); len(turns) > 0 {
		return turns[0].Message
	}
	return ""
}

// answerBefore is the answer that some steps end with: the one stated, or else the text of their last replies.
func answerBefore(steps []Step, stated *string) string {
	if stated != nil {
		return *stated
	}
	var answer string
	for _, step := range slices.Backward(steps) {
		switch step.Kind {
		case StepUser, StepTool:
			return answer
		case StepProgram:
			return step.Text
		case StepModel:
			answer = step.Text + answer // a reply that paused goes on in the next
		}
	}
	return answer
}
