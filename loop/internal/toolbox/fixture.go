package toolbox

import (
	"bytes"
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
)

// A fixture is a FixtureTool made ready to run.
type fixture struct {
	program *vm.Program
	schema  *jsonschema.Schema // nil if any arguments will do
	data    any
}

// CheckFixture reports what is wrong with a tool's name, schema or expr.
func CheckFixture(tool FixtureTool) error {
	_, err := compileFixture(tool)
	return err
}

func compileFixture(tool FixtureTool) (*fixture, error) {
	if tool.Name == "" {
		return nil, errors.New("the tool has no name")
	}
	program, err := compileExpr(tool.Expr)
	if err != nil {
		return nil, err
	}
	f := &fixture{program: program}
	// A tool that only fails has no arguments to check, so it can show a schema that could not be enforced.
	if len(tool.InputSchema) > 0 && !strings.HasPrefix(tool.Expr, "fail(") {
		if f.schema, err = compileSchema(tool.InputSchema); err != nil {
			return nil, fmt.Errorf("the input schema is not valid: %w", err)
		}
	}
	return f, nil
}

func compileSchema(raw json.RawMessage) (*jsonschema.Schema, error) {
	const address = "urn:input-schema"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	if _, isObject := document.(map[string]any); !isObject {
		return nil, errors.New("it is not an object")
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref reads no file
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	return compiler.Compile(address)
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
	served := server.NewMCPServer(config.Name, "fixture", server.WithToolCapabilities(false))
	var tools []Tool
	for _, declared := range config.Fixture {
		f, err := compileFixture(declared)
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
	text, err := f.run(callOf(ctx).Arguments)
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	return mcp.NewToolResultText(text), nil
}

func (f *fixture) run(arguments json.RawMessage) (string, error) {
	decoded, err := decodeForExpr(arguments)
	if err != nil {
		return "", err
	}
	if f.schema != nil {
		if err := f.schema.Validate(decoded); err != nil {
			// The first line names the schema's address. The rest come in no fixed order.
			lines := strings.Split(err.Error(), "\n")[1:]
			slices.Sort(lines)
			return "", fmt.Errorf("the arguments do not fit the tool's schema:\n%s", strings.Join(lines, "\n"))
		}
	}
	args, _ := decoded.(map[string]any) // Call lets only objects through
	return runExpr(f.program, exprScope{Args: args, Data: f.data})
}
