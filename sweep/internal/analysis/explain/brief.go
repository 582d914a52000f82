package explain

import (
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// What a transcript is cut to, so that a long one cannot fill a model's context or the bill.
const (
	maxSteps    = 30
	maxStepText = 600
	maxMainText = 3000
)

// A Brief is what a model is shown of a trial. It has no name, time or price, so equal trials are read once.
// Its JSON is part of the identity of stored replies.
type Brief struct {
	Question     string      `json:"question"`
	Attached     string      `json:"files_that_the_agent_saw,omitempty"`
	User         string      `json:"instructions_of_simulated_user,omitempty"`
	Tools        string      `json:"tools_offered,omitempty"`
	Steps        []BriefStep `json:"steps,omitempty"`
	Answer       string      `json:"answer"`
	StopReason   string      `json:"stop_reason"`
	Detail       string      `json:"stop_detail,omitempty"`
	FailedChecks []string    `json:"failed_checks,omitempty"`
}

// A BriefStep is one step of a [Brief].
type BriefStep struct {
	Kind      string `json:"kind"`
	Text      string `json:"text,omitempty"`
	Tool      string `json:"tool,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Result    string `json:"result,omitempty"`
	IsError   bool   `json:"is_error,omitempty"`
}

// BriefOf cuts a trial down. tools names those that the agent was offered.
func BriefOf(record *result.Record, tools []string) Brief {
	var steps []BriefStep
	for _, step := range record.Steps {
		if call := step.Call; call != nil {
			steps = append(steps, BriefStep{
				Kind: string(step.Kind), Tool: call.Tool, IsError: call.IsError,
				Arguments: format.Clip(string(call.Arguments), maxStepText), Result: format.Clip(call.Result, maxStepText),
			})
		} else if !step.ByUser && step.Text != "" && step.Text != record.Prompt && step.Text != record.Answer {
			steps = append(steps, BriefStep{
				Kind: strings.TrimSpace(string(step.Kind) + " " + step.Role), Text: format.Clip(step.Text, maxStepText),
			})
		}
	}
	if extra := len(steps) - maxSteps; extra > 0 {
		gap := BriefStep{Kind: "omitted", Text: format.Plural(extra, "step")}
		steps = append(append(steps[:maxSteps/2:maxSteps/2], gap), steps[len(steps)-maxSteps/2:]...)
	}
	var failed []string
	for _, grade := range record.Grades {
		if grade.Outcome == result.Fail {
			failed = append(failed, grade.Check+": "+format.Clip(grade.Reason, maxStepText))
		}
	}
	attached := ""
	if given := record.Given; given != nil {
		attached = trial.AttachmentNote(given.Attachments)
		for _, tool := range given.Tools {
			tools = append(slices.Clip(tools), loop.GoalServer+"/"+tool.Name)
		}
	}
	return Brief{
		Attached: format.Clip(attached, maxStepText),
		User:     format.Clip(record.UserInstructions, maxMainText),
		Question: format.Clip(record.Prompt, maxMainText), Tools: format.Clip(strings.Join(tools, ", "), maxMainText),
		Steps: steps, Answer: format.Clip(record.Answer, maxMainText), StopReason: string(record.StopReason),
		Detail: format.Clip(record.Detail, maxStepText), FailedChecks: failed,
	}
}
