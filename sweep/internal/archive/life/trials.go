package life

import (
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/dataset/chat"
	"github.com/sweep/sweep/sweep/result"
)

// AddTrial takes the conversation of a trial.
func (c *Collection) AddTrial(record *result.Record) error {
	source := fmt.Sprintf("%s/%s/%d", record.Variant, record.Question, record.Repetition)
	instance := &loop.Instance{Steps: record.Steps, Answer: record.Answer}
	return c.addInstance(source, record.Prompt, instance, record.Given != nil)
}

// addInstance is told whether the question brought attachments, tools or files.
func (c *Collection) addInstance(source, prompt string, instance *loop.Instance, bringsMore bool) error {
	var given []loop.Message
	for _, step := range instance.Steps {
		if step.Kind == loop.StepHistory {
			given = append(given, loop.Message{Role: step.Role, Content: step.Text})
		}
	}
	var messages []chat.Message
	for i, turn := range instance.Turns() {
		asked := turn.Steps[0].Text
		// The agent's template is no part of the question, unless the question is nothing but cells within it.
		if i == 0 && prompt != "" && strings.Contains(asked, prompt) {
			asked = prompt
		}
		messages = append(messages, chat.Message{Role: "user", Text: asked, HasMedia: bringsMore})
		for _, step := range turn.Steps {
			if step.Call != nil {
				call := chat.Message{Role: "tool", Calls: []string{step.Call.Tool}, UsesTools: true}
				messages = append(messages, call)
			}
		}
		messages = append(messages, chat.Message{Role: "assistant", Text: turn.Answer})
	}
	return c.add(source, given, messages)
}
