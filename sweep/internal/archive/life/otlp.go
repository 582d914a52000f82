package life

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/config/patterns"
	"github.com/sweep/sweep/sweep/internal/dataset/chat"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// An anyValue is OTLP's. Of its scalars, only text can be a message.
type anyValue struct {
	StringValue *string
	ArrayValue  *struct{ Values []anyValue }
	KvlistValue *struct{ Values []keyValue }
}

type keyValue struct {
	Key   string
	Value anyValue
}

func (v anyValue) text() string { return *cmp.Or(v.StringValue, new("")) }

// json gives the messages that an attribute holds, which is a structure or else its JSON text.
func (v anyValue) json() json.RawMessage {
	if v.StringValue != nil {
		return json.RawMessage(strings.TrimSpace(*v.StringValue))
	}
	return v.appendJSON(nil)
}

func (v anyValue) appendJSON(out []byte) []byte {
	switch {
	case v.ArrayValue != nil:
		out = append(out, '[')
		for i, item := range v.ArrayValue.Values {
			out = item.appendJSON(append(out, ","[:min(i, 1)]...))
		}
		return append(out, ']')
	case v.KvlistValue != nil:
		out = append(out, '{')
		for i, member := range v.KvlistValue.Values {
			out = anyValue{StringValue: &member.Key}.appendJSON(append(out, ","[:min(i, 1)]...))
			out = member.Value.appendJSON(append(out, ':'))
		}
		return append(out, '}')
	}
	encoded, _ := json.Marshal(v.StringValue) // a string always encodes
	return append(out, encoded...)
}

func find(attributes []keyValue, key string) (anyValue, bool) {
	at := slices.IndexFunc(attributes, func(a keyValue) bool { return a.Key == key })
	if at < 0 {
		return anyValue{}, false
	}
	return attributes[at].Value, true
}

// A record is a span, one of its events, or a log record.
type record struct {
	TraceID, SpanID, EventName string
	Attributes                 []keyValue
	Events                     []record
	Body                       anyValue
}

// A request is what one span shows of a conversation.
type request struct {
	traceID      string
	messages     []chat.Message
	isUnreadable bool
}

// traces are the requests of one file.
type traces struct {
	requests []*request
	logged   map[string]*request // those whose messages come one to a log record, by span
}

func (t *traces) read(value json.RawMessage) error {
	var data struct {
		ResourceSpans []struct{ ScopeSpans []struct{ Spans []record } }
		ResourceLogs  []struct {
			ScopeLogs []struct{ LogRecords []record }
		}
	}
	if err := json.Unmarshal(value, &data); err != nil {
		return errors.New("this is not OTLP JSON as an OpenTelemetry collector's file exporter writes it")
	}
	if t.logged == nil {
		t.logged = map[string]*request{}
	}
	for _, resource := range data.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				attributes := span.Attributes
				for _, event := range span.Events {
					attributes = append(attributes, event.Attributes...)
				}
				t.readAttributes(span.TraceID, attributes)
			}
		}
	}
	for _, resource := range data.ResourceLogs {
		for _, scope := range resource.ScopeLogs {
			for _, log := range scope.LogRecords {
				t.readAttributes(log.TraceID, log.Attributes)
				t.readEvent(log)
			}
		}
	}
	return nil
}

func (t *traces) readAttributes(traceID string, attributes []keyValue) {
	r := &request{traceID: traceID}
	if _, found := find(attributes, "gen_ai.input.messages"); !found {
		r.messages = flattenedMessages(attributes)
	} else {
		system, _ := find(attributes, "gen_ai.system_instructions")
		r.messages = []chat.Message{{Role: "system", Text: systemText(system)}}
		r.readList(attributes, "gen_ai.input.messages")
		r.readList(attributes, "gen_ai.output.messages")
	}
	if r.messages != nil {
		t.requests = append(t.requests, r)
	}
}

func systemText(instructions anyValue) string {
	if !strings.HasPrefix(instructions.text(), "[{") && instructions.StringValue != nil {
		return instructions.text()
	}
	if list := instructions.json(); json.Valid(list) {
		return chat.Text(list)
	}
	return ""
}

func (r *request) readList(attributes []keyValue, key string) {
	value, found := find(attributes, key)
	list := value.json()
	if !found || string(list) == "null" {
		return
	}
	if !json.Valid(list) {
		r.isUnreadable = true
		return
	}
	messages, err := readMessages(list)
	r.messages = append(r.messages, messages...)
	r.isUnreadable = r.isUnreadable || err != nil ||
		slices.ContainsFunc(messages, func(m chat.Message) bool { return trial.IsCutForTrace(m.Text) })
}

