package life

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive/trialfile"
	"github.com/sweep/sweep/sweep/internal/dataset"
	"github.com/sweep/sweep/sweep/internal/dataset/chat"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

var errUnknownShape = errors.New("this is not a conversation; give a list of messages, an object with \"messages\", " +
	"a file of `sweep chat --save` or `sweep export --format jsonl`, or traces as OTLP JSON")

var errLongConversation = fmt.Errorf("a conversation has more than the limit of %s messages; "+
	`give each conversation its own list, as in {"messages": [...]}`, format.Count(maxMessages))

// AddFile takes the conversations in a file of JSON or JSONL.
func (c *Collection) AddFile(path string) error {
	data, err := trialfile.ReadDocument(path)
	if err == nil {
		err = c.addDocument(filepath.Base(path), data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// A fileReader gathers what is spread over a file's values.
type fileReader struct {
	*Collection
	loose  []chat.Message // those that stand alone, which are one conversation
	traces traces
}

func (c *Collection) addDocument(name string, data []byte) error {
	switch start := bytes.TrimSpace(data); {
	case len(start) == 0:
		return errors.New("the file is empty")
	case bytes.HasPrefix(start, []byte("```")):
		return errors.New("the file starts with a Markdown code fence; remove the ``` lines")
	}
	r := &fileReader{Collection: c}
	decoder := dataset.NewJSONDecoder(bytes.NewBuffer(data))
	if decoder.PeekKind() == '[' && json.Valid(data) {
		_, _ = decoder.ReadToken() // the items of the file's one list are read as its lines would be
	}
	line := 1
	counted := 0
	for decoder.PeekKind() != ']' || decoder.StackDepth() == 0 {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		end := int(decoder.InputOffset())
		if err != nil {
			return dataset.CheckJSON(data[end:], line+bytes.Count(data[counted:end], []byte("\n")))
		}
		line += bytes.Count(data[counted:end-len(value)], []byte("\n"))
		counted = end - len(value)
		if err := r.addValue(fmt.Sprintf("%s:%d", name, line), json.RawMessage(value)); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
	return cmp.Or(c.add(name, nil, r.loose), r.traces.addTo(c, name))
}

func (r *fileReader) addValue(source string, value json.RawMessage) error {
	if value[0] == '[' {
		return r.addMessages(source, nil, value)
	}
	var keys struct {
		Instance, Steps, Variant, ResourceSpans, ResourceLogs json.RawMessage
		Messages, Conversations, Contents, Input              json.RawMessage
		System, Instructions                                  json.RawMessage
		SystemInstruction                                     struct{ Parts json.RawMessage }

		HoldoutUse float64 `json:"holdout_use"`
	}
	_ = json.Unmarshal(value, &keys) // what is no object has none
	switch {
	case keys.ResourceSpans != nil, keys.ResourceLogs != nil:
		return r.traces.read(value)
	case keys.Instance != nil:
		var saved loop.Instance
		if json.Unmarshal(keys.Instance, &saved) != nil {
			return errUnknownShape
		}
		return r.addInstance(source, saved.Prompt(), &saved, false)
	case keys.Variant != nil && keys.HoldoutUse > 0:
		r.held = append(r.held, source)
		return nil
	case keys.Variant != nil:
		var record result.Record
		if json.Unmarshal(value, &record) != nil {
			return errUnknownShape
		}
		return r.AddTrial(&record)
	}
	for _, list := range []json.RawMessage{keys.Messages, keys.Conversations, keys.Contents, keys.Input} {
		if bytes.HasPrefix(list, []byte("[")) {
			system := cmp.Or(chat.Text(keys.System), chat.Text(keys.Instructions),
				chat.Text(keys.SystemInstruction.Parts))
			return r.addMessages(source, []chat.Message{{Role: "system", Text: system}}, list)
		}
	}
	message, err := chat.Read(value)
	if err != nil {
		return errUnknownShape
	}
	if len(r.loose) == maxMessages {
		return errLongConversation
	}
	r.loose = append(r.loose, message)
	return nil
}

func (r *fileReader) addMessages(source string, first []chat.Message, list json.RawMessage) error {
	messages, err := readMessages(list)
	if err != nil {
		return err
	}
	return r.add(source, nil, append(first, messages...))
}

func readMessages(list json.RawMessage) ([]chat.Message, error) {
	var messages []chat.Message
	for item := range chat.Items(list) {
		if len(messages) == maxMessages {
			return nil, errLongConversation
		}
		message, err := chat.Read(item)
		if err != nil {
			return nil, fmt.Errorf(`message %d %w; write it as {"role": "user", "content": "..."}`, len(messages)+1, err)
		}
		messages = append(messages, message)
	}
	return messages, nil
}
