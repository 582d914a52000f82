package analysis

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

const (
	// roughBelow is the number of units below which intervals of cost and the like miss their 95%.
	roughBelow = 50
	// maxK is the largest k of pass^k and pass@k.
	maxK = 100
)

// summarize returns what s shows on its own.
func (t *study) summarize(s *series) *result.Variant {
	v := &result.Variant{
		Name: s.Name, Axes: t.set.AxesOf(s.Series), Aliases: []string{},
		Status: s.status(), Dropped: s.Dropped, Reference: s.Reference,
		AnsweredBy: s.AnsweredBy, BilledUSD: s.BilledUSD,
		Questions: s.answered, Trials: s.graded() + s.errors(),
		Passed: int(s.Total.Passed), Failed: int(s.Total.Failed), Errors: s.errors(), Missing: s.open() - s.errors(),
		Metrics: make(map[string]result.Estimate, len(measureNames)+1),
		PassRateByScope: result.Scoped{
			Questions: s.view(passRate).estimate(result.ScopeQuestions),
			Suite:     s.view(passRate).estimate(result.ScopeSuite),
		},
		ClusteredSE: result.Known(stats.StandardError(s.view(passRate).sample(result.ScopeQuestions).x)),
		DurationMS:  s.view(durationMS).percentiles(),
		Flaky:       t.list(func(q int) bool { return s.Tallies[q].Flaky() }),
	}
	for _, alias := range s.Aliases {
		v.Aliases = append(v.Aliases, alias.Name)
	}
	units := len(s.view(passRate).sample(result.ScopeQuestions).x)
	if t.scope == result.ScopeSuite {
		units = s.graded()
	}
	v.Metrics[result.PassRate] = inScope(v.PassRateByScope, t.scope)
	for m, name := range measureNames {
		v.Metrics[name] = s.view(measure(m)).estimate(t.scope)
		v.Rough = v.Rough || units < roughBelow && !measure(m).isRate() && v.Metrics[name].Mean.IsKnown()
	}
	if t.quality == checkScore {
		v.Metrics[t.set.Quality.Name()] = s.view(checkScore).estimate(t.scope)
		s.checkMean = v.Metrics[t.set.Quality.Name()].Mean.Float()
	}
	v.Rough = v.Rough || v.Metrics[costUSD.String()].Low.IsKnown() && s.hasCostlyQuestion()
	v.PassHatK, v.PassAtK = s.passK()
	if rate := v.Metrics[result.PassRate].Mean.Float(); rate > 0 {
		v.CostPerPassUSD = result.Known(mean(v, costUSD) / rate)
	}
	if t.asked.volume > 0 {
		// Production questions are questions like these, whatever the experiment's scope.
		projected := scaled(s.view(costUSD).estimate(result.ScopeQuestions), float64(t.asked.volume), 0)
		v.VolumeCostUSD = &projected
		v.Rough = v.Rough || s.answered < roughBelow && projected.Mean.IsKnown()
	}
	t.addUsage(s, v)
	t.addBreakdowns(s, v)
	if t.set.Optimized {
		dropIntervals(v)
	}
	if t.set.Search != nil {
		t.summarizeSearched(v)
	}
	return v
}

// hasCostlyQuestion reports whether one question is over a tenth of the bill, which is a sign of a longer tail unseen.
func (s *series) hasCostlyQuestion() bool {
	costs := slices.DeleteFunc(slices.Clone(s.view(costUSD).questionMeans()), math.IsNaN)
	return len(costs) > 10 && floats.Max(costs) > floats.Sum(costs)/10
}

func (s *series) status() result.Status {
	switch {
	case s.Dropped != nil:
		return result.StatusDropped
	case s.stopped:
		return result.StatusStopped
	case s.open() > 0 || s.graded() == 0:
		return result.StatusPartial
	}
	return result.StatusComplete
}

// mean returns a variant's mean of m, or NaN.
func mean(v *result.Variant, m measure) float64 { return v.Metrics[m.String()].Mean.Float() }

func inScope(both result.Scoped, scope result.Scope) result.Estimate {
	if scope == result.ScopeSuite {
		return both.Suite
	}
	return both.Questions
}

// scaled returns e times factor, plus offset.
func scaled(e result.Estimate, factor, offset float64) result.Estimate {
	apply := func(n result.Number) result.Number { return result.Known(n.Float()*factor + offset) }
	return result.Estimate{Mean: apply(e.Mean), Low: apply(e.Low), High: apply(e.High)}
}

// passK returns pass^k and pass@k, for k up to the fewest repetitions that a question has.
func (s *series) passK() (all, some map[int]float64) {
	all, some = map[int]float64{}, map[int]float64{}
	var kinds []trial.Tally // in order of appearance, so that sums repeat to the last bit
	questions, most := map[trial.Tally]float64{}, maxK
	for _, cell := range s.Tallies {
		cell.Errors = 0
		if cell.Graded() > 0 {
			if questions[cell] == 0 {
				kinds = append(kinds, cell)
			}
			questions[cell]++
			most = min(most, cell.Graded())
		}
	}
	for _, cell := range kinds {
		failing := stats.PassHatK(int(cell.Failed), cell.Graded(), most)
		for i, passing := range stats.PassHatK(int(cell.Passed), cell.Graded(), most) {
			all[i+1] += questions[cell] * passing
			some[i+1] += questions[cell] * (1 - failing[i])
		}
	}
	for k := range all {
		all[k] /= float64(s.answered)
		some[k] /= float64(s.answered)
	}
	return all, some
}

// list counts the questions of which has is true, and names the first few.
func (t *study) list(has func(q int) bool) result.QuestionList {
	list := result.QuestionList{IDs: []string{}}
	for q, id := range t.set.Questions {
		if has(q) {
			list.Count++
			if list.Count <= result.MaxListed {
				list.IDs = append(list.IDs, id)
			}
		}
	}
	return list
}
