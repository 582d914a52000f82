// Package gemini speaks the generateContent format of Google's Gemini API.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Spec describes the provider.
var Spec = provider.Spec{
	Name:          "gemini",
	Vendor:        "gemini",
	IDPrefix:      modelPrefix,
	TelemetryName: "gcp.gemini",
	KeyVariable:   "GEMINI_API_KEY",
	KeyHeader:     func(_, _ string) provider.KeyHeader { return provider.KeyHeader{Name: "X-Goog-Api-Key"} },
	NewCodec:      New,
}

const modelPrefix = "models/"

type codec struct {
	wire.Route
	count           wire.Route
	tools           []provider.Tool
	head, countHead []byte // up to the first turn of contents
}

// New returns the codec for the settings, or a [provider.SettingError] for each that it cannot send.
func New(s provider.Settings) (provider.Codec, error) {
	b := wire.NewBuilder(s)
	if s.PromptCache != "" {
		b.Refuse("prompt_cache", `gemini caches by itself and has no setting for it; `+
			`remove it, or add "prompt_cache" to the model's unsupported list`)
	}
	setGeneration(b)
	b.Tier("serviceTier", "standard")
	if s.System != "" {
		b.Body.Set("systemInstruction", append(wire.AppendField(nil, `{"parts":[{"text":`, s.System), "}]}"...))
	}
	c := &codec{tools: setTools(b)}
	model := s.Model
	if !strings.Contains(model, "/") {
		model = modelPrefix + model
	}
	base := b.Base("https://generativelanguage.googleapis.com")
	version := cmp.Or(s.APIVersion, "v1beta")
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/"+version) + "/" + version + "/" + model
	c.Route = route(*base, ":generateContent")
	c.count = route(*base, ":countTokens")
	if b.Stream(s.BaseURL == "" && b.Long()) {
		base.RawQuery = strings.TrimPrefix(base.RawQuery+"&alt=sse", "&")
		c.Route = route(*base, ":streamGenerateContent")
	}
	b.Merge(map[string]string{
		"model":                            wire.UseID,
		"contents":                         wire.UseSystem,
		"systeminstruction":                wire.UseSystem,
		"tools":                            wire.UseServers,
		"generationconfig.maxoutputtokens": wire.UseCap,
		"generationconfig.candidatecount":  wire.UseOne,
		"continuationtoken":                wire.NoState,
	})
	if err := b.Err(); err != nil {
		return nil, err
	}
	c.head = b.Body.Open("contents")
	// Only a whole request can be counted with its tools and system prompt.
	b.Body.Set("model", wire.String(model))
	b.Body.Take("serviceTier")
	c.countHead = append([]byte(`{"generateContentRequest":`), b.Body.Open("contents")...)
	return c, nil
}

func route(model url.URL, method string) wire.Route {
	model.Path += method
	return wire.Route{URL: model.String()}
}

func setGeneration(b *wire.Builder) {
	s := b.Settings
	var config wire.Object
	b.Number(&config, "temperature", "temperature", s.Temperature, 2)
	b.Number(&config, "topP", "top_p", s.TopP, 1)
	if s.Seed != nil {
		if *s.Seed < math.MinInt32 || *s.Seed > math.MaxInt32 {
			b.Refuse("seed", "gemini does not take %d; use a number from %d to %d", *s.Seed, math.MinInt32,
				math.MaxInt32)
		}
		config.Set("seed", wire.Int(*s.Seed))
	}
	if s.MaxOutputTokens > 0 {
		config.Set("maxOutputTokens", wire.Int(s.MaxOutputTokens))
	}
	switch {
	case s.ReasoningEffort == "":
	case b.Family.BudgetOnly:
		b.Refuse("reasoning_effort", "%s takes a budget, not a level; "+
			"set extra_body = { generationConfig = { thinkingConfig = { thinkingBudget = 1024 } } }", s.Model)
	default:
		b.OneOf("reasoning_effort", s.ReasoningEffort, "minimal", "low", "medium", "high", "xhigh")
		level := wire.String(strings.ToUpper(s.ReasoningEffort))
		config.Set("thinkingConfig", wire.Object{{Key: "thinkingLevel", Value: level}}.JSON())
	}
	b.Body.Set("generationConfig", config.JSON())
}

func setTools(b *wire.Builder) []provider.Tool {
	tools := b.Tools(wire.Dialect{Name: "gemini", MaxTools: 512, Explicit: true})
	var list []json.RawMessage
	for _, tool := range tools {
		if strings.IndexAny(tool.Name, "-0123456789") == 0 {
			b.Refuse("tools", "gemini cannot take the tool %q: its name must start with a letter or _", tool.Name)
		}
		list = append(list, wire.Declare(tool, "parametersJsonSchema").JSON())
	}
	if list != nil {
		b.Body.Set("tools", append(append([]byte(`[{"functionDeclarations":`), wire.Array(list)...), "}]"...))
	}
	return tools
}

func (c *codec) Tools() []provider.Tool { return c.tools }

func (c *codec) Encode(conversation []provider.Message) []byte { return encode(c.head, conversation) }

func (c *codec) CountRequest(ctx context.Context, conversation []provider.Message) (*http.Request, error) {
	return c.count.Request(ctx, append(encode(c.countHead, conversation), '}'))
}

func (*codec) DecodeCount(response *http.Response) (int, error) {
	return wire.DecodeCount(response, "totalTokens")
}
