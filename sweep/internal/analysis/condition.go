package analysis

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// bracketed measures a match as observed, and takes its bounds from the
// extremes of what its open trials could be: unknown, if they cannot be guessed.
func bracketed(m match, of measure, estimate func(pair) result.Estimate) result.Estimate {
	e := estimate(pair{m.variant.view(of), m.against.view(of)})
	if m.variant.open()+m.against.open() == 0 {
		return e
	}
	under := func(own, against guess) result.Estimate {
		a, knownA := m.variant.view(of).guessing(own, m.variant, m.against)
		b, knownB := m.against.view(of).guessing(against, m.variant, m.against)
		if !knownA || !knownB {
			return result.Estimate{}
		}
		return estimate(pair{a, b})
	}
	e.Low = under(lowest, highest).Low
	e.High = under(highest, lowest).High
	return e
}

func (t *study) holdMargin(m match, margin float64) result.Condition {
	value := bracketed(m, t.quality, func(p pair) result.Estimate { return t.gateBounds(pairUp(t.scope, p)) })
	c := result.Condition{Value: value, Verdict: marginVerdict(value.Low.Float(), value.High.Float(), margin)}
	limit := points(margin)
	figures := signedPoints(value, tenths)
	if t.set.StopEarly && c.Verdict == result.GateInconclusive {
		c.Verdict = t.earlyMargin(m, margin)
		if c.Verdict != result.GateInconclusive {
			figures = withPoints(signed(tenths(value.Mean.Float()))) + "; decided by the early test"
		}
	}
	quality := t.set.Quality.Label()
	switch {
	case c.Verdict == result.GatePass:
		c.Reason = fmt.Sprintf("the %s is no more than %s below the baseline (%s)", quality, limit, figures)
	case c.Verdict == result.GateFail:
		c.Reason = fmt.Sprintf("the %s is more than %s below the baseline (%s)", quality, limit, figures)
	case !value.Mean.IsKnown():
		c.Reason = "the two have no graded question in common"
	case !value.Low.IsKnown():
		c.Reason = `one question cannot speak for others like it: add questions, or set scope = "suite"`
	default:
		c.Reason = fmt.Sprintf("the %s may be more than %s below the baseline (%s)", quality, limit, figures)
	}
	return c
}

func marginVerdict(low, high, margin float64) result.GateVerdict {
	switch {
	case low > -margin:
		return result.GatePass
	case high < -margin:
		return result.GateFail
	}
	return result.GateInconclusive
}

func (t *study) holdCost(m match, limit float64) result.Condition {
	value := bracketed(m, costUSD, func(p pair) result.Estimate {
		s := pairUp(t.scope, p)
		return costIncrease(s, t.scope == result.ScopeSuite && len(s.x) < stats.MinAmounts && steady([]pair{p}))
	})
	c := result.Condition{Value: value, Verdict: costVerdict(value, limit)}
	if value.Mean.Float() == fromNothing {
		c.Value = result.Estimate{}
		c.Reason = "the baseline costs nothing and the variant does not"
		return c
	}
	if !value.Low.IsKnown() || !value.High.IsKnown() || value.High.Float() == fromNothing {
		c.Value = result.Estimate{Mean: value.Mean}
	}
	most := percent(limit)
	figures := signedPercent(c.Value, tenths)
	switch {
	case c.Verdict == result.GatePass:
		c.Reason = fmt.Sprintf("the cost is no more than %s above the baseline (%s)", most, figures)
	case c.Verdict == result.GateFail:
		c.Reason = fmt.Sprintf("the cost is more than %s above the baseline (%s)", most, figures)
	case !value.Mean.IsKnown():
		c.Reason = "the cost is unknown"
	case !c.Value.Low.IsKnown():
		c.Reason = fmt.Sprintf("there are too few results to bound the change in cost (%s)", figures)
	default:
		c.Reason = fmt.Sprintf("the cost may be more than %s above the baseline (%s)", most, figures)
	}
	return c
}

// fromNothing stands for the increase from a cost of zero, which a Number cannot hold as infinite.
const fromNothing = math.MaxFloat64

// costIncrease returns the relative increase of paired costs. Where every pair
// has the same ratio there is no interval, but no doubt either: the mean is its own bound.
func costIncrease(s sample, exact bool) result.Estimate {
	in := stats.Ratio(s.x, s.y, s.weights)
	if x, y := stat.Mean(s.x, s.weights), stat.Mean(s.y, s.weights); y == 0 && x > 0 {
		in.Mean = fromNothing
	} else if y == 0 && x == 0 {
		in.Mean = 1
	}
	if math.IsNaN(in.Low) && (exact || len(s.x) >= stats.MinAmounts) {
		in.Low, in.High = in.Mean, in.Mean
	}
	return result.Estimate{Mean: result.Known(in.Mean - 1), Low: result.Known(in.Low - 1), High: result.Known(in.High - 1)}
}

func costVerdict(increase result.Estimate, limit float64) result.GateVerdict {
	switch {
	case increase.High.Float() <= limit+tie:
		return result.GatePass
	case increase.Low.Float() > limit+tie:
		return result.GateFail
	}
	return result.GateInconclusive
}

func (t *study) holdBroken(m match, limit float64) result.Condition {
	sure := t.list(func(q int) bool {
		return int(m.against.Tallies[q].Passed) == m.against.Repetitions &&
			int(m.variant.Tallies[q].Failed) == m.variant.Repetitions
	})
	possible := t.list(func(q int) bool { return m.against.Tallies[q].Failed == 0 && m.variant.Tallies[q].Passed == 0 })
	c := result.Condition{Value: result.Estimate{
		Mean: result.Known(float64(t.list(m.broken).Count)),
		Low:  result.Known(float64(sure.Count)), High: result.Known(float64(possible.Count)),
	}}
	switch {
	case float64(sure.Count) > limit:
		c.Verdict = result.GateFail
		c.Reason = fmt.Sprintf("%s broke (%s), with %g allowed", format.Plural(sure.Count, "question"), quotedList(sure), limit)
	case float64(possible.Count) > limit:
		c.Verdict = result.GateInconclusive
		c.Reason = fmt.Sprintf("up to %s may have broken, with %g allowed", format.Plural(possible.Count, "question"), limit)
	case possible.Count == 0:
		c.Verdict, c.Reason = result.GatePass, "no question broke"
	default:
		c.Verdict = result.GatePass
		c.Reason = fmt.Sprintf("at most %s broke (%s), with %g allowed",
			format.Plural(possible.Count, "question"), quotedList(possible), limit)
	}
	return c
}
