package config

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/spec"
)

// readGiven allows the attributes by which a question brings more than its words.
func (f *questionForm) readGiven(t *dataFile, b *block) {
	read := func(name string, set func(*loop.Goal, value)) {
		f.read(t, b, name, func(q *spec.Question, v value) {
			alone := loop.Goal{Turns: []string{""}}
			set(&alone, v)
			for _, problem := range fieldErrors(loop.Definition{}.CheckGoal(alone)) {
				v.invalid("%s", sentence(problem.Problem))
			}
			addGiven(&q.Goal, &alone)
		})
	}
	read("history", func(g *loop.Goal, v value) { g.History = v.history() })
	read("attachments", func(g *loop.Goal, v value) { g.Attachments = v.attachments() })
	read("tools", func(g *loop.Goal, v value) { g.Tools = v.goalTools() })
	read("files", func(g *loop.Goal, v value) { g.Files = v.files() })
}

func addGiven(to, from *loop.Goal) {
	to.History = append(from.History, to.History...)
	to.Attachments = append(from.Attachments, to.Attachments...)
	to.Tools = append(from.Tools, to.Tools...)
	if len(from.Files) > 0 {
		to.Files = from.Files
	}
}

// givenNames tell apart questions that put one prompt to other attachments, tools or files.
func givenNames(goal *loop.Goal) []string {
	var names []string
	for _, attachment := range goal.Attachments {
		names = append(names, attachment.Name)
	}
	for _, tool := range goal.Tools {
		names = append(names, tool.Name, tool.Description, string(tool.Parameters))
	}
	for _, path := range slices.Sorted(maps.Keys(goal.Files)) {
		names = append(names, path, goal.Files[path])
	}
	return names
}

// attachments passes over empty paths, which a row with no file gives.
func (v value) attachments() []loop.Attachment {
	var attachments []loop.Attachment
	for _, item := range v.spread().oneOrMore() {
		name := strings.TrimSpace(item.text())
		if name == "" {
			continue
		}
		attachment, err := v.b.l.attach(name)
		if err != nil {
			item.invalid("%s", sentence(v.b.l.relative(err.Error())))
			continue
		}
		attachments = append(attachments, attachment)
	}
	return attachments
}

// attach reads each file once, however many questions share it.
func (l *loader) attach(name string) (loop.Attachment, error) {
	const longestPath = 4096
	if known, ok := l.attachments[name]; ok {
		return known, nil
	}
	if strings.Contains(name, "://") || strings.HasPrefix(name, "data:") || name[0] == '{' || len(name) > longestPath {
		return loop.Attachment{}, errors.New("this is not a file's path; save the image or PDF, and name that file")
	}
	file, err := l.open(name)
	if err != nil {
		return loop.Attachment{}, err
	}
	_ = file.Close() // it was opened only to refuse what is not a file
	attachment, err := loop.Attach(l.locate(name))
	if err != nil {
		return attachment, err
	}
	attachment.Name = name
	sum, _ := hex.DecodeString(attachment.SHA256) // it was just encoded
	l.noteFile(name, sum)
	if l.attachments == nil {
		l.attachments = map[string]loop.Attachment{}
	}
	l.attachments[name] = attachment
	return attachment, nil
}

// files passes over null, which Parquet gives a row for each file that only other rows have.
func (v value) files() map[string]string {
	var written map[string]*string
	if document := v.document(); document != nil && json.Unmarshal(document, &written) != nil {
		v.invalid("This must be a map from each file's path to its text.")
		return nil
	}
	files := map[string]string{}
	for path, text := range written {
		if text != nil {
			files[path] = *text
		}
	}
	return files
}

func (v value) goalTools() []loop.GoalTool {
	tools, err := readTools(v.jsonItems("a list of { name, description, parameters }"))
	if err != nil {
		v.invalid("%s", sentence(err.Error()))
	}
	return tools
}

// A publishedTool is a function as OpenAI's two formats, Anthropic, Gemini or MCP spell it.
type publishedTool struct {
	Name, Description    string
	Parameters           json.RawMessage
	SnakeSchema          json.RawMessage `json:"input_schema"`
	InputSchema          json.RawMessage
	ParametersJSONSchema json.RawMessage
	Result               json.RawMessage

	Function             *publishedTool
	FunctionDeclarations []publishedTool
	SnakeDeclarations    []publishedTool `json:"function_declarations"`
}

func readTools(items []json.RawMessage) ([]loop.GoalTool, error) {
	var tools []loop.GoalTool
	for i, item := range items {
		var written publishedTool
		if json.Unmarshal(unquoted(item), &written) != nil {
			return nil, fmt.Errorf("tool %d is not a map with a name, a description and parameters", i+1)
		}
		if err := checkToolKeys(unquoted(item)); err != nil {
			return nil, fmt.Errorf("tool %d %w", i+1, err)
		}
		declared := append(written.FunctionDeclarations, written.SnakeDeclarations...)
		if len(declared) == 0 {
			declared = []publishedTool{*cmp.Or(written.Function, &written)}
		}
		for _, tool := range declared {
			tools = append(tools, loop.GoalTool{
				Name: tool.Name, Description: tool.Description,
				Parameters: compacted(unquoted(firstGiven(
					tool.Parameters, tool.SnakeSchema, tool.InputSchema, tool.ParametersJSONSchema))),
				Result: string(unquoted(compacted(firstGiven(tool.Result, written.Result)))),
			})
		}
	}
	return tools, nil
}

// checkToolKeys finds a misspelt key, which would leave a tool without its parameters. Vendors add keys of their own.
func checkToolKeys(tool []byte) error {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(tool, &given) // it has been read as a tool
	for _, key := range slices.Sorted(maps.Keys(given)) {
		meant := loop.Nearest(key, []string{"description", "parameters", "result"})
		if slices.Contains([]string{"params", "arguments", "args", "schema"}, key) {
			meant = "parameters"
		}
		if meant != "" && !strings.EqualFold(meant, key) && given[meant] == nil {
			return fmt.Errorf("has the key %q; did you mean %q?", key, meant)
		}
	}
	return nil
}

func firstGiven(values ...json.RawMessage) json.RawMessage {
	for _, value := range values {
		if value != nil && string(value) != "null" {
			return value
		}
	}
	return nil
}

// unquoted gives a string's text, since tables often hold JSON within JSON, and any other value as it is.
func unquoted(value json.RawMessage) []byte {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return value
	}
	return []byte(text)
}

// compacted keeps layout out of identities. What is not JSON becomes a string.
func compacted(value []byte) json.RawMessage {
	if len(value) == 0 {
		return nil
	}
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return quote(string(value))
	}
	return compact.Bytes()
}
