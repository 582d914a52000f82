package wire

import (
	"bytes"
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"strconv"

	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/sweep/sweep/loop/internal/provider"
)

const maxTokens = 1 << 30

// A Count is a number of tokens, which servers also write as 1000.0 or "1000". Anything else is
// read as -1: it makes the usage unknown, and does not spoil a reply that was paid for.
type Count int

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Count) UnmarshalJSON(raw []byte) error {
	if !Present(raw) {
		return nil
	}
	*c = -1
	if n := amount(raw); n != nil && *n <= maxTokens {
		*c = Count(math.Round(*n))
	}
	return nil
}

// amount reads a number that is not negative, or a string that holds one.
func amount(raw json.RawMessage) *float64 {
	if !Present(raw) {
		return nil
	}
	n, err := strconv.ParseFloat(string(bytes.Trim(raw, `"`)), 64)
	if err != nil || !(n >= 0 && n < math.MaxFloat32) {
		return nil
	}
	return &n
}

// ReadUsage reads the members of a usage object that have the expected shape, and leaves out the rest.
func ReadUsage(raw json.RawMessage, into any) {
	if Present(raw) {
		_ = jsonv1.Unmarshal(raw, into) // it carries on past a member of another shape
	}
}

// Usage is the usage object of OpenAI's two formats and of Anthropic's, under every name that vendors give its parts.
type Usage struct {
	Prompt     *Count `json:"prompt_tokens"`
	Input      *Count `json:"input_tokens"`
	Completion *Count `json:"completion_tokens"`
	Output     *Count `json:"output_tokens"`
	Total      Count  `json:"total_tokens"`

	PromptDetails  inputDetails `json:"prompt_tokens_details"`
	InputDetails   inputDetails `json:"input_tokens_details"`
	MistralDetails inputDetails `json:"prompt_token_details"`
	DeepSeekCached Count        `json:"prompt_cache_hit_tokens"`
	MistralCached  Count        `json:"num_cached_tokens"`
	XAICached      Count        `json:"cached_prompt_text_tokens"`
	GeminiCached   Count        `json:"cached_content_token_count"`
	inputDetails                // Moonshot, Together and Anthropic have these at the top

	CompletionDetails mediaDetails `json:"completion_tokens_details"`
	OutputDetails     mediaDetails `json:"output_tokens_details"`
	outputDetails

	ServiceTier        json.RawMessage `json:"service_tier"`
	ServerTools        ServerTools     `json:"server_tool_use"`
	OpenRouterTools    ServerTools     `json:"server_tool_use_details"`
	PerplexitySearches Count           `json:"num_search_queries"`
	Bill
}

// ServerTools counts the uses of a provider's own tools.
type ServerTools struct {
	WebSearches Count `json:"web_search_requests"`
	CodeRuns    Count `json:"code_execution_requests"`
}

// AddTo adds the uses to a request's extras.
func (t ServerTools) AddTo(u *provider.Usage) {
	u.AddExtra(provider.WebSearches, int(t.WebSearches))
	u.AddExtra(provider.CodeRuns, int(t.CodeRuns))
}

func (u *Usage) addExtrasTo(usage *provider.Usage) {
	usage.AddExtra(provider.AudioInput, int(max(u.PromptDetails.Audio, u.InputDetails.Audio)))
	usage.AddExtra(provider.AudioOutput, int(max(u.CompletionDetails.Audio, u.OutputDetails.Audio)))
	usage.AddExtra(provider.ImageOutput, int(max(u.CompletionDetails.Image, u.OutputDetails.Image)))
	cmp.Or(u.ServerTools, u.OpenRouterTools, ServerTools{WebSearches: u.PerplexitySearches}).AddTo(usage)
}

