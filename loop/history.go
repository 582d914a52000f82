package loop

import (
	"slices"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// A Message is one that comes before the question, in the History of a [Definition] or a [Goal].
type Message struct {
	// Role is "user", "assistant" or, ahead of those, "system", which is added to the system prompt.
	Role    string `json:"role"`
	Content string `json:"content"`
}

const systemRole = "system"

func (p *problems) history(messages []Message) {
	for i, message := range messages {
		switch message.Role {
		case string(provider.User), string(provider.Assistant):
		case systemRole:
			if i > 0 && messages[i-1].Role != systemRole {
				p.add("history", "message %d is a system message within the conversation; move it to the start", i+1)
			}
		default:
			p.add("history", `message %d has the role %q; use "user", "assistant" or "system"`, i+1, message.Role)
		}
		if strings.TrimSpace(message.Content) == "" {
			p.add("history", "message %d is empty; fill it in, or leave it out", i+1)
		}
	}
}

func isSystem(message Message) bool { return message.Role == systemRole }

func systemTexts(history []Message) []string {
	var texts []string
	for _, message := range history {
		if isSystem(message) {
			texts = append(texts, message.Content)
		}
	}
	return texts
}

// earlierMessages are those before the first turn: the agent's, then the goal's.
func (d *Definition) earlierMessages(g *Goal) []provider.Message {
	var messages []provider.Message
	for _, message := range slices.Concat(d.History, g.History) {
		if !isSystem(message) {
			messages = append(messages, provider.Message{Role: provider.Role(message.Role), Text: message.Content})
		}
	}
	return messages
}

// conversation is what the model is sent, given the instance's own messages. Attachments, and what comes before
// those, are no part of the state, so no context strategy drops them and no checkpoint repeats them.
func (a *Agent) conversation(g *Goal, own []provider.Message) []provider.Message {
	earlier := a.definition.earlierMessages(g)
	if earlier == nil && a.attached == nil {
		return own
	}
	first := own[0]
	first.Attachments = a.attached
	return append(alternating(append(earlier, first)), own[1:]...)
}

// alternating joins neighbours of one role, since some servers want roles to alternate.
func alternating(said []provider.Message) []provider.Message {
	var messages []provider.Message
	for _, message := range said {
		if last := len(messages) - 1; last >= 0 && messages[last].Role == message.Role {
			message.Text = wire.Paragraphs(messages[last].Text, message.Text)
			messages = messages[:last]
		}
		messages = append(messages, message)
	}
	return messages
}

// recordHistory starts the transcript. These steps are not the instance's doing, so OnStep is not told of them.
func (r *run) recordHistory() {
	note := func(kind StepKind, messages []Message) {
		for _, message := range messages {
			r.in.Steps = append(r.in.Steps, Step{Kind: kind, Role: message.Role, Text: r.host.Redact(message.Content)})
		}
	}
	note(StepExample, r.definition.History)
	note(StepHistory, r.in.Goal.History)
}
