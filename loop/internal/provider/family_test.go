package provider_test

import (
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// refusal is what a fake says to a request, or "" if it takes it.
func refusal(t *testing.T, format string, s provider.Settings) string {
	t.Helper()
	if format == "anthropic" {
		s.APIVersion = "2023-06-01"
	}
	codec := newCodec(t, format, s)
	request, err := codec.Request(t.Context(), codec.Encode(ask("q")))
	if err != nil {
		t.Fatal(err)
	}
	key := provider.Key{Header: specs[format].KeyHeader("", s.APIVersion), Value: fakeapi.Key}
	if _, err := key.Authenticate(request); err != nil {
		t.Fatal(err)
	}
	request.URL.Path = strings.Replace(request.URL.Path, "/v1/v1beta", "/v1beta", 1)
	recorder := httptest.NewRecorder()
	fake := fakeapi.Handler(format, func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "a"} })
	fake.ServeHTTP(recorder, request)
	if recorder.Code == 200 {
		return ""
	}
	return recorder.Body.String()
}

func TestCaveatsAreWhatTheFakesRefuse(t *testing.T) {
	for _, test := range []struct{ format, model, fields, want string }{
		{"openai", "gpt-5.6", ``, `"openai-responses", or set reasoning_effort = "none"`},
		{"openai", "gpt-5.6-luna", `"ReasoningEffort":"none","Temperature":0`, ""},
		{"openai", "gpt-5.6", `"ExtraBody":{"reasoning_effort":"none"}`, ""},
		{"openai", "gpt-5.6", `"Tools":null`, ""},
		{"openai", "gpt-5.6", `"Tools":null,"ReasoningEffort":"max"`, "openai-responses"},
		{"openai", "gpt-6.2-sol", ``, "openai-responses"},
		{"openai", "gpt-5.5", `"PromptCache":"short"`, ""},
		{"openai", "gpt-5.5-2026-04-23", `"ReasoningEffort":"low"`, "openai-responses"},
		{"openai", "gpt-5.4-mini", `"Temperature":0`, ""},
		{"openai", "gpt-5.4-mini", `"ReasoningEffort":"low"`, "openai-responses"},
		{"openai", "gpt-5.2-pro", ``, "not served"},
		{"openai", "gpt-5-mini", `"Temperature":0`, "refuses temperature"},
		{"openai", "gpt-5-mini", `"Temperature":1`, ""},
		{"openai", "o3", `"ExtraBody":{"top_p":0.5}`, "refuses top_p"},
		{"openai", "ft:gpt-4o-mini:org::id", `"ReasoningEffort":"low"`, "has no reasoning_effort"},
		{"openai", "gpt-4-turbo", `"MaxOutputTokens":8192`, "4096 or less"},
		{"openai", "gpt-oss-120b", `"Temperature":0,"ReasoningEffort":"low"`, ""},
		{"openai", "gpt-7", `"Temperature":0,"ReasoningEffort":"low"`, ""},
		{"openai-responses", "gpt-5.6", `"ReasoningEffort":"max"`, ""},
		{"openai-responses", "gpt-5.5-pro", `"PromptCache":"short"`, ""},
		{"openai-responses", "gpt-5.1", `"ReasoningEffort":"minimal"`, "none, low"},
		{"openai-responses", "gpt-6-astra", `"ReasoningEffort":"none"`, "one of low"},
		{"anthropic", "claude-opus-4-6", `"ReasoningEffort":"xhigh"`, "high, max"},
		{"anthropic", "claude-haiku-4-5-20251001", `"ReasoningEffort":"low"`, "has no reasoning_effort"},
		{"anthropic", "claude-sonnet-4-6", `"Temperature":0`, ""},
		{"anthropic", "claude-sonnet-4-6", `"Temperature":0,"TopP":0.5`, "together"},
		{"anthropic", "us.anthropic.claude-opus-4-7-v1:0", `"Temperature":0`, "refuses temperature"},
		{"anthropic", "claude-opus-5-5", `"ExtraBody":{"thinking":{"type":"disabled"}}`, "use adaptive"},
		{"anthropic", "claude-sonnet-5-5", `"ExtraBody":{"tool_choice":{"type":"any"}}`, "forces a call"},
		{"gemini", "gemini-3.1-pro-preview", `"ReasoningEffort":"minimal"`, "low, medium"},
		{"gemini", "gemini-3.1-pro-preview", `"Temperature":0`, ""},
		{"gemini", "models/gemini-3.6-flash", `"Temperature":1`, "ignores temperature"},
		{"gemini", "gemini-5-pro", `"ExtraBody":{"generationConfig":{"topK":3}}`, "ignores top_k"},
		{"openai", "google/gemini-3.8-flash", `"TopP":0.5`, "ignores top_p"},
	} {
		s := with(t, "{"+test.fields+"}")
		s.Model = test.model
		caveats := family.Caveats(test.format, s, len(s.Tools) > 0)
		if (len(caveats) == 0) != (test.want == "") || !strings.Contains(fmt.Sprint(caveats), test.want) {
			t.Errorf("%+v: %v", test, caveats)
			continue
		}
		if said := refusal(t, test.format, s); (said != "") != (len(caveats) > 0 && caveats[0].Refused) {
			t.Errorf("%+v: %v, and the fake said %q", test, caveats, said)
		}
	}
}

