package loop

import (
	"math"
	"testing"
)

func TestServiceTiersArePriced(t *testing.T) {
	price := &Price{
		Rates: Rates{Input: 2, Output: 8, CacheRead: new(0.5)},
		ServiceTiers: map[string]Price{
			"flex":     {Rates: Rates{Input: 1, Output: 4}},
			"priority": {Rates: Rates{Input: 4, Output: 16}},
		},
	}
	const standard = 0.0016
	for _, c := range []struct {
		extraBody, served string
		cost, worst       float64
		missing           string
	}{
		{``, "", standard, 10, ""},
		{``, "on_demand", standard, 10, ""},
		{``, "priority", 2 * standard, 10, ""},
		{`{"service_tier": "flex"}`, "flex", standard / 2, 10, ""},
		{`{"service_tier": "flex"}`, "", standard / 2, 10, ""},
		{`{"service_tier": "priority"}`, "default", standard, 20, ""},
		{`{"service_tier": "fast"}`, "", 2 * standard, 20, ""},
		{`{"serviceTier": "PRIORITY"}`, "ON_DEMAND_PRIORITY", 2 * standard, 20, ""},
		{`{"service_tier": "auto", "speed": "fast"}`, "", 2 * standard, 20, ""},
		{`{"service_tier": "ultrafast"}`, "", standard, 10, "ultrafast"},
		{`{"speed": 3}`, "", standard, 10, ""},
	} {
		d := Definition{Model: Model{Price: price}, ExtraBody: []byte(c.extraBody)}
		usage := Usage{Input: 1000, CacheRead: 800, Output: 100, ServiceTier: c.served}
		cost := d.Price().Cost(usage).Total()
		worst := worstCost(d.Price(), 1e6, 1e6)
		missing := d.Price().MissingTier(usage)
		if math.Abs(cost-c.cost) > 1e-12 || worst != c.worst || missing != c.missing {
			t.Errorf("%+v: costs %v, at worst %v, and lacks %q", c, cost, worst, missing)
		}
	}
}
