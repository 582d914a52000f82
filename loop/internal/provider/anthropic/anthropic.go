// Package anthropic speaks Anthropic's Messages format.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

// Spec describes the provider.
var Spec = provider.Spec{
	Name:          "anthropic",
	Vendor:        "anthropic",
	TelemetryName: "anthropic",
	KeyVariable:   "ANTHROPIC_API_KEY",
	KeyHeader:     keyHeader,
	NewCodec:      New,
}

func keyHeader(_, apiVersion string) provider.KeyHeader {
	older := provider.OlderHeader{Name: "X-Api-Key", VersionHeader: "Anthropic-Version", Before: currentVersion}
	if cmp.Or(apiVersion, currentVersion) < currentVersion {
		return provider.KeyHeader{Name: older.Name}
	}
	header := provider.Bearer
	header.Older = &older
	return header
}

const (
	currentVersion  = "2026-10-21" // it drops the sampling fields, and takes the key as a bearer token
	samplingVersion = "2023-06-01"
)

type codec struct {
	wire.Route
	count           wire.Route
	tools           []provider.Tool
	head, countHead []byte // up to the first message
}

// New returns the codec for the settings, or a [provider.SettingError] for each that it cannot send.
func New(s provider.Settings) (provider.Codec, error) {
	b := wire.NewBuilder(s)
	version := cmp.Or(s.APIVersion, currentVersion)
	if _, err := time.Parse(time.DateOnly, version); err != nil {
		b.Refuse("api_version", "Anthropic's versions are dates; use %q or %q", currentVersion, samplingVersion)
	}
	b.Body.Set("model", wire.String(s.Model))
	setOutput(b)
	setSampling(b, version)
	setTier(b)
	c := &codec{Route: route(b, version), tools: b.Tools(wire.Dialect{Name: "anthropic", PlainNames: true})}
	setPrefix(b, c.tools)
	b.Merge(map[string]string{
		"model":     wire.UseID,
		"messages":  wire.UseSystem,
		"system":    wire.UseSystem,
		"tools":     wire.UseServers,
		"maxtokens": wire.UseCap,
	})
	checkExtra(b, version)
	if err := b.Err(); err != nil {
		return nil, err
	}
	c.head = b.Body.Open("messages")
	c.count = c.Route
	c.count.URL = strings.Replace(c.URL, "/v1/messages", "/v1/messages/count_tokens", 1)
	c.countHead = slices.DeleteFunc(b.Body, func(m wire.Member) bool {
		return !slices.Contains([]string{"model", "system", "tools", "tool_choice", "thinking", "output_config"}, m.Key)
	}).Open("messages")
	return c, nil
}

func route(b *wire.Builder, version string) wire.Route {
	base := b.Base("https://api.anthropic.com")
	// The SDKs want the address without /v1, but people write it as for OpenAI.
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v1")
	return wire.Route{URL: base.JoinPath("v1/messages").String(), Header: http.Header{"Anthropic-Version": {version}}}
}

// outputLimits gives the cap to send for want of one, and the largest that need not be streamed.
func outputLimits(f family.Family) (most, unstreamed int) {
	const usual = 64000
	return min(cmp.Or(f.MaxOutput, usual), usual), cmp.Or(f.MaxUnstreamed, wire.LongOutput)
}

func setOutput(b *wire.Builder) {
	s := b.Settings
	most, unstreamed := outputLimits(b.Family)
	b.Body.Set("max_tokens", wire.Int(cmp.Or(s.MaxOutputTokens, most)))
	long := s.MaxOutputTokens == 0 || s.MaxOutputTokens > unstreamed
	if b.Stream(long) {
		b.Body.Set("stream", []byte("true"))
	}
	if s.ReasoningEffort != "" {
		b.OneOf("reasoning_effort", s.ReasoningEffort, "low", "medium", "high", "xhigh", "max")
		b.Body.Set("output_config", append(wire.AppendField(nil, `{"effort":`, s.ReasoningEffort), '}'))
	}
}

func setSampling(b *wire.Builder, version string) {
	if b.Settings.Seed != nil {
		b.Refuse("seed", `anthropic has no seed; remove it, or add "seed" to the model's unsupported list`)
	}
	set := func(field string, value *float64) {
		if value != nil && version >= currentVersion {
			b.Refuse(field, "anthropic's API version %s has no %s; "+
				"set api_version = %q on the model, or add %q to its unsupported list",
				version, field, samplingVersion, field)
			return
		}
		b.Number(&b.Body, field, field, value, 1)
	}
	set("temperature", b.Settings.Temperature)
	set("top_p", b.Settings.TopP)
}

// setTier sends nothing for the default tier, since a request that names none is never billed above it.
func setTier(b *wire.Builder) {
	if tier := b.Settings.ServiceTier; tier != "" && tier != provider.DefaultTier {
		b.Refuse("service_tier", `anthropic has no %s tier that a request can ask for; `+
			`remove it, or add "service_tier" to the model's unsupported list`, tier)
	}
}

// setPrefix sets the tools and the system prompt. With caching, one breakpoint
// ends them, for all questions to share, and another follows the conversation.
func setPrefix(b *wire.Builder, tools []provider.Tool) {
	var cache []byte
	switch b.Settings.PromptCache {
	case "short":
		cache = []byte(`{"type":"ephemeral"}`)
	case "long":
		cache = []byte(`{"type":"ephemeral","ttl":"1h"}`)
	}
	hasSystem := strings.TrimSpace(b.Settings.System) != ""
	var list []json.RawMessage
	for i, tool := range tools {
		declaration := wire.Declare(tool, "input_schema")
		if cache != nil && !hasSystem && i == len(tools)-1 {
			declaration.Set("cache_control", cache)
		}
		list = append(list, declaration.JSON())
	}
	if list != nil {
		b.Body.Set("tools", wire.Array(list))
	}
	if hasSystem {
		system := wire.AppendField(nil, `[{"type":"text","text":`, b.Settings.System)
		if cache != nil {
			system = append(append(system, `,"cache_control":`...), cache...)
		}
		b.Body.Set("system", append(system, "}]"...))
	}
	if cache != nil {
		b.Body.Set("cache_control", cache)
	}
}

func checkExtra(b *wire.Builder, version string) {
	for _, key := range []string{"temperature", "top_p", "top_k"} {
		if version >= currentVersion && b.Extra.Get(key) != nil {
			b.Refuse("extra_body", "anthropic's API version %s has no %s; set api_version = %q on the model",
				version, key, samplingVersion)
		}
	}
	var thinking struct {
		Budget *int `json:"budget_tokens"`
	}
	most, _ := outputLimits(b.Family)
	most = cmp.Or(b.Settings.MaxOutputTokens, most)
	if json.Unmarshal(b.Extra.Get("thinking"), &thinking) == nil && thinking.Budget != nil &&
		(*thinking.Budget < 1024 || *thinking.Budget >= most) {
		b.Refuse("extra_body",
			"thinking.budget_tokens must be at least 1024, and below max_output_tokens, which is %d", most)
	}
}

func (c *codec) Tools() []provider.Tool { return c.tools }

func (c *codec) Encode(conversation []provider.Message) []byte { return encode(c.head, conversation) }

func (c *codec) CountRequest(ctx context.Context, conversation []provider.Message) (*http.Request, error) {
	return c.count.Request(ctx, encode(c.countHead, conversation))
}

func (*codec) DecodeCount(response *http.Response) (int, error) {
	return wire.DecodeCount(response, "input_tokens")
}
