package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

const unknown = format.Unknown

func milliseconds(n result.Number) string {
	if !n.IsKnown() {
		return unknown
	}
	return format.Duration(time.Duration(min(n.Float()*float64(time.Millisecond), 1<<62)))
}

// amount writes a mean of counts, such as tokens or calls.
func amount(n result.Number) string {
	switch v := n.Float(); {
	case !n.IsKnown():
		return unknown
	case v >= 1000 || v == math.Trunc(v):
		return format.Grouped(strconv.FormatFloat(v, 'f', 0, 64))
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
		return format.Grouped(fmt.Sprintf("%.0f", ratio.Float())) + "x"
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
	var means []float64
	for _, item := range items {
		means = append(means, cost(item).Mean.Float())
	}
	write := format.USDColumn(means)
	return func(n result.Number) string { return write(n.Float()) }
}

func usd(n result.Number) string { return format.USD(n.Float()) }

func exactUSD(n result.Number) string { return format.ExactUSD(n.Float()) }
