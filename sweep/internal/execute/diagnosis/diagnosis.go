// Package diagnosis has a model name the causes of failures. It writes a short finding on each of a sample, names a
// few causes from all the findings, and tests each finding against each cause with a yes-or-no request. This is the
// method of Transluce's Docent; blame is assigned as in τ-bench.
package diagnosis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis/explain"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Options say which model to ask, and on what terms.
type Options struct {
	Model  loop.Model
	Host   loop.HostOptions
	Store  string
	Budget *float64
	// Confirm, if set, sees the bill before anything is spent. Its error ends the work.
	Confirm func(result.DiagnosisBill) error
	// Stop, once closed, lets requests in flight finish and begins nothing new.
	Stop   <-chan struct{}
	Notify func(text string)
}

// Add puts a model's groups in an explanation of some subjects. If the budget runs out it adds a warning instead.
func Add(
	ctx context.Context, explanation *result.Explanation, set *trial.Set, subjects []explain.Subject, options Options,
) error {
	if err := options.check(); err != nil {
		return err
	}
	s, err := newStudy(set, subjects)
	if err != nil {
		return err
	}
	explanation.Diagnosis = &result.Diagnosis{Model: options.Model.Name, SpentUSD: result.Known(0)}
	a := &asker{model: options.Model, stop: options.Stop, wanted: map[*task][]string{}}
	// What is stored needs no key, and no turn at writing.
	if a.store, err = store.Open(options.Store); err != nil {
		return err
	}
	err = s.label(ctx, a)
	if err := a.store.Close(); err != nil {
		return err
	}
	if errors.Is(err, errNotStored) {
		err = pay(ctx, s, a, options, explanation.Diagnosis)
	}
	switch {
	case errors.Is(err, runner.ErrOutOfBudget):
		explanation.Warnings = append(explanation.Warnings, "The budget was reached before the model had named causes: "+
			"what is left cannot cover the next request's worst case. Its replies are stored, and the same command "+
			"with a higher --budget carries on from there.")
		return nil
	case err != nil && runner.IsInterruption(ctx, err):
		return context.Canceled
	case err != nil:
		return err
	}
	explanation.Diagnosis.Complete = true
	s.addTo(explanation)
	return nil
}

func (o Options) check() error {
	switch {
	case o.Model.Provider == "simulated":
		return fmt.Errorf("model %q is simulated, so it cannot read transcripts\n"+
			"Name a model block with a real provider, or leave out --model", o.Model.Name)
	case o.Budget != nil && o.Model.Price == nil:
		return fmt.Errorf("a budget needs each request's worst case; give model %q a price", o.Model.Name)
	}
	return nil
}

// pay asks for what the store lacks, as a run of its own that no experiment counts.
func pay(ctx context.Context, s *study, a *asker, options Options, diagnosis *result.Diagnosis) (err error) {
	host := loop.NewHost(options.Host)
	defer host.Close()
	a.agents = map[*task]*loop.Agent{}
	for _, t := range []*task{findingTask, causesTask, matchTask} {
		if a.agents[t], err = host.Prepare(ctx, a.definition(t), nil); err != nil {
			return err
		}
		if err := a.agents[t].ReadyContext(ctx); err != nil {
			return err
		}
	}
	if a.store, err = store.Own(ctx, options.Store, "an explanation of "+s.set.Name, options.Notify); err != nil {
		return err
	}
	defer func() { err = cmp.Or(a.store.Close(), err) }()
	limits := budget.Limits{Stored: math.Inf(1), Command: *cmp.Or(options.Budget, new(math.Inf(1)))}
	bill := s.bill(a)
	bill.BudgetUSD = result.Known(limits.Command)
	if options.Confirm != nil {
		if err := options.Confirm(bill); err != nil {
			return err
		}
	}
	runs, err := a.store.Runs()
	if err != nil {
		return err
	}
	now := time.Now()
	run := store.Run{ID: store.NewRunID(now, runs), Experiment: s.set.Name, Started: now, Kind: store.Explain}
	if a.ledger, err = budget.Begin(a.store, run, []byte("{}"), bill.Requests, limits); err != nil {
		return err
	}
	err = s.label(ctx, a)
	run, endErr := a.ledger.Writer.End()
	diagnosis.Requests = run.Done
	diagnosis.SpentUSD = trial.Dollars(run.SpentUSD().Float())
	return cmp.Or(endErr, err)
}

// bill prices the prompts that are known to be wanted, and guesses at those that depend on their replies.
func (s *study) bill(a *asker) result.DiagnosisBill {
	const (
		sentenceTokens  = 50
		triesPerFinding = 3
	)
	bill := result.DiagnosisBill{Model: a.model.Name, Failures: len(s.cases)}
	usd := 0.0
	add := func(t *task, requests int, prompt string, moreTokens int) {
		bill.Requests += requests
		if a.model.Price != nil {
			input := a.agents[t].Estimate(loop.Goal{Turns: []string{prompt}}).InputTokens + moreTokens
			usd += float64(requests) * a.model.Price.Cost(loop.Usage{Input: input, Output: t.outputTokens}).Total()
		}
	}
	for _, prompt := range a.wanted[findingTask] {
		add(findingTask, 1, prompt, 0)
	}
	open := len(s.cases)
	if len(a.wanted[matchTask]) == 0 {
		add(causesTask, 1, causesPrompt(nil), open*sentenceTokens)
	} else {
		open = len(s.unmatched())
	}
	add(matchTask, open*triesPerFinding, matchPrompt("", ""), 2*sentenceTokens)
	if a.model.Price != nil {
		bill.CostUSD = trial.Dollars(usd)
	}
	return bill
}
