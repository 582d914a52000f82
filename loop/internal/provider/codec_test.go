package provider_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestToolTurnReturnsWithItsSignedReasoning(t *testing.T) {
	const question = "Where is \"bin\" <7>?\n\t\x01\u2028{{x}} é"
	eachFormat(t, func(r *rig) {
		calls := []fakeapi.Call{{Name: "lookup", Arguments: `{"bin":9007199254740993,"a":"<"}`}, {Name: "lookup"}, {Name: "lookup"}}
		reply, request := r.send(ask(question), fakeapi.Reply{Text: "Looking.", Reasoning: "Maybe <b> & so on", Calls: calls})
		if request.Model != "m" || request.System != "Be brief." || request.Last().Text != question || request.MaxOutputTokens != 100 ||
			request.Stream != r.stream || string(request.Tools[0].Schema) != string(lookup.Schema) {
			r.Errorf("request: %s", request.Body)
		}
		if reply.Message.Text != "Looking." || reply.Reasoning != "Maybe <b> & so on" || len(reply.Message.Calls) != 3 ||
			!strings.HasPrefix(string(reply.Message.Calls[0].Arguments), `{"bin":9007199254740993,"a"`) {
			r.Fatalf("reply: %+v", reply)
		}
		conversation := answered(ask(question), reply)
		results := conversation[2].Results
		results[0].Text, results[1].Text, results[1].IsError = "", "", true
		results[2].Images = []provider.Image{
			{MIMEType: "image/png", Base64: "iVBORw0KGgo="}, {MIMEType: "image/svg+xml", Base64: "AAAA"},
		}
		final, request := r.send(conversation, fakeapi.Reply{Text: "Aisle 7.", Reasoning: "Done"})
		if turn := request.Messages[1]; turn.Reasoning != reply.Reasoning || turn.Text != "Looking." || len(turn.Calls) != 3 {
			r.Errorf("turn sent back: %+v", turn)
		}
		if last := request.Last().Results[2]; len(last.Images) != 1 || !strings.Contains(last.Text, "image/svg+xml") {
			r.Errorf("result sent: %+v", last)
		}
		if final.Message.Text != "Aisle 7." || final.Finish != provider.Done {
			r.Errorf("answer: %+v", final)
		}
		r.send(answered(conversation, final), fakeapi.Reply{Text: "No more."})

		body := string(r.codec.Encode(conversation))
		if fakeapi.Validate(r.format, []byte(strings.ReplaceAll(body, "so on", "so forth"))) == nil {
			r.Error("the fake took changed reasoning")
		}
		if conversation[1].Raw = nil; fakeapi.Validate(r.format, r.codec.Encode(conversation)) == nil {
			r.Error("the fake took calls without their reasoning")
		}
	})
}

func TestUsageMeansTheSameInEveryFormat(t *testing.T) {
	eachFormat(t, func(r *rig) {
		usage := fakeapi.Usage{Input: 1400, CacheRead: 800, CacheWrite: 400, CacheWriteLong: 150, Output: 320, Reasoning: 300}
		switch r.format {
		case "gemini":
			usage.CacheWrite, usage.CacheWriteLong = 0, 0
		case "openai":
			usage.CacheWriteLong = 0
		}
		reply, _ := r.send(ask("q"), fakeapi.Reply{Text: "a", Usage: usage})
		want := &provider.Usage{
			Input: usage.Input, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite,
			CacheWriteLong: usage.CacheWriteLong, Output: usage.Output, Reasoning: usage.Reasoning,
		}
		if diff := cmp.Diff(want, reply.Usage); diff != "" {
			r.Error(diff)
		}
		if reply, _ = r.send(ask("q"), fakeapi.Reply{Text: "a", NoUsage: true}); reply.Usage != nil {
			r.Errorf("no usage became %+v", reply.Usage)
		}
	})
}

