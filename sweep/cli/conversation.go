package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/view/folder"
	"github.com/sweep/sweep/sweep/internal/view/text"
	"github.com/sweep/sweep/sweep/result"
)

const maxSavedChatBytes = 256 << 20

// A savedChat is the file of `chat --save`.
type savedChat struct {
	Format     int    `json:"format"`
	Name       string `json:"name"`
	Experiment string `json:"experiment,omitempty"`
	// Provider wrote the turns, in a form that no other takes back.
	Provider string        `json:"provider"`
	Instance loop.Instance `json:"instance"`
}

// A conversation is one chat.
type conversation struct {
	*console
	agent      *loop.Agent
	definition *loop.Definition
	saved      savedChat
	file       string
	asJSON     bool
}

func (t *conversation) load(resume, save string) error {
	if _, err := os.Stat(save); err == nil && save != resume {
		return fmt.Errorf("%s exists already\nCarry it on with --resume, or name another file", save)
	}
	if resume == "" {
		return nil
	}
	if info, err := os.Stat(resume); err == nil && info.Size() > maxSavedChatBytes {
		return fmt.Errorf("%s is larger than the limit of %d MiB; start a new conversation", resume, maxSavedChatBytes>>20)
	}
	file, err := os.Open(resume)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSavedChatBytes)) // a pipe has no size
	if err != nil {
		return err
	}
	if json.Unmarshal(data, &t.saved) != nil || t.saved.Name == "" || t.saved.Format != result.Format {
		return fmt.Errorf("%s is not a conversation that `sweep chat --save` wrote", resume)
	}
	return nil
}

func (t *conversation) adopt(name, experiment string, definition *loop.Definition) error {
	if t.saved.Format != 0 && t.saved.Provider != definition.Model.Provider {
		return fmt.Errorf("the conversation was held with provider %s, so %s cannot carry it on; start a new one", t.saved.Provider, definition.Model.Provider)
	}
	if experiment != "" {
		t.saved.Experiment = experiment
	}
	t.definition, t.saved.Format, t.saved.Name, t.saved.Provider = definition, result.Format, name, definition.Model.Provider
	return nil
}

// hold answers each line of input until there are no more.
func (t *conversation) hold(interrupt *interruption) error {
	instance := &t.saved.Instance
	t.tell("%s", text.Greeting(t.saved.Name, len(t.agent.Tools())))
	defer func() { t.tell("\n%s", text.Total(t.definition, instance)) }()
	for {
		if len(instance.Goal.Turns) > 0 && instance.Stop == "" { // cut short last time
			if err := t.answer(interrupt); err != nil {
				return err
			}
		}
		if instance.Stop != "" && instance.Stop != loop.StopAnswered {
			t.tell("The agent stopped (%s), which ends the conversation. %s", instance.Stop, instance.Detail)
			return nil
		}
		line, err := t.readLine(interrupt.ctx, "\n> ")
		switch {
		case errors.Is(err, io.EOF) || line == "/exit":
			return nil
		case err != nil:
			return err
		case strings.TrimSpace(line) == "":
			continue
		}
		instance.Goal.Turns = append(instance.Goal.Turns, line)
		if err := t.answer(interrupt); err != nil {
			return err
		}
	}
}

func (t *conversation) answer(interrupt *interruption) error {
	interrupt.working.Store(true)
	defer interrupt.working.Store(false)
	var printErr error
	err := t.agent.Run(interrupt.ctx, &t.saved.Instance, loop.RunOptions{
		KeepServers: true, Pause: interrupt.stop,
		Checkpoint: func(*loop.Instance) error { return t.keep() },
		OnStep:     func(step loop.Step) { printErr = t.showStep(step) },
		Approve: func(call loop.Call) bool {
			agreed, _ := t.agrees(interrupt.ctx, fmt.Sprintf("Let the agent call %s/%s with %s?", call.Server, call.Tool, call.Arguments))
			return agreed
		},
		Input: func(request loop.InputRequest) (map[string]json.RawMessage, bool) {
			return t.fillIn(interrupt.ctx, request)
		},
	})
	if errors.Is(err, loop.ErrPaused) {
		err = context.Canceled
	}
	return errors.Join(err, printErr, t.keep())
}

func (t *conversation) showStep(step loop.Step) error {
	look := t.look(t.stdout)
	look.Simulated = t.definition.Model.Provider == "simulated"
	switch {
	case t.asJSON:
		return json.NewEncoder(t.stdout).Encode(step)
	case step.Kind == loop.StepUser && isTerminal(t.stdin):
		return nil
	}
	return text.Step(t.stdout, step, look)
}

func (t *conversation) keep() error {
	if t.file == "" {
		return nil
	}
	return folder.WriteFile(t.file, func(w io.Writer) error { return json.NewEncoder(w).Encode(&t.saved) })
}

// fillIn asks the person for each field that a server wants. An empty line leaves a field at its default.
func (t *conversation) fillIn(ctx context.Context, request loop.InputRequest) (map[string]json.RawMessage, bool) {
	type field struct {
		Type        json.RawMessage `json:"type"`
		Description string          `json:"description"`
	}
	var schema struct {
		Properties map[string]field `json:"properties"`
	}
	_ = json.Unmarshal(request.Schema, &schema) // with no fields, it is a plain yes or no
	if agreed, _ := t.agrees(ctx, fmt.Sprintf("Server %s asks: %s\nAnswer it?", request.Server, request.Message)); !agreed {
		return nil, false
	}
	values := map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
		f := schema.Properties[name]
		line, err := t.readLine(ctx, strings.TrimSpace(fmt.Sprintf("%s (%s) %s", name, strings.Trim(string(f.Type), `"`), f.Description))+": ")
		switch {
		case err != nil:
			return nil, false
		case line == "":
		case string(f.Type) != `"string"` && json.Valid([]byte(line)):
			values[name] = json.RawMessage(line)
		default:
			values[name], _ = json.Marshal(line) // a string always encodes
		}
	}
	return values, true
}
