package runs

import (
	"math"
	"slices"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// Summarize reduces an instance to raw usage, which any prices can be applied to later.
func Summarize(definition *loop.Definition, instance *loop.Instance) store.Summary {
	summary := store.Summary{
		Finished: time.Now().Unix(), Stop: instance.Stop, Elapsed: instance.Elapsed, Warnings: instance.Warnings,
		LongAnswer: len(instance.Answer) > store.MaxShortAnswer,
	}
	if !summary.LongAnswer {
		summary.ShortAnswer = instance.Answer
	}
	for i := range instance.Steps {
		step := &instance.Steps[i]
		summary.Wait += step.Wait
		switch step.Kind {
		case loop.StepModel:
			summary.Iterations++
			summary.Requests = append(summary.Requests, RequestOf(step.Usage))
		case loop.StepSummary:
			summary.Requests = append(summary.Requests, RequestOf(step.Usage))
		case loop.StepTool:
			summary.Tools = countCall(summary.Tools, definition.Servers, step.Call)
		case loop.StepFailed:
			if instance.Stop != loop.StopTimeout || i < len(instance.Steps)-1 {
				summary.Wait += step.Duration
			}
		}
	}
	if len(summary.Requests) == 0 && (wasCutOff(instance) || definition.Command != nil) {
		summary.Requests = []store.Request{{Unknown: true}} // rather than free
	}
	return summary
}

// wasCutOff reports whether an instance ran out of time during a request that may have been billed.
func wasCutOff(instance *loop.Instance) bool {
	last := len(instance.Steps) - 1
	return instance.Stop == loop.StopTimeout && last >= 0 && instance.Steps[last].CostUSD == nil
}

// RequestOf is a round trip's usage as it is stored.
func RequestOf(usage *loop.Usage) store.Request {
	if usage == nil {
		return store.Request{Unknown: true}
	}
	return store.Request{Usage: *usage}
}

func countCall(uses []store.ToolUse, servers []loop.Server, call *loop.Call) []store.ToolUse {
	server := 1 + slices.IndexFunc(servers, func(s loop.Server) bool { return s.Name == call.Server })
	tool := call.Tool
	if server == 0 && call.Server != "" { // a command agent's own
		tool = call.Server + "/" + tool
	}
	i := slices.IndexFunc(uses, func(use store.ToolUse) bool { return use.Server == server && use.Tool == tool })
	if i < 0 {
		i, uses = len(uses), append(uses, store.ToolUse{Server: server, Tool: tool})
	}
	uses[i].Calls++
	uses[i].Attempts += call.Attempts
	if call.IsError {
		uses[i].Errors++
	}
	return uses
}

// A bill is the sum of some requests. What is unknown in it is NaN.
type bill struct {
	input, output, cacheRead, cacheWrite, peak float64
	cost                                       loop.Cost
	uncached                                   float64
}

func billOf(price *loop.Price, requests []store.Request) bill {
	var b bill
	unknown := math.NaN()
	for _, request := range requests {
		if request.Unknown {
			price = nil
			b.input, b.output, b.cacheRead, b.cacheWrite, b.peak = unknown, unknown, unknown, unknown, unknown
			break
		}
		u := request.Usage
		b.input += float64(u.Input)
		b.output += float64(u.Output)
		b.cacheRead += float64(u.CacheRead)
		b.cacheWrite += float64(u.CacheWrite)
		b.peak = max(b.peak, float64(u.Input+u.Output))
		if price != nil {
			cost := price.Cost(u)
			b.cost = loop.Cost{Input: b.cost.Input + cost.Input, Cache: b.cost.Cache + cost.Cache, Output: b.cost.Output + cost.Output}
			b.uncached += price.Cost(loop.Usage{Input: u.Input, Output: u.Output}).Total()
		}
	}
	if price == nil {
		b.cost, b.uncached = loop.Cost{Input: unknown, Cache: unknown, Output: unknown}, unknown
	}
	return b
}

// Measure prices a summary by a definition. The trial has no name, outcome or score yet.
func Measure(definition *loop.Definition, summary *store.Summary) result.Trial {
	b := billOf(definition.Model.Price, summary.Requests)
	trial := result.Trial{StopReason: summary.Stop, Finished: summary.Finished, Error: summary.Error}
	var toolCost, calls float64
	for _, use := range summary.Tools {
		name := use.Tool
		if use.Server > 0 && use.Server <= len(definition.Servers) {
			server := &definition.Servers[use.Server-1]
			name = server.Name + "/" + use.Tool
			toolCost += float64(use.Attempts) * server.ToolPrices[use.Tool]
		}
		calls += float64(use.Calls)
		trial.Tools = append(trial.Tools, result.ToolCalls{Tool: name, Calls: use.Calls, Errors: use.Errors})
	}
	trial.Measurements = result.Measurements{
		CostUSD:           dollars(b.cost.Total() + toolCost),
		TokenCostUSD:      dollars(b.cost.Total()),
		ToolCostUSD:       dollars(toolCost),
		UncachedCostUSD:   dollars(b.uncached + toolCost),
		CacheReadTokens:   result.Known(b.cacheRead),
		CacheWriteTokens:  result.Known(b.cacheWrite),
		DurationMS:        milliseconds(summary.Elapsed),
		InputTokens:       result.Known(b.input),
		OutputTokens:      result.Known(b.output),
		PeakContextTokens: result.Known(b.peak),
		Iterations:        result.Known(float64(summary.Iterations)),
		ToolCalls:         result.Known(calls),
	}
	trial.InputCostUSD, trial.CacheCostUSD = dollars(b.cost.Input), dollars(b.cost.Cache)
	trial.WaitMS = milliseconds(summary.Wait)
	return trial
}

// dollars rounds away the noise of binary fractions, far below the price of any token.
func dollars(usd float64) result.Number { return result.Known(math.Round(usd*1e12) / 1e12) }

func milliseconds(d time.Duration) result.Number {
	return result.Known(float64(d.Microseconds()) / 1000)
}
