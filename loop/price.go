package loop

// Usage is what one request consumed, in tokens.
type Usage struct {
	Input          int `json:"input_tokens"` // cache reads and writes included
	CacheRead      int `json:"cache_read_tokens,omitempty"`
	CacheWrite     int `json:"cache_write_tokens,omitempty"`      // both lifetimes
	CacheWriteLong int `json:"cache_write_long_tokens,omitempty"` // the part of CacheWrite with the long lifetime
	Output         int `json:"output_tokens"`                     // reasoning included
	Reasoning      int `json:"reasoning_tokens,omitempty"`
}

// Rates are USD per million tokens. An unset cache rate is the input rate,
// except that an unset CacheWriteLong is CacheWrite.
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
}

// A Tier prices the whole of each request with more than Above input tokens.
// A cache rate that only the base price sets keeps its proportion to the input rate.
type Tier struct {
	Above int `json:"above"`
	Rates
}

// A Cost is the price of one request in USD, by kind of token.
type Cost struct {
	Input, Cache, Output float64
}

// Total is the whole cost.
func (c Cost) Total() float64 { return c.Input + c.Cache + c.Output }

// Cost prices one request. Tiers apply to each request, so usage must not be summed first.
func (p *Price) Cost(u Usage) Cost {
	const million = 1e6
	r := p.ratesAt(u.Input)
	write := rateOr(r.CacheWrite, r.Input)
	cache := float64(u.CacheRead)*rateOr(r.CacheRead, r.Input) +
		float64(u.CacheWrite-u.CacheWriteLong)*write +
		float64(u.CacheWriteLong)*rateOr(r.CacheWriteLong, write)
	return Cost{
		Input:  float64(max(u.Input-u.CacheRead-u.CacheWrite, 0)) * r.Input / million,
		Cache:  cache / million,
		Output: float64(u.Output) * r.Output / million,
	}
}

func (p *Price) ratesAt(input int) Rates {
	rates, above := p.Rates, -1
	for _, tier := range p.Tiers {
		if input > tier.Above && tier.Above > above {
			rates, above = tier.Rates, tier.Above
		}
	}
	if above >= 0 && p.Input > 0 {
		inProportion := func(own, base *float64) *float64 {
			if own != nil || base == nil {
				return own
			}
			return new(*base * rates.Input / p.Input)
		}
		rates.CacheRead, rates.CacheWrite = inProportion(rates.CacheRead, p.CacheRead), inProportion(rates.CacheWrite, p.CacheWrite)
		rates.CacheWriteLong = inProportion(rates.CacheWriteLong, p.CacheWriteLong)
	}
	return rates
}

func rateOr(rate *float64, fallback float64) float64 {
	if rate == nil {
		return fallback
	}
	return *rate
}
