package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/sweep/sweep/sweep/internal/spec"
)

var schemas = compiled[*jsonschema.Schema]{compile: compileSchema}

func compileSchema(source string) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(source))
	if err != nil {
		return nil, errors.New("the schema is not JSON; give an object, or the text of a JSON Schema")
	}
	const address = "sweep:///schema.json"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a $ref must not read files or the network
	if err := compiler.AddResource(address, document); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if err != nil {
		return nil, fmt.Errorf("the schema is not valid JSON Schema: %w", err)
	}
	return schema, nil
}

func evaluateSchema(c spec.Check, answer string) (bool, func() string, error) {
	schema, err := schemas.get(string(c.Schema))
	if err != nil {
		return false, nil, err
	}
	value, problem := jsonschema.UnmarshalJSON(strings.NewReader(unfenced(answer)))
	if problem == nil {
		problem = schema.Validate(value)
	}
	return problem == nil, func() string {
		if problem == nil {
			return "JSON that fits the schema"
		}
		return "JSON that fits the schema: " + problem.Error()
	}, nil
}

// unfenced returns the body of a text that is one Markdown code block, and any other text as it is.
func unfenced(text string) string {
	inner, opened := strings.CutPrefix(text, "```")
	inner, closed := strings.CutSuffix(inner, "```")
	if !opened || !closed {
		return text
	}
	return strings.TrimPrefix(strings.TrimPrefix(inner, "json"), "JSON")
}