type inputDetails struct {
	Cached         Count `json:"cached_tokens"`
	Read           Count `json:"cache_read_tokens"`
	AnthropicRead  Count `json:"cache_read_input_tokens"`
	Write          Count `json:"cache_write_tokens"`
	AnthropicWrite Count `json:"cache_creation_input_tokens"`
	LiteLLMWrite   Count `json:"cache_creation_tokens"`
	RequestyWrite  Count `json:"caching_tokens"`
	Audio          Count `json:"audio_tokens"`

	OpenAILifetimes    lifetimes `json:"cache_write_tokens_details"`
	AnthropicLifetimes lifetimes `json:"cache_creation"`
	LiteLLMLifetimes   lifetimes `json:"cache_creation_token_details"`
	WriteLong          Count     `json:"cache_write_long_tokens"`
}

type lifetimes struct {
	FiveMinutes Count `json:"ephemeral_5m_input_tokens"`
	Hour        Count `json:"ephemeral_1h_input_tokens"`
	TwelveHours Count `json:"ttl_12h_tokens"`
}

type outputDetails struct {
	Reasoning Count `json:"reasoning_tokens"`
	Thinking  Count `json:"thinking_tokens"`
}

type mediaDetails struct {
	outputDetails
	Audio Count `json:"audio_tokens"`
	Image Count `json:"image_tokens"`
}

// AsReported gathers the counts, with the cache inside the input, and does not check them. One left out is 0.
func (u *Usage) AsReported() provider.Usage {
	read := cmp.Or(u.DeepSeekCached, u.MistralCached, u.XAICached, u.GeminiCached)
	var write, long, reasoning Count
	for _, d := range []*inputDetails{&u.inputDetails, &u.MistralDetails, &u.InputDetails, &u.PromptDetails} {
		split := cmp.Or(d.OpenAILifetimes, d.AnthropicLifetimes, d.LiteLLMLifetimes)
		read = cmp.Or(d.Cached, d.Read, d.AnthropicRead, read)
		write = cmp.Or(d.Write, d.AnthropicWrite, d.LiteLLMWrite, d.RequestyWrite, write, split.FiveMinutes+split.Hour)
		long = cmp.Or(d.WriteLong, split.Hour, split.TwelveHours, long)
	}
	for _, d := range []mediaDetails{{outputDetails: u.outputDetails}, u.OutputDetails, u.CompletionDetails} {
		reasoning = cmp.Or(d.Reasoning, d.Thinking, reasoning)
	}
	var none Count
	usage := provider.Usage{
		Input: int(*cmp.Or(u.Prompt, u.Input, &none)), Output: int(*cmp.Or(u.Completion, u.Output, &none)),
		CacheRead: int(read), CacheWrite: int(write), CacheWriteLong: int(long), Reasoning: int(reasoning),
		ServiceTier: Text(u.ServiceTier), BilledUSD: u.USD(),
	}
	if u.countsCacheApart() && usage.Input >= 0 {
		usage.Input += usage.CacheRead + usage.CacheWrite
	}
	if u.countsCacheTwice(usage) {
		usage.CacheWrite = max(usage.CacheWrite-usage.CacheRead, 0)
	}
	u.addExtrasTo(&usage)
	return usage
}

// countsCacheTwice recognises OpenRouter's Gemini, whose newly cached tokens are both written and read.
func (u *Usage) countsCacheTwice(counts provider.Usage) bool {
	details := cmp.Or(u.PromptDetails, u.InputDetails)
	read := int(details.Cached)
	written := int(details.Write)
	return max(read, written) <= counts.Input && read+written > counts.Input && int(u.Total) <= counts.Input+counts.Output
}

// countsCacheApart recognises Anthropic's own object. A proxy that gives the cached tokens
// under another name as well has already added them to the input.
func (u *Usage) countsCacheApart() bool {
	return u.Prompt == nil && u.InputDetails == inputDetails{} && u.PromptDetails == inputDetails{} &&
		u.Cached+u.Read+u.Write == 0
}

