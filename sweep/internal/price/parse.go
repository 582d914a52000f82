package price

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
)

type key struct{ provider, id string }

// A row is the rates from a day on, for requests above a size.
type row struct {
	from    string // empty for the rates in force on Date
	above   int
	figures [5]float64 // input, output, cache read, cache write, long cache write; NaN if unset
}

func (r row) rates() loop.Rates {
	optional := func(rate float64) *float64 {
		if math.IsNaN(rate) {
			return nil
		}
		return &rate
	}
	f := r.figures
	return loop.Rates{Input: f[0], Output: f[1], CacheRead: optional(f[2]), CacheWrite: optional(f[3]), CacheWriteLong: optional(f[4])}
}

// parse reads a table. Each model is a line of ids and then its rows, in USD
// per million tokens, with "-" for what is unset:
//
//	PROVIDER ID...
//	rates FROM ABOVE INPUT OUTPUT CACHE_READ CACHE_WRITE CACHE_WRITE_LONG
func parse(text string) (map[key][]row, error) {
	models := map[key][]row{}
	var keys []key
	for i, line := range strings.Split(text, "\n") {
		fields := strings.Fields(line)
		if len(fields) == 0 {
			continue
		}
		if fields[0] != "rates" {
			keys = keys[:0]
			for _, id := range fields[1:] {
				k := key{fields[0], id}
				if _, ok := models[k]; ok {
					return nil, fmt.Errorf("line %d: %s has two prices", i+1, id)
				}
				keys = append(keys, k)
			}
			continue
		}
		r, err := parseRow(fields[1:])
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		for _, k := range keys {
			if len(models[k]) == 0 && (r.from != "" || r.above != 0) {
				return nil, fmt.Errorf("line %d: %s has no base rates", i+1, k.id)
			}
			models[k] = append(models[k], r)
		}
	}
	return models, nil
}

func parseRow(fields []string) (row, error) {
	var r row
	if len(fields) != 2+len(r.figures) {
		return r, errors.New("a row needs a date, a size and five rates")
	}
	var err error
	if fields[0] != "-" {
		if _, err = time.Parse(time.DateOnly, fields[0]); err != nil {
			return r, err
		}
		r.from = fields[0]
	}
	if r.above, err = strconv.Atoi(fields[1]); err != nil {
		return r, err
	}
	for i, field := range fields[2:] {
		if isCache := i >= 2; isCache && field == "-" {
			r.figures[i] = math.NaN()
			continue
		}
		rate, err := strconv.ParseFloat(field, 64)
		if err != nil || !(rate > 0) || math.IsInf(rate, 0) {
			return r, fmt.Errorf("%q is not a rate", field)
		}
		r.figures[i] = rate
	}
	return r, nil
}
