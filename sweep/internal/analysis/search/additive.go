package search

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Shrinkage says how many trials of no effect each kind of effect is taken to have seen.
type shrinkage struct{ question, level, variant float64 }

var (
	qualityShrinkage = shrinkage{question: 2, level: 30, variant: 15}
	// Costs differ far more between variants, and far less between trials.
	costShrinkage = shrinkage{question: 2, level: 1, variant: 3}
)

// An additive model explains each value by its question, its variant's levels, and its variant.
// It compares variants that have run different numbers of questions, and says something of those that have run none.
type additive struct {
	variants  []float64 // what is expected of each, on an average question
	questions []float64 // what each place in the order adds, as far as any variant has got
}

// fitAdditive takes each variant's values, in the order of questions. It skips NaN, and returns nil if all are.
func (s *space) fitAdditive(values [][]float64, shrink shrinkage) *additive {
	const passes = 10
	var (
		variantOf, placeOf []int32
		residuals          []float64
		places             int
	)
	for v, own := range values {
		places = max(places, len(own))
		for place, value := range own {
			if !math.IsNaN(value) {
				variantOf = append(variantOf, int32(v))
				placeOf = append(placeOf, int32(place))
				residuals = append(residuals, value)
			}
		}
	}
	if len(residuals) == 0 {
		return nil
	}
	mean := newEffect(make([]int32, len(residuals)), 1, 0)
	question := newEffect(placeOf, places, shrink.question)
	own := newEffect(variantOf, s.variants, shrink.variant)
	var levels []*effect
	for _, axis := range s.axes {
		classOf := make([]int32, len(residuals))
		for i, v := range variantOf {
			classOf[i] = axis.classOf[v]
		}
		levels = append(levels, newEffect(classOf, axis.classes, shrink.level))
	}
	for range passes {
		mean.refit(residuals)
		for _, level := range levels {
			level.refit(residuals)
		}
		own.refit(residuals)
		question.refit(residuals)
	}
	floats.AddConst(mean.sizes[0], own.sizes)
	for i, axis := range s.axes {
		for v, class := range axis.classOf {
			own.sizes[v] += levels[i].sizes[class]
		}
	}
	return &additive{variants: own.sizes, questions: question.sizes}
}

// An effect is one part of an additive model.
type effect struct {
	classOf []int32   // by value
	sizes   []float64 // by class
	counts  []float64
	steps   []float64
	shrink  float64
}

func newEffect(classOf []int32, classes int, shrink float64) *effect {
	e := &effect{classOf: classOf, shrink: shrink}
	e.sizes = make([]float64, classes)
	e.counts = make([]float64, classes)
	e.steps = make([]float64, classes)
	for _, class := range classOf {
		e.counts[class]++
	}
	return e
}

// refit takes from the residuals what the effect can explain, with the other effects as they are.
func (e *effect) refit(residuals []float64) {
	clear(e.steps)
	for i, class := range e.classOf {
		e.steps[class] += residuals[i]
	}
	for class, sum := range e.steps {
		e.steps[class] = (sum - e.shrink*e.sizes[class]) / (e.counts[class] + e.shrink)
		e.sizes[class] += e.steps[class]
	}
	for i, class := range e.classOf {
		residuals[i] -= e.steps[class]
	}
}

// predict returns each variant's expected mean of an amount, such as its cost, or nil if no trial has shown any.
func (s *Search) predict(amountOf func(*result.Trial) float64) []float64 {
	logs := make([][]float64, len(s.lanes))
	var sum, known float64
	for v, l := range s.lanes {
		for _, t := range l.trials {
			amount := amountOf(t)
			if trial.IsGraded(t) && amount >= 0 {
				sum += amount
				known++
			} else {
				amount = math.NaN()
			}
			logs[v] = append(logs[v], amount)
		}
	}
	if known == 0 {
		return nil
	}
	predicted := make([]float64, len(s.lanes))
	if sum == 0 {
		return predicted
	}
	least := sum / known / 1000 // zero has no logarithm
	for _, own := range logs {
		for i, amount := range own {
			own[i] = math.Log(amount + least)
		}
	}
	typical := s.space.fitAdditive(logs, costShrinkage).variants
	// A mean lies above a typical value: by a ratio that is found for all, and then for each from its own trials.
	var expected float64
	sums := make([]float64, len(logs))
	counts := make([]float64, len(logs))
	for v, own := range logs {
		for _, value := range own {
			if !math.IsNaN(value) {
				sums[v] += math.Exp(value)
				counts[v]++
			}
		}
		expected += counts[v] * math.Exp(typical[v])
	}
	for v := range predicted {
		guess := math.Exp(typical[v]) * sum / expected
		predicted[v] = (sums[v] + costShrinkage.variant*guess) / (counts[v] + costShrinkage.variant)
	}
	return predicted
}
