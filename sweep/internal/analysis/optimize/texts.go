package optimize

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A Text is a field as one variant has it.
type Text struct {
	Field, Text string
	// Tool is nil for a prompt or the template. Parameter is empty for a tool's own description.
	Tool      *loop.Tool
	Parameter string
}

// Texts lists those of an agent that rewrite names. tools are as the agent is shown them.
func Texts(d *loop.Definition, tools []loop.Tool, rewrite []string) []Text {
	all := []Text{
		{Field: trial.SystemField, Text: d.System},
		{Field: trial.InstructionsField, Text: strings.Join(d.Instructions, "\n\n")},
		{Field: trial.TemplateField, Text: cmp.Or(d.QuestionTemplate, "{{prompt}}")},
	}
	for i := range tools {
		tool := &tools[i]
		field := trial.ToolsField + "." + tool.Server + "/" + tool.Name
		all = append(all, Text{Field: field, Text: tool.Description, Tool: tool})
		var schema struct {
			Properties map[string]struct{ Description string }
		}
		_ = json.Unmarshal(tool.InputSchema, &schema) // a parameter that cannot be read has no description yet
		for _, name := range slices.Sorted(maps.Keys(schema.Properties)) {
			all = append(all, Text{
				Field: field + "/" + name, Text: schema.Properties[name].Description, Tool: tool, Parameter: name,
			})
		}
	}
	return slices.DeleteFunc(all, func(t Text) bool {
		return !slices.ContainsFunc(rewrite, func(name string) bool {
			return t.Field == name || strings.HasPrefix(t.Field, name+".") || strings.HasPrefix(t.Field, name+"/")
		})
	})
}
