package loop_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestMeteredOnAPlatformWithAKeyCommandAndAServiceTier(t *testing.T) {
	for _, c := range []struct{ platform, provider, speaks, id, tier, path string }{
		{"bedrock", "anthropic", "anthropic", "us.anthropic.claude-haiku-4-5-v1:0", "", "/model/us.anthropic"},
		{"bedrock", "anthropic", "openai", "us.anthropic.claude-haiku-4-5-v1:0", "", "/model/us.anthropic"},
		{"bedrock", "openai", "openai", "openai.gpt-oss-120b", "flex", "/openai/v1/chat/completions"},
		{"vertex", "anthropic", "anthropic", "claude-haiku-4-5", "", "/publishers/anthropic/models/claude-haiku-4-5:"},
		{"vertex", "gemini", "gemini", "gemini-2.5-flash", "flex", "/publishers/google/models/gemini-2.5-flash:"},
		{"vertex", "gemini", "openai", "gemini-2.5-flash", "flex", "/publishers/google/models/gemini-2.5-flash:"},
		{"azure", "openai-responses", "openai-responses", "mine", "flex", "/openai/v1/responses"},
	} {
		for _, fields := range []string{"", streamed} {
			t.Run(c.platform+" "+c.provider+" "+c.speaks+fields, func(t *testing.T) {
				t.Parallel()
				var full atomic.Int32
				cloud := fakeapi.NewCloud(t, func(sent fakeapi.Sent) (int, string) {
					if key := sent.Header.Get("Authorization") + sent.Header.Get("Api-Key"); !strings.HasSuffix(key, "canary-2") {
						return http.StatusUnauthorized, "expired"
					}
					return 0, ""
				}, func(r fakeapi.Request) fakeapi.Reply {
					// More refusals than an ordinary request is sent again for.
					if c.tier != "" && full.Add(1) <= 12 {
						return fakeapi.Reply{Status: 503, Header: http.Header{"Retry-After-Ms": {"1"}}}
					}
					reply := sayingOK(r)
					reply.Reasoning = "canary-2 is the key; canary-2 is"
					return reply
				})
				runs := filepath.Join(t.TempDir(), "runs")
				model := loop.Model{
					Provider: c.provider, Platform: c.platform, ID: c.id, Region: "eu", BaseURL: cloud.URL,
					APIKeyCommand: []string{"sh", "-c", `echo >> "$0"; echo canary-$(grep -c '' "$0")`, runs},
					Price: &loop.Price{
						Rates:        loop.Rates{Input: 2, Output: 8},
						ServiceTiers: map[string]loop.Price{"flex": {Rates: loop.Rates{Input: 1, Output: 4}}},
					},
				}
				if c.platform == "vertex" {
					model.Project = "p"
				}
				d := metered(t, model, func(program *client) string {
					reply := program.ask(c.speaks, conversationIn(c.speaks, fields, false))
					mentions(t, reply, "K")
					omits(t, []any{program.env, reply}, "canary-2")
					return "the answer"
				})
				d.ServiceTier = c.tier
				in := finish(t, prepare(t, d), asked("question"))

				same(t, in.Answer, "the answer")
				omits(t, saved(t, in), "canary-2")
				last := cloud.Sent()[len(cloud.Sent())-1]
				mentions(t, last.URI, c.path)
				cost := replyCost
				if c.tier != "" {
					mentions(t, last.Body+last.Header.Get("X-Vertex-Ai-Llm-Shared-Request-Type"), c.tier)
					cost /= 2
				}
				same(t, measuredAs(d, in, "cost_usd"), cost)
				ran, err := os.ReadFile(runs)
				must(t, err)
				same(t, len(ran), 2)
			})
		}
	}
}
