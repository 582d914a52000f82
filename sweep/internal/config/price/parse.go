package price

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

type key struct{ vendor, id string }

// A row is the rates of a service tier from a day on, for requests above a size.
type row struct {
	serviceTier string // empty for the standard one
	from        string // empty for the rates in force on the table's date
	above       int
	figures     [5]float64 // input, output, cache read, cache write, long cache write; NaN if unset
	extras      map[string]float64
}

func (r row) rates() loop.Rates {
	optional := func(rate float64) *float64 {
		if math.IsNaN(rate) {
			return nil
		}
		return &rate
	}
	f := r.figures
	return loop.Rates{
		Input: f[0], Output: f[1], CacheRead: optional(f[2]), CacheWrite: optional(f[3]),
		CacheWriteLong: optional(f[4]),
	}
}

// Parse reads a table. After its date, each model is a line of ids and then its rows, in USD
// per million tokens, with "-" for what is unset:
//
//	date 2006-01-02
//	VENDOR ID...
//	rates[:SERVICE_TIER] FROM ABOVE INPUT OUTPUT CACHE_READ CACHE_WRITE CACHE_WRITE_LONG [EXTRA=RATE...]
func Parse(text string) (*Table, error) {
	p := parser{table: &Table{models: map[key][]row{}}}
	for i, line := range strings.Split(text, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if err := p.addLine(strings.Fields(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if p.table.date == "" {
		return nil, errNoDate
	}
	return p.table, p.endModel()
}

var errNoDate = errors.New("a price table starts with its date, such as: date 2026-12-27")

type parser struct {
	table *Table
	keys  []key // of the model being read
	rows  []row
}

func (p *parser) addLine(fields []string) error {
	if len(fields) == 0 {
		return nil
	}
	word, serviceTier, _ := strings.Cut(fields[0], ":")
	switch {
	case p.table.date == "":
		if word != "date" || len(fields) != 2 || !isDate(fields[1]) {
			return errNoDate
		}
		p.table.date = fields[1]
		return nil
	case word == "rates":
		return p.addRow(strings.ToLower(serviceTier), fields[1:])
	case !slices.Contains(vendors(), fields[0]) || len(fields) == 1:
		return fmt.Errorf("a line holds rates, or a vendor (%s) and the ids of a model", strings.Join(vendors(), ", "))
	}
	if err := p.endModel(); err != nil {
		return err
	}
	for _, id := range fields[1:] {
		k := key{fields[0], id}
		if _, listed := p.table.models[k]; listed {
			return fmt.Errorf("%s has two prices; keep one", id)
		}
		p.keys = append(p.keys, k)
	}
	return nil
}

func (p *parser) endModel() error {
	for _, k := range p.keys {
		if len(p.rows) == 0 {
			return fmt.Errorf("%s has no rates; add a line of them below it", k.id)
		}
		p.table.models[k] = p.rows
	}
	p.keys = nil
	p.rows = nil
	return nil
}

func (p *parser) addRow(serviceTier string, fields []string) error {
	r, err := parseRow(fields)
	if err != nil {
		return err
	}
	r.serviceTier = serviceTier
	has := func(serviceTier string, above int) bool {
		return slices.ContainsFunc(p.rows, func(other row) bool {
			return other.from == r.from && other.serviceTier == serviceTier && other.above == above
		})
	}
	switch {
	case len(p.keys) == 0:
		return errors.New("rates stand below the line that names their model")
	case len(p.rows) == 0 && r.from != "", len(p.rows) > 0 && r.from < p.rows[len(p.rows)-1].from:
		return errors.New(`a model's rates go in order of date, starting with "-"`)
	case r.extras != nil && (serviceTier != "" || r.above > 0):
		return errors.New("rates such as web_searches=10 go on the line of the standard rates")
	case has(serviceTier, r.above):
		return errors.New("these rates are given twice; keep one line")
	case serviceTier != "" && !has("", 0), r.above > 0 && !has(serviceTier, 0):
		return errors.New("a date's standard rates come first, and each service tier starts above 0 tokens")
	}
	p.rows = append(p.rows, r)
	return nil
}

func parseRow(fields []string) (row, error) {
	var r row
	fixed := 2 + len(r.figures)
	if len(fields) < fixed || len(fields) > fixed && !strings.Contains(fields[fixed], "=") {
		return r, errors.New(`rates need a date, a size and five figures, with "-" for what is unset`)
	}
	if fields[0] != "-" {
		r.from = fields[0]
		if !isDate(r.from) {
			return r, fmt.Errorf(`%q is not "-" or a date such as 2027-01-31`, format.Clip(r.from, 20))
		}
	}
	var err error
	if r.above, err = strconv.Atoi(fields[1]); err != nil || r.above < 0 {
		return r, fmt.Errorf("%q is not a number of tokens", format.Clip(fields[1], 20))
	}
	for i, field := range fields[2:fixed] {
		if isCache := i >= 2; isCache && field == "-" {
			r.figures[i] = math.NaN()
			continue
		}
		if r.figures[i], err = parseRate(field); err != nil {
			return r, err
		}
	}
	r.extras, err = parseExtras(fields[fixed:])
	return r, err
}

func parseRate(field string) (float64, error) {
	rate, err := strconv.ParseFloat(field, 64)
	if err != nil || !(rate >= 0) || math.IsInf(rate, 0) {
		return 0, fmt.Errorf("%q is not a rate such as 1.25", format.Clip(field, 20))
	}
	return rate, nil
}

func parseExtras(fields []string) (map[string]float64, error) {
	if len(fields) == 0 {
		return nil, nil
	}
	extras := map[string]float64{}
	for _, field := range fields {
		kind, figure, _ := strings.Cut(field, "=")
		if _, given := extras[kind]; given {
			return nil, fmt.Errorf("%s has two rates; keep one", kind)
		}
		if !isExtra(kind) {
			return nil, fmt.Errorf("%q is not an extra such as web_searches or audio_input", format.Clip(kind, 20))
		}
		var err error
		if extras[kind], err = parseRate(figure); err != nil {
			return nil, err
		}
	}
	return extras, nil
}

// isExtra reports whether a kind is one that a price can lack.
func isExtra(kind string) bool {
	used := loop.Usage{Extras: &loop.Extras{Counts: map[string]int{kind: 1}}}
	return len(new(loop.Price).Unpriced(used)) > 0
}

func isDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text)
	return err == nil
}

func vendors() []string {
	var names []string
	for _, provider := range loop.Providers() {
		if provider.Vendor != "" && !slices.Contains(names, provider.Vendor) {
			names = append(names, provider.Vendor)
		}
	}
	return append(names, cloudLists...)
}
