package shell

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/sandbox"
)

// maxArgumentBytes is below what Linux allows one argument of a program.
const maxArgumentBytes = 100_000

// A Tool is one of the shell's, as the model is shown it. Its words are in trials' identities.
type Tool struct {
	Name        string
	Description string
	InputSchema json.RawMessage
}

// Tools lists the shell's tools.
func (s *Shell) Tools() []Tool {
	network := "There is no network."
	if s.spec.Network {
		network = "The network can be used."
	}
	const path = `"path":{"type":"string","description":"Relative to the working folder, or absolute."}`
	return []Tool{{
		Name: "run",
		Description: "Runs a shell command in the working folder, and returns what it prints. " +
			"Files in that folder, ~ and /tmp are kept between calls; the rest of the system is read-only. " +
			"Variables, cd and background processes end with the call. " + network,
		InputSchema: []byte(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
	}, {
		Name:        "read",
		Description: "Returns the text of a file. A long file comes in parts.",
		InputSchema: []byte(`{"type":"object","properties":{` + path +
			`,"start_line":{"type":"integer","description":"The first line to return, counting from 1."}},` +
			`"required":["path"]}`),
	}, {
		Name:        "write",
		Description: "Writes a file, replacing any that is there, and makes its folder if needed.",
		InputSchema: []byte(`{"type":"object","properties":{` + path +
			`,"content":{"type":"string"}},"required":["path","content"]}`),
	}}
}

// A Reply is for the model.
type Reply struct {
	Text    string
	IsError bool
}

func refusal(format string, values ...any) (Reply, error) {
	return Reply{Text: fmt.Sprintf(format, values...), IsError: true}, nil
}

type arguments struct {
	Command   string      `json:"command"`
	Path      string      `json:"path"`
	StartLine json.Number `json:"start_line"`
	Content   *string     `json:"content"`
}

// Call calls a tool. An error is ctx's, with the output so far, or says that the sandbox failed.
func (s *Shell) Call(ctx context.Context, tool string, encoded json.RawMessage) (Reply, error) {
	var given arguments
	if err := json.Unmarshal(encoded, &given); err != nil {
		return refusal("the arguments do not fit the tool's schema: %v", err)
	}
	name := "path"
	subject := given.Path
	if tool == "run" {
		name = "command"
		subject = given.Command
	}
	switch {
	case subject == "":
		return refusal("%s is required", name)
	case len(subject) > maxArgumentBytes:
		return refusal("%s is longer than %d bytes; write long text to a file", name, maxArgumentBytes)
	case strings.ContainsRune(subject, 0):
		return refusal("%s holds a NUL character", name)
	}
	if rest, inHome := strings.CutPrefix(given.Path, "~/"); inHome {
		given.Path = sandbox.Home + "/" + rest
	}
	switch tool {
	case "run":
		return replyOf(s.execute(ctx, script{source: given.Command}))
	case "read":
		return s.read(ctx, given)
	case "write":
		return s.write(ctx, given)
	}
	return refusal("there is no tool named %q", tool)
}

func replyOf(result *outcome, err error) (Reply, error) {
	if result == nil {
		return Reply{}, err
	}
	text := result.output.String()
	switch {
	case err != nil:
		return Reply{Text: text, IsError: true}, err
	case result.output.flooded():
		return refusal("%s", WithNote(text, fmt.Sprintf("stopped after %d MiB of output", process.MaxOutputBytes>>20)))
	case result.exitCode != 0:
		return refusal("%s", WithNote(text, fmt.Sprintf("exit status %d", result.exitCode)))
	case text == "":
		text = WithNote(text, "no output")
	}
	return Reply{Text: text}, nil
}

// WithNote adds a remark of ours to a program's output, on a line of its own.
func WithNote(output, note string) string {
	if output != "" && !strings.HasSuffix(output, "\n") {
		output += "\n"
	}
	return output + "[" + note + "]"
}

// readSource takes a path, the first line, and the most bytes.
const readSource = `[ ! -d "$1" ] || { echo "$1 is a folder"; exit 1; }
exec <"$1" || exit
tail -n "+$2" 2>/dev/null | head -c "$3"`

func (s *Shell) read(ctx context.Context, given arguments) (Reply, error) {
	first, err := strconv.Atoi(given.StartLine.String())
	if err != nil && given.StartLine != "" || first < 0 {
		return refusal("start_line must be a whole number, counting from 1")
	}
	first = max(first, 1)
	args := []string{given.Path, strconv.Itoa(first), strconv.Itoa(maxShownBytes + 1)}
	result, err := s.execute(ctx, script{source: readSource, args: args})
	if err != nil || result.exitCode != 0 {
		return replyOf(result, err)
	}
	text := result.output.start
	lines := bytes.Count(text, []byte("\n"))
	switch {
	case bytes.IndexByte(text, 0) >= 0:
		return refusal("%s is not a text file; look at it with run", given.Path)
	case result.output.isWhole():
		return replyOf(result, nil)
	case lines == 0:
		note := fmt.Sprintf("the line is cut; any next part has start_line %d", first+1)
		return Reply{Text: WithNote(asText(toLastBreak(text)), note)}, nil
	}
	text = text[:bytes.LastIndexByte(text, '\n')+1]
	return Reply{Text: WithNote(asText(text), fmt.Sprintf("the next part has start_line %d", first+lines))}, nil
}

const writeSource = `mkdir -p -- "$(dirname -- "$1")" && cat >"$1"`

func (s *Shell) write(ctx context.Context, given arguments) (Reply, error) {
	if given.Content == nil {
		return refusal("content is required")
	}
	result, err := s.execute(ctx, script{source: writeSource, args: []string{given.Path}, stdin: *given.Content})
	if err != nil || result.exitCode != 0 {
		return replyOf(result, err)
	}
	return Reply{Text: fmt.Sprintf("Wrote %d bytes.", len(*given.Content))}, nil
}
