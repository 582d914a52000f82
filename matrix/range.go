package matrix

import (
	"math"
	"strconv"

	"github.com/sweep/sweep/loop"
)

func (r *Range) check(axis Axis) error {
	const largest = 1e15 // whole numbers are exact up to here
	switch {
	case !(r.Low < r.High):
		return axisError(axis, "between needs a low end below its high end; swap them, or list the one level")
	case r.Low < -largest || r.High > largest || r.High-r.Low < 1e-9:
		return axisError(axis, "between takes ends within ±1e15 that are at least 1e-9 apart")
	case r.Whole && (r.Low != math.Trunc(r.Low) || r.High != math.Trunc(r.High)):
		return axisError(axis, "%s takes whole numbers; give between whole ends", axis.Name)
	}
	return nil
}

// scale is the power of ten to which values are rounded: enough for at least
// a thousand of them, and few enough digits to read in a name.
func (r *Range) scale() float64 {
	scale := 1.0
	for !r.Whole && (r.High-r.Low)*scale < 1000 {
		scale *= 10
	}
	return scale
}

func (r *Range) size() float64 { return math.Round((r.High-r.Low)*r.scale()) + 1 }

// at gives the level at a position from 0 to size-1.
func (r *Range) at(position int64) Level {
	scale := r.scale()
	return r.level(min(max((math.Round(r.Low*scale)+float64(position))/scale, r.Low), r.High))
}

func (r *Range) level(value float64) Level {
	return Level{
		Label: strconv.FormatFloat(value, 'f', -1, 64),
		Apply: func(d *loop.Definition) { r.Apply(d, value) },
	}
}

func (r *Range) holds(value float64) bool {
	return value >= r.Low && value <= r.High && (!r.Whole || value == math.Trunc(value))
}

// at gives the level at a position from 0 to size-1.
func (a Axis) at(position int64) Level {
	if a.Range != nil {
		return a.Range.at(position)
	}
	return a.Levels[position]
}

// find gives the level with a label, and its position or the nearest.
func (a Axis) find(label string) (level Level, position int64, found bool) {
	if r := a.Range; r != nil {
		value, err := strconv.ParseFloat(label, 64)
		if err != nil || !r.holds(value) {
			return Level{}, 0, false
		}
		return r.level(value), int64(math.Round((value - r.Low) * r.scale())), true
	}
	for i, level := range a.Levels {
		if level.Label == label {
			return level, int64(i), true
		}
	}
	return Level{}, 0, false
}
