package price

import (
	"math"
	"testing"

	"github.com/sweep/sweep/loop"
)

func TestATablePricesSearchesAndTheFallbackThatIsNamed(t *testing.T) {
	own, err := Parse("date 2026-01-01\nanthropic small\nrates - 0 2 8 - - - web_searches=7\n")
	if err != nil {
		t.Fatal(err)
	}
	const fallback = "claude-opus-4-5-20251101"
	p := Narrowed(Lookup(own, "anthropic", "small"), []byte(`{"fallbacks":[{"model": "`+fallback+`"}]}`))
	cost := p.Cost(loop.Usage{Input: 3000, Extras: &loop.Extras{
		Counts: map[string]int{"web_searches": 2}, ByModel: map[string][]loop.Usage{fallback: {{Input: 2000}}},
	}})
	if len(p.OtherModels) != 1 || math.Abs(cost.Total()-(0.002+0.014+0.01)) > 1e-12 {
		t.Errorf("got %v from %+v", cost, p)
	}
}

func TestMistakenExtrasAreRefused(t *testing.T) {
	for _, tail := range []string{
		"web_search=1", "web_searches=-1", "web_searches=1 web_searches=2", "web_searches=1 audio_input",
		"\nrates:flex - 0 1 4 - - - web_searches=1",
	} {
		if _, err := Parse("date 2026-01-01\nopenai m\nrates - 0 2 8 - - - " + tail); err == nil {
			t.Errorf("%q was accepted", tail)
		}
	}
}
