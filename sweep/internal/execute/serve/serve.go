// Package serve offers one agent as an MCP server, whose one tool runs it as a trial would.
package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/budget"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// MaxConcurrency is the most calls that the MCP library carries out at once.
const MaxConcurrency = 100

// trialKey names a call's measurements in its result's _meta.
const trialKey = "sweep/trial"

// Options say what is served.
type Options struct {
	Name        string // of the agent or variant
	Definition  *loop.Definition
	Description string // of the tool; empty for a plain one
	Version     string
	Budget      *float64
	Concurrency int
	Wait        time.Duration
	Log         io.Writer
}

type service struct {
	options  Options
	agent    *loop.Agent
	contract contract
	limit    float64
	budget   *budget.Budget
	log      *log.Logger
	calls    atomic.Int64
	unpriced atomic.Bool // something was spent that the budget could not count
}

// Run answers one client until its input or ctx ends. Calls that are under way are then cancelled.
func Run(ctx context.Context, host *loop.Host, options Options, in io.Reader, out io.Writer) error {
	s := &service{options: options, limit: math.Inf(1), log: log.New(options.Log, "", 0)}
	if options.Budget != nil {
		if why := unkeepable(options.Definition); why != "" {
			return fmt.Errorf("a budget cannot be kept, since %s", why)
		}
		s.limit = *options.Budget
	}
	s.budget = budget.New(s.limit)
	var err error
	if s.agent, err = host.Prepare(ctx, *options.Definition, nil); err != nil {
		return err
	}
	if err := s.agent.ReadyContext(ctx); err != nil {
		return err
	}
	s.contract = newContract(options.Definition)

	tools := server.NewMCPServer(options.Name, options.Version, server.WithToolCapabilities(false))
	tools.AddTool(s.contract.tool(options.Name, options.Description), s.ask)
	stdio := server.NewStdioServer(tools)
	server.WithErrorLogger(s.log)(stdio)
	server.WithWorkerPoolSize(min(options.Concurrency, MaxConcurrency))(stdio)
	err = stdio.Listen(ctx, in, out)
	s.log.Printf("%s. %s", format.Plural(int(s.calls.Load()), "call"), s.balance())
	return err
}

// unkeepable says why an agent's requests have no worst case, or returns "".
func unkeepable(d *loop.Definition) (cause string) {
	for _, one := range trial.ByModel(d) {
		cause = cmp.Or(cause, unkeepableWithModel(one))
	}
	return cause
}

func unkeepableWithModel(d *loop.Definition) string {
	switch {
	case trial.ReportsOwnUsage(d):
		return "the agent says only afterwards what it spent; set metered = true"
	case d.Model.Price == nil:
		return fmt.Sprintf("model %q has no price; give it one", d.Model.Name)
	case d.Price().MissingTier(loop.Usage{}) != "":
		return fmt.Sprintf("model %q has no price for the service tier that the agent asks for", d.Model.Name)
	case d.MaxOutputTokens == loop.Unlimited:
		return "max_output_tokens = null leaves requests with no worst case; set it to a number"
	}
	return ""
}

