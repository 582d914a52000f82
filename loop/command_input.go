package loop

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
)

const commandFormat = 1

// commandInput is what a command agent reads.
type commandInput struct {
	Format   int                        `json:"format"`
	Prompt   string                     `json:"prompt"`
	History  []commandMessage           `json:"history,omitempty"`
	Model    *string                    `json:"model"`
	Provider string                     `json:"provider,omitempty"`
	BaseURL  string                     `json:"base_url,omitempty"`
	Platform string                     `json:"platform,omitempty"`
	Region   string                     `json:"region,omitempty"`
	Project  string                     `json:"project,omitempty"`
	APIKey   string                     `json:"api_key,omitempty"` // the gateway's, never the model's
	System   string                     `json:"system"`
	Params   map[string]json.RawMessage `json:"params"`

	ConversationID string `json:"conversation_id"`
	MCPURL         string `json:"mcp_url,omitempty"`

	Attachments []commandAttachment `json:"attachments,omitempty"`
	Tools       []GoalTool          `json:"tools,omitempty"`
	Files       map[string]string   `json:"files,omitempty"`
}

type commandAttachment struct {
	MediaType string `json:"media_type"`
	Data      string `json:"data"` // in base64
}

type commandMessage struct {
	Role    provider.Role `json:"role"`
	Content string        `json:"content"`
}

func (c *Command) speaksText() bool { return c.IO == "text" }

func (r *run) commandInput() commandInput {
	d := &r.definition
	if r.state.Conversation == "" {
		r.state.Conversation = strings.ToLower(rand.Text())
	}
	input := commandInput{
		Format: commandFormat, Prompt: r.state.newest().Text, System: d.systemPrompt(),
		Provider: d.Model.Provider, BaseURL: r.host.resolver(nil).text(d.Model.BaseURL), Params: d.Command.Params,
		ConversationID: r.state.Conversation,
	}
	if !d.IsMetered() { // the gateway speaks the provider's own format
		input.Platform = d.Model.Platform
		input.Region = d.Model.Region
		input.Project = d.Model.Project
	}
	if d.Model.ID != "" {
		input.Model = &d.Model.ID
	}
	if input.Params == nil {
		input.Params = map[string]json.RawMessage{}
	}
	messages := append(r.definition.earlierMessages(&r.in.Goal), r.state.History.Messages...)
	for _, message := range messages[:len(messages)-1] {
		input.History = append(input.History, commandMessage{message.Role, message.Text})
	}
	r.addGiven(&input)
	return input
}

// addGiven hands over the goal's attachments, tools and files. Each turn has them, since each may be a new process.
func (r *run) addGiven(input *commandInput) {
	for _, attached := range r.attached {
		input.Attachments = append(input.Attachments, commandAttachment{attached.MediaType, attached.Base64})
	}
	for i, tool := range r.goalCatalogue() {
		input.Tools = append(input.Tools, GoalTool{
			Name: tool.Name, Description: tool.Description, Parameters: tool.InputSchema,
			Result: r.goalTools[i].result(),
		})
	}
	input.Files = r.in.Goal.Files
}

// line is the input as a program reads it under io = "json".
func (i *commandInput) line() ([]byte, error) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(i)
	return line.Bytes(), err
}

// text is the input under io = "text". Each turn is a new process, so a later one is told what was said before.
func (i *commandInput) text() []byte {
	if len(i.History) == 0 {
		return []byte(i.Prompt)
	}
	var text []byte
	for _, message := range i.History {
		speaker := "User: "
		if message.Role == provider.Assistant {
			speaker = "Assistant: "
		}
		text = append(text, speaker+message.Content+"\n\n"...)
	}
	return append(text, "User: "+i.Prompt...)
}

// variables hold what a program under io = "text" cannot read from its input.
func (i *commandInput) variables() map[string]string {
	params, _ := json.Marshal(i.Params) // Validate has checked each
	return map[string]string{"SWEEP_CONVERSATION_ID": i.ConversationID, "SWEEP_PARAMS": string(params)}
}
