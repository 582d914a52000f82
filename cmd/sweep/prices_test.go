package main

import (
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func TestAServiceTierIsPricedOrRefusedUnderABudget(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: 1000, Output: 100, ServiceTier: "priority"}}
	})
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+
		experiment(`extra_body = { service_tier = "priority" }`, "budget = 1"))
	p.run(1, "plan").says(`no price for the service tier "priority"`, "price_service_tiers")

	p.edit("budget = 1", "")
	p.run(0, "apply", "--yes").says(`served at the tier "priority" are priced at the model's standard rates`)

	p.edit("  price  ", "  price_service_tiers = { priority = { input = 4, output = 16 } }\n  price  ")
	p.wantPlan(0, 0, "")
	near(t, "cost", p.report(0).Variants[0].Metrics["cost_usd"].Mean, 0.0056)

	// The longest reply costs $0.066 at the standard rates, and twice that here.
	p.run(4, "apply", "--yes", "--fresh", "--budget", "0.1")
}

func TestAUsersPriceTableTakesOverAndItsAgeIsShown(t *testing.T) {
	t.Parallel()
	p := newProject(t, `
model "m" {
  provider = "openai"
  id       = "gpt-next"
}
`+suite(1, "")+experiment(`command = ["sh", "agent.sh"]`, ""))
	p.write("agent.sh", `echo '{"answer": "yes", "usage": {"input_tokens": 1000, "output_tokens": 100}}'`)
	p.env = append(p.env, "SWEEP_PRICES=prices.txt")
	p.write("prices.txt", "\ufeffdate 2020-01-01\r\nopenai gpt-next\r\nrates - 0 2 8 - - -\r\n")
	p.run(0, "plan").says("price table of 2020-01-01", "days old")
	p.run(0, "apply", "--yes").says("price table of 2020-01-01", "$0.0028")

	p.write("prices.txt", "date 2020-01-01\nopenai gpt-next\nrates - 0 2,5 8 - - -\n")
	p.run(1, "plan").says("SWEEP_PRICES=prices.txt", "line 3", `"2,5" is not a rate`)
}
