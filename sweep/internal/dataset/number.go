package dataset

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/sweep/sweep/sweep/internal/format"
)

// decimals decide what "1,234" and "1.234" mean in a file.
type decimals struct {
	columns    []string // those that count as evidence; all, if empty
	doubtPoint bool     // the file is of a kind that is written with decimal commas
	oneColumn  bool     // the numbers are all of one kind, so whole ones are evidence too
	evidence   func() marks
}

// marks are the decimal marks that a file's numbers use beyond doubt.
type marks struct {
	point, comma bool
	whole        bool // some number has no mark at all
}

// survey arranges for rows to be searched for evidence, once, if it is ever needed.
func (d *decimals) survey(rows iter.Seq2[[]string, Row]) {
	const enough = 1000 // cells that agree, after which a long file is not read to its end
	names := d.columns
	d.evidence = sync.OnceValue(func() marks {
		var found marks
		var counts []bool
		seen := 0
		for columns, row := range rows {
			for _, column := range columns[len(counts):] {
				counts = append(counts, len(names) == 0 || len(matches(names, column)) > 0)
			}
			for i, cell := range row.Cells {
				if !counts[i] || !d.oneColumn && !strings.ContainsAny(cell, ".,") {
					continue
				}
				_, point := parseNumber(cell, '.')
				_, comma := parseNumber(cell, ',')
				if point != comma {
					found.point = found.point || point
					found.comma = found.comma || comma
					seen++
				}
				found.whole = found.whole || point && !strings.ContainsAny(cell, ".,")
			}
			if seen > enough {
				break
			}
		}
		return found
	})
}

// Number reads a cell as a finite number, with a decimal point or comma, and with or without
// marks between thousands. Where a cell could be read both ways, the file's other numbers
// decide; if they do not, it is an error.
func (t *Table) Number(cell string) (float64, error) {
	if n, ok := smallCount(cell); ok { // most cells in a file of trials
		return float64(n), nil
	}
	point, pointOK := parseNumber(cell, '.')
	if pointOK && !maybeGrouped(cell) {
		return point, nil
	}
	comma, commaOK := parseNumber(cell, ',')
	switch {
	case !pointOK && !commaOK:
		return 0, fmt.Errorf("%q is not a number", format.Clip(cell, 40))
	case !commaOK:
		return point, nil
	case !pointOK:
		return comma, nil
	}
	var found marks
	if t.decimals.evidence != nil {
		found = t.decimals.evidence()
	}
	switch {
	case found.point && !found.comma:
		return point, nil
	case found.comma && !found.point:
		return comma, nil
	case !t.decimals.doubtPoint && !strings.Contains(cell, ","):
		return point, nil
	case found != marks{whole: true}:
	// Among whole numbers, a mark that the file's kind does not use for decimals stands between thousands.
	case !t.decimals.doubtPoint:
		return point, nil
	case !strings.Contains(cell, ","):
		return comma, nil
	}
	return 0, fmt.Errorf("%q could be %v or %v; write it with no mark between thousands, or with a fourth decimal",
		cell, min(point, comma), max(point, comma))
}

// NumberColumn returns a reader of numbers for the values of one column, or of something worked out from each row.
// It reads as [Table.Number] does, and where that cannot decide, those values do: 3,150 among whole numbers is whole.
func (t *Table) NumberColumn(values iter.Seq[string]) func(cell string) (float64, error) {
	column := &Table{decimals: decimals{doubtPoint: t.decimals.doubtPoint, oneColumn: true}}
	column.decimals.survey(func(yield func([]string, Row) bool) {
		for value := range values {
			if !yield([]string{"value"}, Row{Cells: []string{value}}) {
				return
			}
		}
	})
	return func(cell string) (float64, error) {
		if number, err := t.Number(cell); err == nil {
			return number, nil
		}
		return column.Number(cell)
	}
}

func smallCount(cell string) (n int, ok bool) {
	for i := range len(cell) {
		if cell[i] < '0' || cell[i] > '9' || i == 9 {
			return 0, false
		}
		n = 10*n + int(cell[i]-'0')
	}
	return n, cell != ""
}

// maybeGrouped reports whether a cell's last mark has just three characters after it.
func maybeGrouped(cell string) bool {
	cell = strings.TrimSpace(cell)
	n := len(cell) - 4
	return n > 0 && (cell[n] == '.' || cell[n] == ',')
}

// parseNumber reads text with the given decimal mark.
func parseNumber(text string, mark byte) (float64, bool) {
	const longest = 400
	text = strings.TrimSpace(text)
	if text == "" || len(text) > longest {
		return 0, false
	}
	if !isPlain(text) || mark != '.' && strings.Contains(text, ".") {
		var ok bool
		text, ok = plain(text, mark)
		if !ok {
			return 0, false
		}
	}
	v, err := strconv.ParseFloat(text, 64)
	return v, err == nil && !math.IsInf(v, 0)
}

// isPlain keeps from strconv what only Go takes for a number: "0x10", "1_0", "inf".
func isPlain(text string) bool {
	for i := range len(text) {
		if c := text[i]; (c < '0' || c > '9') && c != '.' && c != '-' && c != '+' && c != 'e' && c != 'E' {
			return false
		}
	}
	return true
}

// plain rewrites a number with a decimal point and nothing between thousands.
func plain(text string, mark byte) (string, bool) {
	text = strings.Map(func(r rune) rune {
		switch r {
		case '\u00a0', '\u202f', '\u2009', '\'', '’':
			return ' '
		case '−':
			return '-'
		}
		return r
	}, text)
	sign := ""
	if text[0] == '-' || text[0] == '+' {
		sign, text = text[:1], text[1:]
	}
	whole, fraction, hasFraction := strings.Cut(text, string(rune(mark)))
	if i := strings.IndexAny(whole, " .,"); i >= 0 {
		groups := strings.Split(whole, whole[i:i+1])
		if i == 0 || i > 3 || whole[0] == '0' {
			return "", false
		}
		for n, group := range groups {
			if n > 0 && len(group) != 3 || strings.Trim(group, "0123456789") != "" {
				return "", false
			}
		}
		whole = strings.Join(groups, "")
	}
	text = sign + whole
	if hasFraction {
		text += "." + fraction
	}
	return text, isPlain(text)
}
