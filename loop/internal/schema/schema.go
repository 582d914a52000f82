// Package schema compiles JSON Schemas.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Compile compiles the text of a schema. A $ref reads neither a file nor the network.
func Compile(source string) (*jsonschema.Schema, error) {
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
}

type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a $ref to another document is never fetched; copy it into $defs")
}

// Problems lists the ways in which a value breaks a schema, one a line, in no fixed order.
func Problems(schema *jsonschema.Schema, value any) []string {
	err := schema.Validate(value)
	if err == nil {
		return nil
	}
	// The first line only names the schema's made-up address.
	lines := strings.Split(err.Error(), "\n")
	return lines[min(1, len(lines)-1):]
}
