package trialfile

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// maverikRun is the run.json of github.com/langens-jonathan/maverik.
type maverikRun struct {
	RunID, SuiteID, State string
	TotalCases            int
	Results               list[maverikCase]
}

type maverikCase struct {
	AgentID, QuestionID string
	Version             *int
	Repetition          int
	Passed              bool
	Error               *string
	HitIterationLimit   bool
	ToolNames           []string

	DurationMS, Iterations, ToolCallCount          result.Number
	InputTokens, OutputTokens, PeakContextTokens   result.Number
	CacheReadInputTokens, CacheCreationInputTokens result.Number
	JudgeInputTokens, JudgeOutputTokens            result.Number
	EstCost, EstToolCost                           result.Number
}

func readMaverik(path string) (*trial.Set, error) {
	var run maverikRun
	if err := decodeFile(path, &run); err != nil {
		return nil, err
	}
	if len(run.Results) == 0 {
		return nil, errors.New("there are no trials in it; give MAVERIK's run.json, not its summary")
	}
	c := newCollector(cmp.Or(run.SuiteID, nameOf(path)))
	c.draft.Run = run.RunID
	if len(run.Results) < run.TotalCases {
		c.warn("MAVERIK ran only %d of its %d trials", len(run.Results), run.TotalCases)
	}
	for i, m := range run.Results {
		if _, err := c.add(m.trial(c), 0); err != nil {
			return nil, fmt.Errorf("result %d: %w", i+1, err)
		}
	}
	return c.finish(nil)
}

func (m maverikCase) trial(c *collector) result.Trial {
	t := result.Trial{Variant: m.AgentID, Question: m.QuestionID, Repetition: m.Repetition}
	if m.Version != nil {
		t.Variant = fmt.Sprintf("%s@v%d", m.AgentID, *m.Version)
	}
	if m.Error != nil {
		t.Outcome = result.Error
		t.Error = c.cause(*m.Error)
		return t
	}
	t.Outcome = passIf(m.Passed)
	t.StopReason = loop.StopAnswered
	if m.HitIterationLimit {
		t.StopReason = loop.StopMaxIterations
	}
	t.Measurements = result.Measurements{
		CostUSD: plus(m.EstCost, orZero(m.EstToolCost)), TokenCostUSD: m.EstCost, ToolCostUSD: m.EstToolCost,
		CacheReadTokens: m.CacheReadInputTokens, CacheWriteTokens: m.CacheCreationInputTokens,
		// MAVERIK counts cache reads among its input tokens, but not cache writes.
		InputTokens:  plus(m.InputTokens, orZero(m.CacheCreationInputTokens)),
		OutputTokens: m.OutputTokens, PeakContextTokens: m.PeakContextTokens,
		DurationMS: m.DurationMS, Iterations: m.Iterations, ToolCalls: m.ToolCallCount,
	}
	if !m.JudgeInputTokens.IsKnown() && !m.JudgeOutputTokens.IsKnown() {
		t.JudgeCostUSD = result.Known(0) // a judge's tokens, where there are any, come with no price
	}
	for _, tool := range m.ToolNames {
		t.Tools = countCall(t.Tools, c.intern(tool), false)
	}
	return t
}
