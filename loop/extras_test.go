package loop

import (
	"math"
	"testing"
)

func TestExtrasArePricedOrNamed(t *testing.T) {
	text := Price{Rates: Rates{Input: 2, Output: 8, CacheRead: new(0.2)}}
	full := text
	full.ServiceTiers = map[string]Price{"flex": {Rates: Rates{Input: 1, Output: 4}}}
	full.Extras = map[string]float64{"audio_input": 6, "audio_cache_read": 1, "image_output": 80, "web_searches": 10}
	full.OtherModels = map[string]Price{"big": {Rates: Rates{Input: 10, Output: 50}}}
	for _, c := range []struct {
		extras         Extras
		tier           string
		cost, uncached float64 // in millionths
	}{
		{Extras{Counts: map[string]int{"web_searches": 3}}, "", 1200 + 80 + 800 + 30000, 2800 + 30000},
		{Extras{Counts: map[string]int{"audio_input": 300, "audio_cache_read": 100}}, "",
			400*2 + 200*6 + 300*0.2 + 100 + 800, 700*2 + 300*6 + 800},
		{Extras{Counts: map[string]int{"image_output": 50, "web_searches": 1}}, "flex",
			600 + 40 + 50*4 + 50*40 + 10000, 1000 + 50*4 + 50*40 + 10000},
		{Extras{ByModel: map[string][]Usage{"big": {{Input: 500, Output: 20}}}}, "",
			200 + 80 + 640 + 5000 + 1000, 1000 + 640 + 5000 + 1000},
	} {
		u := Usage{Input: 1000, CacheRead: 400, Output: 100, ServiceTier: c.tier, Extras: &c.extras}
		cost := full.Cost(u).Total() * 1e6
		uncached := full.Cost(u.uncached()).Total() * 1e6
		if math.Abs(cost-c.cost)+math.Abs(uncached-c.uncached) > 1e-6 || full.Unpriced(u) != nil {
			t.Errorf("%+v: got %v and %v uncached, with %q", c, cost, uncached, full.Unpriced(u))
		}
		notes := text.Unpriced(u)
		if len(notes) != len(c.extras.Counts)+len(c.extras.ByModel) || math.Abs(text.Cost(u).Total()-0.00208) > 1e-12 {
			t.Errorf("%+v at the rates for text: got %v, with %q", c, text.Cost(u), notes)
		}
	}
	if worst := worstCost(&full, 0, 1000); worst != 0.08 {
		t.Errorf("a reply that is all image may cost $0.08, not %v", worst)
	}
}