// OpenAIUsage reads a usage object of either of OpenAI's formats. tier is the service_tier beside it.
func OpenAIUsage(raw, tier json.RawMessage) *provider.Usage {
	if !Present(raw) {
		return nil
	}
	var reported Usage
	ReadUsage(raw, &reported)
	u := reported.AsReported()
	if named := Text(tier); named != "" && named != "auto" { // auto only echoes the request
		u.ServiceTier = named
	}
	return WithTotal(u, reported.Completion != nil || reported.Output != nil, int(reported.Total))
}

// A Bill is what a gateway says, within a usage object, that it charged.
type Bill struct {
	Cost      json.RawMessage `json:"cost"`              // OpenRouter and others; at Perplexity an object
	Reported  json.RawMessage `json:"billed_usd"`        // a command agent
	Estimated json.RawMessage `json:"estimated_cost"`    // DeepInfra
	Ticks     json.RawMessage `json:"cost_in_usd_ticks"` // xAI
	OwnKey    bool            `json:"is_byok"`
	Details   struct {
		Upstream json.RawMessage `json:"upstream_inference_cost"`
	} `json:"cost_details"`
	Pydantic struct {
		Cost json.RawMessage `json:"cost_estimate"`
	} `json:"pydantic_ai_gateway"`
}

// USD is nil if there is no bill.
func (b *Bill) USD() *float64 {
	const ticksPerUSD = 1e10
	if ticks := amount(b.Ticks); ticks != nil {
		return new(*ticks / ticksPerUSD)
	}
	cost := b.Cost
	if len(cost) > 0 && cost[0] == '{' {
		parts, _ := ParseObject(cost)
		cost = parts.Get("total_cost")
	}
	usd := cmp.Or(amount(cost), amount(b.Reported), amount(b.Estimated), amount(b.Pydantic.Cost))
	if usd == nil || !b.OwnKey {
		return usd
	}
	// With the user's own key, the cost is only the gateway's fee, and the vendor bills the rest.
	if upstream := amount(b.Details.Upstream); upstream != nil {
		return new(*usd + *upstream)
	}
	return nil
}

// addHeaders fills in what a response says of its usage outside its body.
func addHeaders(u *provider.Usage, header http.Header) {
	if u == nil {
		return
	}
	u.ServiceTier = cmp.Or(u.ServiceTier, header.Get("X-Gemini-Service-Tier"))
	if cost := header.Get("X-Litellm-Response-Cost"); cost != "" && u.BilledUSD == nil {
		// LiteLLM says 0 of a stream, and of a model whose price it does not know.
		if usd := amount([]byte(cost)); usd != nil && *usd > 0 {
			u.BilledUSD = usd
		}
	}
}

// Checked returns usage that can be believed, or nil. No request has 0 input
// tokens: a server that says so is not counting, unless it also gives a bill.
func Checked(u provider.Usage) *provider.Usage {
	billed := u.BilledUSD != nil && *u.BilledUSD > 0
	if u.Input == 0 && !billed || min(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWriteLong, u.Reasoning) < 0 ||
		max(u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Reasoning) > maxTokens {
		return nil
	}
	// A part larger than its whole was counted apart from it.
	if cached := u.CacheRead + u.CacheWrite; cached > u.Input {
		u.Input += cached
	}
	if u.Reasoning > u.Output {
		u.Output += u.Reasoning
	}
	u.CacheWriteLong = min(u.CacheWriteLong, u.CacheWrite)
	return &u
}

// WithTotal fills in a usage's output. Tokens that only the total shows are reasoning, and are billed as output.
func WithTotal(u provider.Usage, hasOutput bool, total int) *provider.Usage {
	if !hasOutput && total <= 0 {
		return nil
	}
	if !hasOutput {
		u.Output = total - u.Input
	}
	hidden := total - u.Input - u.Output
	if cached := u.CacheRead + u.CacheWrite; hidden > 0 && hidden == cached && hidden != u.Reasoning {
		u.Input += cached // a gateway that counts the cache apart, as Anthropic does
	} else if hidden > 0 && u.Output >= 0 {
		u.Output += hidden
		u.Reasoning = max(u.Reasoning, hidden)
	}
	return Checked(u)
}
