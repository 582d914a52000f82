package anthropic

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/provider/wire"
)

type usage struct {
	counts
	Iterations    []iteration `json:"iterations"`
	OutputDetails struct {
		Thinking wire.Count `json:"thinking_tokens"`
	} `json:"output_tokens_details"`
	ServiceTier string           `json:"service_tier"`
	Speed       string           `json:"speed"`
	ServerTools wire.ServerTools `json:"server_tool_use"`
	wire.Bill
}

type counts struct {
	Input         wire.Count  `json:"input_tokens"`
	Output        *wire.Count `json:"output_tokens"`
	CacheRead     wire.Count  `json:"cache_read_input_tokens"`
	CacheWrite    wire.Count  `json:"cache_creation_input_tokens"`
	CacheCreation struct {
		Short wire.Count `json:"ephemeral_5m_input_tokens"`
		Long  wire.Count `json:"ephemeral_1h_input_tokens"`
	} `json:"cache_creation"`
}

// An iteration is one of the passes of a model that a request took.
type iteration struct {
	counts
	Type  string `json:"type"`
	Model string `json:"model"`
}

// UnmarshalJSON takes the counts that a reply or an event gives. They are totals so far, not increments.
func (u *usage) UnmarshalJSON(raw []byte) error {
	type plain usage
	before := u.counts
	wire.ReadUsage(raw, (*plain)(u))
	if u.Input == 0 && u.CacheRead == 0 && u.CacheWrite == 0 {
		before.Output = u.Output
		u.counts = before
	}
	return nil
}

func (u *usage) convert() *provider.Usage {
	total := provider.Usage{ServiceTier: u.tier(), BilledUSD: u.USD()}
	for _, c := range u.billed() {
		if c.Output == nil || min(c.Input, *c.Output, c.CacheRead, c.CacheWrite) < 0 {
			return nil
		}
		written := max(c.CacheWrite, c.CacheCreation.Short+c.CacheCreation.Long)
		part := provider.Usage{
			Input:     int(c.Input + c.CacheRead + written), // Anthropic counts the cache outside input_tokens.
			CacheRead: int(c.CacheRead), CacheWrite: int(written), CacheWriteLong: int(c.CacheCreation.Long),
			Output: int(*c.Output),
		}
		total.Input += part.Input
		total.CacheRead += part.CacheRead
		total.CacheWrite += part.CacheWrite
		total.CacheWriteLong += part.CacheWriteLong
		total.Output += part.Output
		if u.isOfAnotherModel(c) {
			total.AddPass(c.Model, part)
		}
	}
	u.ServerTools.AddTo(&total)
	total.Reasoning = min(int(u.OutputDetails.Thinking), total.Output)
	return wire.Checked(total)
}

// isOfAnotherModel recognises an advisor, and each model in a chain of fallbacks but the first.
func (u *usage) isOfAnotherModel(pass iteration) bool {
	if pass.Model == "" {
		return false
	}
	asked := cmp.Or(u.Iterations[0].Model, pass.Model)
	return pass.Type == "advisor_message" || pass.Type == "fallback_message" || pass.Model != asked
}

// billed lists the counts to add up. Those at the top leave out a compaction, an advisor and a model that declined.
func (u *usage) billed() []iteration {
	has := func(kind string) bool {
		return slices.ContainsFunc(u.Iterations, func(i iteration) bool { return i.Type == kind })
	}
	fellBack := has("fallback_message")
	var list []iteration
	if !fellBack && !has("message") {
		list = append(list, iteration{counts: u.counts})
	}
	for _, pass := range u.Iterations {
		// A model that declines before it writes is seldom billed.
		if declined := fellBack && pass.Type == "message" && pass.Output != nil && *pass.Output == 0; !declined {
			list = append(list, pass)
		}
	}
	return list
}

// tier is empty for a reply that does not give its speed, since the request may have asked for another.
func (u *usage) tier() string {
	if u.ServiceTier == "standard" || u.Speed == "fast" {
		return u.Speed
	}
	return cmp.Or(u.ServiceTier, u.Speed)
}
