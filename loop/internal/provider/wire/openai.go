package wire

import (
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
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
	o.Own = strings.HasSuffix(host, "api.openai.com") || strings.HasSuffix(host, ".openai.azure.com")
	b.Body.Set("model", String(s.Model))
	hottest := 100.0 // compatible servers set their own bounds
	if o.Own {
		hottest = 2
		b.OneOf("reasoning_effort", s.ReasoningEffort, "none", "minimal", "low", "medium", "high", "xhigh", "max")
	}
	b.Number(&b.Body, "temperature", "temperature", s.Temperature, hottest)
	b.Number(&b.Body, "top_p", "top_p", s.TopP, 1)
	if s.APIVersion != "" {
		query := o.Base.Query()
		query.Set("api-version", s.APIVersion)
		o.Base.RawQuery = query.Encode()
	}
	return o
}

// Route returns the route to a path below the base.
func (o OpenAI) Route(path string) Route {
	route := Route{URL: o.Base.JoinPath(path).String(), KeyHeader: "Authorization", KeyPrefix: "Bearer "}
	if strings.HasSuffix(o.Base.Hostname(), ".openai.azure.com") {
		route.KeyHeader, route.KeyPrefix = "Api-Key", ""
	}
	return route
}

var gptVersion = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:ft:)?gpt-(\d)(?:\.(\d+))?(?:\D|$)`) })

// Cache asks for a cache lifetime. From gpt-5.6 on that is a ttl, and longTTL is the format's long one, if any.
func (o OpenAI) Cache(longTTL string) {
	if o.Settings.PromptCache == "" {
		return
	}
	long := o.Settings.PromptCache == "long"
	var major, minor int
	if version := gptVersion().FindStringSubmatch(o.Settings.Model); version != nil {
		major, _ = strconv.Atoi(version[1])
		minor, _ = strconv.Atoi(version[2])
	}
	switch byTTL := major > 5 || major == 5 && minor >= 6; {
	case !byTTL && long:
		o.Body.Set("prompt_cache_retention", String("24h"))
	case !byTTL:
		o.Body.Set("prompt_cache_retention", String("in_memory"))
	case !long:
		o.Body.Set("prompt_cache_options", []byte(`{"ttl":"30m"}`))
	case longTTL != "":
		o.Body.Set("prompt_cache_options", Object{{"ttl", String(longTTL)}}.JSON())
	default:
		o.Refuse("prompt_cache", `Chat Completions has no long lifetime for %s; use "short", or provider "openai-responses"`, o.Settings.Model)
	}
}
