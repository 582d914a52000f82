package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
)

// A JudgeCheck asks a second model.
type JudgeCheck struct {
	Rubric        string      `json:"rubric,omitempty"`
	Reference     string      `json:"reference,omitempty"`
	Model         *loop.Model `json:"model"`           // never nil; shared among checks
	Votes         int         `json:"votes,omitempty"` // 0 is one
	ShowToolCalls bool        `json:"show_tool_calls,omitempty"`

	HideAttachments bool `json:"hide_attachments,omitempty"`

	Temperature     *float64 `json:"temperature,omitempty"`
	ReasoningEffort string   `json:"reasoning_effort,omitempty"`
	MaxOutputTokens int      `json:"max_output_tokens,omitempty"`
	ServiceTier     string   `json:"service_tier,omitempty"`
}

var judgeKind = &Kind{
	Name: "judge",
	Attributes: []*Attribute{
		{Name: "rubric", Type: Text, store: func(c *Check, v Value) { unshared(&c.Judge).Rubric = v.Text }},
		{Name: "reference", Type: Text, store: func(c *Check, v Value) { unshared(&c.Judge).Reference = v.Text }},
		judgeModel,
		{Name: "votes", Type: PositiveCount, store: storeVotes},
		{
			Name: "show_tool_calls", Type: Bool, store: func(c *Check, v Value) {
				unshared(&c.Judge).ShowToolCalls = v.Bool
			},
		},
		{
			Name: "show_attachments", Type: Bool, store: func(c *Check, v Value) {
				unshared(&c.Judge).HideAttachments = !v.Bool
			},
		},
		scale,
		{
			Name: "temperature", Type: Amount, store: func(c *Check, v Value) {
				unshared(&c.Judge).Temperature = v.Number
			},
		},
		{
			Name: "reasoning_effort", Type: Text, store: func(c *Check, v Value) {
				unshared(&c.Judge).ReasoningEffort = v.Text
			},
		},
		{Name: "max_output_tokens", Type: PositiveCount, store: storeOutputCap},
		{Name: "service_tier", Type: Text, store: func(c *Check, v Value) { unshared(&c.Judge).ServiceTier = v.Text }},
	},
	Stage:    ByModel,
	Version:  1,
	validate: validateJudge,
	inputs:   answerOnly, // it is shown calls without their servers' names
	grade: func(ctx context.Context, c Check, subject Subject) (Verdict, error) {
		return ask(ctx, c, subject.Judge, subject.Instance, subject.RunOptions)
	},
}

// judgeModel is the attribute by which a check names the model that it pays.
var judgeModel = &Attribute{
	Name:  "model",
	Type:  Model,
	store: func(c *Check, v Value) { unshared(&c.Judge).Model = v.Model },
}

func storeVotes(c *Check, v Value) {
	if v.Count != nil && *v.Count > 1 {
		unshared(&c.Judge).Votes = *v.Count
	}
}

func storeOutputCap(c *Check, v Value) {
	if v.Count != nil && *v.Count != loop.DefaultMaxOutputTokens {
		unshared(&c.Judge).MaxOutputTokens = *v.Count
	}
}

const maxVotes = 25

// judgeAttempts is how often one vote is asked for before an unreadable reply is an error.
const judgeAttempts = 3

func validateJudge(check Check) error {
	switch c := check.Judge; {
	case c == nil || strings.TrimSpace(c.Rubric) == "" && strings.TrimSpace(c.Reference) == "":
		return errors.New("the judge has nothing to go by; give a rubric or a reference")
	case c.Model == nil:
		return errors.New("the judge has no model; add model = model.NAME")
	case c.Votes < 0 || c.Votes > maxVotes:
		return fmt.Errorf("votes must be from 1 to %d", maxVotes)
	case c.Temperature == nil && c.ReasoningEffort == "" && c.MaxOutputTokens == 0 && c.ServiceTier == "",
		c.Model.Validate() != nil:
		return nil //nolint:nilerr // a model's own faults are reported at its block
	}
	return JudgeDefinition(check).Validate()
}

// ask has a judge vote on an instance. A majority passes it, and its score is
// the mean of the votes. With an error, the verdict holds the requests paid for.
func ask(
	ctx context.Context, c Check, judge *loop.Agent, instance *loop.Instance, options loop.RunOptions,
) (Verdict, error) {
	goal := judgeGoal(c.Judge, instance)
	votes := max(c.Judge.Votes, 1)
	var (
		requests []*loop.Usage
		reasons  []string
		passes   int
		marks    float64
	)
	for i := range votes {
		goal.Draw = (instance.Goal.Draw*maxVotes + i) * judgeAttempts
		cast, err := askOnce(ctx, judge, goal, options, &requests)
		c.Judge.nameTier(requests)
		if err != nil {
			verdict := broken(err)
			verdict.Requests = requests
			return verdict, err
		}
		score, unscaled := c.scoreOf(cast.Mark, cast.passed())
		if unscaled != nil {
			verdict := broken(unscaled)
			verdict.Requests = requests
			return verdict, nil //nolint:nilerr // the judge was asked, and this is what came of it
		}
		if cast.passed() {
			passes++
		}
		marks += score
		if votes > 1 {
			cast.Reasoning = fmt.Sprintf("Vote %d, %s: %s", i+1, cast.Verdict, cast.Reasoning)
		}
		reasons = append(reasons, cast.Reasoning)
	}
	verdict := marked(c, 2*passes > votes, marks/float64(votes), strings.Join(reasons, "\n"))
	verdict.Requests = requests
	return verdict, nil
}

// nameTier gives the tier that was asked for to replies that name none, since a grade is priced by its model alone.
func (j *JudgeCheck) nameTier(requests []*loop.Usage) {
	for i, usage := range requests {
		if usage != nil && usage.ServiceTier == "" && j.ServiceTier != "" {
			requests[i] = new(*usage)
			requests[i].ServiceTier = j.ServiceTier
		}
	}
}

func askOnce(
	ctx context.Context, judge *loop.Agent, goal loop.Goal, options loop.RunOptions, requests *[]*loop.Usage,
) (vote, error) {
	var reply loop.Instance
	for range judgeAttempts {
		reply = loop.Instance{Goal: goal}
		err := judge.Run(ctx, &reply, options)
		for _, step := range reply.Steps {
			if step.Kind == loop.StepModel {
				*requests = append(*requests, step.Usage)
			}
		}
		if err != nil {
			return vote{}, fmt.Errorf("the judge broke: %w", err)
		}
		if cast, ok := readVote(reply.Answer); ok && !reply.Stop.Short() {
			return cast, nil
		}
		goal.Draw++
	}
	if reply.Stop.Short() {
		return vote{}, fmt.Errorf("the judge stopped short (%s) %d times", reply.Stop, judgeAttempts)
	}
	return vote{}, fmt.Errorf("the judge gave no verdict in %d attempts; its last reply was %q", judgeAttempts,
		format.Clip(reply.Answer, 200))
}
