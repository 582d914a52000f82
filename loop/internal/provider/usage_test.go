package provider_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// withUsage is a reply of "a" in a format.
func withUsage(format, usage string) string {
	return map[string]string{
		"openai":           `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"usage":`,
		"openai-responses": `{"status":"completed","output":[{"type":"message","content":[{"text":"a"}]}],"usage":`,
		"anthropic":        `{"content":[{"type":"text","text":"a"}],"stop_reason":"end_turn","usage":`,
		"gemini":           `{"candidates":[{"content":{"parts":[{"text":"a"}]},"finishReason":"STOP"}],"usageMetadata":`,
	}[format] + usage + "}"
}

func events(data ...string) string { return "data: " + strings.Join(data, "\n\ndata: ") + "\n\n" }

func wantUsage(t *testing.T, format, body string, want *provider.Usage) {
	t.Helper()
	reply, err := decode(newCodec(t, format, settings()), 200, body, nil)
	diff := cmp.Diff(want, reply.Usage, cmpopts.EquateApprox(0, 1e-12))
	if err != nil || diff != "" || reply.Message.Text != "a" {
		t.Errorf("%s: %q, %v\n%s", body, reply.Message.Text, err, diff)
	}
}

func TestCachedTokensUnderEveryName(t *testing.T) {
	read := &provider.Usage{Input: 1000, CacheRead: 800, Output: 100}
	written := &provider.Usage{Input: 1000, CacheWrite: 800, Output: 100}
	long := &provider.Usage{Input: 1000, CacheWrite: 800, CacheWriteLong: 300, Output: 100}
	for more, want := range map[string]*provider.Usage{
		`"num_cached_tokens":800`:                                                              read,
		`"cached_tokens":800`:                                                                  read,
		`"cached_prompt_text_tokens":800`:                                                      read,
		`"prompt_token_details":{"cached_tokens":800}`:                                         read,
		`"input_tokens_details":{"cache_read_input_tokens":800}`:                               read,
		`"prompt_tokens_details":{"cached_tokens":0},"cached_tokens":8e2`:                      read,
		`"prompt_tokens_details":{"cached_tokens":800},"cache_read_input_tokens":800`:          read,
		`"prompt_tokens_details":{"cache_creation_tokens":800}`:                                written,
		`"prompt_tokens_details":{"cache_creation_input_tokens":800}`:                          written,
		`"cache_creation_input_tokens":800,"cache_creation":{"ephemeral_1h_input_tokens":300}`: long,
		// OpenRouter's Gemini, and then a gateway that counts the cache apart.
		`"prompt_tokens_details":{"cached_tokens":800,"cache_write_tokens":800},"total_tokens":1100`: read,
		`"prompt_tokens_details":{"cached_tokens":800,"cache_write_tokens":800},"total_tokens":2700`: {
			Input: 2600, CacheRead: 800, CacheWrite: 800, Output: 100,
		},
	} {
		for _, format := range []string{"openai", "openai-responses"} {
			wantUsage(t, format, withUsage(format, `{"prompt_tokens":1000,"completion_tokens":100,`+more+`}`), want)
		}
	}
	passedOn := `{"input_tokens":200,"cache_read_input_tokens":800,"output_tokens":100}`
	wantUsage(t, "openai", withUsage("openai", passedOn), read)
}

func TestOddUsageNeverSpoilsAReply(t *testing.T) {
	for format, usage := range map[string]string{
		"openai":           `{"prompt_tokens":N,"completion_tokens":100.0,"prompt_tokens_details":[]}`,
		"openai-responses": `{"input_tokens":N,"output_tokens":100.0,"output_tokens_details":0}`,
		"anthropic":        `{"input_tokens":N,"output_tokens":100.0,"cache_creation":"none"}`,
		"gemini":           `{"promptTokenCount":N,"candidatesTokenCount":100.0,"serviceTier":0}`,
	} {
		for _, count := range []string{`1000.0`, `1e3`, `"1000"`} {
			body := withUsage(format, strings.Replace(usage, "N", count, 1))
			wantUsage(t, format, body, &provider.Usage{Input: 1000, Output: 100})
		}
		for _, count := range []string{`"many"`, `"NaN"`, `1e300`, `-5`, `{}`, `null`} {
			wantUsage(t, format, withUsage(format, strings.Replace(usage, "N", count, 1)), nil)
		}
		for _, other := range []string{`[]`, `"none"`, `7`} {
			wantUsage(t, format, withUsage(format, other), nil)
		}
	}
}

func TestStreamedUsageWhereverItStands(t *testing.T) {
	const (
		usage = `"usage":{"prompt_tokens":1000,"completion_tokens":100}`
		text  = `{"choices":[{"delta":{"content":"a"}}]}`
	)
	for _, end := range [][]string{
		{`{"choices":[{"delta":{},"finish_reason":"stop",` + usage + `}]}`},
		{`{"choices":[{"delta":{},"finish_reason":"stop"}],"x_groq":{` + usage + `}}`},
		{`{"choices":[{"finish_reason":"stop"}],` + usage + `}`, `{"usage":{"prompt_tokens":0,"completion_tokens":0}}`},
	} {
		wantUsage(t, "openai", events(text)+events(end...)+events("[DONE]"), &provider.Usage{Input: 1000, Output: 100})
	}
}

