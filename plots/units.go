package plots

import (
	"math"
	"strconv"
	"strings"
)

// largest keeps sums and spans of values finite. Beyond it a value counts as unknown.
const largest = 1e100

func known(v float64) bool { return math.Abs(v) <= largest }

// text writes v to three significant digits.
func (u Unit) text(v float64) string { return u.digits(v, 3) }

func (u Unit) digits(v float64, digits int) string {
	if !known(v) {
		return "unknown"
	}
	sign := ""
	if v < 0 {
		sign = "−"
	}
	v = math.Abs(v) // zero has a sign too
	switch u {
	case Share:
		for v < 1 && digits < 17 && significant(v*100, digits) == "100" {
			digits++ // only all of them is 100%
		}
		return sign + significant(v*100, digits) + "%"
	case Points:
		if v > 0 && sign == "" {
			sign = "+"
		}
		return sign + significant(v*100, digits) + " pts"
	case USD:
		amount := abbreviated(v, digits)
		if point := strings.IndexByte(amount, '.'); v < 1000 && point >= 0 && point == len(amount)-2 {
			amount += "0"
		}
		return sign + "$" + amount
	case Milliseconds:
		if v >= 1000 {
			return sign + significant(v/1000, digits) + " s"
		}
		return sign + significant(v, digits) + " ms"
	default:
		return sign + abbreviated(v, digits)
	}
}

// amount writes a value anywhere but on an axis.
func (s *scene) amount(u Unit, v float64) string {
	if u == USD && s.writeUSD != nil && known(v) {
		return s.writeUSD(v)
	}
	return u.text(v)
}

// columnAmount writes v for a column of figures, in which shares and points line up.
func (s *scene) columnAmount(u Unit, v float64) string {
	if u != Points || !known(v) || math.Abs(v) > 10 {
		return s.amount(u, v)
	}
	figure := strconv.FormatFloat(math.Abs(v)*100, 'f', 1, 64)
	switch {
	case v > 0:
		return "+" + figure
	case v < 0:
		return "−" + figure
	}
	return figure
}

func (s *scene) estimate(u Unit, e Estimate) string {
	if !known(e.Mean) || !e.hasInterval() {
		return s.amount(u, e.Mean)
	}
	return s.amount(u, e.Mean) + " (" + s.amount(u, e.Low) + " to " + s.amount(u, e.High) + ")"
}

func abbreviated(v float64, digits int) string {
	switch {
	case v >= 1e12:
		return significant(v, digits)
	case v >= 1e6:
		return significant(v/1e6, digits) + "M"
	case v >= 1e3:
		return significant(v/1e3, digits) + "k"
	}
	return significant(v, digits)
}

func significant(v float64, digits int) string {
	short := strconv.FormatFloat(v, 'g', digits, 64)
	rounded, err := strconv.ParseFloat(short, 64)
	if err != nil || rounded != 0 && (rounded < 1e-9 || rounded >= 1e12) {
		return short
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
