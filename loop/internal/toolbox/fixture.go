package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr/vm"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sweep/sweep/loop/internal/exprlimit"
	"github.com/sweep/sweep/loop/internal/schema"
)

// A fixture is a FixtureTool made ready to run.
type fixture struct {
	program *vm.Program
	schema  *jsonschema.Schema // nil if any arguments will do
	data    any
	// hasState is set if its server declares one.
	hasState bool
}

// CheckFixture reports what is wrong with a tool's name, schema or expr. state is its server's, or nil.
func CheckFixture(tool FixtureTool, state map[string]any) error {
	_, err := compileFixture(tool, state)
	return err
}

func compileFixture(tool FixtureTool, state map[string]any) (*fixture, error) {
	if tool.Name == "" {
		return nil, errors.New("the tool has no name")
	}
	program, err := compileExpr(tool.Expr, state)
	if err != nil {
		return nil, err
	}
	f := &fixture{program: program, hasState: state != nil}
	// A tool that only fails has no arguments to check, so it can show a schema that could not be enforced.
	if len(tool.InputSchema) > 0 && !strings.HasPrefix(tool.Expr, "fail(") {
		if f.schema, err = compileInputSchema(tool.InputSchema); err != nil {
			return nil, fmt.Errorf("the input schema is not valid: %w", err)
		}
	}
	return f, nil
}

func compileInputSchema(raw json.RawMessage) (*jsonschema.Schema, error) {
	compiled, err := schema.Compile(string(raw))
	if err == nil && bytes.HasPrefix(bytes.TrimSpace(raw), []byte("{")) {
		return compiled, nil
	}
	return nil, cmp.Or(err, errors.New("it is not an object"))
}

// openFixture serves a server's declared tools in process. Their list is the
// declaration itself, which keeps its order and its schemas' bytes. Calls take
// the older form, since reading the newer one's _meta would double their cost.
func openFixture(config Config) (*session, []Tool, error) {
	fail := func(err error) (*session, []Tool, error) { return nil, nil, &StartError{Stage: StageStart, Err: err} }
	data, err := decodeForExpr(config.Data)
	if err != nil {
		return fail(fmt.Errorf("the server's data is not JSON: %w", err))
	}
	var state map[string]any
	if len(config.State) > 0 {
		if state, err = DecodeState(config.State); err != nil {
			return fail(err)
		}
	}
	served := server.NewMCPServer(config.Name, "fixture", server.WithToolCapabilities(false))
	var tools []Tool
	for _, declared := range config.Fixture {
		f, err := compileFixture(declared, state)
		if err != nil {
			return fail(fmt.Errorf("tool %q: %w", declared.Name, err))
		}
		if slices.ContainsFunc(tools, func(earlier Tool) bool { return earlier.Name == declared.Name }) {
			return fail(fmt.Errorf("two tools are named %q; rename one", declared.Name))
		}
		f.data = data
		tool := Tool{Name: declared.Name, Description: declared.Description, InputSchema: declared.InputSchema}
		if len(tool.InputSchema) == 0 {
			tool.InputSchema = anyObject
		}
		tools = append(tools, tool)
		served.AddTool(mcp.NewToolWithRawSchema(tool.Name, tool.Description, anyObject), f.handle)
	}
	return &session{
		transport: transport.NewInProcessTransport(served), wire: config.Wire, inProcess: true,
		info: Info{ProtocolVersion: mcp.ProtocolVersion20251125, ServerName: config.Name, ServerVersion: "fixture"},
	}, tools, nil
}

func (f *fixture) handle(ctx context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	// The request's own copy of the arguments has had its large integers rounded.
	text, err := f.run(callOf(ctx))
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	return mcp.NewToolResultText(text), nil
}

func (f *fixture) run(k *call) (string, error) {
	decoded, err := decodeForExpr(k.Arguments)
	if err != nil {
		return "", err
	}
	if f.schema != nil {
		if lines := schema.Problems(f.schema, decoded); lines != nil {
			slices.Sort(lines)
			return "", fmt.Errorf("the arguments do not fit the tool's schema:\n%s", strings.Join(lines, "\n"))
		}
	}
	args, _ := decoded.(map[string]any) // Call lets only objects through
	meter := exprlimit.Meter{MaxSteps: maxExprSteps, MaxTextBytes: maxExprText}
	if !f.hasState {
		return runExpr(f.program, exprScope{Args: args, Data: f.data, Step: meter.Step})
	}
	var d draft
	if d.state, err = DecodeState(k.State); err != nil {
		return "", err
	}
	text, err := runExpr(f.program, statefulScope{
		Args: args, Data: f.data, State: d.state, Step: meter.Step, Set: d.set, Append: d.append, Remove: d.remove,
	})
	if err != nil {
		return "", err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.newState, err = d.result()
	return text, err
}
