package plan

import (
	"testing"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/config/price"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func TestANewPriceTableRunsNothingAgain(t *testing.T) {
	newer, err := price.Parse("date 2030-01-01\nopenai gpt-5.6 gpt-6.2-sol\nrates - 0 7 9 - - -")
	if err != nil {
		t.Fatal(err)
	}
	key := func(id string, p *loop.Price) trial.Key {
		return agentKey(&loop.Definition{Model: loop.Model{Provider: "openai", ID: id, Price: p}, MaxCost: 1}, nil, "")
	}
	released := &loop.Price{
		Rates: loop.Rates{Input: 4, Output: 20, CacheRead: new(0.4), CacheWrite: new(5.0)},
		Tiers: []loop.Tier{
			{Above: 272000, Rates: loop.Rates{Input: 8, Output: 30, CacheRead: new(0.8), CacheWrite: new(10.0)}},
		},
	}
	if key("gpt-5.6", price.Lookup(nil, "openai", "gpt-5.6")) != key("gpt-5.6", released) {
		t.Error("the built-in table changes the first release's identity")
	}
	for _, id := range []string{"gpt-5.6", "gpt-6.2-sol"} {
		if key(id, price.Lookup(nil, "openai", id)) != key(id, price.Lookup(newer, "openai", id)) {
			t.Errorf("a newer table changes the identity of %s", id)
		}
	}
}
