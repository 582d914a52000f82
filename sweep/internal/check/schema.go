package check

import (
	"encoding/json"
	"fmt"

	"github.com/sweep/sweep/loop"
)

func validateSchema(c Check) error {
	if _, err := loop.SchemaProblem(c.Schema, ""); err != nil {
		return fmt.Errorf("the schema is not valid JSON Schema: %w", err)
	}
	return nil
}

func evaluateSchema(c Check, answer string) (bool, func() string, error) {
	problem, err := loop.SchemaProblem(c.Schema, answer)
	if err != nil {
		return false, nil, err
	}
	if problem == "" && c.Attributes[bare.Name].Bool && !json.Valid([]byte(answer)) {
		problem = "it is in a code fence"
	}
	return problem == "", func() string {
		if problem == "" {
			return "JSON that fits the schema"
		}
		return "JSON that fits the schema: " + problem
	}, nil
}

var bare = &Attribute{Name: "bare", Type: Bool}

var schemaKind = &Kind{
	Name: "json_schema",
	Attributes: []*Attribute{
		{Name: "schema", Type: Document, Required: true, store: func(c *Check, v Value) { c.Schema = v.Document }},
		bare,
	},
	Stage:    FromTranscript,
	Version:  1,
	validate: validateSchema,
	inputs:   answerOnly,
	grade:    ofAnswer(evaluateSchema),
}
