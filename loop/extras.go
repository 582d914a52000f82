package loop

import (
	"fmt"
	"maps"
	"slices"

	"github.com/sweep/sweep/loop/internal/provider"
)

// Extras is what a reply itemises that is not billed as its own model's text.
type Extras struct {
	// Counts has the tokens of "audio_input", "audio_cache_read" (a part of that), "audio_output" and
	// "image_output", which are also in the usage's totals, and the uses of a provider's own tools:
	// "web_searches", "file_searches", "code_runs" and "tool_images".
	Counts map[string]int `json:"counts,omitempty"`
	// ByModel has the parts of the usage's totals that an advisor or a fallback used, by that model's id.
	ByModel map[string][]Usage `json:"by_model,omitempty"`
}

// An extraKind is one of the keys of [Extras.Counts].
type extraKind struct {
	name     string
	isFee    bool   // priced by the thousand uses, rather than as tokens
	unpriced string // what a cost without its rate does
}

var extraKinds = []extraKind{
	{provider.AudioInput, false, "audio input is priced as text"},
	{provider.AudioCacheRead, false, "cached audio is priced as cached text"},
	{provider.AudioOutput, false, "audio output is priced as text"},
	{provider.ImageOutput, false, "image output is priced as text"},
	{provider.WebSearches, true, "the fees for the provider's web search are left out of the cost"},
	{provider.FileSearches, true, "the fees for the provider's file search are left out of the cost"},
	{provider.CodeRuns, true, "the fees for the provider's code execution are left out of the cost"},
	{provider.ToolImages, true, "the fees for the provider's image tool are left out of the cost"},
}

// Unpriced says what [Price.Cost] does with each of a request's extras that the price has no rate for.
func (p *Price) Unpriced(u Usage) []string {
	if u.Extras == nil {
		return nil
	}
	var notes []string
	for _, kind := range extraKinds {
		if _, priced := p.Extras[kind.name]; !priced && u.Extras.Counts[kind.name] > 0 {
			notes = append(notes, kind.unpriced)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(u.Extras.ByModel)) {
		if _, priced := p.OtherModels[id]; !priced {
			notes = append(notes, fmt.Sprintf("the tokens of %q are priced as those of the model that was asked", id))
		}
	}
	return notes
}

// costOfOthers prices the tokens of the other models that have rates, and returns the usage that is left.
func (p *Price) costOfOthers(u Usage) (cost Cost, rest Usage) {
	if u.Extras == nil {
		return cost, u
	}
	for _, id := range slices.Sorted(maps.Keys(u.Extras.ByModel)) {
		other, priced := p.OtherModels[id]
		if !priced {
			continue
		}
		for _, pass := range u.Extras.ByModel[id] {
			cost = cost.plus(other.Cost(pass))
			u.Input -= pass.Input
			u.CacheRead -= pass.CacheRead
			u.CacheWrite -= pass.CacheWrite
			u.CacheWriteLong -= pass.CacheWriteLong
			u.Output -= pass.Output
		}
	}
	return cost, u
}

// surcharge is what a request's counted extras add to its cost as text at the rates r.
func (p *Price) surcharge(u Usage, r Rates) Cost {
	if u.Extras == nil {
		return Cost{}
	}
	counts := u.Extras.Counts
	above := func(kind string, tokens int, text, standardText float64) float64 {
		return float64(max(tokens, 0)) * (p.mediaRate(kind, text, standardText) - text) / 1e6
	}
	cached := min(counts[provider.AudioCacheRead], u.CacheRead)
	fresh := min(counts[provider.AudioInput]-cached, u.Input-u.CacheRead-u.CacheWrite)
	cost := Cost{
		Input: above(provider.AudioInput, fresh, r.Input, p.Input),
		Cache: above(provider.AudioCacheRead, cached, rateOr(r.CacheRead, r.Input), rateOr(p.CacheRead, p.Input)),
	}
	for _, kind := range []string{provider.AudioOutput, provider.ImageOutput} {
		cost.Output += above(kind, min(counts[kind], u.Output), r.Output, p.Output)
	}
	for _, kind := range extraKinds {
		if kind.isFee {
			cost.Input += float64(counts[kind.name]) * p.Extras[kind.name] / 1e3
		}
	}
	return cost
}

// mediaRate is the rate of a kind of token where text has the given rate. In every tier, it keeps
// its standard proportion to text.
func (p *Price) mediaRate(kind string, text, standardText float64) float64 {
	rate, priced := p.Extras[kind]
	switch {
	case !priced:
		return text
	case standardText <= 0:
		return rate
	}
	return rate * text / standardText
}

// highestOutputRate is the highest rate of any kind of output, where text has the given rate.
func (p *Price) highestOutputRate(text float64) float64 {
	audio := p.mediaRate(provider.AudioOutput, text, p.Output)
	image := p.mediaRate(provider.ImageOutput, text, p.Output)
	return max(text, audio, image)
}

// uncached is the usage as it would have been with no prompt cache.
func (u Usage) uncached() Usage {
	plain := Usage{Input: u.Input, Output: u.Output, ServiceTier: u.ServiceTier}
	if u.Extras != nil {
		plain.Extras = &Extras{Counts: u.Extras.Counts, ByModel: convertPasses(u.Extras.ByModel, Usage.uncached)}
	}
	return plain
}

func convertPasses[From any](byModel map[string][]From, convert func(From) Usage) map[string][]Usage {
	if byModel == nil {
		return nil
	}
	converted := map[string][]Usage{}
	for id, passes := range byModel {
		for _, pass := range passes {
			converted[id] = append(converted[id], convert(pass))
		}
	}
	return converted
}

func usageOf(u provider.Usage) Usage {
	usage := Usage{
		Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong,
		Output: u.Output, Reasoning: u.Reasoning, ServiceTier: u.ServiceTier, BilledUSD: u.BilledUSD,
	}
	if u.Extras != nil {
		usage.Extras = &Extras{Counts: u.Extras.Counts, ByModel: convertPasses(u.Extras.ByModel, usageOf)}
	}
	return usage
}

func optionalUsage(u *provider.Usage) *Usage {
	if u == nil {
		return nil
	}
	return new(usageOf(*u))
}

// tokens is the part of a usage that rate limits count.
func (u *Usage) tokens() *provider.Usage {
	if u == nil {
		return nil
	}
	return &provider.Usage{
		Input: u.Input, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite, CacheWriteLong: u.CacheWriteLong,
		Output: u.Output, Reasoning: u.Reasoning,
	}
}
