package loop

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

const maxReportedEntries = 100_000

// A commandReport is what a command agent wrote.
type commandReport struct {
	answer string
	usage  []Usage // one for each request; none if it is unknown
	calls  []Call
}

// namesCalls is false if the report left its calls out, or gave only their number.
func (c commandReport) namesCalls() bool {
	return c.calls != nil && (len(c.calls) == 0 || c.calls[0].Tool != "unnamed")
}

func (c commandReport) cost(price *Price) float64 {
	total := 0.0
	for i := range c.usage {
		if usd := costOf(price, &c.usage[i]); usd != nil {
			total += *usd
		}
	}
	return total
}

// parseCommandOutput reads a command agent's stdout. With an error, it still returns any usage that it read.
func parseCommandOutput(stdout []byte) (commandReport, error) {
	var output struct {
		Answer    json.RawMessage `json:"answer"`
		Usage     json.RawMessage `json:"usage"`
		ToolCalls json.RawMessage `json:"tool_calls"`
	}
	// Frameworks chatter on stdout, so the object may also be the last line.
	object := bytes.TrimSpace(stdout)
	if !json.Valid(object) {
		object = object[bytes.LastIndexByte(object, '\n')+1:]
	}
	var report commandReport
	if json.Unmarshal(object, &output) != nil {
		// The text is not quoted: a cut could leave half of a secret.
		return report, fmt.Errorf(`its %d bytes of output do not end in a JSON object; write one such as {"answer": "..."} as the last line`, len(stdout))
	}
	var err error
	if report.usage, err = parseUsage(output.Usage); err != nil {
		return report, fmt.Errorf("usage: %w", err)
	}
	if isNull(output.Answer) {
		return report, errors.New(`its output has no "answer"`)
	}
	report.answer = textOf(output.Answer)
	if report.calls, err = parseCalls(output.ToolCalls); err != nil {
		return report, fmt.Errorf("tool_calls: %w", err)
	}
	return report, nil
}

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// textOf returns a string's value, and any other JSON as it is written.
func textOf(value json.RawMessage) string {
	var text string
	if isNull(value) || json.Unmarshal(value, &text) == nil {
		return text
	}
	return compactJSON(value)
}

func parseCalls(value json.RawMessage) ([]Call, error) {
	var count int
	var entries []json.RawMessage
	if isNull(value) {
		return nil, nil
	}
	if json.Unmarshal(value, &entries) == nil {
		count = len(entries)
	} else if json.Unmarshal(value, &count) != nil {
		count = -1
	}
	if count < 0 || count > maxReportedEntries {
		return nil, fmt.Errorf("give a list of calls or their number, at most %d", maxReportedEntries)
	}
	calls := make([]Call, count)
	for i := range calls {
		calls[i] = Call{Tool: "unnamed", Attempts: 1}
		if entries != nil && !parseCall(entries[i], &calls[i]) {
			return nil, fmt.Errorf(`call %d is not like {"tool": "search", "arguments": {}}`, i+1)
		}
	}
	return calls, nil
}

func parseCall(value json.RawMessage, call *Call) bool {
	var entry struct {
		Server, Tool, Name string
		Arguments, Result  json.RawMessage
		IsError            bool `json:"is_error"`
	}
	if json.Unmarshal(value, &entry.Tool) != nil && json.Unmarshal(value, &entry) != nil {
		return false
	}
	call.Server, call.Tool = entry.Server, cmp.Or(entry.Tool, entry.Name)
	if server, tool, ok := strings.Cut(call.Tool, "/"); ok && call.Server == "" {
		call.Server, call.Tool = server, tool
	}
	// OpenAI's format holds the arguments in a string.
	if arguments := []byte(textOf(entry.Arguments)); json.Valid(arguments) {
		call.Arguments = arguments
	}
	call.Result, call.IsError = textOf(entry.Result), entry.IsError
	return call.Tool != ""
}
