// Package catalogue measures what a server's tools add to every request, and
// what each provider makes of their schemas.
package catalogue

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
)

// Encoding names the tokenizer behind every estimate.
const Encoding = "o200k"

// A Tool is a tool as its server lists it, with what was learned of it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"input_schema"`
	Tokens      int             `json:"tokens"` // an estimate
	Problems    []Problem       `json:"schema_problems"`
}

// A Problem is a change that a schema needs for some providers, or the reason why they cannot take it.
type Problem struct {
	Providers []string `json:"providers"`
	Refused   bool     `json:"refused"`
	Text      string   `json:"text"`
}

func (p Problem) String() string {
	verb := "adapted for "
	if p.Refused {
		verb = "cannot be sent to "
	}
	return verb + strings.Join(p.Providers, ", ") + ": " + p.Text
}

// providers are those with a wire format of their own.
var providers = func() (names []string) {
	for _, provider := range loop.Providers() {
		if provider.Vendor != "" {
			names = append(names, provider.Name)
		}
	}
	return names
}()

// Total is what all the tools add.
func Total(tools []Tool) (tokens int) {
	for _, tool := range tools {
		tokens += tool.Tokens
	}
	return tokens
}

// Measure estimates the tokens of one server's tools, and tries their schemas on each provider's format. It sends nothing.
func Measure(ctx context.Context, listed []loop.Tool) ([]Tool, error) {
	host := loop.NewHost(loop.HostOptions{Secret: func(string) (string, bool) { return "", false }})
	defer host.Close()
	tools := make([]Tool, len(listed))
	for i, source := range listed {
		tool := &tools[i]
		*tool = Tool{Name: source.Name, Description: source.Description, InputSchema: source.InputSchema, Problems: []Problem{}}
		var err error
		if tool.Tokens, err = estimate(ctx, host, *tool); err != nil {
			return nil, err
		}
		for _, provider := range providers {
			agent, err := show(ctx, host, loop.Model{Provider: provider, ID: "any"}, *tool)
			if err != nil {
				tool.note(provider, true, reasonOf(err))
				continue
			}
			for _, change := range agent.Tools()[0].Changes {
				tool.note(provider, false, change)
			}
		}
	}
	return tools, ctx.Err()
}

func estimate(ctx context.Context, host *loop.Host, tool Tool) (int, error) {
	model := loop.Model{Provider: "simulated"}
	agent, err := show(ctx, host, model, tool)
	if err != nil {
		// A schema that cannot be sent is counted as text. Its quotes are swapped so that none is escaped.
		agent, err = show(ctx, host, model, Tool{
			Name: tool.Name, Description: tool.Description + strings.ReplaceAll(string(tool.InputSchema), `"`, "'"),
		})
	}
	if err != nil {
		return 0, err
	}
	return agent.ToolTokens()[0], nil
}

// estimateText is what a text adds to a request.
func estimateText(ctx context.Context, host *loop.Host, text string) (int, error) {
	agent, err := show(ctx, host, loop.Model{Provider: "simulated"})
	if err != nil {
		return 0, err
	}
	return agent.Estimate(loop.Goal{Turns: []string{text}}).InputTokens - agent.Estimate(loop.Goal{}).InputTokens, nil
}

// show makes an agent that is shown some tools, without starting their server again.
func show(ctx context.Context, host *loop.Host, model loop.Model, tools ...Tool) (*loop.Agent, error) {
	definition := loop.Definition{Model: model}
	server := loop.Server{Name: "server"}
	for _, tool := range tools {
		server.Tools = append(server.Tools, loop.FixtureTool{
			Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Expr: `fail("only listed")`,
		})
	}
	if len(tools) > 0 {
		definition.Servers = []loop.Server{server}
	}
	return host.Prepare(ctx, definition, nil)
}

func reasonOf(err error) string {
	if field, ok := errors.AsType[*loop.FieldError](err); ok {
		return field.Problem
	}
	return err.Error()
}

func (t *Tool) note(provider string, refused bool, text string) {
	at := slices.IndexFunc(t.Problems, func(p Problem) bool { return p.Refused == refused && p.Text == text })
	if at < 0 {
		t.Problems = append(t.Problems, Problem{[]string{provider}, refused, text})
	} else if p := &t.Problems[at]; !slices.Contains(p.Providers, provider) {
		p.Providers = append(p.Providers, provider)
	}
}

func (t Tool) refusedBy(provider string) bool {
	return slices.ContainsFunc(t.Problems, func(p Problem) bool { return p.Refused && slices.Contains(p.Providers, provider) })
}
