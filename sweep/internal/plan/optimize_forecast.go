package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/analysis/optimize"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// trialsForEach is about how many trials a search spends on a candidate, its rivals' included.
const trialsForEach = 25

// finalTestUSD leaves room for held questions that cost more, and for the worst case that its last request sets aside.
func (e *Experiment) finalTestUSD(pairUSD float64) float64 {
	const margin = 1.15
	return margin*pairUSD*float64(e.HoldoutTrials()/2) + e.worstRequestUSD()
}

func (e *Experiment) worstRequestUSD() (usd float64) {
	const laterInput = 1024 // tokens, beyond those that every request has
	note := func(price *loop.Price, input, output int) {
		if worst := costOf(price, laterInput+input, cmp.Or(max(output, 0), loop.DefaultMaxOutputTokens)); worst > usd {
			usd = worst
		}
	}
	for _, variant := range e.Manifest.OwnVariants() {
		note(variant.Definition.Price(), bytesPerToken*variant.FixedTokens, variant.Definition.MaxOutputTokens)
	}
	for _, user := range e.users() {
		note(user.Price(), 0, user.MaxOutputTokens)
	}
	for _, question := range e.Spec.Questions[:e.Manifest.Choosing()] {
		for _, c := range question.Checks {
			if c.Judge != nil {
				note(c.Judge.Model.Price, 0, c.Judge.MaxOutputTokens)
			}
		}
	}
	return usd
}

// TrialsAhead guesses how many more trials the search will run, once this run has spent so much.
func (e *Experiment) TrialsAhead(spentUSD float64) int {
	o := e.Manifest.Optimization
	asked := 0
	for _, turns := range o.Asked {
		asked += len(turns)
	}
	trialUSD := (o.USD - o.ProposerUSD()) / float64(max(asked, 1))
	_, trials := e.divideBudget(*e.Spec.Budget-e.Charged()-spentUSD, trialUSD)
	return trials
}

// divideBudget guesses how many more proposals and trials the search will pay for, beside the final test.
func (e *Experiment) divideBudget(leftUSD, trialUSD float64) (proposals, trials int) {
	proposals = max(e.Spec.Optimize.MaxCandidates-len(e.Manifest.Optimization.Proposals), 0)
	each := e.proposalUSD() + trialsForEach*trialUSD
	if affordable := max(leftUSD-e.finalTestUSD(2*trialUSD), 0) / each; affordable < float64(proposals) {
		return int(affordable), int(affordable * trialsForEach)
	}
	return proposals, proposals * trialsForEach
}

// proposalUSD is the mean so far, or else a guess from the lengths of the texts.
func (e *Experiment) proposalUSD() float64 {
	const (
		exampleTokens   = 2500
		reasoningTokens = 300
	)
	if o := e.Manifest.Optimization; len(o.Proposals) > 0 {
		return o.ProposerUSD() / float64(len(o.Proposals))
	}
	longest := 0
	for _, text := range e.textsOf(e.variantNamed(e.Manifest.Baseline), e.Spec.Optimize.Rewrite) {
		longest = max(longest, len(text.Text)/bytesPerToken)
	}
	input := len(optimize.Instructions)/bytesPerToken + longest + exampleTokens
	return costOf(e.Spec.Optimize.Proposer.Price(), input, longest+reasoningTokens)
}

// describeOptimization says how the money is expected to be split. Until the search has
// ended, its leader stands in for the candidates that are still to be written.
func (e *Experiment) describeOptimization(planned *result.PlannedExperiment, concurrency int) error {
	m := e.Manifest
	o := m.Optimization
	p := &result.PlannedOptimization{Candidates: len(m.Variants) - o.Roots, Ended: string(o.Ended)}
	planned.Optimization = p
	planned.HeldQuestions = m.Holdout.Questions
	for _, text := range e.textsOf(e.variantNamed(m.Baseline), e.Spec.Optimize.Rewrite) {
		p.Fields = append(p.Fields, text.Field)
	}
	works := e.askedWorks()
	var err error
	if o.Ended == "" {
		err = e.planSearch(planned, works)
	} else {
		err = e.planFinalTest(works)
	}
	if err != nil {
		return err
	}
	if _, err := e.describeWork(planned, works, concurrency); err != nil {
		return err
	}
	if o.Ended == "" {
		capForecast(planned, max(*e.Spec.Budget-e.Charged(), 0))
	}
	planned.Outlook = result.Outlook{
		Scope: cmp.Or(m.Scope, result.ScopeQuestions), Basis: "assumed", Gates: []result.GateOutlook{}, Warnings: []string{},
	}
	planned.Warnings = append(planned.Warnings, e.warnings(planned.Trials)...)
	return nil
}

