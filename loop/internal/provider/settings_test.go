package provider_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// with returns the usual settings, changed by the fields of a JSON object.
func with(t *testing.T, fields string) provider.Settings {
	t.Helper()
	s := settings()
	s.Tools[0].Schema = slices.Clone(lookup.Schema) // Unmarshal writes in place
	if err := json.Unmarshal([]byte(fields), &s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSettingsAreSent(t *testing.T) {
	for _, test := range []struct{ format, fields, want string }{
		{"openai", `{}`, `"max_tokens":100`},
		{"openai", `{"Model":"gpt-oss:20b"}`, `"max_tokens":100`},
		{"openai", `{"Model":"gpt-5"}`, `"max_completion_tokens":100`},
		{"openai", `{"BaseURL":""}`, `https://api.openai.com/v1/chat/completions {"model":"m","max_completion_tokens":100,"tools"`},
		{"openai", `{"ExtraBody":{"max_tokens":null}}`, `"max_completion_tokens":100`},
		{"openai", `{"BaseURL":"","MaxOutputTokens":0}`, `{"model":"m","stream":true,"stream_options":{"include_usage":true}`},
		{"openai", `{"Temperature":0,"TopP":0.5,"Seed":0,"ReasoningEffort":"low"}`, `"temperature":0,"top_p":0.5,"seed":0,"reasoning_effort":"low"`},
		{"openai", `{"PromptCache":"long"}`, `"prompt_cache_retention":"24h"`},
		{"openai", `{"APIVersion":"2026-01-01"}`, `/v1/chat/completions?api-version=2026-01-01 `},
		{"openai-responses", `{"Model":"gpt-5.6","PromptCache":"long"}`, `"prompt_cache_options":{"ttl":"12h"},"store":false`},
		{"openai-responses", `{"ReasoningEffort":"low","ExtraBody":{"reasoning":{"summary":"auto"}}}`, `"reasoning":{"effort":"low","summary":"auto"}`},
		{"anthropic", `{"BaseURL":""}`, `https://api.anthropic.com/v1/messages `},
		{"anthropic", `{"Temperature":0,"APIVersion":"2023-06-01"}`, `"temperature":0`},
		{"anthropic", `{"MaxOutputTokens":0}`, `"max_tokens":64000,"stream":true`},
		{"anthropic", `{"MaxOutputTokens":21334}`, `"stream":true`},
		{"anthropic", `{"PromptCache":"long"}`, `"Be brief.","cache_control":{"type":"ephemeral","ttl":"1h"}}],"cache_control":{"type":"ephemeral","ttl":"1h"}`},
		{"anthropic", `{"PromptCache":"short","System":""}`, `}},"cache_control":{"type":"ephemeral"}}]`},
		{"anthropic", `{"ReasoningEffort":"max"}`, `"output_config":{"effort":"max"}`},
		{"gemini", `{"BaseURL":"","MaxOutputTokens":0}`, `https://generativelanguage.googleapis.com/v1beta/models/m:streamGenerateContent?alt=sse `},
		{"gemini", `{"Temperature":0,"ReasoningEffort":"low","ExtraBody":{"generation_config":{"topK":3}}}`, `{"temperature":0,"maxOutputTokens":100,"thinkingConfig":{"thinkingLevel":"LOW"},"topK":3}`},
	} {
		codec := newCodec(t, test.format, with(t, test.fields))
		body := codec.Encode(ask("q"))
		request, err := codec.Request(t.Context(), body)
		if err = errors.Join(err, fakeapi.Validate(test.format, body)); err != nil {
			t.Fatalf("%s %s: %v", test.format, test.fields, err)
		}
		if got := fmt.Sprintf("%s %s", request.URL, body); !strings.Contains(got, test.want) || request.Header["Authorization"] != nil {
			t.Errorf("%s %s: no %s in %s", test.format, test.fields, test.want, got)
		}
	}
}

func TestTemperaturesMakeDifferentRequests(t *testing.T) {
	for _, format := range fakeapi.Formats {
		s, bodies := settings(), map[string]bool{}
		s.APIVersion = "2023-06-01"
		for _, s.Temperature = range []*float64{nil, new(0.0), new(0.5)} {
			bodies[string(newCodec(t, format, s).Encode(ask("q")))] = true
		}
		s.Temperature = new(math.NaN())
		if _, err := specs[format].NewCodec(s); len(bodies) != 3 || err == nil {
			t.Errorf("%s: %v, and NaN gave %v", format, bodies, err)
		}
	}
}

func TestSettingsAreRefusedNotDropped(t *testing.T) {
	for _, test := range []struct{ format, fields, field, cure string }{
		{"anthropic", `{"Temperature":0}`, "temperature", `api_version = "2023-06-01"`},
		{"anthropic", `{"Temperature":0,"TopP":1}`, "temperature", "top_p: "},
		{"anthropic", `{"Temperature":1.5,"APIVersion":"2023-06-01"}`, "temperature", "0 to 1"},
		{"anthropic", `{"Seed":1}`, "seed", "unsupported"},
		{"anthropic", `{"ReasoningEffort":"minimal"}`, "reasoning_effort", "low, medium"},
		{"anthropic", `{"APIVersion":"v1"}`, "api_version", "2026-10-21"},
		{"anthropic", `{"ExtraBody":{"top_k":5}}`, "extra_body", "api_version"},
		{"anthropic", `{"ExtraBody":{"thinking":{"budget_tokens":2000}}}`, "extra_body", "below max_output_tokens"},
		{"anthropic", `{"Tools":[{"Name":"t","Schema":{"properties":{"a[]":{}}}}]}`, "tools", `anthropic cannot take the tool "t"`},
		{"openai", `{"ExtraBody":{"n":3}}`, "extra_body", "repetitions"},
		{"openai", `{"ExtraBody":{"model":"dear"}}`, "extra_body", "model's id"},
		{"openai", `{"ExtraBody":{"max_completion_tokens":9}}`, "extra_body", "max_output_tokens"},
		{"openai", `{"ExtraBody":{"temperature":1},"Temperature":0}`, "extra_body", "remove one"},
		{"openai", `{"ExtraBody":[1]}`, "extra_body", "not an object"},
		{"openai", `{"BaseURL":"localhost:11434"}`, "base_url", "http"},
		{"openai", `{"Model":"gpt-6","PromptCache":"long"}`, "prompt_cache", "openai-responses"},
		{"openai-responses", `{"Seed":1}`, "seed", `"openai"`},
		{"openai-responses", `{"MaxOutputTokens":5}`, "max_output_tokens", "16"},
		{"gemini", `{"PromptCache":"short"}`, "prompt_cache", "unsupported"},
		{"gemini", `{"Seed":4294967296}`, "seed", "2147483647"},
		{"gemini", `{"ExtraBody":{"generation_config":{"candidate_count":2}}}`, "extra_body", "repetitions"},
	} {
		_, err := specs[test.format].NewCodec(with(t, test.fields))
		if refusal, ok := errors.AsType[*provider.SettingError](err); !ok || refusal.Field != test.field || !strings.Contains(err.Error(), test.cure) {
			t.Errorf("%s %s: %v", test.format, test.fields, err)
		}
	}
}

// schemas pairs each schema with what OpenAI is sent, or "" if that is the same.
var schemas = [][2]string{
	{`{"type":"object"}`, `{"type":"object","properties":{}}`},
	{`null`, `{"type":"object","properties":{}}`},
	{`{"type":"object","properties":{"z":{"type":["array","null"]}}}`, `{"type":"object","properties":{"z":{"type":["array","null"],"items":{}}}}`},
	{`{"type":"object","properties":{"title":{"default":{"type":"array"}},"items":{"const":9007199254740993},"required":{}}}`, ``},
	{`{"type":"object","properties":{"next":{"$ref":"#"},"n":{"$ref":"#/$defs/n"}},"$defs":{"n":{"properties":{"n":{"$ref":"#/$defs/n"}}}}}`, ``},
	{
		`{"$ref":"#/$defs/n","$defs":{"n":{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}}}}}`,
		`{"$defs":{"n":{"type":"object","properties":{"n":{"$ref":"#/$defs/n"}}}},"properties":{"n":{"$ref":"#/$defs/n"}},"type":"object"}`,
	},
	{
		`{"anyOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]},{"type":"null"}]}`,
		`{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]},"a":{}},"required":["k"],"description":"Give one of these sets of parameters: (k, a) or (k).","type":"object"}`,
	},
	{
		`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}},"required":["b"]}]}`,
		`{"properties":{"a":{},"b":{}},"required":["a","b"],"type":"object"}`,
	},
	{
		`{"type":"object","required":null,"properties":{"a":{"items":[{}],"required":true,"minimum":1,"exclusiveMinimum":true}}}`,
		`{"type":"object","properties":{"a":{"prefixItems":[{}],"exclusiveMinimum":1}}}`,
	},
}

func withSchema(schema string) provider.Settings {
	s := settings()
	s.Tools = []provider.Tool{{Name: "odd", Schema: json.RawMessage(schema)}}
	return s
}

func TestSchemasAreAdaptedWithTheChangesListed(t *testing.T) {
	for _, format := range fakeapi.Formats {
		for _, pair := range schemas {
			codec := newCodec(t, format, withSchema(pair[0]))
			tool := codec.Tools()[0]
			changed := string(tool.Schema) != pair[0]
			if err := fakeapi.Validate(format, codec.Encode(ask("q"))); err != nil || changed != (len(tool.Changes) > 0) ||
				changed && pair[1] == "" || format == "openai" && pair[1] != "" && string(tool.Schema) != pair[1] {
				t.Errorf("%s: %s became %s, listing %q: %v", format, pair[0], tool.Schema, tool.Changes, err)
			}
		}
	}
}

func TestImpossibleSchemasNameToolAndProvider(t *testing.T) {
	for _, format := range fakeapi.Formats {
		for _, schema := range []string{
			`{"type":"string"}`, `[]`, `{`, `{"$ref":"#"}`, `{"anyOf":[{"type":"string"}]}`,
			`{"properties":{"a":{"$ref":"#/$defs/gone"}}}`, `{"properties":{"a":{"$ref":"other.json"}}}`,
			strings.Repeat(`{"items":`, 200) + "{}" + strings.Repeat("}", 200),
		} {
			if _, err := specs[format].NewCodec(withSchema(schema)); err == nil || !strings.Contains(err.Error(), format+` cannot take the tool "odd"`) {
				t.Errorf("%s: %s gave %v", format, schema, err)
			}
		}
	}
}

func TestFakesRefuse(t *testing.T) {
	call := provider.Message{Role: provider.Assistant, Calls: []provider.Call{{ID: "c", Name: "lookup"}}}
	result := provider.Message{Role: provider.ToolTurn, Results: []provider.Result{{CallID: "c", Name: "lookup"}}}
	for _, format := range fakeapi.Formats {
		codec := newCodec(t, format, settings())
		good := string(codec.Encode(append(ask("q"), call, result)))
		if err := fakeapi.Validate(format, []byte(good)); err != nil {
			t.Errorf("%s: %v", format, err)
		}
		for fault, body := range map[string]string{
			"no message":      string(codec.Encode(nil)),
			"an orphan call":  string(codec.Encode(append(ask("q"), call, ask("q")[0]))),
			"an orphan reply": string(codec.Encode(append(ask("q"), result))),
			"a repeated id":   string(codec.Encode(append(ask("q"), call, result, call, result))),
			"a strange field": `{"colour":1,` + good[1:],
			"a bad tool name": strings.Replace(good, "lookup", "look up", 1),
			"a root anyOf":    strings.Replace(good, `"properties"`, `"anyOf":[{}],"properties"`, 1),
		} {
			if fakeapi.Validate(format, []byte(body)) == nil {
				t.Errorf("%s took %s", format, fault)
			}
		}
	}
}
