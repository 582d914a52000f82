// Package forecast predicts the total of a measurement over trials still to run,
// from trials like them.
//
// A trial's value is modelled as its variant's mean times three effects: one that
// all variants share on a question, one that the variant has on that question, and
// luck. The range covers both the error in the means and the scatter of what is to come.
package forecast

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/sweep/result"
)

// A Group is one variant's trials.
type Group struct {
	Observed  []Observation
	Remaining []int // Remaining[q] is the number of trials to run on question q
}

// An Observation is one finished trial.
type Observation struct {
	// Question is an index that all groups share. It may lie outside Remaining.
	// A negative one is a question that no other trial was on.
	Question int
	Value    float64 // ignored if it is NaN, infinite or negative
}

// Total forecasts the sum still to come for each group and for all, with 95% ranges.
// A group with nothing remaining comes to zero. One with something remaining and
// nothing observed is unknown, and then so is all.
func Total(groups []Group) (each []result.Estimate, all result.Estimate) {
	samples, questions := summarize(groups)
	model := fitModel(samples, questions)
	each = make([]result.Estimate, len(groups))
	total := newSum(questions)
	known := true
	for i, s := range samples {
		switch {
		case s.remaining == 0 || s.n > 0 && s.mean == 0:
			each[i] = prediction{}.estimate()
		case s.n == 0:
			known = false
		default:
			each[i] = model.predict(s, total).estimate()
		}
	}
	if known {
		all = total.prediction(model).estimate()
	}
	return each, all
}

// A prediction is a total with its error.
type prediction struct {
	mean, variance float64
	// df is the degrees of freedom behind the variance.
	df float64
	// unseen is what an expensive question that the sample missed would add.
	unseen float64
}

// estimate gives a lopsided range. Costs are positive, so the error below is taken
// as a factor. And they are skewed: a sample that missed the expensive questions has
// both a low mean and a low variance, so the error above allows for one of them.
func (p prediction) estimate() result.Estimate {
	if p.mean == 0 {
		return result.Estimate{Mean: result.Known(0), Low: result.Known(0), High: result.Known(0)}
	}
	t := distuv.StudentsT{Sigma: 1, Nu: p.df}.Quantile(0.975)
	spread := math.Sqrt(math.Log1p(p.variance / (p.mean * p.mean)))
	return result.Estimate{
		Mean: result.Known(p.mean),
		Low:  result.Known(p.mean * math.Exp(-t*spread)),
		High: result.Known(p.mean + t*math.Sqrt(p.variance) + p.unseen),
	}
}