func TestTheCacheLifetimeIsRightForTheModel(t *testing.T) {
	for model, want := range map[string]string{
		"gpt-5.4": `"in_memory"`, "gpt-5.5": `"24h"`, "openai/gpt-5.5": `"24h"`, "gpt-5.6": `"30m"`, "gpt-7": `"30m"`,
	} {
		s := settings()
		s.Model = model
		s.PromptCache = "short"
		body := string(newCodec(t, "openai-responses", s).Encode(ask("q")))
		older := strings.Replace(body, `"24h"`, `"in_memory"`, 1)
		if !strings.Contains(body, want) || older != body && fakeapi.Validate("openai-responses", []byte(older)) == nil {
			t.Errorf("%s: %s", model, body)
		}
	}
}

// as points the rig at another model.
func (r *rig) as(model string) {
	s := settings()
	s.Model = model
	s.BaseURL = r.fake.URL
	s.ExtraBody = json.RawMessage(fmt.Sprintf(`{"stream":%t}`, r.stream))
	r.codec = newCodec(r, r.format, s)
}

func TestDeepSeeksReasoningComesBackFromEveryTurn(t *testing.T) {
	eachFormat(t, func(r *rig) {
		if r.format != "openai" {
			return
		}
		r.as("deepseek-v4-flash")
		conversation := ask("q")
		var request fakeapi.Request
		for _, next := range []fakeapi.Reply{
			{Text: "a", Reasoning: "First."}, {Calls: []fakeapi.Call{{Name: "lookup"}}}, {Text: "b"}, {Text: "c"},
		} {
			var reply provider.Reply
			reply, request = r.send(conversation, next)
			conversation = answered(conversation, reply)
		}
		dropped := strings.Replace(string(request.Body), `,"reasoning_content":"First."`, "", 1)
		if request.Messages[1].Reasoning != "First." || fakeapi.Validate(r.format, []byte(dropped)) == nil {
			r.Errorf("sent %s", request.Body)
		}
	})
}

func TestAToolsImageComesInAnOrderThatIsTaken(t *testing.T) {
	eachFormat(t, func(r *rig) {
		r.as("mistral-large-latest")
		reply, _ := r.send(ask("q"), fakeapi.Reply{Calls: []fakeapi.Call{{Name: "lookup"}}})
		conversation := answered(ask("q"), reply)
		conversation[2].Results[0].Images = []provider.Image{{MIMEType: "image/png", Base64: "iVBORw0KGgo="}}
		_, request := r.send(conversation, fakeapi.Reply{Text: "A square."})
		if len(request.Messages[2].Results[0].Images) != 1 {
			r.Errorf("sent %s", request.Body)
		}
		wrong := map[string]*strings.Replacer{
			"openai": strings.NewReplacer(`,{"role":"assistant","content":"I will look at the images."}`, ""),
			"gemini": strings.NewReplacer(`]},{"role":"user","parts":[{"text":"Images`, `,{"text":"Images`),
		}[r.format]
		if wrong == nil {
			wrong = strings.NewReplacer("image/png", "image/jpeg")
		}
		if fakeapi.Validate(r.format, []byte(wrong.Replace(string(request.Body)))) == nil {
			r.Error("the fake took what the provider refuses")
		}
	})
}

func TestGeminisUnexpectedCallIsKept(t *testing.T) {
	codec := newCodec(t, "gemini", settings())
	for finish, want := range map[string]string{
		"UNEXPECTED_TOOL_CALL": "list ", "TOO_MANY_TOOL_CALLS": "list ", "MALFORMED_FUNCTION_CALL": "list malformed_call ",
	} {
		reply, err := decode(codec, 200, `{"candidates":[{"finishReason":"`+finish+`","content":{"parts":[`+
			`{"functionCall":{"name":"list","args":{}},"thoughtSignature":"skip_thought_signature_validator"}]}}]}`, ask("q"))
		names := ""
		for _, call := range reply.Message.Calls {
			names += call.Name + " "
		}
		if err != nil || names != want || fakeapi.Validate("gemini", codec.Encode(answered(ask("q"), reply))) != nil {
			t.Errorf("%s: %+v, %v", finish, reply, err)
		}
	}
}
