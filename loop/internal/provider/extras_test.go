package provider_test

import (
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
)

func counted(counts map[string]int) *provider.Usage {
	return &provider.Usage{Input: 90, Output: 20, Extras: &provider.Extras{Counts: counts}}
}

func TestExtrasAreRead(t *testing.T) {
	const tokens = `{"input_tokens":90,"output_tokens":20,`
	for _, format := range []string{"anthropic", "openai", "openai-responses"} {
		body := withUsage(format, tokens+`"server_tool_use":{"web_search_requests":2,"web_fetch_requests":1}}`)
		wantUsage(t, format, body, counted(map[string]int{"web_searches": 2}))
	}
	body := withUsage("openai", tokens+`"prompt_tokens_details":{"audio_tokens":7},
		"completion_tokens_details":{"audio_tokens":5,"image_tokens":0}}`)
	wantUsage(t, "openai", body, counted(map[string]int{"audio_input": 7, "audio_output": 5}))

	body = strings.Replace(withUsage("openai-responses", tokens+`"total_tokens":110}`), `"output":[`, `"output":[
		{"type":"web_search_call","action":{"type":"search"}}, {"type":"web_search_call","action":{"type":"open_page"}},
		{"type":"file_search_call"}, {"type":"image_generation_call","action":"generate"},`, 1)
	wantUsage(t, "openai-responses", body,
		counted(map[string]int{"web_searches": 1, "file_searches": 1, "tool_images": 1}))
}

func TestGeminisExtrasAreRead(t *testing.T) {
	const usage = `"usageMetadata":{"promptTokenCount":90,"candidatesTokenCount":20,
		"promptTokensDetails":[{"modality":"TEXT","tokenCount":60},{"modality":"AUDIO","tokenCount":30}],
		"candidatesTokensDetails":[{"modality":"IMAGE","tokenCount":15}]}`
	for model, searches := range map[string]int{"gemini-2.5-pro": 1, "gemini-3.5-flash": 2} {
		body := events(
			`{"modelVersion":"`+model+`","candidates":[{"content":{"parts":[{"text":"a"}]},`+
				`"groundingMetadata":{"webSearchQueries":["","x","y","x"]}}]}`,
			`{"candidates":[{"finishReason":"STOP"}],`+strings.ReplaceAll(usage, "\n", "")+`}`)
		want := counted(map[string]int{"audio_input": 30, "image_output": 15, "web_searches": searches})
		wantUsage(t, "gemini", body, want)
	}
}

func TestFallbacksAreKeptByModel(t *testing.T) {
	body := withUsage("anthropic", `{"input_tokens":30,"output_tokens":3,"iterations":[
		{"type":"message","model":"a","input_tokens":10,"output_tokens":1},
		{"type":"message","model":"b","input_tokens":20,"output_tokens":2},
		{"type":"fallback_message","model":"c","input_tokens":30,"output_tokens":3}]}`)
	others := map[string][]provider.Usage{"b": {{Input: 20, Output: 2}}, "c": {{Input: 30, Output: 3}}}
	wantUsage(t, "anthropic", body, &provider.Usage{Input: 60, Output: 6, Extras: &provider.Extras{ByModel: others}})
}
