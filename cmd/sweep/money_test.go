package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestCachedTokensCostTheSameWithEveryProvider(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		provider    string
		usage       fakeapi.Usage
		cost, plain float64
	}{
		{"openai", fakeapi.Usage{Input: 1000, CacheRead: 800, Output: 100}, 0.0016, 0.0028},
		{"openai-responses", fakeapi.Usage{Input: 1000, CacheRead: 800, Output: 100}, 0.0016, 0.0028},
		{"gemini", fakeapi.Usage{Input: 1000, CacheRead: 800, Output: 100}, 0.0016, 0.0028},
		{"anthropic", fakeapi.Usage{Input: 1000, CacheRead: 800, Output: 100}, 0.0016, 0.0028},
		{"anthropic", fakeapi.Usage{Input: 1400, CacheRead: 800, CacheWrite: 400, Output: 100}, 0.0026, 0.0036},
		{"openai", fakeapi.Usage{Input: 100, Output: 320, Reasoning: 300}, 0.00276, 0.00276},
		{"gemini", fakeapi.Usage{Input: 100, Output: 320, Reasoning: 300}, 0.00276, 0.00276},
	} {
		fake := fakeapi.New(t, test.provider, func(fakeapi.Request) fakeapi.Reply { return fakeapi.Reply{Text: "yes", Usage: test.usage} })
		metrics := newProject(t, model("m", test.provider, fake)+suite(1, "")+experiment("", "")).apply(0).Variants[0].Metrics
		what := fmt.Sprint(test.provider, test.usage)
		near(t, what+" cost", metrics["cost_usd"].Mean, test.cost)
		near(t, what+" uncached cost", metrics["uncached_cost_usd"].Mean, test.plain)
		near(t, what+" input", metrics["input_tokens"].Mean, float64(test.usage.Input))
		near(t, what+" output", metrics["output_tokens"].Mean, float64(test.usage.Output))
	}
}

// The figures are a published study's, of two agents that differ only in servers that they never call.
func TestThePublishedStudyComesOutToTheDigit(t *testing.T) {
	t.Parallel()
	var loaded atomic.Int32
	fake := fakeapi.New(t, "anthropic", func(r fakeapi.Request) fakeapi.Reply {
		if len(r.Tools) == 0 {
			return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 16628, Output: 138}}
		}
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 21467, Output: 143 + int(loaded.Add(1))}}
	})
	p := newProject(t, model("m", "anthropic", fake)+server("idle", "echo", "")+suite(1, "")+
		experiment("", "repetitions = 2\nmatrix { servers = subsets([server.idle]) }"))
	p.edit("output = 8", "output = 10")
	report := p.apply(0)
	near(t, "without", report.Variant("servers=none").Metrics["cost_usd"].Mean, 0.034636)
	near(t, "with", report.Variant("servers=idle").Metrics["cost_usd"].Mean, 0.044379)
	near(t, "output", report.Variant("servers=idle").Metrics["output_tokens"].Mean, 144.5)
	p.run(0, "compare", "servers=none", "servers=idle").says("$0.034636", "$0.044379", "144.5", "+28.1%")
}

func TestATierIsChosenForEachRequest(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		reply := calling("echo", `{"text":"x"}`)(r)
		reply.Usage = fakeapi.Usage{Input: 600, Output: 10}
		return reply
	})
	p := newProject(t, model("m", "openai", fake)+server("s", "echo", "tool_prices = { echo = 0.01 }")+suite(1, "")+experiment("servers = [server.s]", ""))
	p.edit("  price  ", "  price_tiers = [{ above = 1000, input = 4, output = 16 }]\n  price  ")
	metrics := p.apply(0).Variants[0].Metrics
	near(t, "tokens", metrics["token_cost_usd"].Mean, 0.00256)
	near(t, "tools", metrics["tool_cost_usd"].Mean, 0.01)
	near(t, "cost", metrics["cost_usd"].Mean, 0.01256)
	near(t, "peak", metrics["peak_context_tokens"].Mean, 610)

	p.edit("above = 1000", "above = 500")
	p.edit("echo = 0.01", "echo = 0.02")
	p.wantPlan(0, 0, "")
	near(t, "cost at today's prices", p.report(0).Variants[0].Metrics["cost_usd"].Mean, 0.02512)
	equal(t, "requests", len(fake.Requests()), 2)
}

