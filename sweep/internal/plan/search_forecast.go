package plan

import (
	"fmt"
	"math"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// describeSearch turns the plan of a whole grid into that of as many average trials as the budget buys.
func (e *Experiment) describeSearch(planned *result.PlannedExperiment, works []work, past *archive.Grid, concurrency int) {
	counts := &planned.Trials
	left := max(*e.Spec.Budget-e.Charged(), 0)
	whole := planned.Forecast
	sample, sampled := e.forecastOfTried(works, past, concurrency)
	if sampled == 0 {
		sample = whole
		sampled = counts.ToRun
	}
	if sampled == 0 {
		return // all are stored, and the search only has to choose
	}
	usd := totalOf(&sample)
	lacking := float64(counts.ToRun)
	// shares are of the sample: its cheap end buys the most trials.
	var shares span
	for i := range shares {
		shares[i] = lacking / float64(sampled)
		if bought := e.searchUSD(left) / usd[i]; bought < shares[i] {
			shares[i] = bought
		}
	}
	trials := shares.times(float64(sampled))
	planned.Search = &result.PlannedSearch{
		Trials:  span{math.Floor(trials[2]), math.Round(trials[1]), math.Ceil(trials[0])}.estimate(),
		GridUSD: result.Known(usd[1] * lacking / float64(sampled)),
	}
	toRun := min(max(int(math.Round(trials[1])), 1), counts.ToRun)
	counts.Dropped += counts.ToRun - toRun
	counts.ToRun = toRun
	planned.Reasons = byCount(map[string]int{"search": toRun + counts.ToGrade})
	planned.Forecast = scaledForecast(sample, shares)
	if !(whole.WorstCaseUSD.Float() < left) && !math.IsNaN(whole.WorstCaseUSD.Float()) {
		whole.WorstCaseUSD = result.Known(left)
	}
	planned.Forecast.WorstCaseUSD = whole.WorstCaseUSD
	e.adviseOnSearch(planned, usd[1]/float64(sampled), left)
}

// forecastOfTried covers only the variants that have trials, if there are enough of them to stand for the rest.
func (e *Experiment) forecastOfTried(works []work, past *archive.Grid, concurrency int) (f result.Forecast, trials int) {
	const enough = 5
	works = slices.Clone(works)
	variants := 0
	for v := range works {
		if works[v].counts.ToRun == 0 || !hasAnswered(e.Grid, v) {
			works[v] = work{}
			continue
		}
		variants++
		trials += works[v].counts.ToRun
	}
	if variants < enough {
		return f, 0
	}
	_, f = e.forecast(works, past, concurrency)
	return f, trials
}

func totalOf(f *result.Forecast) span {
	return spanOf(f.CostUSD).plus(spanOf(f.JudgeCostUSD)).plus(spanOf(f.UserCostUSD))
}

// scaledForecast takes each end of each range by its own share.
func scaledForecast(f result.Forecast, shares span) result.Forecast {
	for _, estimate := range []*result.Estimate{
		&f.CostUSD, &f.TokenCostUSD, &f.ToolCostUSD, &f.JudgeCostUSD, &f.UserCostUSD,
		&f.InputTokens, &f.OutputTokens, &f.DurationMS, &f.WallMS,
	} {
		s := spanOf(*estimate)
		for i := range s {
			s[i] *= shares[i]
		}
		*estimate = span{slices.Min(s[:]), s[1], slices.Max(s[:])}.estimate()
	}
	return f
}

func (e *Experiment) adviseOnSearch(planned *result.PlannedExperiment, trialUSD, leftUSD float64) {
	const fewTrials = 200
	heldUSD := trialUSD * float64(e.HoldoutTrials())
	switch {
	case heldUSD > leftUSD/2:
		planned.Warnings = append(planned.Warnings, fmt.Sprintf("The test on the held-out questions is set aside "+
			"first, and may take %s of the %s left. Raise the budget, or lower holdout.",
			format.USD(heldUSD), format.USD(leftUSD)))
	case planned.Trials.Dropped == 0 && trialUSD > 0:
		planned.Notes = append(planned.Notes, "The budget may cover the whole grid. "+
			"Without design, every trial would run, and the report would have intervals and effects.")
	case planned.Trials.Stored+planned.Trials.ToRun < fewTrials:
		planned.Warnings = append(planned.Warnings, fmt.Sprintf("The budget buys only about %s, so the search will "+
			"be little better than a guess. Raise it.", format.Plural(planned.Trials.ToRun, "trial")))
	}
	if e.Manifest.Holdout == nil {
		planned.Notes = append(planned.Notes, "A search names a leader, but its trials cannot show how good that is. "+
			"Set holdout to test it on other questions.")
	}
}
