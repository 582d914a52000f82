package analysis

import (
	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

const (
	// roughBelow is the number of units below which intervals of cost and the like miss their 95%.
	roughBelow = 50
	// maxK is the largest k of pass^k and pass@k.
	maxK = 100
)

// summarize returns what s shows on its own.
func (t *table) summarize(s *series) *result.Variant {
	v := &result.Variant{
		Name: s.Name, Axes: t.labelsOf(s), Aliases: []string{},
		Status: s.status(), Dropped: s.Dropped, Reference: s.Reference,
		Questions: s.answered, Trials: s.graded() + s.errors,
		Passed: s.passed, Failed: s.failed, Errors: s.errors, Missing: s.open() - s.errors,
		Metrics: make(map[string]result.Estimate, len(measureNames)+1),
		PassRateByScope: result.Scoped{
			Questions: s.view(passRate).estimate(result.ScopeQuestions),
			Suite:     s.view(passRate).estimate(result.ScopeSuite),
		},
		ClusteredSE: result.Known(stats.StandardError(s.view(passRate).sample(result.ScopeQuestions).x)),
		DurationMS:  s.view(durationMS).percentiles(),
		Flaky:       t.list(func(q int) bool { return s.cells[q].flaky() }),
	}
	for _, alias := range s.Aliases {
		v.Aliases = append(v.Aliases, alias.Name)
	}
	units := s.answered
	if t.scope == result.ScopeSuite {
		units = s.graded()
	}
	v.Metrics[result.PassRate] = inScope(v.PassRateByScope, t.scope)
	for m, name := range measureNames {
		v.Metrics[name] = s.view(measure(m)).estimate(t.scope)
		v.Rough = v.Rough || units < roughBelow && !measure(m).isRate() && v.Metrics[name].Mean.IsKnown()
	}
	v.PassHatK, v.PassAtK = s.passK()
	if rate := v.Metrics[result.PassRate].Mean.Float(); rate > 0 {
		v.CostPerPassUSD = result.Known(mean(v, costUSD) / rate)
	}
	if t.in.Volume > 0 {
		// Production questions are questions like these, whatever the experiment's scope.
		projected := scaled(s.view(costUSD).estimate(result.ScopeQuestions), float64(t.in.Volume), 0)
		v.VolumeCostUSD, v.Rough = &projected, v.Rough || s.answered < roughBelow && projected.Mean.IsKnown()
	}
	t.addUsage(s, v)
	return v
}

func (s *series) status() result.Status {
	switch {
	case s.Dropped != nil:
		return result.StatusDropped
	case s.open() > 0 || s.graded() == 0:
		return result.StatusPartial
	}
	return result.StatusComplete
}

func (c Cell) flaky() bool { return c.Passed > 0 && c.Failed > 0 }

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
	var kinds []Cell // in order of appearance, so that sums repeat to the last bit
	questions, most := map[Cell]float64{}, maxK
	for _, cell := range s.cells {
		if cell.Errors = 0; cell.graded() > 0 {
			if questions[cell] == 0 {
				kinds = append(kinds, cell)
			}
			questions[cell]++
			most = min(most, cell.graded())
		}
	}
	for _, cell := range kinds {
		failing := stats.PassHatK(int(cell.Failed), cell.graded(), most)
		for i, passing := range stats.PassHatK(int(cell.Passed), cell.graded(), most) {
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
func (t *table) list(has func(q int) bool) result.QuestionList {
	list := result.QuestionList{IDs: []string{}}
	for q, id := range t.questions {
		if has(q) {
			if list.Count++; list.Count <= result.MaxListed {
				list.IDs = append(list.IDs, id)
			}
		}
	}
	return list
}
