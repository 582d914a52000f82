package serve

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop"
)

// maxPromptBytes is more than any model's context holds.
const maxPromptBytes = 16 << 20

// A contract turns an agent's schemas into a tool's, and a call into a goal.
type contract struct {
	definition *loop.Definition
	// wrapsAnswer is set if the answer need not be an object, which older MCP demands of a structured result.
	wrapsAnswer bool
}

func newContract(d *loop.Definition) contract {
	var output struct{ Type string }
	_ = json.Unmarshal(d.OutputSchema, &output) // a list of types is not "object"
	return contract{definition: d, wrapsAnswer: output.Type != "object"}
}

// An objectSchema requires all its properties.
type objectSchema struct {
	Type       string                     `json:"type"`
	Properties map[string]json.RawMessage `json:"properties"`
	Required   []string                   `json:"required"`
}

func newObjectSchema() *objectSchema {
	return &objectSchema{Type: "object", Properties: map[string]json.RawMessage{}}
}

// localRef finds the start of a pointer into the same document. Inside a string, its quotes would be escaped.
var localRef = regexp.MustCompile(`([{,]\s*"\$ref"\s*:\s*"#)([/"])`)

// with adds a property, and has the schema's pointers to its own parts follow it there.
func (o *objectSchema) with(name string, schema json.RawMessage) *objectSchema {
	var root struct {
		ID string `json:"$id"`
	}
	_ = json.Unmarshal(schema, &root)
	if root.ID == "" { // with one, it stays a document of its own
		schema = localRef.ReplaceAll(schema, []byte("${1}/properties/"+name+"${2}"))
	}
	o.Properties[name] = schema
	o.Required = append(o.Required, name)
	return o
}

func (o *objectSchema) encode() json.RawMessage {
	encoded, _ := json.Marshal(o) // its parts have been validated
	return encoded
}

func (c contract) tool(name, description string) mcp.Tool {
	prompt := c.definition.InputSchema
	if len(prompt) == 0 {
		prompt = json.RawMessage(`{"type":"string","description":"The question or task, with all that it needs."}`)
	}
	plain := fmt.Sprintf("Ask the agent %s, and get its answer. It remembers nothing between calls.", name)
	input := newObjectSchema().with("prompt", prompt)
	if columns := c.definition.Columns(); len(columns) > 0 {
		row := newObjectSchema()
		for _, column := range columns {
			row.with(column, json.RawMessage(`{"type":"string"}`))
		}
		input.with("row", row.encode())
	}
	tool := mcp.NewToolWithRawSchema("ask", cmp.Or(description, plain), input.encode())
	tool.RawOutputSchema = c.definition.OutputSchema
	if len(tool.RawOutputSchema) > 0 && c.wrapsAnswer {
		tool.RawOutputSchema = newObjectSchema().with("answer", tool.RawOutputSchema).encode()
	}
	return tool
}

// goal takes a string as it is, and any other value as its JSON, as a question's prompt would spell it.
func (c contract) goal(request mcp.CallToolRequest) (loop.Goal, error) {
	var arguments struct {
		Prompt json.RawMessage `json:"prompt"`
		Row    json.RawMessage `json:"row"`
	}
	err := json.Unmarshal(request.Params.RawArguments, &arguments)
	prompt := string(arguments.Prompt)
	isText := json.Unmarshal(arguments.Prompt, &prompt) == nil
	switch {
	case err != nil || prompt == "" || string(arguments.Prompt) == "null":
		return loop.Goal{}, errors.New(`there is no prompt; give the arguments as {"prompt": ...}`)
	case len(prompt)+len(arguments.Row) > maxPromptBytes:
		return loop.Goal{}, errors.New("the prompt is over the limit of 16 MiB")
	case !isText && len(c.definition.InputSchema) == 0:
		return loop.Goal{}, errors.New("the prompt must be a string")
	}
	row, err := c.row(arguments.Row)
	if err != nil {
		return loop.Goal{}, err
	}
	goal := loop.Goal{Turns: []string{prompt}, Cells: row, Row: row}
	return goal, c.definition.CheckGoal(goal)
}

// row reads what a question's cells gave the agent when it was measured.
func (c contract) row(given json.RawMessage) (row map[string]string, err error) {
	if given != nil && json.Unmarshal(given, &row) != nil {
		return nil, errors.New("row must be an object whose values are strings")
	}
	for _, column := range c.definition.Columns() {
		if _, ok := row[column]; !ok {
			return nil, fmt.Errorf(`the agent needs %[1]q; add "row": {%[1]q: ...} to the arguments`, column)
		}
	}
	return row, nil
}

// answer takes one that has kept the contract.
func (c contract) answer(text string) *mcp.CallToolResult {
	reply := mcp.NewToolResultText(text)
	switch {
	case len(c.definition.OutputSchema) == 0:
	case c.wrapsAnswer:
		reply.RawStructuredContent = json.RawMessage(`{"answer":` + text + `}`)
	default:
		reply.RawStructuredContent = json.RawMessage(text)
	}
	return reply
}
