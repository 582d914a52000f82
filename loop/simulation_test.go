package loop_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/sweep/sweep/loop"
)

func simulation(accuracy float64, rules ...loop.Rule) loop.Model {
	return loop.Model{Provider: "simulated", Simulation: &loop.Simulation{Accuracy: accuracy, Rules: rules, Fallback: "No idea."}}
}

func shop(accuracy float64) loop.Definition {
	order := loop.RuleCall{Name: "order", Tool: "(?i)finds an order", Arguments: map[string]string{"id": "{{1}}"}}
	buyer := loop.RuleCall{Name: "buyer", Tool: "^person$", Arguments: map[string]string{"name": "{{order.buyer}}"}}
	seller := loop.RuleCall{Name: "seller", Tool: "^person$", Arguments: map[string]string{"name": "Bo"}}
	return loop.Definition{
		Model: simulation(accuracy,
			loop.Rule{Match: `buyer of order (\d+)`, Calls: []loop.RuleCall{order, buyer}, Answer: "{{buyer.city}}"},
			loop.Rule{Match: `sold order (\d+)`, Calls: []loop.RuleCall{order, seller}, Answer: "{{seller.name}}, for {{order.total}}"},
			loop.Rule{Match: `total of order (\d+)`, Calls: []loop.RuleCall{order}, Answer: "It is {{order.total}}."}),
		Servers: []loop.Server{{Name: "shop", Tools: []loop.FixtureTool{
			{Name: "get", Description: "Finds an order.", Expr: `{buyer: "Ada", total: args.id * 100}`,
				InputSchema: []byte(`{"type":"object","properties":{"id":{"type":"integer"}}}`)},
			{Name: "person", Expr: `{name: args.name, city: args.name == "Ada" ? "Leeds" : "York"}`},
		}}},
	}
}

func TestSimulatedModelKnowsOnlyWhatItIsShown(t *testing.T) {
	const chained, joined = "Where does the buyer of order 7 live?", "Who sold order 7?"
	for name, c := range map[string]struct {
		question, answer string
		calls            int
		set              func(*loop.Definition)
	}{
		"chained":          {chained, "Leeds", 2, func(*loop.Definition) {}},
		"joined":           {joined, "Bo, for 700", 2, func(*loop.Definition) {}},
		"no rule":          {"Why?", "No idea.", 0, func(*loop.Definition) {}},
		"denied":           {chained, "No idea.", 0, func(d *loop.Definition) { d.DenyTools = []string{"shop/person"} }},
		"vague":            {chained, "No idea.", 0, func(d *loop.Definition) { d.ToolDescriptions = map[string]string{"shop/get": "Gets."} }},
		"tool error":       {chained, "No idea.", 1, func(d *loop.Definition) { d.ApproveTools = []string{"*"} }},
		"window suffices":  {chained, "Leeds", 2, func(d *loop.Definition) { d.Context, d.ContextKeep = "window", 1 }},
		"window too small": {joined, "No idea.", 4, func(d *loop.Definition) { d.Context, d.ContextKeep = "window", 1 }},
		"summary keeps it": {joined, "Bo, for 700", 2, func(d *loop.Definition) { d.Context, d.ContextLimit = "compact", 10 }},
		"before the cut":   {chained, "Leeds", 2, func(d *loop.Definition) { d.MaxToolResult = 20 }},
		"cut mid-number":   {"total of order 7", "No idea.", 1, func(d *loop.Definition) { d.MaxToolResult = 24 }},
	} {
		t.Run(name, func(t *testing.T) {
			d := shop(1)
			c.set(&d)
			in := finish(t, prepare(t, d), asked(c.question))
			same(t, in.Answer, c.answer)
			same(t, len(callsOf(in)), c.calls)
		})
	}
}

// passes asks 300 questions and reports which were answered rightly.
func passes(t *testing.T, d loop.Definition, draw int) (passed []bool, rate float64) {
	agent := prepare(t, d)
	plausible := regexp.MustCompile(`^It is \d+\.$`)
	for id := 1; id <= 300; id++ {
		in := asked(fmt.Sprint("total of order ", id))
		in.Goal.Draw = draw
		if !plausible.MatchString(finish(t, agent, in).Answer) {
			t.Fatalf("%q is not of the right shape", in.Answer)
		}
		if passed = append(passed, in.Answer == fmt.Sprintf("It is %d.", id*100)); passed[id-1] {
			rate += 1.0 / 300
		}
	}
	return passed, rate
}

func TestSimulatedLuck(t *testing.T) {
	d := shop(0.5)
	d.Model.Simulation.Effects = []loop.Effect{{Match: "carefully", Accuracy: 0.4}}
	first, rate := passes(t, d, 0)
	again, _ := passes(t, d, 0)
	same(t, again, first)
	if rate < 0.4 || rate > 0.6 {
		t.Errorf("an accuracy of 0.5 passed %v", rate)
	}

	d.Model.Simulation.Seed, d.QuestionTemplate = 9, "Tell me the {{prompt}}, please."
	other, _ := passes(t, d, 1)
	agreed := 0
	for i := range first {
		if first[i] == other[i] {
			agreed++
		}
	}
	if agreed < 172 || agreed > 230 { // 150 if they were independent
		t.Errorf("two variants agree on %d of 300 questions", agreed)
	}

	d.Instructions = []string{"Work carefully."}
	if _, rate := passes(t, d, 0); rate < 0.75 {
		t.Errorf("an accuracy of 0.9 passed %v", rate)
	}
	_, rate = passes(t, shop(0), 0)
	same(t, rate, 0)
}

func TestSimulatedUsage(t *testing.T) {
	d := shop(1)
	d.Model.Simulation.ReasoningTokens = 200
	agent := prepare(t, d)
	in := finish(t, agent, asked("total of order 7"))
	first, second := in.Steps[1].Usage, in.Steps[3].Usage
	same(t, first.Input, agent.Estimate(in.Goal).InputTokens)
	same(t, second.Input > first.Input && first.Output > first.Reasoning && first.Reasoning >= 100, true)

	d.MaxOutputTokens = 50
	in = finish(t, prepare(t, d), asked("total of order 7"))
	same(t, in.Stop, loop.StopMaxOutputTokens)
	same(t, in.Steps[1].Usage.Output, 50)
}
