package plan

import (
	"cmp"
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/plan/forecast"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A span is a low, an expected and a high figure. What is unknown is NaN.
type span [3]float64

func (s span) plus(t span) span     { return span{s[0] + t[0], s[1] + t[1], s[2] + t[2]} }
func (s span) times(k float64) span { return span{s[0] * k, s[1] * k, s[2] * k} }

func spanOf(e result.Estimate) span { return span{e.Low.Float(), e.Mean.Float(), e.High.Float()} }

func (s span) estimate() result.Estimate {
	return result.Estimate{Low: result.Known(s[0]), Mean: result.Known(s[1]), High: result.Known(s[2])}
}

// The quantities that are forecast.
const (
	cost = iota
	tokenCost
	toolCost
	inputTokens
	outputTokens
	duration
	judgeCost
	userCost
	quantities
)

func quantity(trial *result.Trial, which int) float64 {
	return [quantities]result.Number{
		trial.CostUSD, trial.TokenCostUSD, trial.ToolCostUSD, trial.InputTokens, trial.OutputTokens, trial.DurationMS,
		trial.JudgeCostUSD, trial.UserCostUSD,
	}[which].Float()
}

// A forecastTotal is a forecast while it is being added up.
type forecastTotal struct {
	spans       [quantities]span
	worstUSD    float64
	bases       []string
	assumptions []string
}

// rewordedDoubt widens the range of a forecast that goes by another wording, which may draw longer answers or
// more calls.
const rewordedDoubt = 1.5

// forecast goes by stored trials where there are any, and by token counts and assumptions elsewhere.
func (e *Experiment) forecast(
	works []work, past *archive.Grid, concurrency int,
) (each []result.Forecast, all result.Forecast) {
	precedents := e.precedents(works, past)
	totals := make([]forecastTotal, len(works))
	var whole forecastTotal
	guess := e.newGuesser()
	for v, w := range works {
		if w.counts.ToRun+w.counts.ToGrade == 0 {
			continue
		}
		p := &totals[v]
		judged := precedents[v] != nil && precedents[v].showsJudge()
		*p = guess.variant(v, w, precedents[v] == nil, !judged)
		if precedents[v] != nil {
			p.bases = append(p.bases, e.historyBasis())
		}
		for which := range quantities {
			whole.spans[which] = whole.spans[which].plus(p.spans[which])
		}
	}
	for which := range quantities {
		byVariant, together := fromPrecedents(works, precedents, which)
		whole.spans[which] = whole.spans[which].plus(together)
		for v := range totals {
			totals[v].spans[which] = totals[v].spans[which].plus(byVariant[v])
		}
	}
	for v := range totals {
		p := &totals[v]
		if precedents[v] != nil && precedents[v].reworded {
			p.assumptions = append(p.assumptions,
				"Variants with no trials yet are forecast from ones that differ only in wording, with a wider range.")
		}
		each = append(each,
			p.finish(p.spans[duration].times(1/float64(max(min(concurrency, works[v].counts.ToRun), 1)))))
		whole.worstUSD += p.worstUSD
		for _, basis := range p.bases {
			whole.bases = appendNew(whole.bases, basis)
		}
		for _, assumption := range p.assumptions {
			whole.assumptions = appendNew(whole.assumptions, assumption)
		}
	}
	return each, whole.finish(e.wallTime(works, totals, whole.spans[duration], concurrency))
}

func (e *Experiment) historyBasis() string {
	piloted := len(e.Earlier) > 0 && !slices.ContainsFunc(e.Earlier, func(run store.Run) bool {
		return run.Kind != store.Pilot && run.Done > 0 && run.Generation == e.Manifest.Generation
	})
	if piloted && e.Earlier[len(e.Earlier)-1].Kind == store.Pilot {
		return "pilot"
	}
	return "history"
}

// showsJudge reports whether a precedent's trials say what judging costs.
func (p *precedent) showsJudge() bool {
	shows := false
	p.each(func(_ int, trial *result.Trial, graded bool) {
		shows = shows || graded && trial.JudgeCostUSD.Float() > 0
	})
	return shows
}

func fromPrecedents(works []work, precedents []*precedent, which int) (byVariant []span, together span) {
	groups := make([]forecast.Group, len(works))
	for v, p := range precedents {
		if p == nil || which == judgeCost && !p.showsJudge() {
			continue
		}
		groups[v].Remaining = works[v].toRun
		p.each(func(question int, trial *result.Trial, graded bool) {
			if graded || which != judgeCost {
				groups[v].Observed = append(groups[v].Observed, forecast.Observation{
					Question: question, Value: quantity(trial, which),
				})
			}
		})
	}
	each, all := forecast.Total(groups)
	together = spanOf(all)
	for v, estimate := range each {
		s := spanOf(estimate)
		if precedents[v] != nil && precedents[v].reworded {
			wider := span{s[0] / rewordedDoubt, s[1], s[2] * rewordedDoubt}
			together = together.plus(wider.plus(s.times(-1)))
			s = wider
		}
		byVariant = append(byVariant, s)
	}
	together[0] = max(together[0], 0)
	return byVariant, together
}

// wallTime is the trials' time shared among those in flight, or longer where a model's own limits bind.
func (e *Experiment) wallTime(works []work, totals []forecastTotal, total span, concurrency int) span {
	const minute = 60_000
	type load struct{ trials, time, tokens span }
	loads := map[string]load{}
	toRun := 0
	for v, w := range works {
		name := e.Manifest.Variants[v].Definition.Model.Name
		p := &totals[v]
		n := float64(w.counts.ToRun)
		l := loads[name]
		loads[name] = load{
			l.trials.plus(span{n, n, n}), l.time.plus(p.spans[duration]),
			l.tokens.plus(p.spans[inputTokens]).plus(p.spans[outputTokens]),
		}
		toRun += w.counts.ToRun
	}
	wall := total.times(1 / float64(max(min(concurrency, toRun), 1)))
	atLeast := func(amount span, unit float64, limit int) {
		for i := range wall {
			if limit > 0 && !math.IsNaN(amount[i]) {
				wall[i] = max(wall[i], amount[i]*unit/float64(limit))
			}
		}
	}
	for _, variant := range e.Manifest.Variants {
		model := &variant.Definition.Model
		atLeast(loads[model.Name].time, 1, model.Concurrency)
		atLeast(loads[model.Name].trials, minute, model.RequestsPerMinute)
		atLeast(loads[model.Name].tokens, minute, model.TokensPerMinute)
	}
	return wall
}

func (p *forecastTotal) finish(wall span) result.Forecast {
	basis := "mixed"
	switch len(p.bases) {
	case 0:
		basis = "none"
	case 1:
		basis = p.bases[0]
	}
	return result.Forecast{
		Basis: basis, CostUSD: p.spans[cost].estimate(), TokenCostUSD: p.spans[tokenCost].estimate(),
		ToolCostUSD: p.spans[toolCost].estimate(), JudgeCostUSD: p.spans[judgeCost].estimate(),
		InputTokens: p.spans[inputTokens].estimate(), OutputTokens: p.spans[outputTokens].estimate(),
		DurationMS: p.spans[duration].estimate(), WallMS: wall.estimate(),
		UserCostUSD:  p.spans[userCost].estimate(),
		WorstCaseUSD: result.Known(p.worstUSD), Assumptions: p.assumptions,
	}
}

// CautiousTrialUSD is what a budget should expect one of the planned trials to cost, with its grading.
// It allows for a few replies of full length, since a forecast may rest on assumptions alone.
func (e *Experiment) CautiousTrialUSD(planned *result.PlannedExperiment) float64 {
	const replies = 3
	whole := &planned.Forecast
	trials := planned.Trials.ToRun + planned.Trials.ToGrade
	usd := (whole.CostUSD.Mean.Float() + whole.JudgeCostUSD.Mean.Float() + whole.UserCostUSD.Mean.Float()) /
		float64(trials)
	for _, d := range e.Manifest.DefinitionsByModel() {
		if !trial.ReportsOwnUsage(d) {
			usd = max(usd, replies*costOf(d.Price(), 0, cmp.Or(d.MaxOutputTokens, loop.DefaultMaxOutputTokens)))
		}
	}
	for _, question := range e.Spec.Questions {
		for _, c := range question.Checks {
			if c.Judge != nil {
				reply := cmp.Or(c.Judge.MaxOutputTokens, loop.DefaultMaxOutputTokens)
				usd = max(usd, float64(c.Judge.Votes)*costOf(check.JudgePrice(c), 0, reply))
			}
		}
	}
	return usd
}