func TestAGatewaysBill(t *testing.T) {
	for more, want := range map[string]*float64{
		`"cost":0.25,"cost_details":{"upstream_inference_cost":0.25}`:                new(0.25),
		`"cost":0.01,"is_byok":true,"cost_details":{"upstream_inference_cost":0.24}`: new(0.25),
		`"cost":{"input_tokens_cost":0.2,"total_cost":0.25}`:                         new(0.25),
		`"estimated_cost":"0.25"`:                                                    new(0.25),
		`"cost_in_usd_ticks":2500000000`:                                             new(0.25),
		`"cost":0`:                                                                   new(0.0),
		`"cost":0,"is_byok":true`:                                                    nil,
		`"cost":-1`:                                                                  nil,
		`"cost":null`:                                                                nil,
	} {
		for _, format := range []string{"openai", "openai-responses", "anthropic"} {
			body := withUsage(format, `{"input_tokens":9,"output_tokens":1,`+more+`}`)
			wantUsage(t, format, body, &provider.Usage{Input: 9, Output: 1, BilledUSD: want})
		}
	}
	video := withUsage("openai", `{"prompt_tokens":0,"completion_tokens":180,"cost":0.25}`)
	wantUsage(t, "openai", video, &provider.Usage{Output: 180, BilledUSD: new(0.25)})
	for header, want := range map[string]*float64{"0.25": new(0.25), "0.0": nil} {
		reply, _ := newCodec(t, "openai", settings()).Decode(&http.Response{
			StatusCode: http.StatusOK, Header: http.Header{"X-Litellm-Response-Cost": {header}},
			Body: io.NopCloser(strings.NewReader(withUsage("openai", `{"prompt_tokens":9,"completion_tokens":1}`))),
		}, nil)
		if diff := cmp.Diff(want, reply.Usage.BilledUSD); diff != "" {
			t.Error(header, diff)
		}
	}
}

func TestAnthropicsIterationsAreAddedUp(t *testing.T) {
	const (
		top        = `{"input_tokens":150,"output_tokens":12,"iterations":[`
		compaction = `{"type":"compaction","input_tokens":95,"cache_read_input_tokens":99000,"output_tokens":100}`
		answer     = `{"type":"message","input_tokens":150,"output_tokens":12}`
		fallback   = `{"type":"fallback_message","input_tokens":150,"output_tokens":12}`
	)
	compacted := &provider.Usage{Input: 99245, CacheRead: 99000, Output: 112}
	for iterations, want := range map[string]*provider.Usage{
		compaction + "," + answer: compacted,
		compaction:                compacted,
		answer:                    {Input: 150, Output: 12},
		`{"type":"message","input_tokens":140,"output_tokens":0},` + fallback: {Input: 150, Output: 12},
		`{"type":"message","input_tokens":140,"output_tokens":8},` + fallback: {Input: 290, Output: 20},
	} {
		usage := top + iterations + "]}"
		wantUsage(t, "anthropic", withUsage("anthropic", usage), want)
		wantUsage(t, "anthropic", events(
			`{"type":"message_start","message":{"usage":{"input_tokens":95,"output_tokens":1}}}`,
			`{"type":"content_block_start","content_block":{"type":"text","text":"a"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":`+usage+`}`,
		), want)
	}
}

func TestAStreamedCompactionGoesBackWhole(t *testing.T) {
	reply, err := decode(newCodec(t, "anthropic", settings()), 200, events(
		`{"type":"content_block_start","content_block":{"type":"compaction","content":null}}`,
		`{"type":"content_block_delta","delta":{"type":"compaction_delta","content":"So far."}}`,
		`{"type":"message_delta","delta":{"stop_reason":"compaction"}}`,
	), nil)
	if err != nil || reply.Finish != provider.Paused ||
		!strings.Contains(string(reply.Message.Raw), `"content":"So far."`) {
		t.Errorf("%+v, %v", reply, err)
	}
}

func TestAReplyNamesItsModelAndTier(t *testing.T) {
	eachFormat(t, func(r *rig) {
		reply, _ := r.send(ask("q"), fakeapi.Reply{
			Text: "a", Model: "other", Usage: fakeapi.Usage{Input: 9, Output: 1, ServiceTier: "priority"},
		})
		if reply.Model != "other" || reply.Usage.ServiceTier != "priority" {
			r.Errorf("%q, %+v", reply.Model, reply.Usage)
		}
	})
	for more, tier := range map[string]string{
		`"service_tier":"standard","speed":"fast"`:     "fast",
		`"service_tier":"standard","speed":"standard"`: "standard",
		`"service_tier":"standard"`:                    "", // the speed is then the one that was asked for
	} {
		body := withUsage("anthropic", `{"input_tokens":9,"output_tokens":1,`+more+`}`)
		wantUsage(t, "anthropic", body, &provider.Usage{Input: 9, Output: 1, ServiceTier: tier})
	}
	body := withUsage("gemini", `{"promptTokenCount":9,"trafficType":"ON_DEMAND_FLEX"}`)
	wantUsage(t, "gemini", body, &provider.Usage{Input: 9, ServiceTier: "on_demand_flex"})
}
