package price

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

func TestIDsResolve(t *testing.T) {
	for _, c := range []struct {
		provider, id  string
		input, output float64
	}{
		{"anthropic", "claude-haiku-4-5", 1, 5},
		{"anthropic", "claude-haiku-4-5-20251001", 1, 5},
		{"anthropic", "claude-opus-4-20250514", 15, 75},
		{"anthropic", "claude-sonnet-4-20250514", 3, 15},
		{"anthropic", "claude-opus-4-5-20251101", 5, 25},
		{"anthropic", "claude-3-5-haiku-latest", 0.8, 4},
		{"anthropic", "claude-3-5-haiku-20241022", 0.8, 4},
		{"openai", "gpt-4o", 2.5, 10},
		{"openai", "gpt-4o-2024-08-06", 2.5, 10},
		{"openai", "gpt-4o-2024-05-13", 5, 15},
		{"openai", "o3", 2, 8},
		{"openai", "gpt-5.6", 5, 30},
		{"anthropic", "claude-opus-5-6", 4, 20},
		{"openai-responses", "gpt-5-mini", 0.25, 2},
		{"gemini", "gemini-2.5-flash", 0.3, 2.5},
		{"gemini", "models/gemini-2.5-flash-lite", 0.1, 0.4},
		{"gemini", "gemini-2.0-flash-001", 0.1, 0.4},
		{"gemini", "gemini-2.5-flash-lite-preview-06-17", 0.1, 0.4},
	} {
		p := builtIn().lookupOn(builtIn().date, c.provider, c.id)
		if p == nil || p.Input != c.input || p.Output != c.output {
			t.Errorf("%s %s: got %+v, want %v and %v", c.provider, c.id, p, c.input, c.output)
		}
	}
}

func TestLookAlikesAreUnpriced(t *testing.T) {
	for provider, ids := range map[string][]string{
		"anthropic": {"claude-haiku-4-50", "claude-haiku-4-5-turbo", "claude-opus-4-9", "claude-opus-4-10", "claude-haiku-4-5-YYYYMMDD", "claude-haiku-4-5-20251301", "gpt-4o", ""},
		"openai":    {"gpt-4o-2031-01-01", "gpt-5-nano-ultra", "gpt-5.99", "openai/gpt-4o", "ft:gpt-4o-2024-08-06:acme::1", "gpt-oss-20b", "gpt-4o-audio-preview", "qwen3"},
		"gemini":    {"gemini-2.5-pro-tts", "gemini-2.5-pro-max", "gemini-3.6-flash-lite", "gemma-3", "claude-haiku-4-5"},
		"simulated": {"gpt-4o"},
	} {
		for _, id := range ids {
			if p := Lookup(nil, provider, id); p != nil {
				t.Errorf("%s %s has the price %+v", provider, id, p)
			}
		}
	}
}

func TestTiersAndCacheLifetimes(t *testing.T) {
	p := Lookup(nil, "anthropic", "claude-sonnet-4-5")
	for _, c := range []struct {
		usage loop.Usage
		want  float64
	}{
		{loop.Usage{Input: 200_000}, 0.6},
		{loop.Usage{Input: 1_000_000, Output: 1_000_000}, 6 + 22.5},
		{loop.Usage{Input: 100_000, CacheRead: 100_000}, 0.03},
		{loop.Usage{Input: 100_000, CacheWrite: 100_000}, 0.375},
		{loop.Usage{Input: 100_000, CacheWrite: 100_000, CacheWriteLong: 100_000}, 0.6},
		{loop.Usage{Input: 1_000_000, CacheWrite: 1_000_000, CacheWriteLong: 1_000_000}, 12},
	} {
		if got := p.Cost(c.usage).Total(); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v costs %v, want %v", c.usage, got, c.want)
		}
	}
}

