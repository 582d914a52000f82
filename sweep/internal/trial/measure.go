package trial

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// Summarize reduces an instance to raw usage, which any prices can be applied to later.
func Summarize(definition *loop.Definition, instance *loop.Instance) Summary {
	summary := Summary{
		Finished: time.Now().Unix(), Stop: instance.Stop, Warnings: instance.Warnings,
		Consumption: definition.Consumption(instance),
		LongAnswer:  len(instance.Answer) > MaxShortAnswer,
	}
	if !summary.LongAnswer {
		summary.ShortAnswer = instance.Answer
	}
	return summary
}

// ByModel returns a definition as each of its models sees it: see [loop.Definition.ForModel].
func ByModel(d *loop.Definition) []*loop.Definition {
	each := []*loop.Definition{d}
	for _, key := range ModelKeys(d) {
		each = append(each, d.ForModel(key))
	}
	return each
}

// ModelKeys lists the keys of a metered agent's models, in order.
func ModelKeys(d *loop.Definition) []string {
	if d.Command == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(d.Command.Models))
}

// ReportsOwnUsage reports whether an agent makes its requests out of sight, so that none can be reserved.
func ReportsOwnUsage(d *loop.Definition) bool { return d.Command != nil && !d.IsMetered() }

// IsReply reports whether a step is a request that a model answered.
func IsReply(step loop.Step) bool {
	switch step.Kind {
	case loop.StepModel, loop.StepSummary, loop.StepUserModel, loop.StepEmbedding:
		return true
	}
	return false
}

// ModelNames tells apart the sets of models that stop together: an agent needs all of its own.
func ModelNames(d *loop.Definition) string {
	var names []string
	for _, one := range ByModel(d) {
		names = append(names, one.Model.Name)
	}
	return strings.Join(names, " or ")
}

// RequestOf is a round trip's usage as it is stored.
func RequestOf(usage *loop.Usage) Request {
	if usage == nil {
		return Request{Unknown: true}
	}
	return Request{Usage: *usage}
}

// Measure prices a summary by a definition. The trial has no name, outcome or score yet.
func Measure(definition *loop.Definition, summary *Summary) result.Trial {
	t := result.Trial{StopReason: summary.Stop, Finished: summary.Finished, Error: summary.Error}
	values, tokens := definition.Measure(make([]float64, 0, 32), summary.Consumption)
	for i, field := range t.All()[Score.field+1:] {
		*field = result.Known(values[i])
	}
	t.InputCostUSD = Dollars(tokens.Input)
	t.CacheCostUSD = Dollars(tokens.Cache)
	t.WaitMS = result.Known(float64(summary.Wait.Microseconds()) / 1000)
	for _, use := range summary.Tools {
		name := use.Tool
		if use.Server > 0 && use.Server <= len(definition.Servers) {
			name = definition.Servers[use.Server-1].Name + "/" + name
		}
		t.Tools = append(t.Tools, result.ToolCalls{Tool: name, Calls: use.Calls, Errors: use.Errors})
	}
	return t
}

// CostOf is what some requests cost, or NaN if that is not known.
func CostOf(price *loop.Price, requests []Request) float64 {
	used := loop.Consumption{Requests: requests}
	if price == nil {
		return used.BilledUSD()
	}
	payer := loop.Definition{Model: loop.Model{Price: price}}
	_, cost := payer.Measure(make([]float64, 0, 32), used)
	return cost.Total()
}

// UserCost is what the requests of a simulated user cost.
func UserCost(model *loop.Model, requests []Request) result.Number {
	if len(requests) == 0 {
		return result.Known(0)
	}
	return Dollars(CostOf(model.Price, requests))
}

// Billed is all that a trial cost, the judge and a simulated user included, or NaN.
func Billed(t *result.Trial) float64 {
	usd := t.CostUSD.Float()
	for _, apart := range [...]result.Number{t.JudgeCostUSD, t.UserCostUSD} {
		if apart.IsKnown() {
			usd += apart.Float()
		}
	}
	return usd
}

// Dollars is an amount as reports hold it.
func Dollars(usd float64) result.Number { return result.Known(loop.UnitUSD.Round(usd)) }

// CommonestFirst orders counts for [slices.SortFunc]. Those that tie go by name.
func CommonestFirst(a, b result.Count) int {
	return cmp.Or(b.Trials-a.Trials, cmp.Compare(a.Name, b.Name))
}
