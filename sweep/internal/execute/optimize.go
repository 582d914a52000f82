package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis/optimize"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/plan"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// A buyer is the [plan.Buyer] of one run.
type buyer struct {
	ctx       context.Context
	scheduler *scheduler
	// saved counts the variants of the manifest as it is stored.
	saved int
}

// runOptimization searches for better wording. It halts the run unless the search comes to its end.
func (s *scheduler) runOptimization(ctx context.Context) {
	b := &buyer{ctx: ctx, scheduler: s, saved: len(s.manifest.Variants)}
	err := b.Run(s.experiment.AskedCells())
	if err == nil {
		err = s.experiment.Optimize(b)
	}
	switch {
	case err == nil:
	case runner.IsInterruption(ctx, err) || errors.Is(err, optimize.ErrOnlyErrors): // the report shows the errors
		s.halt(nil)
	default:
		s.halt(err)
	}
	if err := b.save(); err != nil {
		s.halt(err)
	}
}

// save stores the manifest, and with it the search. The steps since are taken again from stored trials and answers.
func (b *buyer) save() error {
	s := b.scheduler
	manifest, err := json.Marshal(s.manifest)
	if err != nil {
		return err
	}
	b.saved = len(s.manifest.Variants)
	return s.experiment.Store.PutDocument(s.ledger.Writer.Number(), store.Manifest, manifest)
}

func (b *buyer) Run(cells []trial.Cell) error {
	s := b.scheduler
	for v := len(s.laneOf); v < len(s.manifest.Variants); v++ {
		root, _ := s.manifest.Optimization.Lineage(v)
		s.laneOf = append(s.laneOf, s.laneOf[root])
	}
	if b.saved < len(s.manifest.Variants) {
		if err := b.save(); err != nil {
			return err
		}
	}
	cells = s.needed(cells)
	s.ledger.SetRemaining(max(s.experiment.TrialsAhead(b.Charged()), len(cells)) + s.experiment.HoldoutTrials())
	s.runAll(b.ctx, cells)
	if s.halted() {
		return loop.ErrPaused
	}
	return nil
}

func (b *buyer) Ask(key trial.Key, prompt string) (plan.Answer, error) {
	s := b.scheduler
	if s.halted() {
		return plan.Answer{}, loop.ErrPaused
	}
	meter := &runner.Meter{
		Account: &budget.Account{Ledger: s.ledger, Pause: s.paused}, Role: trial.ProposerRole, Wait: s.options.Wait,
	}
	instance := loop.Instance{Goal: loop.Goal{Turns: []string{prompt}, Draw: len(s.manifest.Optimization.Proposals)}}
	if err := s.experiment.Proposer().Run(b.ctx, &instance, meter.Options()); err != nil {
		return plan.Answer{}, fmt.Errorf("the proposer of experiment %q could not be asked: %w\n"+
			"The search so far is stored, and `sweep apply` carries on from there", s.manifest.Experiment, err)
	}
	answer := plan.Answer{Text: instance.Answer, USD: runner.KeptCost(instance.Steps...)}
	if instance.Stop.Short() {
		answer.Short = string(instance.Stop)
	}
	data, err := json.Marshal(answer)
	if err != nil {
		return answer, err
	}
	return answer, s.ledger.Writer.PutFinding(key, data)
}

func (b *buyer) Charged() float64 { return b.scheduler.ledger.Status().ChargedUSD }

// candidateOf tells a runner how to make a variant that a search added, or is nil.
func candidateOf(m *trial.Manifest, v int) *runner.Candidate {
	if m.Optimization == nil || v < m.Optimization.Roots {
		return nil
	}
	root, texts := m.Optimization.Texts(v)
	return &runner.Candidate{Name: m.Variants[v].Name, Root: root, Texts: texts}
}
