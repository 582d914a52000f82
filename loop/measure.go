package loop

import "time"

// measurements are the numbers that a [Condition] can name.
type measurements struct {
	CostUSD           float64 `expr:"cost_usd"`
	TokenCostUSD      float64 `expr:"token_cost_usd"`
	ToolCostUSD       float64 `expr:"tool_cost_usd"`
	UncachedCostUSD   float64 `expr:"uncached_cost_usd"`
	CacheReadTokens   int     `expr:"cache_read_tokens"`
	CacheWriteTokens  int     `expr:"cache_write_tokens"`
	DurationMS        float64 `expr:"duration_ms"`
	InputTokens       int     `expr:"input_tokens"`
	OutputTokens      int     `expr:"output_tokens"`
	PeakContextTokens int     `expr:"peak_context_tokens"`
	Iterations        int     `expr:"iterations"`
	ToolCalls         int     `expr:"tool_calls"`
}

type measured struct {
	values           measurements
	noUsage, noPrice bool
}

func measure(d *Definition, in *Instance) measured {
	m := measured{noPrice: d.Model.Price == nil}
	v := &m.values
	for _, step := range in.Steps {
		switch step.Kind {
		case StepModel:
			v.Iterations++
			m.addUsage(d.Model.Price, step.Usage)
		case StepSummary:
			m.addUsage(d.Model.Price, step.Usage)
		case StepTool:
			v.ToolCalls++
			if call := step.Call; call != nil {
				v.ToolCostUSD += float64(call.Attempts) * d.toolPrice(call.Server, call.Tool)
			}
		}
	}
	v.CostUSD = v.TokenCostUSD + v.ToolCostUSD
	v.UncachedCostUSD += v.ToolCostUSD
	v.DurationMS = float64(in.Elapsed) / float64(time.Millisecond)
	return m
}

func (m *measured) addUsage(price *Price, u *Usage) {
	if u == nil {
		m.noUsage = true
		return
	}
	v := &m.values
	v.InputTokens += u.Input
	v.OutputTokens += u.Output
	v.CacheReadTokens += u.CacheRead
	v.CacheWriteTokens += u.CacheWrite
	v.PeakContextTokens = max(v.PeakContextTokens, u.Input+u.Output)
	if price != nil {
		v.TokenCostUSD += price.Cost(*u).Total()
		v.UncachedCostUSD += price.Cost(Usage{Input: u.Input, Output: u.Output}).Total()
	}
}

func (m measured) unknown() []string {
	var names []string
	if m.noUsage || m.noPrice {
		names = modelCostNames()
	}
	if m.noUsage {
		names = append(names, "cache_read_tokens", "cache_write_tokens", "input_tokens", "output_tokens", "peak_context_tokens")
	}
	return names
}

func (m measured) whyUnknown() string {
	if m.noUsage {
		return "a reply reported no usage"
	}
	return "the model has no price; give it one"
}

func modelCostNames() []string { return []string{"cost_usd", "token_cost_usd", "uncached_cost_usd"} }

func (d *Definition) toolPrice(server, tool string) float64 {
	for i := range d.Servers {
		if d.Servers[i].Name == server {
			return d.Servers[i].ToolPrices[tool]
		}
	}
	return 0
}
