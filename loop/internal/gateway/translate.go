package gateway

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Turns keeps the translated replies that made calls, since a provider wants those back with signatures for
// which Chat Completions has no place. The zero value is ready, and it is safe for concurrent use.
type Turns struct{ byCall sync.Map }

func turnKey(t *Target, call provider.Call) string {
	return fmt.Sprintf("%p %s %s %s", t, call.ID, call.Name, call.Arguments)
}

// Add notes the reply to a request.
func (turns *Turns) Add(o *Outgoing, reply *provider.Reply) {
	if message := &reply.Message; o.translated && len(message.Calls) > 0 && message.Raw != nil {
		turns.byCall.Store(turnKey(o.target, message.Calls[0]), *message)
	}
}

// restore returns a message as the provider wrote it, unless the program has changed its calls.
func (turns *Turns) restore(t *Target, message provider.Message) provider.Message {
	if len(message.Calls) == 0 {
		return message
	}
	found, _ := turns.byCall.Load(turnKey(t, message.Calls[0]))
	if written, ok := found.(provider.Message); ok && len(written.Calls) == len(message.Calls) {
		return written
	}
	return message
}

// chatOptions are what a Chat Completions request asks for beyond [provider.Settings].
type chatOptions struct {
	toolChoice string // "", "none" or "required"
	tool       string // the one that is required
	oneCall    bool
	wantsJSON  bool
	schema     wire.Object     // with its name
	stop       json.RawMessage // a list
}

// harmless are the fields that change nothing of a reply, and so are left out without a warning.
var harmless = []string{
	"model", "stream", "stream_options", "user", "metadata", "store", "prompt_cache_key", "safety_identifier", "n",
}

// translate turns a Chat Completions request into one for the target's own codec.
func (o *Outgoing) translate(body wire.Object, turns *Turns) (err error) {
	t := o.target
	o.translated = true
	o.hidesUsage = string(object(body.Get("stream_options")).Get("include_usage")) != "true"
	if count(body.Get("n")) > 1 {
		return o.untranslatable("n above 1")
	}
	s := t.options.Settings
	s.MaxOutputTokens = o.limit(takeChatCap(&body))
	if s.System, o.Conversation, err = o.readMessages(body.Take("messages"), turns); err != nil {
		return err
	}
	if s.Tools, err = o.readTools(body.Take("tools")); err != nil {
		return err
	}
	options := takeChatOptions(&body, len(s.Tools) > 0)
	if options.stop != nil && t.format == responses {
		o.leaveOut("stop")
	}
	if options.wantsJSON && options.schema == nil && t.format == anthropic {
		o.leaveOut("response_format")
	}
	extra := t.format.fromChat(options)
	merge(&extra, object(s.ExtraBody))
	s.ExtraBody = extra.JSON()
	if err := o.buildCodec(s, &body); err != nil {
		return err
	}
	for _, field := range body {
		isDefault := slices.Contains([]string{"null", "false", "0", "0.0"}, string(field.Value))
		if !isDefault && !slices.Contains(harmless, field.Key) {
			o.leaveOut(field.Key)
		}
	}
	o.Body = o.Encode(o.Conversation)
	o.Tier = tierFields(t.fields)
	return nil
}

func (o *Outgoing) untranslatable(what string) error {
	return fmt.Errorf("a Chat Completions request with %s cannot be served by provider %q; "+
		`give the agent a model with provider = "openai"`, what, o.target.options.Spec.Name)
}

func (o *Outgoing) leaveOut(field string) {
	o.Warnings = append(o.Warnings, fmt.Sprintf("the program's %.40q was left out of its requests to provider %q",
		field, o.target.options.Spec.Name))
}

// buildCodec adds the program's sampling settings where the agent has none, less those that the provider refuses.
func (o *Outgoing) buildCodec(s provider.Settings, body *wire.Object) (err error) {
	newCodec := o.target.options.Spec.NewCodec
	if o.Codec, err = newCodec(s); err != nil {
		return err
	}
	try := func(key string, unset bool, read func(into *provider.Settings, value json.RawMessage) error) {
		value, next := body.Take(key), s
		if !unset || !wire.Present(value) {
			return
		}
		if read(&next, value) != nil {
			o.leaveOut(key)
		} else if codec, err := newCodec(next); err != nil {
			o.leaveOut(key)
		} else {
			s, o.Codec = next, codec
		}
	}
	try("temperature", s.Temperature == nil, func(s *provider.Settings, value json.RawMessage) error {
		return json.Unmarshal(value, &s.Temperature)
	})
	try("top_p", s.TopP == nil, func(s *provider.Settings, value json.RawMessage) error {
		return json.Unmarshal(value, &s.TopP)
	})
	try("seed", s.Seed == nil, func(s *provider.Settings, value json.RawMessage) error {
		return json.Unmarshal(value, &s.Seed)
	})
	try("reasoning_effort", s.ReasoningEffort == "", func(s *provider.Settings, value json.RawMessage) error {
		return json.Unmarshal(value, &s.ReasoningEffort)
	})
	o.Settings = s
	return nil
}

