package loop

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/provider"
)

const (
	commandFormat = 1
	// defaultCommandTimeout ends a command agent that hangs and has no timeout of its own.
	defaultCommandTimeout = time.Hour
)

// commandInput is what a command agent reads.
type commandInput struct {
	Format   int                        `json:"format"`
	Prompt   string                     `json:"prompt"`
	History  []commandMessage           `json:"history,omitempty"`
	Model    *string                    `json:"model"`
	Provider string                     `json:"provider,omitempty"`
	BaseURL  string                     `json:"base_url,omitempty"`
	System   string                     `json:"system"`
	Params   map[string]json.RawMessage `json:"params"`
}

type commandMessage struct {
	Role    provider.Role `json:"role"`
	Content string        `json:"content"`
}

func (a *Agent) resolveCommand() (args []string, env map[string]string, err error) {
	secrets := a.host.resolver(a.credentials)
	args, env = secrets.list(a.definition.Command.Args), secrets.table(a.definition.Command.Env)
	return args, env, secrets.err
}

// runProgram runs a program to its end, and returns its stdout if it succeeds.
func runProgram(ctx context.Context, args []string, dir string, env map[string]string, stdin []byte) ([]byte, error) {
	output, err := process.Run(ctx, process.Spec{Args: args, Dir: dir, Env: process.Environment(env), Stdin: stdin})
	if err == nil && output.ExitCode != 0 {
		err = fmt.Errorf("%s exited with status %d", args[0], output.ExitCode)
	}
	if tail := strings.TrimSpace(output.StderrTail); err != nil && tail != "" {
		err = fmt.Errorf("%w; its stderr ends:\n%s", err, tail)
	}
	return output.Stdout, err
}

func (r *run) commandInput() ([]byte, error) {
	d, messages := &r.definition, r.state.History.Messages
	input := commandInput{
		Format: commandFormat, Prompt: r.state.newest().Text, System: d.systemPrompt(),
		Provider: d.Model.Provider, BaseURL: r.host.resolver(nil).text(d.Model.BaseURL), Params: d.Command.Params,
	}
	if d.Model.ID != "" {
		input.Model = &d.Model.ID
	}
	if input.Params == nil {
		input.Params = map[string]json.RawMessage{}
	}
	for _, message := range messages[:len(messages)-1] {
		input.History = append(input.History, commandMessage{message.Role, message.Text})
	}
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(input)
	return line.Bytes(), err
}

// runCommand has a command agent answer the newest turn.
func (r *run) runCommand(ctx context.Context) error {
	args, env, unresolved := r.resolveCommand()
	input, err := r.commandInput()
	if err := cmp.Or(unresolved, err, r.interrupted(ctx)); err != nil {
		return err
	}
	settle, err := r.reserve(ctx, 0)
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, cmp.Or(r.timeLeft(r.in.Elapsed), defaultCommandTimeout))
	defer cancel()
	step := Step{Kind: StepFailed, Started: time.Now()}
	stdout, err := runProgram(limited, args, r.host.path(r.definition.Command.Dir), env, input)
	step.Duration = time.Since(step.Started)

	// A program that fails may still have said what it spent.
	report, unreadable := parseCommandOutput(stdout)
	spent := report.cost(r.definition.Model.Price)
	settle(spent)
	if err = cmp.Or(err, unreadable); err == nil {
		r.state.CostUSD += spent
		return r.takeReport(report, step)
	}
	step.Text = r.host.Redact(err.Error())
	r.recordUsage(report, step)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded) && r.definition.Timeout > 0:
		r.in.Elapsed = max(r.in.Elapsed+step.Duration, time.Duration(r.definition.Timeout))
		r.warn("the command was cut off by the timeout; whatever it spent is not in the cost")
		r.stopAtLimit()
		return nil
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("the agent's command gave no answer in %v; set a longer timeout if it needs one", defaultCommandTimeout)
	}
	return r.host.secrets.Error(fmt.Errorf("the agent's command failed: %w", err))
}

// recordUsage records a step for each request of a report; the last is the one given.
func (r *run) recordUsage(report commandReport, last Step) {
	if len(report.usage) == 0 {
		r.record(last)
	}
	for i := range report.usage {
		step := Step{Kind: last.Kind, Started: last.Started}
		if i == len(report.usage)-1 {
			step = last
		}
		step.Usage = &report.usage[i]
		if price := r.definition.Model.Price; price != nil {
			step.CostUSD = new(price.Cost(*step.Usage).Total())
		}
		r.record(step)
	}
}

func (r *run) takeReport(report commandReport, step Step) error {
	for _, call := range report.calls {
		call.Server, call.Tool, call.Result = r.host.Redact(call.Server), r.host.Redact(call.Tool), r.host.Redact(call.Result)
		call.Arguments = r.host.secrets.JSON(call.Arguments, nil)
		r.record(Step{Kind: StepTool, Call: &call, CostUSD: new(0.0)})
	}
	if len(report.usage) > 0 && !slices.ContainsFunc(report.usage, func(u Usage) bool { return u != Usage{} }) {
		r.warn("the command reported that it used no tokens, which makes it free; if it does not know, it should leave usage out")
	}
	step.Kind, step.Text = StepModel, r.host.Redact(report.answer)
	r.in.Elapsed += step.Duration
	r.in.Answer = step.Text
	r.recordUsage(report, step)
	return r.takeReply(&provider.Reply{Message: provider.Message{Role: provider.Assistant, Text: step.Text}})
}
