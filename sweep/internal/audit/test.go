package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/audit/catalogue"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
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
	key        trial.Key
	definition loop.Definition
	goal       loop.Goal // as it is at first
	instance   *loop.Instance
	problem    string // why it is unfinished
}

func (a *session) testAll(ctx context.Context, jobs []*job) error {
	var tests, pending []*test
	for _, j := range jobs {
		if !j.worthTesting() && !a.installsByReadme(j) {
			continue
		}
		t, err := a.newTest(j)
		if err != nil {
			return err
		}
		tests = append(tests, t)
		if t.instance.Stop == "" {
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
	// Each test has a host of its own, so that its server ends with it. This one keeps the model's limits and outages.
	a.limiter = loop.NewHost(loop.HostOptions{})
	defer a.limiter.Close()
	return fanOut(ctx, a, "testing", pending, a.test)
}

func (a *session) newTest(j *job) (*test, error) {
	t := &test{job: j, definition: a.definition(j), problem: "it has not run yet"}
	t.goal = loop.Goal{Turns: []string{a.prompt(j)}}
	t.key = keyOf(a, "test", struct {
		Target trial.Key
		Tester loop.Definition
		Tools  int
		Goal   loop.Goal
		Files  []string `json:",omitempty"`
	}{j.key, essence(t.definition), len(j.finding.Tools), t.goal, a.shellFiles(t.definition)})
	stored, err := a.store.Test(t.key)
	t.instance = cmp.Or(stored, &loop.Instance{Goal: t.goal})
	return t, err
}

func (a *session) bill(pending []*test) Bill {
	model := pending[0].definition.Model
	bill := Bill{
		Targets: len(pending), Model: model.Name, Simulated: model.Provider == "simulated",
		BudgetUSD: result.Known(a.limit),
	}
	if model.Price == nil {
		return bill
	}
	const bytesPerToken = 4
	usd := 0.0
	for _, t := range pending {
		written := len(t.definition.System) + len(t.definition.OutputSchema) + len(t.goal.Turns[0])
		first := catalogue.Total(t.finding.Tools) + written/bytesPerToken
		for turn := range GuessedRequests {
			usage := loop.Usage{Input: first + turn*guessedTurnTokens, Output: guessedOutputTokens / GuessedRequests}
			usd += model.Price.Cost(usage).Total()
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
	host := loop.NewHost(loop.HostOptions{
		Dir: a.Dir, Secret: a.secret, Wire: a.Wire, Admit: a.limiter.Admit, Parent: a.limiter,
	})
	defer host.Close()
	account := &budget.Account{
		Ledger: a.ledger, Checkpoints: a.ledger.Writer.TestCheckpoints(t.key), Rank: t.rank, Pause: a.Stop,
	}
	account.Resume(t.instance)
	// A report in the wrong form gets another turn, which needs the same servers. They end with the host.
	meter := &runner.Meter{Account: account, Role: trial.AgentRole, Wait: a.Wait, KeepServers: true}
	agent, err := host.Prepare(statedDeadline{ctx, a.deadline(t.job)}, t.definition, nil)
	if err == nil {
		err = t.run(ctx, agent, meter)
	}
	switch {
	case err == nil:
		t.instance.State = loop.State{}
		a.ledger.Finished(false)
	case runner.IsInterruption(ctx, err):
		t.problem = err.Error()
	case meter.Stopped(ctx, err):
		return err
	default:
		t.problem = host.Redact(err.Error())
		if errors.Is(err, loop.ErrModelStopped) {
			a.modelStopped.Store(&t.problem)
		} else if agent != nil && account.Stuck(t.instance) {
			runner.Restart(account, t.instance, t.goal)
		}
		a.ledger.Finished(true)
	}
	return account.Checkpoint(t.instance)
}

func (t *test) run(ctx context.Context, agent *loop.Agent, meter *runner.Meter) error {
	in := t.instance
	err := meter.Run(ctx, agent, in, t.goal, nil)
	if err != nil || in.Stop != loop.StopContract || len(in.Goal.Turns) > 1 {
		return err
	}
	// The work is paid for, so an answer in the wrong form gets one chance to be fixed.
	again := "That cannot be used: " + in.Detail + ". Give your report again, as JSON alone that fits the schema."
	in.Goal.Turns = append(in.Goal.Turns, again)
	in.Stop, in.Detail = "", ""
	return agent.Run(ctx, in, meter.Options())
}

// conclude adds the test to its finding, at today's prices.
func (t *test) conclude() {
	in, model := t.instance, t.definition.Model
	summary := trial.Summarize(&t.definition, in)
	trial := trial.Measure(&t.definition, &summary)
	seen := &Test{
		Model: cmp.Or(model.Name, model.ID), Simulated: model.Provider == "simulated", Stop: in.Stop,
		Iterations:  summary.Iterations,
		InputTokens: trial.InputTokens, OutputTokens: trial.OutputTokens, CostUSD: trial.CostUSD,
		DurationMS: float64(in.Elapsed.Microseconds()) / 1000, Calls: []loop.Call{}, Warnings: in.Warnings,
	}
	for _, step := range in.Steps {
		if step.Call != nil {
			seen.Calls = append(seen.Calls, *step.Call)
			seen.ToolCalls++
			if step.Call.IsError {
				seen.ToolErrors++
			}
		}
	}
	f := t.finding
	f.Test = seen
	switch {
	case in.Stop == "":
		seen.Problem = t.problem
	case in.Stop.Short() || !json.Valid([]byte(in.Answer)):
		seen.Problem = cmp.Or(in.Detail, string(in.Stop))
	default:
		f.TesterSays = json.RawMessage(in.Answer)
		if len(t.missing) > 0 || f.Outcome == Failed {
			return
		}
		f.Outcome = Tested
		f.Cause = ""
		if seen.ToolCalls == 0 {
			seen.Warnings = append(seen.Warnings, "the tester called no tool, so its words rest on descriptions alone")
		} else if seen.ToolErrors == seen.ToolCalls {
			seen.Warnings = append(seen.Warnings, "every call that the tester made gave an error")
		}
	}
}
