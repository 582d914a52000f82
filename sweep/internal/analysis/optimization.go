package analysis

import (
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis/optimize"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// Allowed says which variants the goal's where lets win, as far as their trials show.
func Allowed(set *trial.Set) ([]bool, error) {
	t, err := newStudy(set, Query{})
	if err != nil {
		return nil, err
	}
	limit, err := t.compile(set.Goal.Where, "goal: where")
	if err != nil {
		return nil, err
	}
	for _, s := range t.series {
		s.summary = t.summarize(s)
	}
	var allowed []bool
	for _, s := range t.series {
		truth, err := limit.observed(s)
		if err != nil {
			return nil, err
		}
		allowed = append(allowed, truth == where.True)
	}
	return allowed, nil
}

// noteOptimization marks the variants whose missing trials a search did not need. The search has applied the
// goal, and picked its trials for their results, so nothing is decided on them. It returns the gates that it takes away.
func (t *study) noteOptimization() (gates []result.Gate) {
	if !t.set.Optimized {
		return nil
	}
	gates = t.asked.gates
	t.asked.gates = nil
	t.asked.goal = nil
	for _, s := range t.series {
		s.stopped = s.missing() > 0
	}
	return gates
}

// addOptimization follows the holdout.
func (t *study) addOptimization(e *result.Experiment, gates []result.Gate) error {
	if !t.set.Optimized {
		return nil
	}
	if e.Holdout == nil { // a file that was exported before the final test
		e.Complete = false
		return nil
	}
	e.Complete = e.Holdout.Verdict != result.HoldoutUntested
	if o := t.set.Optimization; o != nil {
		t.addRewrites(e, o)
	}
	return t.gateOnHeldAlone(e, gates)
}

func (t *study) addRewrites(e *result.Experiment, o *trial.Optimization) {
	name := func(v int) string { return t.set.Variants[v].Name }
	r := &result.Optimization{
		Verdict: result.HoldoutNoGain, Candidates: len(t.set.Variants) - o.Roots, Ended: string(o.Ended),
		SearchUSD: trial.Dollars(o.USD), Rewrites: []result.Rewrite{}, Leaders: []result.Leader{},
	}
	e.Optimization = r
	var kept []*trial.Proposal
	if choice := o.Choice(); choice >= 0 {
		var root int
		root, kept = o.Lineage(choice)
		r.From = result.Name(name(root))
	}
	for i := range o.Proposals {
		p := &o.Proposals[i]
		rewrite := result.Rewrite{
			Refused: p.Refused, Parent: name(p.Parent), Field: p.Field, Aim: optimize.Aim(p.Shorten),
			Reason: p.Reason, Text: p.Text, Kept: slices.Contains(kept, p), SpentUSD: trial.Dollars(p.AfterUSD + p.USD),
		}
		if p.Refused == "" {
			rewrite.Variant = result.Name(name(p.Variant))
			rewrite.Trials = t.series[p.Variant].graded()
			rewrite.Quality = o.EstimateOf(p.Variant)
		}
		r.Rewrites = append(r.Rewrites, rewrite)
	}
	for _, leader := range o.Leaders {
		r.Leaders = append(r.Leaders, result.Leader{
			Variant: name(leader.Variant), SpentUSD: trial.Dollars(leader.USD), Quality: o.EstimateOf(leader.Variant),
		})
	}
	if verdict := e.Holdout.Verdict; verdict == result.HoldoutBetter || verdict == result.HoldoutCheaper {
		r.Verdict = verdict
		_, r.Proposal = o.Texts(o.Choice())
		r.Diff = o.Diff
	}
	testUSD := 0.0
	if held := t.set.Held(); held != nil {
		for _, one := range held.All() {
			testUSD += trial.SpentOn(one)
		}
	}
	r.TestUSD = trial.Dollars(testUSD)
	r.Summary = describeOptimization(r)
	t.warnOfOptimization(r)
}

func describeOptimization(r *result.Optimization) string {
	text := fmt.Sprintf("The search spent %s, tried %s",
		format.USD(r.SearchUSD.Float()), format.Plural(r.Candidates, "candidate"))
	switch trial.Ending(r.Ended) {
	case trial.EndedByBudget:
		return text + ", and ended to leave the budget enough for the final test."
	case trial.EndedByCandidates:
		return text + ", and ended at max_candidates."
	case trial.EndedByNoProgress:
		return text + ", and ended when its rewritings had stopped helping."
	}
	return text + ", and has more to do."
}

func (t *study) warnOfOptimization(r *result.Optimization) {
	refusals := tally{}
	for _, rewrite := range r.Rewrites {
		if rewrite.Refused != "" {
			refusals.add(causeOf(rewrite.Refused))
		}
	}
	switch refused := len(r.Rewrites) - r.Candidates; {
	case len(r.Rewrites) == 0 && r.Ended == string(trial.EndedByBudget):
		t.warn("The budget covered little more than the final test, so no rewriting was tried. " +
			"Raise it, and `sweep apply` carries on.")
	case refused > r.Candidates && r.Proposal == nil:
		t.warn("%s of the proposer's %s made no candidate, most often because %s.", format.Count(refused),
			format.Counted(len(r.Rewrites), "reply", "replies"), refusals.commonest(1)[0].Name)
	}
}

// gateOnHeldAlone judges the chosen variant on the held questions.
func (t *study) gateOnHeldAlone(e *result.Experiment, gates []result.Gate) error {
	if t.set.Held() == nil {
		return nil
	}
	held, _, err := heldStudy(t.set)
	if err != nil {
		return err
	}
	held.asked.gates = gates
	if e.Gates, err = held.gates(held.series); err != nil {
		return err
	}
	for i := range e.Gates {
		if g := &e.Gates[i]; g.Verdict != result.GateSkipped {
			g.Reason = fmt.Sprintf("on the held-out questions, %s", g.Reason)
		}
	}
	return nil
}
