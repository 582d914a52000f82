// Package format writes numbers and names for people, alike in sentences, tables and errors.
package format

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Unknown stands for a number that was not measured.
const Unknown = "unknown"

// USD writes dollars to the cent, or to three significant digits below a dollar.
// Only zero is written as zero, and NaN is unknown.
func USD(usd float64) string {
	switch {
	case math.IsNaN(usd):
		return Unknown
	case usd == 0:
		return "$0"
	case usd < 0:
		return "-" + USD(-usd)
	case usd >= 1:
		return dollars(usd, 2)
	}
	text := dollars(usd, decimalsFor(usd))
	for len(text) > len("$0.00") && strings.HasSuffix(text, "0") {
		text = text[:len(text)-1]
	}
	return text
}

// ExactUSD writes a trial's cost to the millionth of a dollar, for checking against a bill.
func ExactUSD(usd float64) string {
	if usd > 0 {
		return dollars(usd, max(6, decimalsFor(usd)))
	}
	return USD(usd)
}

// USDColumn returns a way to write a column of costs with their points in line, and with three digits of the least.
func USDColumn(column []float64) func(usd float64) string {
	decimals := 2
	for _, usd := range column {
		if usd > 0 {
			decimals = max(decimals, decimalsFor(usd))
		}
	}
	return func(usd float64) string {
		if usd >= math.Pow10(-decimals) {
			return dollars(usd, decimals)
		}
		return USD(usd)
	}
}

func dollars(usd float64, decimals int) string {
	return "$" + Grouped(strconv.FormatFloat(usd, 'f', decimals, 64))
}

// decimalsFor is how many decimals give a positive number three significant digits.
func decimalsFor(v float64) int { return max(0, 2-int(math.Floor(math.Log10(v)))) }

// Count writes a whole number with commas between thousands.
func Count(n int) string { return Grouped(strconv.Itoa(n)) }

// Grouped puts commas between the thousands of a decimal number.
func Grouped(number string) string {
	start := len(number) - len(strings.TrimPrefix(number, "-"))
	whole, _, _ := strings.Cut(number, ".")
	for i := len(whole) - 3; i > start; i -= 3 {
		number = number[:i] + "," + number[i:]
	}
	return number
}

// Duration writes a time to two or three digits: "840ms", "2.5s", "3m05s", "2h10m".
func Duration(d time.Duration) string {
	switch second := d.Round(time.Second); {
	case d <= 0:
		return "0s"
	case d < time.Millisecond:
		return "<1ms"
	case d.Round(time.Millisecond) < time.Second:
		return d.Round(time.Millisecond).String()
	case second < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case second < time.Hour:
		return fmt.Sprintf("%dm%02ds", second/time.Minute, second%time.Minute/time.Second)
	}
	d = d.Round(time.Minute)
	return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
}
