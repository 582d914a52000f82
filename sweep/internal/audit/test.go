package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/catalogue"
	"github.com/sweep/sweep/sweep/internal/runner"
	"github.com/sweep/sweep/sweep/internal/runs"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// A Bill is the tester's work that is still to do.
type Bill struct {
	Targets   int
	Model     string
	Simulated bool
	// RoughUSD takes each test to be GuessedRequests requests.
	RoughUSD  result.Number
	BudgetUSD result.Number // what may still be spent; unknown if there is no cap
}

// What a test is guessed to take, for want of any history.
const (
	GuessedRequests     = 4
	guessedTurnTokens   = 300
	guessedOutputTokens = 700
)

// A test is the tester's work on one target.
type test struct {
	*job
	key        store.Key
	definition loop.Definition
	instance   *loop.Instance
	problem    string // why it is unfinished
}

func (a *session) testAll(ctx context.Context, jobs []*job) error {
	var tests, pending []*test
	for _, j := range jobs {
		if !j.worthTesting() {
			continue
		}
		t, err := a.newTest(j)
		if err != nil {
			return err
		}
		if tests = append(tests, t); t.instance.Stop == "" {
			pending = append(pending, t)
		}
	}
	defer func() {
		for _, t := range tests {
			t.conclude()
		}
	}()
	if len(pending) == 0 {
		return nil
	}
	if err := a.Confirm(a.bill(pending)); err != nil {
		return err
	}
	// Each test has a host of its own, so that its server ends with it. This one keeps the model's limits for them all.
	a.limiter = loop.NewHost(loop.HostOptions{})
	defer a.limiter.Close()
	return fanOut(ctx, a, "testing", pending, a.test)
}

func (a *session) newTest(j *job) (*test, error) {
	t := &test{job: j, definition: a.definition(j), problem: "it has not run yet"}
	goal := loop.Goal{Turns: []string{a.prompt(j)}}
	t.key = keyOf(a, "test", struct {
		Target store.Key
		Tester loop.Definition
		Tools  int
		Goal   loop.Goal
	}{j.key, essence(t.definition), len(j.finding.Tools), goal})
	stored, err := fetch[loop.Instance](a.store, t.key)
	t.instance = cmp.Or(stored, &loop.Instance{Goal: goal})
	return t, err
}

func (a *session) bill(pending []*test) Bill {
	model := pending[0].definition.Model
	bill := Bill{Targets: len(pending), Model: model.Name, Simulated: model.Provider == "simulated", BudgetUSD: result.Known(a.limit)}
	if model.Price == nil {
		return bill
	}
	const bytesPerToken = 4
	usd := 0.0
	for _, t := range pending {
		first := catalogue.Total(t.finding.Tools) + (len(t.definition.System)+len(t.definition.OutputSchema)+len(t.instance.Goal.Turns[0]))/bytesPerToken
		for turn := range GuessedRequests {
			usd += model.Price.Cost(loop.Usage{Input: first + turn*guessedTurnTokens, Output: guessedOutputTokens / GuessedRequests}).Total()
		}
	}
	bill.RoughUSD = result.Known(usd)
	return bill
}

// test carries a test on as far as it can go. Only the store's failure is an error.
func (a *session) test(ctx context.Context, t *test) error {
	if reason := a.modelStopped.Load(); reason != nil {
		t.problem = *reason
		a.ledger.Finished(true)
		return nil
	}
	if a.ledger.Exhausted() {
		t.problem = runner.ErrOutOfBudget.Error()
		return nil
	}
	host := loop.NewHost(loop.HostOptions{Dir: a.Dir, Secret: a.secret, Wire: a.Wire, Admit: a.limiter.Admit})
	defer host.Close()
	resumedSteps := paidSteps(t.instance)
	agent, err := host.Prepare(statedDeadline{ctx, a.deadline(t.job)}, t.definition, nil)
	if err == nil {
		err = a.run(ctx, agent, t)
	}
	switch {
	case err == nil:
		t.instance.State = loop.State{}
		a.ledger.Finished(false)
	case runner.IsInterruption(ctx, err):
		t.problem = err.Error()
	default:
		if t.problem = host.Redact(err.Error()); errors.Is(err, loop.ErrModelStopped) {
			a.modelStopped.Store(&t.problem)
		} else if agent != nil && paidSteps(t.instance) == resumedSteps {
			a.restart(t) // it broke again at the same place, so its own conversation may be the cause
		}
		a.ledger.Finished(true)
	}
	return put(a.ledger.Writer, t.key, t.instance)
}

