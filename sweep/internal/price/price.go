// Package price holds the built-in prices of OpenAI, Anthropic and Gemini models.
//
// The figures are the vendors' standard text rates as listed by [Source] on [Date].
package price

//go:generate node generate.mjs

import (
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
)

// Lookup returns today's built-in price of a model, which the caller may keep
// and change. An id that the table does not list is unpriced, however like a
// listed one it looks.
func Lookup(provider, id string) (*loop.Price, bool) {
	return lookupOn(time.Now().UTC().Format(time.DateOnly), provider, id)
}

func lookupOn(day, provider, id string) (*loop.Price, bool) {
	switch provider {
	case "openai-responses":
		provider = "openai"
	case "gemini":
		id = strings.TrimPrefix(id, "models/")
	}
	// Capitals spell the table's date shapes, and are in no real id.
	if id != strings.ToLower(id) {
		return nil, false
	}
	models := builtIn()
	rows, ok := models[key{provider, id}]
	if !ok {
		rows, ok = models[key{provider, dateShape(id)}]
	}
	if !ok {
		return nil, false
	}
	return priceOn(day, rows), true
}

var builtIn = sync.OnceValue(func() map[key][]row {
	models, err := parse(table)
	if err != nil {
		panic("price: the built-in table is broken: " + err.Error())
	}
	return models
})

type shape struct {
	name    string
	pattern *regexp.Regexp
}

var shapes = sync.OnceValue(func() []shape {
	const year, month, day = `20\d\d`, `(0[1-9]|1[0-2])`, `(0[1-9]|[12]\d|3[01])`
	suffix := func(pattern string) *regexp.Regexp { return regexp.MustCompile("-" + pattern + "$") }
	return []shape{
		{"-YYYYMMDD", suffix(year + month + day)},
		{"-YYYY-MM-DD", suffix(year + "-" + month + "-" + day)},
		{"-MM-YYYY", suffix(month + "-" + year)},
		{"-MM-DD", suffix(month + "-" + day)},
		{"-NNN", suffix(`00\d`)},
	}
})

// dateShape replaces an id's closing date with the name of its shape.
func dateShape(id string) string {
	for _, s := range shapes() {
		if at := s.pattern.FindStringIndex(id); at != nil {
			return id[:at[0]] + s.name
		}
	}
	return id
}

// priceOn builds the price in force on a day. Rows are in order of date, then of tier.
func priceOn(day string, rows []row) *loop.Price {
	var p loop.Price
	for _, r := range rows {
		switch {
		case r.from > day:
		case r.above == 0:
			p = loop.Price{Rates: r.rates()}
		default:
			p.Tiers = append(p.Tiers, loop.Tier{Above: r.above, Rates: r.rates()})
		}
	}
	return &p
}