// capForecast keeps a forecast within the budget, which is its worst case. Where trials cost more, a search runs fewer.
func capForecast(planned *result.PlannedExperiment, leftUSD float64) {
	f := &planned.Forecast
	forTrials := max(leftUSD-planned.Optimization.ProposerUSD.Float(), 0)
	shares := span{1, 1, 1}
	for i, usd := range totalOf(f) {
		if usd > forTrials {
			shares[i] = forTrials / usd
		}
	}
	*f = scaledForecast(*f, shares)
	for v := range planned.Variants {
		planned.Variants[v].Forecast = scaledForecast(planned.Variants[v].Forecast, shares)
	}
	f.WorstCaseUSD = result.Known(leftUSD)
	f.Assumptions = slices.DeleteFunc(f.Assumptions, func(text string) bool {
		return strings.HasPrefix(text, "The worst case")
	})
}

// askedWorks counts the trials that the search has had.
func (e *Experiment) askedWorks() []work {
	works := make([]work, len(e.Manifest.Variants))
	for v := range works {
		works[v] = work{reasons: map[string]int{}, toRun: make([]int, len(e.Manifest.Questions))}
	}
	for v, turns := range e.Manifest.Optimization.Asked {
		for _, turn := range turns {
			if e.Need(e.cellOf(optimize.Cell{Variant: v, Turn: turn})) == Nothing {
				works[v].counts.Total++
				works[v].counts.Stored++
			}
		}
	}
	return works
}

func (w *work) addToRun(question int, reason string) {
	w.counts.Total++
	w.counts.ToRun++
	w.toRun[question]++
	w.reasons[reason]++
}

const finalTestReason = "the final test"

func (e *Experiment) planFinalTest(works []work) error {
	test, err := e.FinalTest(nil)
	if err != nil {
		return err
	}
	for _, c := range e.TestCells(test) {
		v, q, _ := e.Manifest.Split(c)
		w := &works[v]
		need := e.Need(c)
		if need == Run {
			w.addToRun(q, finalTestReason)
			continue
		}
		w.counts.Total++
		w.counts.Stored++
		if need == Grade {
			w.counts.ToGrade++
			w.toGrade = append(w.toGrade, c)
		}
	}
	return nil
}

// planSearch adds the trials that the budget is likely to buy. It refuses a search that could prove nothing.
func (e *Experiment) planSearch(planned *result.PlannedExperiment, works []work) error {
	m := e.Manifest
	baseline := e.variantNamed(m.Baseline)
	leader := baseline
	if choice := m.Optimization.Choice(); choice >= 0 {
		leader = choice
	}
	set, err := e.Grid.Set(nil)
	if err == nil {
		err = set.CheckQuality()
	}
	if err != nil {
		return err
	}
	outlook, possible := analysis.HoldoutOutlook(set, e.useOf(&trial.HoldoutTest{Against: m.Baseline}))
	if !possible {
		return fmt.Errorf("experiment %q (%s): no gain could be shown, so nothing is optimized\n%s",
			m.Experiment, e.Spec.Place, outlook)
	}
	planned.Notes = append(planned.Notes, outlook)
	trialUSD, err := e.forecastTrialUSD(leader)
	if err != nil {
		return err
	}
	left := max(*e.Spec.Budget-e.Charged(), 0)
	proposals, trials := e.divideBudget(left, trialUSD)
	p := planned.Optimization
	p.MoreCandidates = proposals
	p.TestUSD = result.Known(e.finalTestUSD(2 * trialUSD))
	p.TrialsUSD = result.Known(float64(trials) * trialUSD)
	p.ProposerUSD = result.Known(float64(proposals) * e.proposalUSD())
	if p.TestUSD.Float() > left {
		planned.Warnings = append(planned.Warnings, fmt.Sprintf("The final test alone may take %s, and the budget has "+
			"%s left, so no rewriting may be tried. Raise it.", format.USD(p.TestUSD.Float()), format.USD(left)))
	}
	for i := range max(trials, len(e.AskedCells()), 1) {
		works[leader].addToRun(i%m.Choosing(), "the search")
	}
	for i := range e.HoldoutTrials() / 2 {
		works[baseline].addToRun(m.Choosing()+i%m.Holdout.Questions, finalTestReason)
		works[leader].addToRun(m.Choosing()+i%m.Holdout.Questions, finalTestReason)
	}
	return nil
}

// forecastTrialUSD is what one of a variant's trials is expected to cost, with its grading. It may be NaN.
func (e *Experiment) forecastTrialUSD(v int) (float64, error) {
	works := e.askedWorks()
	for q := range e.Manifest.Choosing() {
		works[v].addToRun(q, "")
	}
	past, err := e.history(works)
	if err != nil {
		return math.NaN(), err
	}
	_, all := e.forecast(works, past, 1)
	usd := all.CostUSD.Mean.Float() + all.UserCostUSD.Mean.Float() + all.JudgeCostUSD.Mean.Float()
	return usd / float64(e.Manifest.Choosing()), nil
}
