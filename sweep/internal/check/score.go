package check

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The attributes of checks that give part marks.
var (
	threshold = &Attribute{Name: "threshold", Type: Share}
	scale     = &Attribute{Name: "scale", Type: Range}
)

// threshold is nil if the check has none.
func (c Check) threshold() *float64 { return c.Attributes[threshold.Name].Number }

// scale gives the lowest and highest marks.
func (c Check) scale() (low, high float64, given bool) {
	if ends := c.Attributes[scale.Name].Range; len(ends) == 2 {
		return ends[0], ends[1], true
	}
	return 0, 1, false
}

// rounding keeps a score such as 0.1 + 0.7 from falling short of 0.8.
const rounding = 1e-12

// scored is the verdict of a check that passes from some score up.
func scored(c Check, score, least float64, what string) Verdict {
	reason := fmt.Sprintf("%s: %.4g, with a threshold of %g", what, score, least)
	return marked(c, score >= least-rounding, score, reason)
}

var markPattern = regexp.MustCompile(
	`(?i)^([-+]?(?:\d*\.?\d+(?:e[-+]?\d+)?|nan|inf(?:inity)?))\.? *(?:(%)|(?:/|out of) *(\d*\.?\d+))?$`)

// scoreOf brings a mark, as a judge or a program wrote it, to a score from 0 to 1.
// Without a mark, it gives that of a plain verdict.
func (c Check) scoreOf(mark string, passed bool) (float64, error) {
	parts := markPattern.FindStringSubmatch(strings.TrimSpace(mark))
	switch {
	case parts == nil && passed:
		return 1, nil
	case parts == nil:
		return 0, nil
	}
	number, _ := strconv.ParseFloat(parts[1], 64) // one that overflows is infinite, and so is off the scale
	low, high, given := c.scale()
	outOf, _ := strconv.ParseFloat(parts[3], 64)
	if parts[2] == "%" {
		outOf = 100
	}
	if outOf > 0 && outOf != high {
		low = 0
		high = outOf
	}
	switch {
	case number >= low-rounding && number <= high+rounding:
		return min(max((number-low)/(high-low), 0), 1), nil
	case given:
		return 0, fmt.Errorf("the score %s is off the scale, which is from %g to %g", mark, low, high)
	}
	return 0, errors.New("the score " + mark + " is not from 0 to 1; give the check its scale, such as scale = [1, 10]")
}