// ask answers one call. Whatever goes wrong is a result, so that the calling model can read it.
func (s *service) ask(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	goal, err := s.contract.goal(request)
	if err != nil {
		return mcp.NewToolResultError(err.Error()), nil
	}
	number := int(s.calls.Add(1))
	instance := &loop.Instance{Goal: goal}
	err = s.agent.Run(ctx, instance, s.runOptions(ctx, request, number))
	summary := trial.Summarize(s.options.Definition, instance)
	if err != nil && slices.ContainsFunc(instance.Steps, wasLost) {
		summary.Requests = append(summary.Requests, loop.RequestUse{Unknown: true})
	}
	measured := trial.Measure(s.options.Definition, &summary)

	var reply *mcp.CallToolResult
	outcome := string(instance.Stop)
	switch {
	case ctx.Err() != nil:
		outcome = "cancelled"
		reply = mcp.NewToolResultError("The call was cancelled.")
	case errors.Is(err, runner.ErrOutOfBudget):
		outcome = "out of budget"
		reply = mcp.NewToolResultError("What is left of this server's budget cannot cover the call. " + s.balance())
	case err != nil:
		outcome = fmt.Sprintf("error %q", err)
		reply = mcp.NewToolResultError("The agent could not run: " + err.Error())
	case instance.Stop.Short():
		reply = mcp.NewToolResultError(fmt.Sprintf("The agent stopped short (%s). %s", instance.Stop, instance.Detail))
	default:
		reply = s.contract.answer(instance.Answer)
	}
	reply.Meta = mcp.NewMetaFromMap(map[string]any{trialKey: usageOf(measured)})
	s.log.Printf("Call %d: %s, %s. %s", number, outcome, costOf(measured), s.balance())
	return reply, nil
}

// wasLost reports whether a step is a request that gave neither a reply nor a bill.
func wasLost(step loop.Step) bool { return step.Kind == loop.StepFailed && step.CostUSD == nil }

func (s *service) runOptions(ctx context.Context, request mcp.CallToolRequest, number int) loop.RunOptions {
	var steps atomic.Int64
	return loop.RunOptions{
		Wait: s.options.Wait,
		Reserve: func(ctx context.Context, worstUSD float64) (func(float64), error) {
			// A refusal by the budget is final, and one long prompt must not shut out the short ones after it.
			if worstUSD > s.limit-s.budget.Spent() {
				return nil, runner.ErrOutOfBudget
			}
			return s.budget.Reserve(ctx, nil, number, worstUSD)
		},
		OnStep: func(step loop.Step) {
			if step.CostUSD == nil && step.Kind == loop.StepModel {
				s.unpriced.Store(true)
			}
			if meta := request.Params.Meta; meta != nil && meta.ProgressToken != nil {
				notice := mcp.NewProgressNotification(meta.ProgressToken, float64(steps.Add(1)), nil, new(string(step.Kind)))
				_ = server.ServerFromContext(ctx).SendProgressNotificationToClient(ctx, notice) // the call goes on
			}
		},
		OnWait: func(peer string, cause error) {
			if cause != nil {
				s.log.Printf("Call %d: waiting for %s: %q", number, peer, cause)
			}
		},
	}
}

// balance counts a request whose cost is unknown, such as a cancelled one, at its worst case.
func (s *service) balance() string {
	spent := format.USD(s.budget.Spent())
	switch {
	case s.options.Budget != nil:
		return fmt.Sprintf("Charged so far: %s of %s.", spent, format.USD(s.limit))
	case s.unpriced.Load():
		return "The total cost is unknown."
	}
	return fmt.Sprintf("Charged so far: %s.", spent)
}

// usage is what a call consumed, under the names that a trial's record has.
type usage struct {
	StopReason   loop.StopReason `json:"stop_reason,omitempty"`
	CostUSD      result.Number   `json:"cost_usd"`
	InputTokens  result.Number   `json:"input_tokens"`
	OutputTokens result.Number   `json:"output_tokens"`
	Iterations   result.Number   `json:"iterations"`
	ToolCalls    result.Number   `json:"tool_calls"`
	DurationMS   result.Number   `json:"duration_ms"`
}

func usageOf(t result.Trial) usage {
	return usage{
		StopReason: t.StopReason, CostUSD: t.CostUSD, InputTokens: t.InputTokens, OutputTokens: t.OutputTokens,
		Iterations: t.Iterations, ToolCalls: t.ToolCalls, DurationMS: t.DurationMS,
	}
}

func costOf(t result.Trial) string {
	if usd := t.CostUSD.Float(); !math.IsNaN(usd) {
		return format.USD(usd)
	}
	return "cost unknown"
}
