package folder

import (
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// Questions writes the rows of a dataset as "jsonl", or as "yaml", which is easier to edit.
func Questions(w io.Writer, rows []result.Question, fileFormat string) error {
	if fileFormat == "yaml" {
		return questionsAsYAML(w, rows)
	}
	encoder := format.JSONEncoder(w)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

func questionsAsYAML(w io.Writer, rows []result.Question) error {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, row := range rows {
		history := &yaml.Node{Kind: yaml.SequenceNode}
		for _, message := range row.History {
			history.Content = append(history.Content, yamlMap("role", message.Role, "content", message.Content))
		}
		item := yamlMap("id", row.ID, "prompt", row.Prompt, "expected", row.Expected, "answered", row.Answered)
		if row.Called != nil {
			called := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle, Content: yamlTexts(row.Called...)}
			item.Content = append(item.Content, yamlTexts("called")[0], called)
		}
		item.Content = append(item.Content, yamlTexts("history")[0], history)
		if row.System != "" {
			item.Content = append(item.Content, yamlTexts("system", row.System)...)
		}
		item.Content = append(item.Content, yamlTexts("group", row.Group, "source", row.Source)...)
		list.Content = append(list.Content, item)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	if err := encoder.Encode(list); err != nil {
		return err
	}
	return encoder.Close()
}

func yamlMap(keysAndValues ...string) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: yamlTexts(keysAndValues...)}
}

// yamlTexts quotes a text that starts with a space or has a rare line end, which a block would not give back.
func yamlTexts(texts ...string) []*yaml.Node {
	nodes := make([]*yaml.Node, len(texts))
	for i, text := range texts {
		nodes[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
		if strings.TrimLeftFunc(text, unicode.IsSpace) != text || strings.ContainsAny(text, "\r\u0085\u2028\u2029") {
			nodes[i].Style = yaml.DoubleQuotedStyle
		}
	}
	return nodes
}
