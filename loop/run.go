// Package loop runs agents: a model, the tools of MCP servers, and the limits around them.
//
// A [Definition] says what an agent is, and an [Instance] is one agent at work
// on one goal. Both are plain data. A [Host] prepares a definition into an
// [Agent], whose Run method carries an instance to its end, or to a point from
// which another process can.
package loop

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sweep/sweep/loop/internal/provider"
)

// RunOptions let a caller watch, pay for and interrupt a run. All are optional.
// A parallel loop calls them from several goroutines, but only Reserve and OnWait overlap with themselves.
type RunOptions struct {
	// Reserve is called before each attempt at a request and each priced tool
	// call, with the most that it can cost: +Inf if the model has no price or no
	// cap on its output. settle is then told the cost: 0 if nothing was billed or
	// there is no price, and the reservation (if finite) where the cost is unknown.
	// Run returns Reserve's error unchanged. Time spent in Reserve is not the agent's.
	// A command agent that is not metered reserves 0 and settles what it reports.
	Reserve func(ctx context.Context, worstUSD float64) (settle func(spentUSD float64), err error)
	// OnStep sees each step as it joins the transcript. It also sees each probe
	// of a model that seems to be away, as a [StepFailed] that joins none.
	OnStep func(Step)
	// Checkpoint is called whenever an unfinished instance holds paid work that
	// it did not hold before. The instance does not change during the call.
	// A [Journal] gives just what is new.
	Checkpoint func(*Instance) error
	// Pause, once closed, lets what is in flight finish; Run then returns
	// [ErrPaused]. A remote task is left running.
	Pause <-chan struct{}
	// Wait is how long to wait for a model or server that has answered this host, and has gone away.
	// With 0, only a blip of a few seconds is ridden out.
	Wait time.Duration
	// OnWait is told when the run begins to wait for one, such as `model "small"`, and why.
	// It is told again, with a nil cause, before the run goes on.
	OnWait func(peer string, cause error)
	// Approve answers approval requests in place of [Goal.Approve].
	Approve func(Call) bool
	// Input answers servers' input requests in place of [Goal.Inputs], or declines them.
	Input func(InputRequest) (values map[string]json.RawMessage, accept bool)
	// BeforeCleanup is called once Stop is set, while the copies of isolated
	// servers' folders still exist. It gets the folder of each server that has a Workdir, by name.
	BeforeCleanup func(workdirs map[string]string)
	// KeepServers leaves the instance's isolated servers running for its next
	// Run on this host, as a chat needs. They end with the host, or with a Run without it.
	KeepServers bool
}

// An InputRequest is a server asking the user for something.
type InputRequest struct {
	Server  string
	Message string
	Schema  json.RawMessage // of the values, by field name
}

// A run is one call of [Agent.Run].
type run struct {
	*Agent
	in      *Instance
	state   *state
	options RunOptions
	private []*connection // the isolated servers, in the order of the definition
	// finishing is set while a pause does not stop new work, since what is under way could not be resumed.
	finishing bool

	user      *Agent // who plays the goal's User
	playsUser bool   // Agent is that one, for one request

	serviceWait time.Duration // for a deployed agent's service, and in no step yet

	mu       sync.Mutex    // guards the instance while tools run
	restarts map[int]int64 // of each server that has been called, as of the latest call
	asking   sync.Mutex    // one question to a person at a time
	changing sync.Mutex    // one call of a fixture with a state at a time
}

// Run carries an instance on until its Stop is set, and then returns nil.
// After an error the instance is consistent, and can be run again here or, by
// way of JSON, in another process. An answered instance goes on if its goal has gained a turn.
func (a *Agent) Run(ctx context.Context, in *Instance, options RunOptions) error {
	if in.Stop != "" && !in.hasNewTurn() {
		return nil
	}
	if err := cmp.Or(a.unready, a.definition.CheckGoal(in.Goal), a.checkPrincipal(&in.Goal)); err != nil {
		return err
	}
	own, err := a.readyFor(&in.Goal)
	if err != nil {
		return err
	}
	r := &run{Agent: own, in: in, options: options}
	if err := r.begin(); err != nil {
		return err
	}
	if err := r.prepareUser(ctx); err != nil {
		return err
	}
	if err := r.startServers(ctx); err != nil {
		return err
	}
	defer r.stopServers()
	for in.Stop = ""; in.Stop == ""; {
		if err := r.advance(ctx); err != nil {
			return err
		}
	}
	r.warnOfChangedTools(ctx)
	if options.BeforeCleanup != nil {
		options.BeforeCleanup(r.workdirs())
	}
	return nil
}

func (in *Instance) hasNewTurn() bool {
	return in.Stop == StopAnswered && in.State.state != nil && in.State.state.Asked < len(in.Goal.Turns)
}

func (r *run) begin() error {
	if r.in.State.IsZero() {
		if len(r.in.Steps) > 0 {
			return fmt.Errorf("%w: it has steps but no state", ErrCannotResume)
		}
		r.in.State.state = &state{Model: r.modelID, Answered: true}
		r.in.State.state.History.Messages = make([]provider.Message, 0, 2)
		r.in.Steps = make([]Step, 0, 2)
		r.recordHistory()
		r.in.FixtureState = r.definition.startingState(&r.in.Goal)
	}
	r.state = r.in.State.state
	if r.state.Model != r.modelID {
		// One model's signatures and token counts mean nothing to another.
		r.state.History = r.state.History.Unsigned()
		r.state.Model = r.modelID
		r.state.Last = request{}
	}
	return nil
}

