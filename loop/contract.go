package loop

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sweep/sweep/loop/internal/schema"
)

const maxSchemaBytes = 1 << 20

var schemas memo[*jsonschema.Schema]

func compileSchema(source json.RawMessage) (*jsonschema.Schema, error) {
	if len(source) > maxSchemaBytes {
		return nil, errors.New("the schema is over the limit of 1 MiB")
	}
	return schemas.get(string(source), schema.Compile)
}

// schemaMismatch says in one line how a value breaks a schema, or returns "" if it fits.
func schemaMismatch(compiled *jsonschema.Schema, value any) string {
	lines := schema.Problems(compiled, value)
	lines = lines[:min(len(lines), 5)]
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(strings.TrimLeft(line, " -"), "at '': ")
	}
	return strings.Join(lines, "; ")
}

// CheckGoal reports whether g can be put to the agent. Its first turn must fit
// the input schema: as JSON if it parses, else as a string.
func (d Definition) CheckGoal(g Goal) error {
	if len(g.Turns) == 0 && g.User == nil {
		return &FieldError{"prompt", "the goal has no turns; give it a prompt"}
	}
	if len(g.Turns) == 0 && d.templateLacksPrompt() {
		return &FieldError{"question_template", "lacks " + promptMark + ", so the user's first words would be lost"}
	}
	if err := d.checkGiven(&g); err != nil || len(d.InputSchema) == 0 {
		return err
	}
	if len(g.Turns) == 0 {
		return &FieldError{"input_schema", "a simulated user's first words cannot be held to it; give the question a prompt"}
	}
	if d.templateLacksPrompt() {
		g.Turns = []string{d.question(&g, g.Turns[0], 0)}
	}
	compiled, err := compileSchema(d.InputSchema)
	if err != nil {
		return &FieldError{"input_schema", err.Error()}
	}
	input, err := jsonschema.UnmarshalJSON(strings.NewReader(g.Turns[0]))
	if err != nil {
		input = g.Turns[0]
	}
	// A prompt such as 42 is also a string.
	if problem := schemaMismatch(compiled, input); problem != "" && schemaMismatch(compiled, g.Turns[0]) != "" {
		return &FieldError{"input_schema", "the prompt does not fit: " + problem}
	}
	return nil
}

// SchemaProblem says how a text fails to be JSON that fits a JSON Schema, or returns "" if it fits.
// The text may be one Markdown code block. The error is for a schema that cannot be used.
func SchemaProblem(jsonSchema json.RawMessage, text string) (string, error) {
	compiled, err := schemas.get(string(jsonSchema), schema.Compile)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(text, fence) && strings.HasSuffix(text, fence) {
		text = unfence(text)
	}
	value, unreadable := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if unreadable != nil {
		return fmt.Sprintf("it is not JSON: %v", unreadable), nil
	}
	return schemaMismatch(compiled, value), nil
}

// checkAnswer returns the answer without any code fence, and how it breaks the schema if it does.
func checkAnswer(compiled *jsonschema.Schema, answer string) (bare, problem string) {
	bare = strings.TrimSpace(answer)
	if !json.Valid([]byte(bare)) {
		bare = unfence(bare)
	}
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(bare))
	if err != nil {
		return answer, "the answer is not the JSON that output_schema asks for"
	}
	if problem := schemaMismatch(compiled, value); problem != "" {
		return answer, "the answer breaks output_schema: " + problem
	}
	return bare, ""
}

const fence = "```"

// unfence returns what lies between a text's first and last code fence, or else the text.
func unfence(text string) string {
	first := strings.Index(text, fence)
	last := strings.LastIndex(text, fence)
	if last < first+len(fence) {
		return text
	}
	inner := text[first+len(fence) : last]
	return strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON"))
}