func paidSteps(instance *loop.Instance) (steps int) {
	for _, step := range instance.Steps {
		if step.Kind == loop.StepModel {
			steps++
		}
	}
	return steps
}

func (a *session) restart(t *test) {
	a.ledger.Lost(runner.KeptCost(t.instance))
	t.instance = &loop.Instance{Goal: loop.Goal{Turns: t.instance.Goal.Turns[:1]}}
}

func (a *session) run(ctx context.Context, agent *loop.Agent, t *test) error {
	options := loop.RunOptions{
		Pause:      a.Stop,
		OnStep:     func(step loop.Step) { a.ledger.Step(step, false) },
		Checkpoint: func(instance *loop.Instance) error { return put(a.ledger.Writer, t.key, instance) },
		Reserve: func(ctx context.Context, worstUSD float64) (func(float64), error) {
			return a.ledger.Reserve(ctx, a.Stop, t.rank, worstUSD)
		},
	}
	err := agent.Run(ctx, t.instance, options)
	if errors.Is(err, loop.ErrCannotResume) {
		a.restart(t)
		err = agent.Run(ctx, t.instance, options)
	}
	// The work is paid for, so an answer in the wrong form gets one chance to be mended.
	if in := t.instance; err == nil && in.Stop == loop.StopContract && len(in.Goal.Turns) == 1 {
		in.Goal.Turns = append(in.Goal.Turns, "That cannot be used: "+in.Detail+". Give your report again, as JSON alone that fits the schema.")
		in.Stop, in.Detail = "", ""
		err = agent.Run(ctx, in, options)
	}
	return err
}

// conclude adds the test to its finding, at today's prices.
func (t *test) conclude() {
	in, model := t.instance, t.definition.Model
	summary := runs.Summarize(&t.definition, in)
	trial := runs.Measure(&t.definition, &summary)
	seen := &Test{
		Model: cmp.Or(model.Name, model.ID), Simulated: model.Provider == "simulated", Stop: in.Stop, Iterations: summary.Iterations,
		InputTokens: trial.InputTokens, OutputTokens: trial.OutputTokens, CostUSD: trial.CostUSD,
		DurationMS: float64(in.Elapsed.Microseconds()) / 1000, Calls: []loop.Call{}, Warnings: in.Warnings,
	}
	for _, step := range in.Steps {
		if step.Call != nil {
			seen.Calls, seen.ToolCalls = append(seen.Calls, *step.Call), seen.ToolCalls+1
			if step.Call.IsError {
				seen.ToolErrors++
			}
		}
	}
	f := t.finding
	switch f.Test = seen; {
	case in.Stop == "":
		seen.Problem = t.problem
	case in.Stop.Short() || !json.Valid([]byte(in.Answer)):
		seen.Problem = cmp.Or(in.Detail, string(in.Stop))
	default:
		if f.TesterSays = json.RawMessage(in.Answer); len(t.missing) > 0 {
			return
		}
		if f.Outcome, f.Cause = Tested, ""; seen.ToolCalls == 0 {
			seen.Warnings = append(seen.Warnings, "the tester called no tool, so its words rest on descriptions alone")
		} else if seen.ToolErrors == seen.ToolCalls {
			seen.Warnings = append(seen.Warnings, "every call that the tester made gave an error")
		}
	}
}
