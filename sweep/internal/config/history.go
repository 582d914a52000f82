package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/dataset/chat"
)

const maxHistoryMessages = 10_000

// jsonItems gives the elements of a list that is written as one, or as JSON text. An empty cell has none.
// One map stands for a list of it.
func (v value) jsonItems(want string) []json.RawMessage {
	var encoded []byte
	switch {
	case !v.isSet():
		return nil
	case v.isText():
		encoded = bytes.TrimSpace([]byte(v.text()))
	case v.isList(), v.isMap():
		encoded = v.json()
	}
	var items []json.RawMessage
	switch {
	case v.isText() && (len(encoded) == 0 || string(encoded) == "null"):
		return nil
	case bytes.HasPrefix(encoded, []byte("{")):
		encoded = slices.Concat([]byte("["), encoded, []byte("]"))
	case !bytes.HasPrefix(encoded, []byte("[")):
		v.mistyped(want + ", or the JSON text of one")
		return nil
	}
	if err := json.Unmarshal(encoded, &items); err != nil {
		advice := ""
		if bytes.HasPrefix(encoded, []byte("[{'")) {
			advice = " It looks like Python's repr; save it with json.dumps."
		}
		v.invalid("The text is not valid JSON: %v.%s", err, advice)
		return nil
	}
	return items
}

func (v value) history() []loop.Message {
	messages, err := readMessages(v.jsonItems("a list of { role, content }"))
	if err != nil {
		v.invalid("%s", sentence(err.Error()))
	}
	return messages
}

func readMessages(items []json.RawMessage) ([]loop.Message, error) {
	if len(items) > 0 && items[0][0] == '[' { // a list of turns, each a list of messages
		if len(items) > 1 {
			return nil, errors.New("this holds several lists of messages, and a history is one; " +
				"give the user's later messages as turns")
		}
		turn := items[0]
		items = nil
		_ = json.Unmarshal(turn, &items) // it has been parsed
	}
	if len(items) > maxHistoryMessages {
		return nil, fmt.Errorf("this has more than the limit of %d messages", maxHistoryMessages)
	}
	var messages []loop.Message
	for i, item := range items {
		message, err := readMessage(item)
		if err != nil {
			return nil, fmt.Errorf("message %d %w", i+1, err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}

var errToolMessage = errors.New("is a tool call or its result, which a history cannot hold; " +
	"write what it says into a message of the assistant")

func readMessage(item json.RawMessage) (loop.Message, error) {
	const form = `write it as { role = "user", content = "..." }`
	read, err := chat.Read(item)
	switch {
	case err != nil:
		err = fmt.Errorf("%w; %s", err, form)
	case read.UsesTools:
		err = errToolMessage
	case read.HasMedia:
		err = errors.New("has a part that is not text; give images and PDFs as attachments")
	case read.LacksContent:
		err = errors.New("has no content; " + form)
	}
	return loop.Message{Role: read.Role, Content: read.Text}, err
}

// askLastMessage makes the last message of a history the prompt, if the question has no other and it is the user's.
func askLastMessage(q *spec.Question) {
	history := q.Goal.History
	if last := len(history) - 1; len(q.Goal.Turns) == 0 && last >= 0 && history[last].Role == "user" {
		q.Goal.Turns = []string{history[last].Content}
		q.Goal.History = history[:last]
	}
}

// warnOfMessages looks for a prompt that is a conversation in JSON.
func (v value) warnOfMessages(prompt string) {
	var items []json.RawMessage
	if !strings.HasPrefix(prompt, "[") || json.Unmarshal([]byte(prompt), &items) != nil {
		return
	}
	if messages, err := readMessages(items); len(messages) > 0 || errors.Is(err, errToolMessage) {
		v.b.l.warn("%s: %s holds a list of messages, which is sent as JSON text; "+
			"to send it as a conversation, write history in place of %[2]s", place(v.at()), v.name)
	}
}
