package trial

import (
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// NewRecord joins a trial to its transcript.
func NewRecord(trial result.Trial, instance *loop.Instance) *result.Record {
	record := &result.Record{
		Trial: trial, Prompt: Prompt(instance), Answer: instance.Answer, Detail: instance.Detail,
		Steps: instance.Steps, Warnings: instance.Warnings, State: instance.FixtureState,
	}
	if user := instance.Goal.User; user != nil {
		record.UserInstructions = user.Instructions
	}
	record.Cells = instance.Goal.Cells
	record.Given = givenBy(&instance.Goal)
	return record
}

// Prompt is the first message of the user, as people are shown it.
func Prompt(instance *loop.Instance) string {
	if turns := Turns(&instance.Goal); len(turns) > 0 {
		return turns[0]
	}
	return instance.Prompt()
}

// Conversation is an instance's turns, as people are shown them.
func Conversation(instance *loop.Instance) []loop.Turn {
	turns := instance.Turns()
	if len(turns) > 0 {
		turns[0].Message = Prompt(instance)
	}
	return turns
}

// WithoutEchoes leaves out each message to the agent that only repeats the simulated user's reply before it.
func WithoutEchoes(steps []loop.Step) []loop.Step {
	var kept []loop.Step
	for i, step := range steps {
		isEcho := step.Kind == loop.StepUser && i > 0 && steps[i-1].Kind == loop.StepUserModel &&
			strings.Contains(steps[i-1].Text, step.Text)
		if !isEcho {
			kept = append(kept, step)
		}
	}
	return kept
}

func givenBy(goal *loop.Goal) *result.Given {
	if len(goal.Attachments)+len(goal.Tools)+len(goal.Files) == 0 {
		return nil
	}
	return &result.Given{
		Attachments: WithoutPaths(goal.Attachments), Tools: goal.Tools, Files: slices.Sorted(maps.Keys(goal.Files)),
	}
}

// WithoutPaths keeps of attachments what is true on any machine, and none of their bytes.
func WithoutPaths(attachments []loop.Attachment) (described []loop.Attachment) {
	for _, attachment := range attachments {
		attachment.Path = ""
		attachment.Data = nil
		described = append(described, attachment)
	}
	return described
}

// AttachmentNote names a question's attachments for a reader who is not shown them. It is empty if there are none.
func AttachmentNote(attachments []loop.Attachment) string {
	if len(attachments) == 0 {
		return ""
	}
	var names []string
	for _, attachment := range attachments {
		names = append(names, attachment.Name)
	}
	return "[attached: " + strings.Join(names, ", ") + "]"
}

// WithoutTexts keeps of a question's files what a record shows, so that no transcript repeats them.
func WithoutTexts(files map[string]string) map[string]string {
	paths := maps.Clone(files)
	for path := range paths {
		paths[path] = ""
	}
	return paths
}

const maxTraceText = 32 << 10

// CutForTrace shortens a text that is too long for a span.
func CutForTrace(text string) string {
	if len(text) > maxTraceText {
		return text[:maxTraceText] + "…"
	}
	return text
}

// IsCutForTrace reports whether [CutForTrace] has shortened a text.
func IsCutForTrace(text string) bool {
	return len(text) > maxTraceText && strings.HasSuffix(text, "…")
}

// ServerNames lists a definition's servers in order.
func ServerNames(definition *loop.Definition) []string {
	var names []string
	for _, server := range definition.Servers {
		names = append(names, server.Name)
	}
	return names
}
