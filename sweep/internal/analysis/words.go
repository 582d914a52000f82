package analysis

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

func quoted(names []string, conjunction string) string {
	return format.QuotedList(names, len(names), conjunction)
}

func quotedList(list result.QuestionList) string {
	return format.QuotedList(list.IDs, list.Count, "and")
}

// eachOf starts a sentence about some variants, whose verb is then singular.
func eachOf(names []string) string {
	if len(names) == 1 {
		return "Variant " + quoted(names, "and")
	}
	return "Each of " + quoted(names, "and")
}

// hundredths writes a share times 100, to so many decimals, without trailing zeros.
func hundredths(share float64, decimals int) string {
	scale := math.Pow10(decimals)
	return strconv.FormatFloat(math.Round(share*100*scale)/scale+0, 'f', -1, 64)
}

// rough writes a measured share as whole hundredths, unless that would show something as nothing, or nearly all as all.
func rough(share float64) string {
	switch size := math.Abs(share); {
	case size < 0.0095:
		return hundredths(share, 1)
	case size >= 0.995 && size < 1-tie:
		return hundredths(math.Copysign(min(size, 0.999), share), 1)
	}
	return hundredths(share, 0)
}

func signed(number string) string {
	if number == "0" || strings.HasPrefix(number, "-") {
		return number
	}
	return "+" + number
}

// percent and points write a limit as the user gave it.
func percent(share float64) string { return hundredths(share, 4) + "%" }
func points(share float64) string  { return withPoints(hundredths(share, 4)) }

func withPoints(number string) string {
	if strings.TrimLeft(number, "+-") == "1" {
		return number + " point"
	}
	return number + " points"
}

// tenths is fine enough to show on which side of a limit a bound falls.
func tenths(share float64) string { return hundredths(share, 1) }

// signedPoints writes a difference like "+1 point, -3 to +5".
func signedPoints(e result.Estimate, write func(float64) string) string {
	return withPoints(signed(write(e.Mean.Float()))) + signedRange(e, write, "")
}

// signedPercent writes a relative change like "+4%, -1.5 to +9%".
func signedPercent(e result.Estimate, write func(float64) string) string {
	return signed(write(e.Mean.Float())) + "%" + signedRange(e, write, "%")
}

func signedRange(e result.Estimate, write func(float64) string, unit string) string {
	if !e.Low.IsKnown() || e.Low == e.High {
		return ""
	}
	return fmt.Sprintf(", %s to %s%s", signed(write(e.Low.Float())), signed(write(e.High.Float())), unit)
}
