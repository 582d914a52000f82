package fakeapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A thread is a conversation that Anthropic keeps, so that a request need hold only what is new.
type thread struct {
	System, Tools json.RawMessage
	Messages      []json.RawMessage
}

// joinThread makes the body of a request in a thread whole, as if it were in none.
func (h *handler) joinThread(r *Request) error {
	if !strings.Contains(r.Header.Get("Anthropic-Beta"), "message-threads") {
		return nil
	}
	var fields map[string]json.RawMessage
	var sent struct {
		thread
		Thread *struct {
			Type     string
			Previous string `json:"previous_message_id"`
		}
	}
	if err := errors.Join(json.Unmarshal(r.Body, &fields), json.Unmarshal(r.Body, &sent)); err != nil || sent.Thread == nil {
		return err
	}
	r.thread = &sent.thread
	if sent.Thread.Type != "create" {
		if sent.System != nil || sent.Tools != nil {
			return errors.New("system and tools are taken from the thread, and must not be repeated")
		}
		kept, found := h.threads.LoadAndDelete(sent.Thread.Previous)
		if !found {
			return fmt.Errorf("no thread ends in %q", sent.Thread.Previous)
		}
		r.thread = kept.(*thread)
		r.thread.Messages = slices.Concat(r.thread.Messages, sent.Messages)
	}
	delete(fields, "thread")
	fields["messages"] = []byte(encode(r.thread.Messages))
	for name, value := range map[string]json.RawMessage{"system": r.thread.System, "tools": r.thread.Tools} {
		if value != nil {
			fields[name] = value
		}
	}
	r.Body = []byte(encode(fields))
	return nil
}

// messageID names a reply. One in a thread is kept under that name.
func (h *handler) messageID(r Request, reply Reply) string {
	if r.thread == nil {
		return "msg_fake"
	}
	id := fmt.Sprint("msg_", h.calls.Add(1))
	said := object{"role": "assistant", "content": anthropicWhole(r, reply)["content"]}
	r.thread.Messages = append(r.thread.Messages, []byte(encode(said)))
	h.threads.Store(id, r.thread)
	return id
}
