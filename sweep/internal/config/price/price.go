// Package price holds dated tables of the prices of OpenAI, Anthropic and Gemini models, there and on the clouds.
package price

//go:generate python3 generate.py prices.txt

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

// Variable is the environment variable that names a user's own table.
const Variable = "SWEEP_PRICES"

// staleDays is the age from which a table is warned of. Vendors change some price about this often.
const staleDays = 60

var (
	//go:embed prices.txt
	builtInText string
	//go:embed identity.txt
	identityText string

	builtIn = sync.OnceValue(func() *Table {
		vendors, _, _ := strings.Cut(builtInText, cloudsHeading)
		return mustParse(vendors)
	})
	identityTable = sync.OnceValue(func() *Table { return mustParse(identityText) })
)

func mustParse(text string) *Table {
	table, err := Parse(text)
	if err != nil {
		panic("price: a built-in table is broken: " + err.Error())
	}
	return table
}

// A Table is the prices of models as they were known on one day.
type Table struct {
	date   string
	models map[key][]row
}

// Lookup returns today's price of a model, which the caller may keep and change. A user's own table, which
// may be nil, comes before the built-in one. An id that neither lists gets nil, however like a listed one it looks.
func Lookup(own *Table, provider, id string) *loop.Price {
	day := today()
	tables := []*Table{builtIn()}
	if own != nil {
		tables = append(tables, own)
	}
	var price *loop.Price
	others := map[string]loop.Price{}
	for _, table := range tables {
		price = cmp.Or(table.lookupOn(day, provider, id), price)
		for k, rows := range table.models {
			// Only Anthropic hands a part of a request to another model.
			if provider == "anthropic" && k.vendor == provider {
				others[k.id] = *priceOn(day, rows)
			}
		}
	}
	if price != nil && len(others) > 0 {
		price.OtherModels = others
	}
	return price
}

// Narrowed is a price with only the other models that a request's extra body names, each under
// that name. A table's whole list would be stored with every variant.
func Narrowed(price *loop.Price, extraBody []byte) *loop.Price {
	if price == nil || price.OtherModels == nil {
		return price
	}
	named := map[string]loop.Price{}
	for _, match := range namedModel.FindAllSubmatch(extraBody, -1) {
		id := string(match[1])
		other, listed := price.OtherModels[id]
		if !listed {
			other, listed = price.OtherModels[dateShape(id)]
		}
		if listed {
			named[id] = other
		}
	}
	narrowed := *price
	narrowed.OtherModels = nil
	if len(named) > 0 {
		narrowed.OtherModels = named
	}
	return &narrowed
}

var namedModel = regexp.MustCompile(`"model"\s*:\s*"([^"]+)"`)

// ForIdentity is what stands for a model's price in a trial's identity. A price from a table counts as that
// of the first release's table, or as none, so that a newer table never makes a trial run again.
func ForIdentity(m loop.Model) *loop.Price {
	if m.Price == nil || m.Price.Date == "" {
		return m.Price
	}
	return Undated(identityTable().lookupOn(today(), m.Provider, m.ID))
}

// Undated is a price's rates alone, to be compared with another's.
func Undated(price *loop.Price) *loop.Price {
	if price == nil {
		return nil
	}
	undated := *price
	undated.Date = ""
	return &undated
}

// AgeWarning says how old a price's table is, or is empty if it is recent or the price is from none.
func AgeWarning(price *loop.Price, now time.Time) string {
	if price == nil {
		return ""
	}
	date, err := time.Parse(time.DateOnly, price.Date)
	days := int(now.Sub(date).Hours() / 24)
	if err != nil || days < staleDays {
		return ""
	}
	return fmt.Sprintf("Costs go by a price table of %s, which is %s days old. "+
		"Set %s to a newer table, upgrade sweep, or give each model a price.", price.Date, format.Count(days), Variable)
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func (t *Table) lookupOn(day, provider, id string) *loop.Price {
	vendor := ""
	for _, known := range loop.Providers() {
		if known.Name == provider {
			vendor = known.Vendor
			id = strings.TrimPrefix(id, known.IDPrefix)
		}
	}
	return t.priceOf(day, key{vendor, id})
}

func (t *Table) priceOf(day string, k key) *loop.Price {
	rows, ok := t.models[k]
	if !ok {
		rows, ok = t.models[key{k.vendor, dateShape(k.id)}]
	}
	if !ok || endsInShapeName(k.id) {
		return nil
	}
	price := priceOn(day, rows)
	price.Date = t.date
	return price
}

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

func endsInShapeName(id string) bool {
	return slices.ContainsFunc(shapes(), func(s shape) bool { return strings.HasSuffix(id, s.name) })
}

// priceOn builds the price in force on a day. Each date's rows, led by its standard rates, replace all before.
func priceOn(day string, rows []row) *loop.Price {
	var byTier map[string]loop.Price
	for _, r := range rows {
		if r.from > day {
			break
		}
		if r.serviceTier == "" && r.above == 0 {
			byTier = map[string]loop.Price{}
		}
		price := byTier[r.serviceTier]
		if r.above == 0 {
			price.Rates = r.rates()
			price.Extras = maps.Clone(r.extras)
		} else {
			price.Tiers = append(price.Tiers, loop.Tier{Above: r.above, Rates: r.rates()})
		}
		byTier[r.serviceTier] = price
	}
	standard := byTier[""]
	delete(byTier, "")
	if len(byTier) > 0 {
		standard.ServiceTiers = byTier
	}
	return &standard
}