func TestTheJudgesCostIsKeptApart(t *testing.T) {
	t.Parallel()
	agent := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 100, Output: 100}}
	})
	var asked atomic.Int32
	judge := fakeapi.New(t, "anthropic", func(fakeapi.Request) fakeapi.Reply {
		reply := verdict("PASS")
		if asked.Add(1) == 1 {
			reply.Text = "Hard to say."
		}
		return reply
	})
	p := newProject(t, model("m", "openai", agent)+model("j", "anthropic", judge)+suite(1, judged)+experiment("", "budget = 1"))
	report := p.apply(0)
	near(t, "cost", report.Variants[0].Metrics["cost_usd"].Mean, 0.001)
	near(t, "judge", report.Variants[0].JudgeCostUSD, 0.004)
	near(t, "spend on the agent", report.Spend.AgentUSD, 0.001)
	near(t, "spend on the judge", report.Spend.JudgeUSD, 0.004)
	near(t, "charged to the budget", p.plan().ChargedUSD, 0.005)
}

func TestASharedCacheThatChangesTheWinnerIsWarnedOf(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if r.System == "long" {
			return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 1200, CacheRead: 1000, Output: 10}}
		}
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 1000, CacheWrite: 1000, Output: 10}}
	})
	p := newProject(t, model("m", "openai", fake)+suite(6, "")+experiment("", `matrix { system = ["short", "long"] }`+"\ngoal { within = 0.05 }"))
	report := p.apply(0)
	equal(t, "winner", report.Winner, "system=long")
	equal(t, fmt.Sprint(report.Warnings), strings.Contains(fmt.Sprint(report.Warnings), "system=short"), true)
}

func TestUnknownCostIsNeverZero(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", NoUsage: r.Model == "mute-id"}
	})
	const price = "price    = { input = 2, output = 8, cache_read = 0.5, cache_write = 2.5 }"
	p := newProject(t, model("m", "openai", fake)+model("mute", "openai", fake)+
		strings.Replace(model("free", "openai", fake), price, "price = { input = 0, output = 0 }", 1)+
		strings.Replace(model("unpriced", "openai", fake), price, "", 1)+
		suite(2, "")+experiment("", "matrix { model = [model.m, model.free, model.unpriced, model.mute] }\n#more"))
	report := p.apply(0)
	for name, known := range map[string]bool{"m": true, "free": true, "unpriced": false, "mute": false} {
		variant := report.Variant("model=" + name)
		equal(t, name+"'s cost is known", variant.Metrics["cost_usd"].Mean.IsKnown(), known)
		equal(t, name+" is on the front", variant.Pareto, name == "free")
	}
	equal(t, "the spend is known", report.Spend.AgentUSD.IsKnown(), false)
	p.run(0, "report").says("unknown")
	p.run(1, "plan", "--budget", "1").says(`model "unpriced" has no price`)
	p.edit("#more", `gate "cost" { max_cost_increase = 0.1 }`)
	p.run(1, "plan").says("a cost gate cannot be decided")
}

func TestAReportKeepsTheRunsVariablesAndATiersCacheRate(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 1000, CacheRead: 800, Output: 100}}
	})
	p := newProject(t, "variable \"rate\" { default = 2 }\n"+model("m", "openai", fake)+suite(1, "")+experiment("", ""))
	p.edit("  price  ", "  price_tiers = [{ above = 500, input = var.rate, output = 8 }]\n  price  ")
	p.apply(0, "--var", "rate=4")
	near(t, "cost", p.report(0).Variants[0].Metrics["cost_usd"].Mean, (200*4+800*1+100*8)/1e6)
	near(t, "cost at another rate", p.report(0, "--var", "rate=2").Variants[0].Metrics["cost_usd"].Mean, 0.0016)
}
