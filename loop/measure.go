package loop

import (
	"math"
	"slices"
)

// A Measurement is a number that is known of every instance. A [Condition] can name it.
type Measurement struct {
	Name  string
	Label string // for people
	Unit  Unit

	of func(*totals) float64
}

// A Unit is what a measurement is in.
type Unit int

// The units.
const (
	UnitCount Unit = iota + 1
	UnitUSD
	UnitMilliseconds
)

// measurements is their one list. A new one goes at the end, with a field in sweep's result.Measurements.
var measurements = []Measurement{
	{"cost_usd", "cost", UnitUSD, func(t *totals) float64 { return t.tokenUSD + t.toolUSD }},
	{"token_cost_usd", "token cost", UnitUSD, func(t *totals) float64 { return t.tokenUSD }},
	{"tool_cost_usd", "tool cost", UnitUSD, func(t *totals) float64 { return t.toolUSD }},
	{"uncached_cost_usd", "uncached cost", UnitUSD, func(t *totals) float64 { return t.uncachedUSD + t.toolUSD }},
	{"cache_read_tokens", "cache-read tokens", UnitCount, func(t *totals) float64 { return t.cacheRead }},
	{"cache_write_tokens", "cache-write tokens", UnitCount, func(t *totals) float64 { return t.cacheWrite }},
	{"duration_ms", "duration", UnitMilliseconds, func(t *totals) float64 { return t.milliseconds }},
	{"input_tokens", "input tokens", UnitCount, func(t *totals) float64 { return t.input }},
	{"output_tokens", "output tokens", UnitCount, func(t *totals) float64 { return t.output }},
	{"peak_context_tokens", "peak context tokens", UnitCount, func(t *totals) float64 { return t.peak }},
	{"iterations", "iterations", UnitCount, func(t *totals) float64 { return float64(t.used.Iterations) }},
	{"tool_calls", "tool calls", UnitCount, func(t *totals) float64 { return t.calls }},
}

// Measurements lists them in the order of [Definition.Measure].
func Measurements() []Measurement { return slices.Clone(measurements) }

// Measure appends each of [Measurements] to values, at the definition's prices, and splits the cost of tokens.
// What is unknown is NaN, as is the split of a cost that only a gateway's bill gives.
func (d *Definition) Measure(values []float64, used Consumption) ([]float64, Cost) {
	t := d.totals(used)
	for _, m := range measurements {
		values = append(values, m.Unit.Round(m.of(&t)))
	}
	return values, t.tokenCost
}

// Round takes away the noise of binary fractions, so that three times $0.10 is $0.30 wherever it is compared or shown.
func (u Unit) Round(value float64) float64 {
	if u == UnitUSD {
		return math.Round(value*1e12) / 1e12 // far below the price of any token
	}
	return value
}

// totals are the sums that measurements are made of.
type totals struct {
	used                                       Consumption
	input, output, cacheRead, cacheWrite, peak float64
	tokenCost                                  Cost
	tokenUSD                                   float64
	uncachedUSD, toolUSD, calls, milliseconds  float64
}

func (d *Definition) totals(used Consumption) totals {
	t := totals{used: used, milliseconds: float64(used.Elapsed.Microseconds()) / 1000}
	t.addRequests(d)
	for _, use := range used.Tools {
		t.calls += float64(use.Calls)
		if use.Server > 0 && use.Server <= len(d.Servers) {
			t.toolUSD += float64(use.Attempts) * d.Servers[use.Server-1].ToolPrices[use.Tool]
		}
	}
	return t
}

func (t *totals) addRequests(d *Definition) {
	unknown := math.NaN()
	own := d.Price()
	priced := own != nil || len(t.used.Requests) > 0
	for _, request := range t.used.Requests {
		price := own
		if request.ModelKey != "" {
			price = d.ForModel(request.ModelKey).Price()
		}
		priced = priced && price != nil && !request.Unknown
		if request.Unknown {
			t.input, t.output, t.cacheRead, t.cacheWrite, t.peak = unknown, unknown, unknown, unknown, unknown
			break
		}
		u := request.Usage
		t.input += float64(u.Input)
		t.output += float64(u.Output)
		t.cacheRead += float64(u.CacheRead)
		t.cacheWrite += float64(u.CacheWrite)
		t.peak = max(t.peak, float64(u.Input+u.Output))
		if price != nil {
			t.tokenCost = t.tokenCost.plus(price.Cost(u))
			t.uncachedUSD += price.Cost(u.uncached()).Total()
		}
	}
	t.tokenUSD = t.tokenCost.Total()
	if priced {
		return
	}
	t.tokenCost = Cost{Input: unknown, Cache: unknown, Output: unknown}
	t.tokenUSD = t.used.BilledUSD()
	t.uncachedUSD = unknown
	if t.cacheRead+t.cacheWrite == 0 {
		t.uncachedUSD = t.tokenUSD
	}
}

// costOf is what one request cost: at the price, or else by its bill. It is nil if neither is known.
func costOf(price *Price, usage *Usage) *float64 {
	switch {
	case usage == nil:
		return nil
	case price == nil:
		return usage.BilledUSD
	}
	return new(price.Cost(*usage).Total())
}

// firstUnknown names the first measurement that a condition uses and that values leave unknown, or is "".
func (c *Condition) firstUnknown(values []float64) string {
	for i, m := range measurements {
		if math.IsNaN(values[i]) && c.Uses(m.Name) {
			return m.Name
		}
	}
	return ""
}

func (d *Definition) toolPrice(server, tool string) float64 {
	for i := range d.Servers {
		if d.Servers[i].Name == server {
			return d.Servers[i].ToolPrices[tool]
		}
	}
	return 0
}
