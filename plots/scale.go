package plots

import (
	"math"
	"slices"
)

const (
	logRatio = 8     // values that span more than this get a logarithmic axis
	smallest = 1e-30 // anything less is zero to a scale
)

// A scale maps values to positions along one side of a chart.
type scale struct {
	unit     Unit
	lo, hi   float64
	log      bool
	from, to float64 // the positions of lo and hi
}

// fitScale returns a scale that holds the estimates with a margin. Their means
// decide whether it is logarithmic, in which case it leaves out zero.
func fitScale(unit Unit, estimates []Estimate) scale {
	var means, all []float64
	for _, e := range estimates {
		if known(e.Mean) {
			means = append(means, e.Mean)
			all = append(all, e.values()...)
		}
	}
	if len(all) == 0 {
		return scale{unit: unit, hi: 1}
	}
	if unit != Share && unit != Points && slices.Min(means) >= 0 && spansDecades(means) {
		return logScale(unit, all)
	}
	lo, hi := slices.Min(all), slices.Max(all)
	margin := max((hi-lo)*0.07, math.Abs(hi)*0.02)
	if hi-lo < smallest {
		margin = max(margin, 0.05*math.Abs(hi))
	}
	if margin < smallest {
		margin = 0.05
	}
	s := scale{unit: unit, lo: lo - margin, hi: hi + margin}
	if lo >= 0 && unit != Points {
		if unit != Share && lo < hi/2 {
			s.lo = 0
		}
		s.lo = max(s.lo, 0)
	}
	if unit == Share && hi <= 1 {
		s.hi = min(s.hi, 1)
	}
	return s
}

func positive(values []float64) []float64 {
	return slices.DeleteFunc(slices.Clone(values), func(v float64) bool { return v < smallest })
}

func spansDecades(values []float64) bool {
	values = positive(values)
	return len(values) > 0 && slices.Max(values) > logRatio*slices.Min(values)
}

func logScale(unit Unit, values []float64) scale {
	values = positive(values)
	lo, hi := slices.Min(values), slices.Max(values)
	margin := math.Pow(hi/lo, 0.08)
	return scale{unit: unit, lo: lo / margin, hi: hi * margin, log: true}
}

// at returns the position of v, or of the end that v is beyond.
func (s scale) at(v float64) float64 {
	v = min(max(v, s.lo), s.hi)
	share := (v - s.lo) / (s.hi - s.lo)
	if s.log {
		share = (math.Log(v) - math.Log(s.lo)) / (math.Log(s.hi) - math.Log(s.lo))
	}
	return s.from + (s.to-s.from)*share
}

func (s scale) title(label string) string {
	if s.log {
		return label + " (log scale)"
	}
	return label
}

type tick struct {
	value float64
	label string
}

// ticks returns round values, about spacing apart or more.
func (s scale) ticks(spacing float64) []tick {
	most := max(math.Abs(s.to-s.from)/spacing, 2)
	values := linearTicks(s.lo, s.hi, most)
	if s.log {
		values = logTicks(s.lo, s.hi, most)
	}
	ticks := make([]tick, len(values))
	for i, v := range values {
		ticks[i] = tick{value: v, label: s.unit.digits(v, 6)}
	}
	return ticks
}

func linearTicks(lo, hi, most float64) []float64 {
	step := math.Pow(10, math.Floor(math.Log10((hi-lo)/most)))
	for _, factor := range []float64{1, 2, 5, 10} {
		if (hi-lo)/(step*factor) <= most {
			step *= factor
			break
		}
	}
	var values []float64
	const slack = 1e-9
	for n := math.Ceil(lo/step - slack); n <= hi/step+slack; n++ {
		values = append(values, n*step)
	}
	return values
}

func logTicks(lo, hi, most float64) []float64 {
	decades := math.Log10(hi / lo)
	factors := []float64{1}
	if decades*3 <= most || decades < 2 {
		factors = []float64{1, 2, 5}
	} else if decades*2 <= most {
		factors = []float64{1, 3}
	}
	var values []float64
	for power := math.Floor(math.Log10(lo)); power <= math.Log10(hi); power += math.Ceil(decades / most) {
		for _, factor := range factors {
			if v := factor * math.Pow(10, power); v >= lo && v <= hi {
				values = append(values, v)
			}
		}
	}
	return values
}