func TestUsageOfCompatibleServers(t *testing.T) {
	codec := newCodec(t, "openai", settings())
	for usage, want := range map[string]*provider.Usage{
		`{"prompt_tokens":1000,"completion_tokens":100,"prompt_tokens_details":{"cached_tokens":800}}`:                         {Input: 1000, CacheRead: 800, Output: 100},
		`{"prompt_tokens":1000,"completion_tokens":100,"prompt_cache_hit_tokens":800,"prompt_tokens_details":null}`:            {Input: 1000, CacheRead: 800, Output: 100},
		`{"prompt_tokens":900,"completion_tokens":100,"total_tokens":1800,"cache_read_input_tokens":800}`:                      {Input: 1700, CacheRead: 800, Output: 100},
		`{"prompt_tokens":100,"completion_tokens":20,"total_tokens":420}`:                                                      {Input: 100, Output: 320, Reasoning: 300},
		`{"prompt_tokens":100,"completion_tokens":20,"completion_tokens_details":{"reasoning_tokens":300}}`:                    {Input: 100, Output: 320, Reasoning: 300},
		`{"prompt_tokens":100,"completion_tokens":20,"total_tokens":420,"completion_tokens_details":{"reasoning_tokens":300}}`: {Input: 100, Output: 320, Reasoning: 300},
		`{"prompt_tokens":100,"total_tokens":120}`:                                                                             {Input: 100, Output: 20},
		`{"prompt_tokens":100}`:                        nil,
		`{"prompt_tokens":0,"completion_tokens":0}`:    nil,
		`{"prompt_tokens":100,"completion_tokens":-1}`: nil,
		`{}`: nil,
	} {
		reply, err := decode(codec, 200, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}],"usage":`+usage+`}`, nil)
		if diff := cmp.Diff(want, reply.Usage); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", usage, err, diff)
		}
	}
}

func TestFinishes(t *testing.T) {
	eachFormat(t, func(r *rig) {
		for finish, want := range map[string]provider.Finish{
			"": provider.Done, fakeapi.Length: provider.Length, fakeapi.Refusal: provider.Refusal, fakeapi.Overflow: provider.Overflow,
		} {
			for _, reasoning := range []string{"", "Hm."} {
				reply, _ := r.send(ask("q"), fakeapi.Reply{Finish: finish, Reasoning: reasoning})
				if reply.Finish != want || (reply.Usage == nil) != (want == provider.Overflow) || reply.Message.Text != "" {
					r.Errorf("%q gave %+v", finish, reply)
				}
				r.send(answered(ask("q"), reply), fakeapi.Reply{Text: "An empty turn can be sent back."})
			}
		}
	})
}

func TestPausedTurnGoesOn(t *testing.T) {
	eachFormat(t, func(r *rig) {
		if strings.HasPrefix(r.format, "openai") {
			r.Skip("the format has no pause")
		}
		first, _ := r.send(ask("q"), fakeapi.Reply{Text: "Start, ", Finish: fakeapi.Paused})
		conversation := append(ask("q"), first.Message)
		second, request := r.send(conversation, fakeapi.Reply{Text: "end."})
		resumed := request.Last().Text == "Start, " || strings.Contains(string(request.Body), "continuationToken")
		if first.Finish != provider.Paused || !resumed || first.Message.Text+second.Message.Text != "Start, end." {
			r.Errorf("%+v, then %+v from %s", first, second, request.Body)
		}
		_, request = r.send(answered(conversation, second), fakeapi.Reply{Text: "ok"})
		said := ""
		for _, m := range request.Messages {
			said += m.Text
		}
		if said != "qStart, end.And then?" || strings.Contains(string(request.Body), "continuationToken") {
			r.Errorf("sent back %s", request.Body)
		}
	})
}

func TestBadCallsLeaveAValidConversation(t *testing.T) {
	eachFormat(t, func(r *rig) {
		conversation := ask("q")
		ids := map[string]bool{}
		for range 2 {
			reply, _ := r.send(conversation, fakeapi.Reply{Calls: []fakeapi.Call{
				{ID: "same", Name: "lookup", Arguments: `{"bin":`}, {ID: "same", Name: "multi_tool_use.parallel"}, {Name: "lookup", Arguments: `[1]`},
			}})
			var malformed []string
			for _, call := range reply.Message.Calls {
				ids[call.ID], malformed = true, append(malformed, call.Malformed)
			}
			if diff := cmp.Diff([]string{`{"bin":`, "", "[1]"}, malformed); diff != "" {
				r.Error(diff)
			}
			conversation = answered(conversation, reply)
		}
		if r.send(conversation, fakeapi.Reply{Text: "ok"}); len(ids) != 6 {
			r.Errorf("ids: %v", ids)
		}
	})
}

func TestChatQuirks(t *testing.T) {
	codec := newCodec(t, "openai", settings())
	whole := func(message string) string { return `{"choices":[{"finish_reason":"stop","message":` + message + `}]}` }
	delta := func(call string) string { return `data: {"choices":[{"delta":{"tool_calls":[` + call + "]}}]}\r\n\r\n" }
	for _, test := range []struct{ body, text, reasoning, arguments, echoed string }{
		{body: whole(`{"content":"<think>maybe FAIL</think>\n\nPASS"}`), text: "PASS", reasoning: "maybe FAIL"},
		{body: whole(`{"content":"maybe\n</think>\nPASS"}`), text: "PASS", reasoning: "maybe"},
		{body: whole(`{"content":"<think>never closed"}`), reasoning: "never closed"},
		{body: whole(`{"content":"Close <think> with </think>."}`), text: "Close <think> with </think>."},
		{body: whole(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]},{"type":"text","text":"a"}]}`), text: "a", reasoning: "hm"},
		{body: whole(`{"content":"a","tool_calls":[]}`), text: "a"},
		{body: whole(`{"tool_calls":[{"function":{"name":"f","arguments":""}},{"id":7,"function":{"name":"f","arguments":{"a": 1}}},{"function":{}}]}`), arguments: `{}{"a":1}{}`},
		{body: whole(`{"function_call":{"name":"f","arguments":"{}"}}`), arguments: `{}`},
		{
			body:      whole(`{"reasoning_content":"hm","tool_calls":[{"id":"c","function":{"name":"f"},"extra_content":{"google":{"thought_signature":"S"}}}]}`),
			reasoning: "hm", arguments: `{}`, echoed: `"extra_content":{"google":{"thought_signature":"S"}}}],"reasoning_content":"hm"`,
		},
		{body: strings.Repeat(delta(`{"index":0,"function":{"name":"f","arguments":"{\"a\":1}"}}`), 2) + ": comment\n\ndata: [DONE]", arguments: `{"a":1}{"a":1}`},
		{body: delta(`{"id":"c","function":{"name":"f","arguments":"{\"a\""}}`) + delta(`{"id":"c","function":{"name":"f","arguments":":1}"}}`) + "data: [DONE]\n\n", arguments: `{"a":1}`},
	} {
		reply, err := decode(codec, 200, test.body, ask("q"))
		arguments := ""
		for _, call := range reply.Message.Calls {
			arguments += string(call.Arguments) + call.Malformed
		}
		body := codec.Encode(answered(ask("q"), reply))
		if err = errors.Join(err, fakeapi.Validate("openai", body)); err != nil || reply.Message.Text != test.text ||
			reply.Reasoning != test.reasoning || arguments != test.arguments || !strings.Contains(string(body), test.echoed) {
			t.Errorf("%s\ngave %+v, %v\nand sent back %s", test.body, reply, err, body)
		}
	}
}

func TestGeminiCalls(t *testing.T) {
	codec := newCodec(t, "gemini", settings())
	for candidate, malformed := range map[string]string{
		`{"finishReason":"STOP","content":{"parts":[{"functionCall":{"name":"f"},"thoughtSignature":"skip_thought_signature_validator"},{"functionCall":{"name":"f"}}]}}`: "",
		`{"finishReason":"MALFORMED_FUNCTION_CALL","finishMessage":"print(f("}`:                                                                                           "print(f(",
	} {
		reply, err := decode(codec, 200, `{"candidates":[`+candidate+`]}`, ask("q"))
		body := codec.Encode(answered(ask("q"), reply))
		if err = errors.Join(err, fakeapi.Validate("gemini", body)); err != nil || reply.Message.Calls[0].Malformed != malformed || strings.Contains(string(body), `"id"`) {
			t.Errorf("%s gave %+v, %v, and sent back %s", candidate, reply, err, body)
		}
	}
}

var notReplies = []string{
	"", "null", "{}", "[]", "OK", "<html>Sign in</html>", `{"choices":[`, `{"error":{"message":"upstream broke"}}`, `{"error":"broke"}`,
	`{"choices":[],"content":[],"output":[],"candidates":[]}`,
	`{"choices":[{}],"content":[{}],"output":[{}],"candidates":[{}]}`,
	`{"choices":[{"message":{},"finish_reason":"stop"}],"status":"in_progress","output":[],"candidates":[{"finishReason":"STOP"}]}`,
	`{"choices":[{"message":{"content":""},"finish_reason":"tool_calls"}],"content":[],"stop_reason":"tool_use","status":"failed"}`,
	`{"choices":[{"message":{"content":"half"},"finish_reason":"error"}],"candidates":[{"finishReason":"OTHER"}]}`,
	`{"choices":[{"message":{"content":7},"finish_reason":"stop"}]}`,
	"data: [DONE]\n\n", "data: {}\n\n", `data: {"type":"error","error":{"type":"overloaded_error"}}` + "\n\n",
	`data: {"choices":[{"delta":{"content":"half"}}],"candidates":[{"content":{"parts":[{"text":"half"}]}}],"type":"content_block_delta"}` + "\n\n",
}

func TestA200WithoutAReplyIsAnErrorToRetry(t *testing.T) {
	for _, format := range fakeapi.Formats {
		codec := newCodec(t, format, settings())
		for _, body := range notReplies {
			reply, err := decode(codec, 200, body, nil)
			if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Fault != blame.Transient {
				t.Errorf("%s: %q gave %+v, %v", format, body, reply, err)
			}
		}
	}
}

func TestAFailedReplyKeepsItsUsage(t *testing.T) {
	reply, err := decode(newCodec(t, "openai", settings()), 200, `{"choices":[],"usage":{"prompt_tokens":5,"completion_tokens":2}}`, nil)
	if err == nil || reply.Usage == nil || reply.Usage.Output != 2 {
		t.Errorf("%+v, %v", reply, err)
	}
}

func TestACutReplyIsAnErrorThatMayBeBilled(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.next = fakeapi.Reply{Text: strings.Repeat("long ", 500), Cut: true, Header: http.Header{"X-Should-Retry": {"false"}}}
		x := exchange(r.codec, ask("q"))
		var attempt provider.Attempt
		x.After = func(a provider.Attempt) {
			attempt = a
			r.next = fakeapi.Reply{Text: "ok"} // for the probe
		}
		if reply, err := r.endpoint.Send(r.Context(), x); err == nil || attempt.Err == nil || attempt.Unbilled || attempt.Usage != nil {
			r.Errorf("%+v, %v, %+v", reply, err, attempt)
		}
	})
}

func TestReplySizeIsBounded(t *testing.T) {
	_, err := decode(newCodec(t, "openai", settings()), 200, strings.Repeat(" ", 32<<20+1), nil)
	if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Fault != blame.Rejected || !strings.Contains(err.Error(), "32 MiB") {
		t.Error(err)
	}
	const call = `{"id":"c","function":{"name":"t","arguments":"{}"}}`
	reply, err := decode(newCodec(t, "openai", settings()), 200, `{"usage":{"prompt_tokens":5,"completion_tokens":7},"choices":[{"message":{"tool_calls":[`+
		strings.Repeat(call+",", 1000)+call+`]},"finish_reason":"tool_calls"}]}`, nil)
	if err == nil || !strings.Contains(err.Error(), "1000 tool calls") || reply.Usage.Output != 7 {
		t.Error(reply.Usage, err)
	}
}

func TestFaults(t *testing.T) {
	codec := newCodec(t, "openai", settings())
	for _, test := range []struct {
		status int
		body   string
		want   blame.Fault
	}{
		{429, `{"error":{"code":"insufficient_quota","message":"You exceeded your current quota"}}`, blame.Quota},
		{429, `{"error":{"code":"insufficient_quota","message":"Allocated quota exceeded"}}`, blame.Throttled},
		{404, `<html><h1>No healthy upstream</h1></html>`, blame.Unreachable},
		{429, `{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","message":"You exceeded your current quota","details":[{"retryDelay":"7s"}]}}`, blame.Throttled},
		{429, `[{"error":{"status":"RESOURCE_EXHAUSTED","details":[{"violations":[{"quotaId":"RequestsPerDay"}]}]}}]`, blame.Quota},
		{429, `{"error":{"message":"Exceeded the rate limit. See quotaincrease."}}`, blame.Throttled},
		{429, `{"error":{"message":"Request too large for m on tokens per min"}}`, blame.Rejected},
		{400, `{"error":{"message":"Your credit balance is too low"}}`, blame.Fatal},
		{400, `{"error":{"message":"API key not valid."}}`, blame.Fatal},
		{400, `{"error":{"message":"max_tokens is too large: 9000. The maximum context length is 4096"}}`, blame.Rejected},
		{200, `{"error":{"code":429,"message":"slow down"}}`, blame.Throttled},
		{529, `{"type":"error","error":{"type":"overloaded_error"}}`, blame.Transient},
		{500, `{"choices":[{"message":{"content":"a"},"finish_reason":"stop"}]}`, blame.Transient},
		{403, `no`, blame.Forbidden},
		{404, ``, blame.Fatal},
	} {
		_, err := decode(codec, test.status, test.body, nil)
		if failure, ok := errors.AsType[*provider.Error](err); !ok || failure.Fault != test.want {
			t.Errorf("%d %s gave %#v", test.status, test.body, err)
		}
	}
}

func TestCount(t *testing.T) {
	eachFormat(t, func(r *rig) {
		short, err := r.endpoint.Count(r.Context(), r.codec, ask("q"))
		if r.format == "openai" {
			if !errors.Is(err, provider.ErrNoCounter) {
				r.Error(err)
			}
			return
		}
		long, longErr := r.endpoint.Count(r.Context(), r.codec, ask("q"+strings.Repeat("word", 100)))
		if err != nil || longErr != nil || long-short != 100 || short < len(lookup.Schema)/4 {
			r.Errorf("%d, %v; %d, %v", short, err, long, longErr)
		}
	})
}