func takeChatOptions(body *wire.Object, hasTools bool) chatOptions {
	var c chatOptions
	choice, parallel := body.Take("tool_choice"), body.Take("parallel_tool_calls")
	if hasTools {
		c.oneCall = string(parallel) == "false"
		c.tool = wire.Text(object(object(choice).Get("function")).Get("name"))
		if word := wire.Text(choice); word == "none" || word == "required" {
			c.toolChoice = word
		} else if c.tool != "" {
			c.toolChoice = "required"
		}
	}
	shape := object(body.Take("response_format"))
	c.wantsJSON = strings.HasPrefix(wire.Text(shape.Get("type")), "json_")
	c.schema = object(shape.Get("json_schema"))
	if stop := body.Take("stop"); len(wire.Elements(stop)) > 0 {
		c.stop = stop
	} else if wire.Text(stop) != "" {
		c.stop = wire.Array([]json.RawMessage{stop})
	}
	return c
}

func (o *Outgoing) readTools(list json.RawMessage) ([]provider.Tool, error) {
	var tools []provider.Tool
	for _, raw := range wire.Elements(list) {
		function := object(object(raw).Get("function"))
		if function == nil {
			return nil, o.untranslatable("a tool that is not a function")
		}
		tools = append(tools, provider.Tool{
			Name:        wire.Text(function.Get("name")),
			Description: wire.Text(function.Get("description")),
			Schema:      function.Get("parameters"),
		})
	}
	return tools, nil
}

func (o *Outgoing) readMessages(list json.RawMessage, turns *Turns) (system string, _ []provider.Message, _ error) {
	var messages []provider.Message
	names := map[string]string{} // of the calls so far, by id
	for _, raw := range wire.Elements(list) {
		fields := object(raw)
		text, attachments, err := o.readContent(fields)
		if err != nil {
			return "", nil, err
		}
		switch role := wire.Text(fields.Get("role")); {
		case isSystemRole(role):
			system = wire.Paragraphs(system, text)
		case role == "user":
			messages = append(messages, provider.Message{Role: provider.User, Text: text, Attachments: attachments})
		case role == "assistant":
			message := provider.Message{Role: provider.Assistant, Text: text, Calls: readCalls(fields.Get("tool_calls"))}
			for _, call := range message.Calls {
				names[call.ID] = call.Name
			}
			messages = append(messages, turns.restore(o.target, message))
		case role == "tool":
			if len(messages) == 0 || messages[len(messages)-1].Role != provider.ToolTurn {
				messages = append(messages, provider.Message{Role: provider.ToolTurn})
			}
			id, turn := wire.Text(fields.Get("tool_call_id")), &messages[len(messages)-1]
			turn.Results = append(turn.Results, provider.Result{CallID: id, Name: names[id], Text: text})
		default:
			return "", nil, o.untranslatable(fmt.Sprintf("a message of the role %.20q", role))
		}
	}
	if len(messages) == 0 && system != "" { // other formats need a message
		return "", []provider.Message{{Role: provider.User, Text: system}}, nil
	}
	if len(messages) == 0 {
		return "", nil, errors.New("the request holds no messages")
	}
	return system, messages, nil
}

// readContent leaves out the attachments for a simulated model, which sees only text.
func (o *Outgoing) readContent(message wire.Object) (string, []provider.Attachment, error) {
	content := message.Get("content")
	if !isList(content) {
		return wire.Text(content), nil, nil
	}
	var texts []string
	var attachments []provider.Attachment
	for _, raw := range wire.Elements(content) {
		part := object(raw)
		if wire.Text(part.Get("type")) == "text" {
			texts = append(texts, wire.Text(part.Get("text")))
			continue
		}
		if wire.Text(message.Get("role")) != "user" {
			return "", nil, o.untranslatable("anything but text in a message that is not the user's")
		}
		attached, err := o.attachmentOf(part)
		if err != nil {
			return "", nil, err
		}
		if o.target.native {
			attachments = append(attachments, attached)
		}
	}
	return strings.Join(texts, "\n"), attachments, nil
}

func readCalls(list json.RawMessage) []provider.Call {
	var calls wire.Calls
	for _, raw := range wire.Elements(list) {
		call := object(raw)
		function := object(call.Get("function"))
		id := wire.Text(call.Get("id"))
		added := calls.Add(id, wire.Text(function.Get("name")), function.Get("arguments"))
		calls.List[len(calls.List)-1].ID = cmp.Or(id, added.ID)
	}
	return calls.List
}
