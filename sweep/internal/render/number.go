package render

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/result"
)

const unknown = "unknown"

// USD writes dollars to the cent, or to three significant digits below a dollar.
// Only zero is written as zero.
func USD(n result.Number) string {
	v := n.Float()
	switch {
	case !n.IsKnown():
		return unknown
	case v == 0:
		return "$0"
	case v < 0:
		return "-" + USD(result.Known(-v))
	case v >= 1:
		return "$" + grouped(strconv.FormatFloat(v, 'f', 2, 64))
	}
	text := strconv.FormatFloat(v, 'f', decimalsFor(v), 64)
	for len(text) > len("0.00") && strings.HasSuffix(text, "0") {
		text = text[:len(text)-1]
	}
	return "$" + text
}

// exactUSD writes a trial's cost to the millionth of a dollar, for checking against a bill.
func exactUSD(n result.Number) string {
	if v := n.Float(); v > 0 {
		return "$" + grouped(strconv.FormatFloat(v, 'f', max(6, decimalsFor(v)), 64))
	}
	return USD(n)
}

// decimalsFor is how many decimals give a positive number three significant digits.
func decimalsFor(v float64) int { return max(0, 2-int(math.Floor(math.Log10(v)))) }

// Count writes a whole number with commas between thousands.
func Count(n int) string { return grouped(strconv.Itoa(n)) }

func grouped(number string) string {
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

// counted writes "1 error" or "9 errors".
// Counted writes a number with its noun.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Count(n) + " " + noun
}

func milliseconds(n result.Number) string {
	if !n.IsKnown() {
		return unknown
	}
	return Duration(time.Duration(min(n.Float()*float64(time.Millisecond), 1<<62)))
}

// amount writes a mean of counts, such as tokens or calls.
func amount(n result.Number) string {
	switch v := n.Float(); {
	case !n.IsKnown():
		return unknown
	case v >= 1000 || v == math.Trunc(v):
		return grouped(strconv.FormatFloat(v, 'f', 0, 64))
	case v < 1 && v > 0:
		return strconv.FormatFloat(v, 'g', 2, 64)
	default:
		return strconv.FormatFloat(v, 'f', 1, 64)
	}
}

// percent writes a share. Only none is 0%, and only all is 100%.
func percent(n result.Number, decimals int) string {
	if !n.IsKnown() {
		return unknown
	}
	v, step := 100*n.Float(), math.Pow10(-decimals)
	const noise = 1e-9
	switch {
	case v > noise && v < step/2+noise:
		return fmt.Sprintf("<%.*f%%", decimals, step)
	case v < 100-noise && v > 100-step/2-noise:
		return fmt.Sprintf(">%.*f%%", decimals, 100-step)
	}
	return fmt.Sprintf("%.*f%%", decimals, math.Round(v*math.Pow10(decimals))/math.Pow10(decimals))
}

// points writes a difference of shares.
func points(n result.Number) string {
	if !n.IsKnown() {
		return unknown
	}
	if math.Abs(n.Float()) < 1e-12 {
		return "0.0"
	}
	return fmt.Sprintf("%+.1f", math.Round(1000*n.Float())/10)
}

// change writes a ratio as a rise or a fall, or as a multiple where it is large.
func change(ratio result.Number) string {
	rise := 100 * (ratio.Float() - 1)
	switch {
	case !ratio.IsKnown():
		return unknown
	case math.Abs(rise) < 1e-9:
		return "0%"
	case rise >= 900:
		return grouped(fmt.Sprintf("%.0f", ratio.Float())) + "x"
	case rise >= 200:
		return fmt.Sprintf("%.1fx", ratio.Float())
	case math.Abs(rise) < 10 || rise < -99:
		return fmt.Sprintf("%+.1f%%", rise)
	}
	return fmt.Sprintf("%+.0f%%", rise)
}

// exactChange is [change] to a tenth of a percent.
func exactChange(ratio result.Number) string {
	if rise := 100 * (ratio.Float() - 1); math.Abs(rise) >= 10 && rise < 200 {
		return fmt.Sprintf("%+.1f%%", rise)
	}
	return change(ratio)
}

func pValue(n result.Number) string {
	switch {
	case !n.IsKnown():
		return "-"
	case n.Float() < 0.001:
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", n.Float())
}

// interval writes an estimate's bounds, or "-" where none can be given.
func interval(e result.Estimate, write func(result.Number) string) string {
	if !e.Low.IsKnown() && !e.High.IsKnown() {
		return "-"
	}
	return write(e.Low) + " to " + write(e.High)
}

// passRate writes a share to a tenth of a point.
func passRate(n result.Number) string { return percent(n, 1) }

func passInterval(e result.Estimate) string {
	if !e.Low.IsKnown() || !e.High.IsKnown() {
		return "-"
	}
	// An interval reaches 0% or 100% only if it does.
	bound := func(n result.Number) string {
		text := percent(n, 0)
		if strings.ContainsAny(text, "<>") {
			text = strings.Trim(percent(n, 1), "<>")
		}
		return strings.TrimSuffix(text, "%")
	}
	return bound(e.Low) + "-" + bound(e.High) + "%"
}

// dollarsFor returns a way to write a column of costs with their points in line,
// and with three digits of the least.
func dollarsFor[T any](items []T, cost func(T) result.Estimate) func(result.Number) string {
	decimals := 2
	for _, item := range items {
		if v := cost(item).Mean.Float(); v > 0 {
			decimals = max(decimals, decimalsFor(v))
		}
	}
	return func(n result.Number) string {
		if v := n.Float(); v >= math.Pow10(-decimals) {
			return "$" + grouped(strconv.FormatFloat(v, 'f', decimals, 64))
		}
		return USD(n)
	}
}
