package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const maxSchemaBytes = 1 << 20

var schemas memo[*jsonschema.Schema]

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref to another document is never fetched; copy it into $defs")
}

func compileSchema(source json.RawMessage) (*jsonschema.Schema, error) {
	if len(source) > maxSchemaBytes {
		return nil, errors.New("the schema is over the limit of 1 MiB")
	}
	return schemas.get(string(source), func(source string) (*jsonschema.Schema, error) {
		const address = "sweep:///schema.json"
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(source))
		if err != nil {
			return nil, fmt.Errorf("it is not JSON: %w", err)
		}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(noLoader{})
		if err := compiler.AddResource(address, document); err != nil {
			return nil, err
		}
		return compiler.Compile(address)
	})
}

// misfit says in one line how a value breaks a schema, or returns "" if it fits.
func misfit(schema *jsonschema.Schema, value any) string {
	err := schema.Validate(value)
	if err == nil {
		return ""
	}
	// The first line only names the schema's made-up address.
	lines := strings.Split(err.Error(), "\n")
	lines = lines[min(1, len(lines)-1):min(len(lines), 6)]
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': ")
	}
	return strings.Join(lines, "; ")
}

// CheckGoal reports whether g can be put to the agent. Its first turn must fit
// the input schema: as JSON if it parses, else as a string.
func (d Definition) CheckGoal(g Goal) error {
	if len(g.Turns) == 0 {
		return &FieldError{"prompt", "the goal has no turns; give it a prompt"}
	}
	if len(d.InputSchema) == 0 {
		return nil
	}
	schema, err := compileSchema(d.InputSchema)
	if err != nil {
		return &FieldError{"input_schema", err.Error()}
	}
	input, err := jsonschema.UnmarshalJSON(strings.NewReader(g.Turns[0]))
	if err != nil {
		input = g.Turns[0]
	}
	// A prompt such as 42 is also a string.
	if problem := misfit(schema, input); problem != "" && misfit(schema, g.Turns[0]) != "" {
		return &FieldError{"input_schema", "the prompt does not fit: " + problem}
	}
	return nil
}

// checkAnswer returns the answer without any code fence, and how it breaks the schema if it does.
func checkAnswer(schema *jsonschema.Schema, answer string) (bare, problem string) {
	bare = strings.TrimSpace(answer)
	if !json.Valid([]byte(bare)) {
		bare = unfence(bare)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(bare))
	if err != nil {
		return answer, "the answer is not the JSON that output_schema asks for"
	}
	if problem := misfit(schema, value); problem != "" {
		return answer, "the answer breaks output_schema: " + problem
	}
	return bare, ""
}

func unfence(text string) string {
	const fence = "```"
	first, last := strings.Index(text, fence), strings.LastIndex(text, fence)
	if last < first+len(fence) {
		return text
	}
	inner := text[first+len(fence) : last]
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON"))
}