var messageEvent = patterns.Lazy(`^gen_ai\.(?:(system|user|assistant|tool)\.message|choice)$`)

// readEvent reads a message as the conventions had it up to version 1.36.
func (t *traces) readEvent(log record) {
	named, _ := find(log.Attributes, "event.name")
	match := messageEvent().FindStringSubmatch(cmp.Or(log.EventName, named.text()))
	if match == nil || log.Body.KvlistValue == nil {
		return
	}
	members := log.Body.KvlistValue.Values
	if inner, _ := find(members, "message"); inner.KvlistValue != nil {
		members = inner.KvlistValue.Values
	}
	role := keyValue{"role", anyValue{StringValue: new(cmp.Or(match[1], "assistant"))}}
	log.Body.KvlistValue.Values = append(members, role)
	message, _ := chat.Read(log.Body.json()) // it has a role
	r := t.logged[log.TraceID+log.SpanID]
	if r == nil {
		r = &request{traceID: log.TraceID}
		t.logged[log.TraceID+log.SpanID] = r
		t.requests = append(t.requests, r)
	}
	r.messages = append(r.messages, message)
	if match[1] == "" { // the reply ends a request, even where records name no span
		delete(t.logged, log.TraceID+log.SpanID)
	}
}

// flattenedKey matches an attribute that is one field of a message, as OpenInference and OpenLLMetry write them.
var flattenedKey = patterns.Lazy(
	`^(?:(llm\.input_messages|gen_ai\.prompt)|llm\.output_messages|gen_ai\.completion)\.(\d{1,6})\.(?:message\.)?(.+)$`)

func flattenedMessages(attributes []keyValue) (messages []chat.Message) {
	const reply = 1_000_000 // beyond any place in the input
	fields := map[int][]keyValue{}
	for _, attribute := range attributes {
		match := flattenedKey().FindStringSubmatch(attribute.Key)
		if match == nil {
			continue
		}
		place, _ := strconv.Atoi(match[2]) // it is digits
		if match[1] == "" {
			place += reply
		}
		fields[place] = append(fields[place], keyValue{match[3], attribute.Value})
	}
	for i, place := range slices.Sorted(maps.Keys(fields)) {
		m := flattenedMessage(fields[place])
		switch {
		case place == reply:
			m.Role = "assistant"
		case place > reply:
			continue
		case place != i: // past its limit on attributes, a span loses some
			m.Role = ""
		}
		messages = append(messages, m)
	}
	return messages
}

func flattenedMessage(fields []keyValue) chat.Message {
	role, _ := find(fields, "role")
	content, _ := find(fields, "content")
	written := anyValue{KvlistValue: &struct{ Values []keyValue }{[]keyValue{{"role", role}}}}
	m, _ := chat.Read(written.json()) // one without a role is refused later
	if !m.UsesTools {
		m.Text = content.text()
	}
	// OpenLLMetry gives a list of parts as its JSON text.
	if strings.HasPrefix(m.Text, `[{"type"`) && json.Valid([]byte(m.Text)) {
		m, _ = chat.Read(fmt.Appendf(nil, `{"role":%s,"content":%s}`, role.appendJSON(nil), m.Text))
	}
	texts := []string{m.Text}
	for _, field := range fields {
		switch {
		case strings.HasPrefix(field.Key, "tool_calls.") && strings.HasSuffix(field.Key, ".name"):
			m.UsesTools = true
			m.Calls = append(m.Calls, field.Value.text())
		case strings.HasSuffix(field.Key, ".message_content.text"):
			texts = append(texts, field.Value.text())
		case strings.Contains(field.Key, ".message_content.image"),
			strings.Contains(field.Key, ".message_content.audio"):
			m.HasMedia = true
		}
	}
	m.Text = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n\n")
	return m
}

// addTo skips a span that cannot be read, since nobody can mend it and the others are still good.
func (t *traces) addTo(c *Collection, name string) error {
	c.hasSilentSpans = c.hasSilentSpans || t.logged != nil
	for _, r := range t.requests {
		source := strings.TrimSpace(name + " " + r.traceID)
		if r.isUnreadable || slices.ContainsFunc(r.messages, isStrange) {
			c.unreadable = append(c.unreadable, source)
		} else if err := c.add(source, nil, r.messages); err != nil {
			return err
		}
	}
	return nil
}
