package life

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func questionsOf(text string, onlyLast bool) (result.Questions, error) {
	var c Collection
	if err := c.addDocument("f", []byte(text)); err != nil {
		return result.Questions{}, err
	}
	return c.Questions(onlyLast)
}

// attributes takes keys and texts in turn.
func attributes(pairs ...string) string {
	var items []string
	for i := 0; i < len(pairs); i += 2 {
		value, _ := json.Marshal(pairs[i+1])
		items = append(items, fmt.Sprintf(`{"key": %q, "value": {"stringValue": %s}}`, pairs[i], value))
	}
	return "[" + strings.Join(items, ",") + "]"
}

func span(pairs ...string) string {
	return `{"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "ab", "attributes": ` + attributes(pairs...) + "}]}]}]}\n"
}

func logged(event, members string) string {
	return `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"spanId": "1", "eventName": "gen_ai.` + event +
		`", "body": {"kvlistValue": {"values": ` + members + "}}}]}]}]}\n"
}

const (
	openAIMessages = `{"role": "developer", "content": "Be brief."},
		{"role": "user", "content": "Hi"},
		{"role": "assistant", "content": "<think>so</think>Hello"},
		{"role": "user", "content": [{"type": "text", "text": "Where?"}]},
		{"role": "assistant", "content": null, "tool_calls": [{"id": "1", "function": {"name": "find", "arguments": "{}"}}]},
		{"role": "tool", "content": "x"},
		{"role": "assistant", "content": "Oslo"}`
	spanInput = `{"role": "user", "parts": [{"type": "text", "content": "Hi"}]},
		{"role": "assistant", "parts": [{"type": "text", "content": "Hello"}]},
		{"role": "user", "parts": [{"type": "text", "content": "Where?"}]}`
	spanCall = `{"role": "assistant", "parts": [{"type": "tool_call", "name": "find"}]}`
)

var forms = map[string]string{
	"OpenAI's list":      "[" + openAIMessages + "]",
	"a request":          `{"model": "m", "messages": [` + openAIMessages + "]}",
	"a list of requests": `[{"messages": [` + openAIMessages + `]}, {"messages": [` + openAIMessages + "]}]",
	"a message a line":   strings.ReplaceAll(openAIMessages, "},\n", "}\n"),
	"Responses": `{"instructions": "Be brief.", "input": [{"role": "user", "content": "Hi"}, {"type": "reasoning", "summary": []},
		{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hello"}]},
		{"role": "user", "content": "Where?"}, {"type": "function_call", "name": "find"},
		{"type": "function_call_output", "output": "x"}, {"role": "assistant", "content": "Oslo"}]}`,
	"Anthropic": `{"system": [{"type": "text", "text": "Be brief."}], "messages": [{"role": "user", "content": "Hi"},
		{"role": "assistant", "content": [{"type": "redacted_thinking"}, {"type": "text", "text": "Hello"}]},
		{"role": "user", "content": "Where?"},
		{"role": "assistant", "content": [{"type": "text", "text": "I will look."}, {"type": "tool_use", "name": "find"}]},
		{"role": "user", "content": [{"type": "tool_result", "content": "x"}]}, {"role": "assistant", "content": "Oslo"}]}`,
	"Gemini": `{"systemInstruction": {"parts": [{"text": "Be brief."}]}, "contents": [{"role": "user", "parts": [{"text": "Hi"}]},
		{"role": "model", "parts": [{"text": "so", "thought": true}, {"text": "Hello"}]}, {"role": "user", "parts": [{"text": "Where?"}]},
		{"role": "model", "parts": [{"functionCall": {"name": "find"}}]},
		{"role": "user", "parts": [{"functionResponse": {"name": "find"}}]}, {"role": "model", "parts": [{"text": "Oslo"}]}]}`,
	"a span for each request": span("gen_ai.system_instructions", `[{"type": "text", "content": "Be brief."}]`,
		"gen_ai.input.messages", "["+spanInput+"]", "gen_ai.output.messages", "["+spanCall+"]") +
		span("http.route", "/") +
		span("gen_ai.system_instructions", "Be brief.", "gen_ai.input.messages", "["+spanInput+","+spanCall+
			`, {"role": "tool", "parts": [{"type": "tool_call_response"}]}]`,
			"gen_ai.output.messages", `[{"role": "assistant", "parts": [{"type": "text", "content": "Oslo"}]}]`),
	"flattened": span("llm.output_messages.0.message.content", "Oslo",
		"llm.input_messages.0.message.role", "system", "llm.input_messages.0.message.content", "Be brief.",
		"llm.input_messages.1.message.role", "user", "llm.input_messages.1.message.contents.0.message_content.text", "Hi",
		"gen_ai.prompt.2.role", "assistant", "gen_ai.prompt.2.content", "Hello",
		"gen_ai.prompt.3.role", "user", "gen_ai.prompt.3.content", `[{"type": "text", "text": "Where?"}]`,
		"gen_ai.prompt.4.role", "assistant", "gen_ai.prompt.4.tool_calls.0.name", "find",
		"gen_ai.prompt.5.role", "tool", "gen_ai.prompt.5.content", "x"),
	"logs": logged("system.message", attributes("content", "Be brief.")) + logged("user.message", attributes("content", "Hi")) +
		logged("assistant.message", attributes("content", "Hello")) + logged("user.message", attributes("content", "Where?")) +
		logged("assistant.message", `[{"key": "tool_calls", "value": {"arrayValue": {"values": [{"kvlistValue": {"values": `+
			attributes("name", "find")+"}}]}}}]") +
		logged("choice", `[{"key": "message", "value": {"kvlistValue": {"values": `+attributes("content", "Oslo")+"}}}]"),
}

