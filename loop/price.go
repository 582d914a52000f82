package loop

import (
	"cmp"
	"encoding/json"
	"strings"
)

// Usage is what one request consumed, in tokens.
type Usage struct {
	Input          int `json:"input_tokens"` // cache reads and writes included
	CacheRead      int `json:"cache_read_tokens,omitempty"`
	CacheWrite     int `json:"cache_write_tokens,omitempty"`      // both lifetimes
	CacheWriteLong int `json:"cache_write_long_tokens,omitempty"` // the part of CacheWrite with the long lifetime
	Output         int `json:"output_tokens"`                     // reasoning included
	Reasoning      int `json:"reasoning_tokens,omitempty"`
	// ServiceTier is the tier or speed at which the reply says it was served, such as "default", "flex",
	// "priority" or "fast". It is empty if the reply does not say.
	ServiceTier string `json:"service_tier,omitempty"`
	// BilledUSD is what a gateway says that it charged. It is the cost where the model has no price.
	BilledUSD *float64 `json:"billed_usd,omitempty"`
	// Extras is nil for a reply that itemises nothing but its own model's text.
	Extras *Extras `json:"extras,omitempty"`
}

// Rates are USD per million tokens. An unset cache rate is the input rate, except that an unset
// CacheWriteLong is CacheWrite. The long lifetime is Anthropic's hour, or OpenAI's 12 hours.
type Rates struct {
	Input          float64  `json:"input"`
	Output         float64  `json:"output"`
	CacheRead      *float64 `json:"cache_read,omitempty"`
	CacheWrite     *float64 `json:"cache_write,omitempty"`
	CacheWriteLong *float64 `json:"cache_write_long,omitempty"`
}

// A Price is a model's rates, with any that take over for large requests.
type Price struct {
	Rates
	Tiers []Tier `json:"tiers,omitempty"`
	// ServiceTiers take over for requests that are served at another tier or speed, by its name in lower case.
	ServiceTiers map[string]Price `json:"service_tiers,omitempty"`
	// Extras are the standard rates for [Extras.Counts], in USD per million tokens or per thousand uses.
	Extras map[string]float64 `json:"extras,omitempty"`
	// OtherModels are the prices for [Extras.ByModel].
	OtherModels map[string]Price `json:"other_models,omitempty"`
	// Date is the day, as 2006-01-02, of the table that the price comes from. It is empty for a user's own price.
	Date string `json:"date,omitempty"`
	// Requested is the service tier of a reply that names none. [Definition.Price] sets it.
	Requested string `json:"-"`
}

// Price is the model's price, or nil. Where a reply names no service tier, it goes by
// the one that ServiceTier or ExtraBody asks for.
func (d *Definition) Price() *Price {
	if d.Model.Price == nil || len(d.ExtraBody) == 0 && d.ServiceTier == "" {
		return d.Model.Price
	}
	price := *d.Model.Price
	price.Requested = d.requestedTier()
	return &price
}

func (d *Definition) requestedTier() string {
	if len(d.ExtraBody) == 0 {
		return tierName(d.ServiceTier)
	}
	return cmp.Or(requestedTier(d.ExtraBody), tierName(d.ServiceTier))
}

func requestedTier(extraBody json.RawMessage) string {
	var asked struct {
		Speed      string `json:"speed"`
		Tier       string `json:"service_tier"`
		GeminiTier string `json:"serviceTier"`
	}
	_ = json.Unmarshal(extraBody, &asked) // a field of another type names no tier
	tier := tierName(cmp.Or(asked.Tier, asked.GeminiTier))
	if tier == "fast" {
		tier = "priority" // as OpenAI's replies call it
	}
	return cmp.Or(tierName(asked.Speed), tier)
}

// tierName is a service tier's key in a price. It is empty for each provider's word for its standard rates.
func tierName(tier string) string {
	tier = strings.TrimPrefix(strings.ToLower(tier), "service_tier_")
	switch tier {
	case "auto", "default", "standard", "standard_only", "on_demand", "unspecified":
		return ""
	}
	return strings.TrimPrefix(tier, "on_demand_")
}

// MissingTier names the service tier of a request if the price has no rates for it, and is otherwise empty.
// [Price.Cost] prices such a request at the standard rates.
func (p *Price) MissingTier(u Usage) string {
	_, missing := p.servedAt(u.ServiceTier)
	return missing
}

func (p *Price) servedAt(tier string) (price Price, missing string) {
	tier = tierName(cmp.Or(tier, p.Requested))
	price, listed := p.ServiceTiers[tier]
	if !listed && tier == "fast" {
		price, listed = p.ServiceTiers["priority"]
	}
	if !listed {
		return *p, tier
	}
	price.Rates = price.withCacheRatesOf(p.Rates)
	return price, ""
}

// A Tier prices the whole of each request with more than Above input tokens.
// A cache rate that only the base price sets keeps its proportion to the input rate.
type Tier struct {
	Above int `json:"above"`
	Rates
}

// A Cost is the price of one request in USD, by kind of token. Fees for a provider's own tools count as Input.
type Cost struct {
	Input, Cache, Output float64
}

// Total is the whole cost.
func (c Cost) Total() float64 { return c.Input + c.Cache + c.Output }

func (c Cost) plus(other Cost) Cost {
	return Cost{Input: c.Input + other.Input, Cache: c.Cache + other.Cache, Output: c.Output + other.Output}
}

// Cost prices one request. Tiers apply to each request, so usage must not be summed first.
func (p *Price) Cost(u Usage) Cost {
	const million = 1e6
	others, u := p.costOfOthers(u)
	served, _ := p.servedAt(u.ServiceTier)
	r := served.ratesAt(u.Input)
	write := rateOr(r.CacheWrite, r.Input)
	cache := float64(u.CacheRead)*rateOr(r.CacheRead, r.Input) +
		float64(u.CacheWrite-u.CacheWriteLong)*write +
		float64(u.CacheWriteLong)*rateOr(r.CacheWriteLong, write)
	text := Cost{
		Input:  float64(max(u.Input-u.CacheRead-u.CacheWrite, 0)) * r.Input / million,
		Cache:  cache / million,
		Output: float64(u.Output) * r.Output / million,
	}
	return text.plus(p.surcharge(u, r)).plus(others)
}

func (p *Price) ratesAt(input int) Rates {
	rates, above := p.Rates, -1
	for _, tier := range p.Tiers {
		if input > tier.Above && tier.Above > above {
			rates, above = tier.Rates, tier.Above
		}
	}
	if above < 0 {
		return rates
	}
	return rates.withCacheRatesOf(p.Rates)
}

// withCacheRatesOf fills in the cache rates that only base sets, in the same proportion to the input rate.
func (r Rates) withCacheRatesOf(base Rates) Rates {
	inProportion := func(own, other *float64) *float64 {
		if own != nil || other == nil || base.Input <= 0 {
			return own
		}
		return new(*other * r.Input / base.Input)
	}
	r.CacheRead = inProportion(r.CacheRead, base.CacheRead)
	r.CacheWrite = inProportion(r.CacheWrite, base.CacheWrite)
	r.CacheWriteLong = inProportion(r.CacheWriteLong, base.CacheWriteLong)
	return r
}

func rateOr(rate *float64, fallback float64) float64 {
	if rate == nil {
		return fallback
	}
	return *rate
}