func TestAnnouncedPricesStartOnTheirDay(t *testing.T) {
	table, err := Parse("date 2029-01-01\ngemini a\nrates - 0 1 2 - - -\nrates - 10 3 4 - - -\nrates 2030-01-01 0 5 6 - - -\n")
	if err != nil {
		t.Fatal(err)
	}
	rows := table.models[key{"gemini", "a"}]
	if p := priceOn("2029-12-31", rows); p.Input != 1 || len(p.Tiers) != 1 || p.CacheRead != nil {
		t.Errorf("the day before: %+v", p)
	}
	if p := priceOn("2030-01-01", rows); p.Input != 5 || len(p.Tiers) != 0 {
		t.Errorf("on the day: %+v", p)
	}
}

func TestCallersCannotChangeTheTable(t *testing.T) {
	first := Lookup(nil, "anthropic", "claude-haiku-4-5")
	want := *first.CacheRead
	*first.CacheRead = 99
	if second := Lookup(nil, "anthropic", "claude-haiku-4-5"); *second.CacheRead != want {
		t.Errorf("cache read is now %v", *second.CacheRead)
	}
}

func TestServiceTiersAndTwelveHourWrites(t *testing.T) {
	for _, c := range []struct {
		provider, id string
		usage        loop.Usage
		want         float64
	}{
		{"openai", "gpt-5.6", loop.Usage{Input: 100_000, CacheWrite: 100_000}, 0.625},
		{"openai", "gpt-5.6", loop.Usage{Input: 100_000, CacheWrite: 100_000, CacheWriteLong: 100_000}, 1.25},
		{"openai", "gpt-5.6", loop.Usage{Input: 100_000, ServiceTier: "flex"}, 0.25},
		{"openai", "gpt-5.6", loop.Usage{Input: 1_000_000, ServiceTier: "priority"}, 20},
		{"openai", "gpt-4o", loop.Usage{Output: 1_000_000, ServiceTier: "fast"}, 17},
		{"anthropic", "claude-opus-5", loop.Usage{Output: 1_000_000, ServiceTier: "fast"}, 50},
		{"gemini", "gemini-2.5-flash", loop.Usage{Output: 1_000_000, ServiceTier: "FLEX"}, 1.25},
	} {
		got := builtIn().lookupOn(builtIn().date, c.provider, c.id).Cost(c.usage).Total()
		if math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%+v costs %v", c, got)
		}
	}
}

func TestAnOldTableWarns(t *testing.T) {
	day := time.Date(2027, 3, 1, 12, 0, 0, 0, time.UTC)
	for date, want := range map[string]string{"": "", "2027-01-01": "", "2026-12-01": "2026-12-01, which is 90 days old"} {
		got := AgeWarning(&loop.Price{Date: date}, day)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%q: %q", date, got)
		}
	}
}

func TestMistakesInATable(t *testing.T) {
	const start = "date 2027-01-01\nopenai a\n"
	const base = start + "rates - 0 1 2 - - -\n"
	for text, want := range map[string]string{
		"":                                     "starts with its date",
		`{"openai": []}`:                       "line 1: a price table starts",
		start:                                  "a has no rates",
		start + "rates - 0 NaN 1 - - -":        `line 3: "NaN" is not a rate`,
		start + "rates - 0 1 2":                "five figures",
		start + "rates:flex - 0 1 2 - - -":     "standard rates come first",
		start + "rates 2030-01-01 0 1 2 - - -": "in order of date",
		base + "rates 2030-01-01 5 1 1 - - -":  "starts above 0",
		base + "rates - 0 1 2 - - -":           "given twice",
		base + "openai a":                      "a has two prices",
		base + "opnai b":                       "line 4: a line holds rates, or a vendor",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(builtInText)
	f.Fuzz(func(t *testing.T, text string) {
		table, err := Parse(text)
		if err != nil {
			return
		}
		for k, rows := range table.models {
			if p := priceOn(table.date, rows); !(p.Input >= 0 && p.Output >= 0) {
				t.Errorf("%v: %+v", k, p)
			}
		}
	})
}
