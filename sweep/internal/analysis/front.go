package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

const (
	// Fewer resamples of very many variants keep a report quick. Frequencies are then good to 0.03 rather than 0.015.
	resamples, fewerResamples, manyVariants = 4000, 1000, 500
	// minResampled is the fewest questions that are worth resampling.
	minResampled = 5
)

// markFront marks the variants on the front, and returns those that could be.
func (t *study) markFront(shown []*series) []*series {
	if t.set.Optimized { // its variants ran different questions
		return nil
	}
	most := 0
	for _, s := range shown {
		if s.Dropped == nil {
			most = max(most, s.answered)
		}
	}
	var rivals []*series
	var unpriced, thin []string
	for _, s := range shown {
		switch {
		case s.Dropped != nil || s.graded() == 0:
		case math.IsNaN(observedMean(s, costUSD)):
			unpriced = append(unpriced, s.Name)
		case 2*s.answered < most:
			thin = append(thin, s.Name)
		default:
			rivals = append(rivals, s)
		}
	}
	if len(unpriced) > 0 {
		t.warn("%s is off the front, because its cost is unknown: a model has no price, or a trial has no usage.",
			eachOf(unpriced))
	}
	if len(thin) > 0 {
		t.warn("%s is off the front, because it has results for under half the questions that another has.", eachOf(thin))
	}
	for i, on := range t.frontOf(rivals, observedMean) {
		rivals[i].summary.Pareto = on
	}
	return rivals
}

func (t *study) frontOf(rivals []*series, means func(*series, measure) float64) []bool {
	rates := make([]float64, len(rivals))
	costs := make([]float64, len(rivals))
	for i, s := range rivals {
		rates[i] = means(s, t.quality)
		costs[i] = means(s, costUSD)
	}
	return stats.Front(rates, costs)
}

// resample finds how often each variant is on the front, and wins, when the
// questions are drawn again. What the goal's where allows stays as observed.
func (t *study) resample(rivals []*series, c *contest) {
	var d draws
	for _, s := range rivals {
		d.include(t, s, t.quality, costUSD)
	}
	var entrants []entrant
	if c != nil {
		entrants = c.entrants
	}
	for _, e := range entrants {
		d.include(t, e.series, t.quality, c.minimize)
	}
	if d.questions < minResampled || t.groups != nil && len(t.groups) < minResampled {
		return
	}
	onFront := make([]int, len(rivals))
	wins := make([]int, len(entrants))
	times := resamples
	if max(len(rivals), len(entrants)) > manyVariants {
		times = fewerResamples
	}
	var unseen []float64
	stats.ResampleGroups(d.columns, t.groups, times, 1, func(means []float64, leftOut func(int) float64) {
		drawn := func(s *series, m measure) float64 { return means[d.column[s.index][m-checkScore]] }
		for i, on := range t.frontOf(rivals, drawn) {
			if on {
				onFront[i]++
			}
		}
		if c != nil {
			if winner, _ := c.pick(c.standings(c.minimize, drawn)); winner >= 0 {
				wins[winner]++
				unseen = append(unseen, leftOut(d.column[entrants[winner].index][t.quality-checkScore]))
			}
		}
	})
	if c != nil {
		c.leftOut = stat.Mean(slices.DeleteFunc(unseen, math.IsNaN), nil)
	}
	for i, s := range rivals {
		s.summary.ParetoFrequency = result.Known(float64(onFront[i]) / float64(times))
	}
	for i, e := range entrants {
		if !math.IsNaN(observedMean(e.series, c.minimize)) {
			e.summary.WinnerFrequency = result.Known(float64(wins[i]) / float64(times))
		}
	}
}

// draws are the columns of question means to resample.
type draws struct {
	columns   [][]float64
	column    [][]int // by variant and measure; 0 is a column of unknowns
	questions int     // the most that a variant has
}

func (d *draws) include(t *study, s *series, measures ...measure) {
	if d.columns == nil {
		unknown := make([]float64, len(t.set.Questions))
		for q := range unknown {
			unknown[q] = math.NaN()
		}
		d.columns = [][]float64{unknown}
		d.column = make([][]int, len(t.series))
	}
	if d.column[s.index] == nil {
		d.column[s.index] = make([]int, len(measureNames)-int(checkScore))
	}
	for _, m := range measures {
		if at := &d.column[s.index][m-checkScore]; *at == 0 && !math.IsNaN(observedMean(s, m)) {
			*at = len(d.columns)
			d.columns = append(d.columns, s.view(m).questionMeans())
		}
	}
	d.questions = max(d.questions, s.answered)
}