// advance does the next thing that the state calls for.
func (r *run) advance(ctx context.Context) error {
	s := r.state
	switch {
	case len(s.Calls) > 0:
		return r.callTools(ctx)
	case s.Unreviewed:
		return r.review()
	case s.Answered && r.onLastTurn():
		r.endConversation()
	case s.Answered && s.Asked >= len(r.in.Goal.Turns):
		return r.hearUser(ctx)
	case r.checkUnbegun() != nil:
		return r.checkUnbegun()
	case r.stopAtLimit():
	case s.Answered:
		r.ask(r.in.Goal.Turns[s.Asked])
	case r.stopAtIterations():
	case r.definition.Command.isDeployed():
		return r.askService(ctx)
	case r.definition.Command != nil:
		return r.runCommand(ctx)
	default:
		return r.iterate(ctx)
	}
	return nil
}

func (r *run) ask(message string) {
	s := r.state
	text := r.definition.question(&r.in.Goal, message, s.Asked)
	step := Step{Kind: StepUser, Text: r.host.Redact(text)}
	if answerBefore(r.in.Steps, nil) != r.in.Answer {
		step.Follows = new(r.in.Answer)
	}
	s.add(provider.Message{Role: provider.User, Text: text})
	s.Asked++
	s.Iterations = 0
	s.Answered = false
	r.in.Answer = ""
	r.record(step)
	r.noteTurnStart()
}

// review ends an iteration that did not give the final answer.
func (r *run) review() error {
	if r.stopWhen != nil {
		holds, err := r.stopWhen.Holds(&r.definition, r.in)
		if errors.Is(err, ErrAnswerBreaksExpr) {
			r.warn("stop_when could not be worked out from some replies, and was taken as false for those")
		} else if err != nil {
			return r.host.secrets.Error(fmt.Errorf("stop_when: %w", err))
		}
		if holds {
			r.in.Detail = "stop_when holds: " + r.definition.StopWhen
			r.finish(StopWhen)
		}
	}
	r.state.Unreviewed = false
	return nil
}

// finish ends the instance with its answer, if that keeps the contract.
func (r *run) finish(reason StopReason) {
	r.in.Stop = reason
	if r.contract != nil {
		var problem string
		if r.in.Answer, problem = checkAnswer(r.contract, r.in.Answer); problem != "" {
			r.stop(StopContract, problem)
		}
	}
}

func (r *run) stop(reason StopReason, detail string) { r.in.Stop, r.in.Detail = reason, detail }

// limitReached returns the limit that rules out more work, or "". [run.stopsBefore] must know where it is asked.
func (r *run) limitReached() (reason StopReason, detail string) {
	d, s := &r.definition, r.state
	// Sums of decimal prices fall a hair short of the limit that they reach.
	const rounding = 1e-12
	switch {
	case d.Timeout > 0 && r.in.Elapsed >= time.Duration(d.Timeout):
		return StopTimeout, fmt.Sprintf("no answer within %v", time.Duration(d.Timeout))
	case d.MaxTotalTokens > 0 && s.Tokens >= d.MaxTotalTokens:
		return StopMaxTotalTokens, fmt.Sprintf("%d tokens used, of %d allowed", s.Tokens, d.MaxTotalTokens)
	case d.MaxCost > 0 && s.CostUSD >= d.MaxCost*(1-rounding):
		return StopMaxCost, fmt.Sprintf("$%.6g spent, of $%g allowed", s.CostUSD, d.MaxCost)
	}
	return "", ""
}

func (r *run) stopAtLimit() bool {
	reason, detail := r.limitReached()
	if reason != "" {
		r.stop(reason, detail)
	}
	return reason != ""
}

func (r *run) stopAtIterations() bool {
	reached := r.state.Iterations >= r.definition.iterationLimit()
	if reached {
		r.stop(StopMaxIterations, fmt.Sprintf("no answer after %d iterations", r.state.Iterations))
	}
	return reached
}

// timeLeft returns what remains of the timeout after spent, or 0 if there is no timeout.
func (r *run) timeLeft(spent time.Duration) time.Duration {
	if r.definition.Timeout == 0 {
		return 0
	}
	return max(time.Duration(r.definition.Timeout)-spent, 1)
}

// interrupted returns the reason not to start anything new, if there is one.
func (r *run) interrupted(ctx context.Context) error {
	if err := ctx.Err(); err != nil || r.finishing {
		return err
	}
	select {
	case <-r.options.Pause:
		return ErrPaused
	default:
		return nil
	}
}

func settleNothing(float64) {}

func (r *run) reserve(ctx context.Context, worstUSD float64) (settle func(float64), err error) {
	if r.options.Reserve != nil {
		settle, err = r.options.Reserve(ctx, worstUSD)
	}
	if settle == nil {
		settle = settleNothing
	}
	return settle, err
}

func (r *run) record(step Step) {
	step.separateReasoning()
	r.in.Steps = append(r.in.Steps, step)
	if r.options.OnStep != nil {
		r.options.OnStep(step)
	}
}

func (r *run) checkpoint() error {
	if r.options.Checkpoint == nil || r.in.Stop != "" {
		return nil
	}
	return r.options.Checkpoint(r.in)
}

func (r *run) warn(warning string) {
	if !slices.Contains(r.in.Warnings, warning) {
		r.in.Warnings = append(r.in.Warnings, warning)
	}
}

// withdrawWarning is for one that a later turn has shown to be untrue.
func (r *run) withdrawWarning(warning string) {
	r.in.Warnings = slices.DeleteFunc(slices.Clone(r.in.Warnings), func(w string) bool { return w == warning })
}
