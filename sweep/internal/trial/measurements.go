package trial

import (
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// A Measurement is a number that is known of each trial.
type Measurement struct {
	loop.Measurement
	// Most is the largest value that it can take, or +Inf. The least is 0.
	Most         float64
	MoreIsBetter bool

	field int // in [result.Measurements.All]
}

// Score is the one measurement that checks give. The loop's table has the rest, which are all of things consumed.
var Score = Measurement{Measurement: loop.Measurement{Name: "score", Label: "score"}, Most: 1, MoreIsBetter: true}

// Measurements lists them all, in the order of [result.MeasurementNames].
var Measurements = measurements()

func measurements() []Measurement {
	all := []Measurement{Score}
	for _, consumed := range loop.Measurements() {
		all = append(all, Measurement{Measurement: consumed, Most: math.Inf(1), field: len(all)})
	}
	named := func(m Measurement, name string) bool { return m.Name == name }
	if !slices.EqualFunc(all, result.MeasurementNames(), named) {
		panic("trial: each of loop.Measurements needs a field of result.Measurements, in the same order")
	}
	return all
}

// MeasurementNamed finds a measurement.
func MeasurementNamed(name string) (Measurement, bool) {
	i := slices.IndexFunc(Measurements, func(m Measurement) bool { return m.Name == name })
	if i < 0 {
		return Measurement{}, false
	}
	return Measurements[i], true
}

// Of returns a trial's value, or NaN.
func (m Measurement) Of(t *result.Trial) float64 { return t.All()[m.field].Float() }

// CostNames lists the measurements that change with a price.
var CostNames = func() (names []string) {
	for _, m := range Measurements {
		if m.Unit == loop.UnitUSD {
			names = append(names, m.Name)
		}
	}
	return names
}()
