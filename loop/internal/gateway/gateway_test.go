package gateway

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sweep/sweep/loop/internal/provider"
	anthropicapi "github.com/sweep/sweep/loop/internal/provider/anthropic"
	geminiapi "github.com/sweep/sweep/loop/internal/provider/gemini"
	"github.com/sweep/sweep/loop/internal/provider/openai"
	responsesapi "github.com/sweep/sweep/loop/internal/provider/responses"
)

var (
	specs = []provider.Spec{openai.Spec, responsesapi.Spec, anthropicapi.Spec, geminiapi.Spec}
	paths = []string{"/v1/chat/completions", "/v1/responses", "/v1/messages", "/v1beta/models/x:generateContent"}
)

func prepared(t testing.TB, spec provider.Spec, path, body string, prompt Prompt) (*Request, *Outgoing, error) {
	t.Helper()
	settings := provider.Settings{Model: "m", BaseURL: "http://127.0.0.1:1/base", MaxOutputTokens: 2000}
	target, err := NewTarget(TargetOptions{Spec: spec, Settings: settings})
	if err != nil {
		t.Fatal(err)
	}
	r := &Request{from: httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), to: httptest.NewRecorder()}
	if !r.route() {
		t.Fatalf("%s has no route", path)
	}
	if _, err := r.read(); err != nil {
		return r, nil, err
	}
	o, err := target.Prepare(r, prompt, &Turns{})
	return r, o, err
}

func TestEveryWayToAskForMoreIsBounded(t *testing.T) {
	for _, c := range []struct {
		format        int
		body, holds   string
		most, unseens int
	}{
		{0, `{"max_tokens":null}`, `"max_tokens":2000`, 2000, 0},
		{0, `{"max_tokens":-1,"n_predict":"1e9"}`, `{"model":"m","max_tokens":2000}`, 2000, 0},
		{0, `{"max_completion_tokens":10,"best_of":4.0}`, `"max_tokens":2000`, 8000, 0},
		{0, `{"models":["dear"],"messages":[{"content":[{"image_url":{}}]}]}`, `{"messages"`, 2000, 1},
		{0, `{"messages":[{"content":"of \"image_url\": in text"}]}`, `in text`, 2000, 0},
		{1, `{"max_output_tokens":0,"tools":[{"type":"web_search"}]}`, `"max_output_tokens":2000`, 2000, 1},
		{2, `{"max_tokens":9000,"thinking":{"budget_tokens":8000}}`, `"budget_tokens":1999`, 2000, 0},
		{3, `{"generation_config":{"max_output_tokens":9000,"candidate_count":2}}`,
			`{"generationConfig":{"maxOutputTokens":2000,"candidateCount":2}}`, 4000, 0},
		{3, `{"cached_content":"c"}`, `"maxOutputTokens":2000`, 2000, 1},
	} {
		_, o, err := prepared(t, specs[c.format], paths[c.format], c.body, Prompt{})
		if err != nil {
			t.Errorf("%s: %v", c.body, err)
		} else if !strings.Contains(string(o.Body), c.holds) || o.MaxOutput != c.most || o.Unseen != c.unseens {
			t.Errorf("%s became %s, with %d tokens of output and %d unseen", c.body, o.Body, o.MaxOutput, o.Unseen)
		}
	}
	for body, format := range map[string]int{
		`{"background":true}`: 1, `{"generationConfig":{},"generation_config":{}}`: 3,
		`{"generationConfig":{"maxOutputTokens":1,"max_output_tokens":9000}}`: 3,
	} {
		if _, _, err := prepared(t, specs[format], paths[format], body, Prompt{}); err == nil {
			t.Errorf("%s is let through", body)
		}
	}
}

func TestRequestsGoOnlyToTheModel(t *testing.T) {
	r, o, err := prepared(t, geminiapi.Spec, "/x/models/../../files/y:streamGenerateContent?alt=sse&key=own", "{}", Prompt{})
	if err != nil {
		t.Fatal(err)
	}
	r.from.Header = http.Header{"X-Goog-Api-Key": {"own"}, "Cookie": {"c"}, "X-Goog-Api-Client": {"sdk"}}
	sent, err := o.Request(t.Context(), o.Body)
	if err != nil {
		t.Fatal(err)
	}
	const want = "http://127.0.0.1:1/base/v1beta/models/m:streamGenerateContent?alt=sse"
	if h := sent.Header; sent.URL.String() != want || h.Get("X-Goog-Api-Key")+h.Get("Cookie")+h.Get("X-Goog-Api-Client") != "sdk" {
		t.Errorf("sent to %s with %v", sent.URL, h)
	}
}

func FuzzPrepare(f *testing.F) {
	for format := range uint8(len(paths)) {
		for _, body := range []string{
			`{"messages":[{"role":"system","content":[{"text":"a"}]},{"role":"assistant","tool_calls":[{"id":1}]},` +
				`{"role":"tool","content":[]}],"tools":[{"function":{"name":"f"}}],"tool_choice":"none","stop":"x"}`,
			`{"input":[{"role":"developer"},{"type":"function_call_output","output":{}}],"instructions":[],"stream":true}`,
			`{"system":7,"thinking":[],"messages":[{"content":[{"type":"tool_result"}]}],"stream_options":0}`,
			`{"system_instruction":{"parts":{"text":"a"}},"contents":[{"parts":[{"function_response":{"response":{"":1}}}]}]}`,
			`{"messages":[{"role":"user"}],"response_format":{"type":"json_schema","json_schema":{"schema":{}}},"_":1}`,
		} {
			f.Add(format, format, body)
			f.Add(uint8(0), format, body)
		}
	}
	f.Fuzz(func(t *testing.T, from, to uint8, body string) {
		for _, prompt := range []Prompt{{Instructions: []string{"More."}}, {System: "New."}} {
			r, o, err := prepared(t, specs[int(to)%len(specs)], paths[int(from)%len(paths)], body, prompt)
			if err != nil {
				continue
			}
			r.Results(3)
			if !json.Valid(o.Body) || o.MaxOutput <= 0 {
				t.Errorf("%s became %s, with a cap of %d", body, o.Body, o.MaxOutput)
			}
		}
	})
}
