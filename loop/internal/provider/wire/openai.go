package wire

import (
	"net/url"
	"strings"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/family"
)

// OpenAI is what the Chat Completions and Responses formats have in common.
type OpenAI struct {
	*Builder
	Base *url.URL
	Own  bool // the server is OpenAI's or Azure's, not just compatible
}

// NewOpenAI sets the model and the sampling fields.
func NewOpenAI(b *Builder) OpenAI {
	s := b.Settings
	o := OpenAI{Builder: b, Base: b.Base("https://api.openai.com/v1")}
	host := o.Base.Hostname()
	o.Own = strings.HasSuffix(host, "api.openai.com") || strings.HasSuffix(host, azureSuffix)
	b.Body.Set("model", String(s.Model))
	hottest := 100.0 // compatible servers set their own bounds
	if o.Own {
		hottest = 2
		b.OneOf("reasoning_effort", s.ReasoningEffort, "none", "minimal", "low", "medium", "high", "xhigh", "max")
	}
	b.Number(&b.Body, "temperature", "temperature", s.Temperature, hottest)
	b.Number(&b.Body, "top_p", "top_p", s.TopP, 1)
	b.Tier("service_tier", "default")
	if s.APIVersion != "" {
		query := o.Base.Query()
		query.Set("api-version", s.APIVersion)
		o.Base.RawQuery = query.Encode()
	}
	return o
}

// Route returns the route to a path below the base.
func (o OpenAI) Route(path string) Route {
	return Route{URL: o.Base.JoinPath(path).String()}
}

const azureSuffix = ".openai.azure.com"

// OpenAIKeyHeader is [provider.Spec.KeyHeader] for both of OpenAI's formats.
func OpenAIKeyHeader(baseURL, _ string) provider.KeyHeader {
	if base, err := url.Parse(baseURL); err == nil && strings.HasSuffix(base.Hostname(), azureSuffix) {
		return provider.KeyHeader{Name: "Api-Key"}
	}
	return provider.Bearer
}

// Cache asks for a cache lifetime. From gpt-5.6 on that is a ttl, and longTTL is the format's long one, if any.
func (o OpenAI) Cache(longTTL string) {
	if o.Settings.PromptCache == "" {
		return
	}
	long := o.Settings.PromptCache == "long"
	// A gateway may know only the older field.
	switch byTTL := o.Family.Cache == family.ByTTL && !o.Family.Routed; {
	case !byTTL && (long || o.Family.Cache != 0):
		o.Body.Set("prompt_cache_retention", String("24h"))
	case !byTTL:
		o.Body.Set("prompt_cache_retention", String("in_memory"))
	case !long:
		o.Body.Set("prompt_cache_options", []byte(`{"ttl":"30m"}`))
	case longTTL != "":
		o.Body.Set("prompt_cache_options", Object{{"ttl", String(longTTL)}}.JSON())
	default:
		o.Refuse("prompt_cache", `Chat Completions has no long lifetime for %s; `+
			`use "short", or provider "openai-responses"`, o.Settings.Model)
	}
}