func TestEveryFormOfAConversationGivesTheSameRows(t *testing.T) {
	for name, text := range forms {
		found, err := questionsOf(text, false)
		got := ""
		for _, row := range found.Rows {
			got += fmt.Sprintln(row.ID, row.Group, row.System, row.History, row.Prompt, row.Called, row.Answered)
		}
		const want = "q8ff6660f43dc qSECOND Be brief. [] Hi [] Hello\n" +
			"qSECOND qSECOND Be brief. [{user Hi} {assistant Hello}] Where? [find] Oslo\n"
		if err != nil || found.Warnings != nil || strings.ReplaceAll(got, found.Rows[0].Group, "qSECOND") != want {
			t.Errorf("%s: %v %v\n%s", name, err, found.Warnings, got)
		}
		if last, _ := questionsOf(text, true); len(last.Rows) != 1 || last.Rows[0].Prompt != "Where?" {
			t.Errorf("%s: the last turns are %v", name, last.Rows)
		}
	}
}

func TestWhatIsLeftOutOrChangedIsNamed(t *testing.T) {
	const hi = `{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}`
	good := span("gen_ai.input.messages", "["+hi+"]")
	for _, c := range []struct{ text, prompts, warning string }{
		{"[" + openAIMessages + `, {"role": "user", "content": "Why?"}]`, "Hi Where? Why?", "missing from 1 question"},
		{"[" + hi + `, {"role": "user", "content": [{"type": "image_url"}, {"type": "text", "text": "This?"}]}, ` +
			`{"role": "assistant", "content": "A cat"}, ` + hi + "]", "Hi", "more than text"},
		{"[" + hi + `, {"role": "user", "parts": []}, {"role": "assistant", "content": "Oslo"}]`, "Hi", "1 question (f)"},
		{`[{"role": "user", "content": "Use sk-a1b2c3d4e5f6a7b8c9d0e1f2"}]`, "Use [redacted]", "looks like a key"},
		{good + span("gen_ai.input.messages", `[{"role": "user", "parts": [{"ty`), "Hi", "1 span (f ab)"},
		{good + span("gen_ai.prompt.1.role", "user", "gen_ai.prompt.1.content", "And?"), "Hi", "cut short"},
		{good + span("gen_ai.input.messages", `[{"role": "user", "content": "`+strings.Repeat("a", 32<<10)+`…"}]`), "Hi", "cut short"},
	} {
		found, err := questionsOf(c.text, false)
		var prompts []string
		for _, row := range found.Rows {
			prompts = append(prompts, row.Prompt)
		}
		if err != nil || strings.Join(prompts, " ") != c.prompts || !strings.Contains(fmt.Sprint(found.Warnings), c.warning) ||
			found.Rows[0].Answered == "Oslo" {
			t.Errorf("%.200s: %v, %.200v", c.text, err, found)
		}
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	long := "[" + strings.Repeat(`{"role": "user", "content": "a"}, {"role": "assistant", "content": "b"},`, 3000) +
		`{"role": "user", "content": "c"}]`
	for text, want := range map[string]string{
		" ":                                      "empty",
		"[]":                                     "no message of a user",
		"user: Hi":                               "line 1: not valid JSON",
		"{\"messages\": []}\n{\"messages\": [":   "line 2: not valid JSON",
		"[\n{\"a\": 1}]":                         "line 2: this is not a conversation",
		`{"messages": ["Hi"]}`:                   "message 1 has no role",
		`[{"role": "customer", "content": "a"}]`: `the role "customer"`,
		`{"resourceSpans": 1}`:                   "not OTLP JSON",
		span("gen_ai.request.model", "m"):        "CAPTURE_MESSAGE_CONTENT",
		long:                                     "--last",

		strings.Repeat(`{"role": "user"}`, maxMessages+1):                        "limit of 100,000 messages",
		`{"input": [` + strings.Repeat(`{"role": "user"},`, maxMessages) + "0]}": "limit of 100,000 messages",
	} {
		if _, err := questionsOf(text, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v, want %q", text, err, want)
		}
	}
	if found, err := questionsOf(long, true); err != nil || len(found.Rows[0].History) != 6000 {
		t.Errorf("the last turn of a long conversation: %v", err)
	}
}

// Were the system prompt joined anew for each question, this would take 8 GB.
func TestASystemPromptThatGrowsIsHeldOnce(t *testing.T) {
	const turns = 4000
	var text strings.Builder
	for turn := range turns {
		fmt.Fprintf(&text, `{"role": "system", "content": "%1000d"}`, turn)
		text.WriteString(`{"role": "user", "content": "a"} {"role": "assistant", "content": "b"}`)
	}
	var c Collection
	if err := c.addDocument("f", []byte(text.String())); err != nil {
		t.Fatal(err)
	}
	copies := map[*byte]bool{}
	for _, turn := range c.turns {
		copies[unsafe.StringData(turn.System)] = true
	}
	if last := c.turns[turns-1].System; len(last) != 1002*turns-2 || len(copies) > 100 {
		t.Errorf("it has %d bytes, in %d copies", len(last), len(copies))
	}
}

func FuzzConversations(f *testing.F) {
	for _, text := range forms {
		f.Add(text)
	}
	f.Add(`{"instance": {"goal": {"turns": ["a"]}, "steps": [{"kind": "history", "role": "user", "text": "b"}, {"kind": "user", "text": "a"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := questionsOf(text, false)
		seen := map[string]bool{}
		for _, row := range found.Rows {
			err := loop.Definition{}.CheckGoal(loop.Goal{Turns: []string{row.Prompt}, History: row.History})
			if err != nil || seen[row.ID] || strings.TrimSpace(row.Prompt) == "" {
				t.Errorf("%+v is no question: %v", row, err)
			}
			seen[row.ID] = true
		}
	})
}
