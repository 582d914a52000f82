package loop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/provider"
)

// defaultCommandTimeout ends a command agent that hangs and has no timeout of its own.
const defaultCommandTimeout = time.Hour

// A commandTurn is one call of an agent that runs its own loop. While the call is under way,
// the services that it is offered run beside it, and hold run.mu to touch the instance.
type commandTurn struct {
	*run
	args  []string
	env   map[string]string // a service adds to it, and to input
	input commandInput

	metering *meteredTurn // nil unless the agent is metered

	firstStep int           // where this turn's steps begin
	elapsed   time.Duration // the instance's, before this turn; what services add to it is replaced
	cancel    context.CancelFunc
	halted    error // why a service ended the call, if not at one of the agent's limits

	stopwatch *blame.Stopwatch // the agent's time; a service holds it while it waits for somebody else
	unclaimed []provider.Call  // of the offered tools: see claimOffered
}

// A service is something that an agent is offered for the length of a turn. Its ctx ends with the
// call. Once closed, it records nothing more.
type service func(ctx context.Context) (closeService func(), err error)

func (t *commandTurn) services() []service {
	if t.metering != nil {
		return []service{t.offerTools, t.metering.serve}
	}
	return []service{t.offerTools}
}

func (a *Agent) resolveCommand() (args []string, env map[string]string, err error) {
	secrets := a.host.resolver(a.credentials)
	args, env = secrets.list(a.definition.Command.Args), secrets.table(a.definition.Command.Env)
	_, err = a.resolveService()
	return args, env, cmp.Or(secrets.err, err)
}

// runProgram runs a program to its end, and returns its stdout if it succeeds.
func runProgram(ctx context.Context, args []string, dir string, env map[string]string, stdin []byte) ([]byte, error) {
	output, err := process.Run(ctx, process.Spec{Args: args, Dir: dir, Env: process.Environment(env), Stdin: stdin})
	if err == nil && output.ExitCode != 0 {
		err = fmt.Errorf("%s exited with status %d", args[0], output.ExitCode)
	}
	if tail := strings.TrimSpace(output.StderrTail); err != nil && tail != "" {
		err = fmt.Errorf("%w; its stderr ends:\n%s", err, tail)
	}
	return output.Stdout, err
}

// runCommand has a command agent answer the newest turn.
func (r *run) runCommand(ctx context.Context) error {
	args, env, unresolved := r.resolveCommand()
	if err := cmp.Or(unresolved, r.interrupted(ctx)); err != nil {
		return err
	}
	t := &commandTurn{
		run: r, args: args, env: map[string]string{}, input: r.commandInput(),
		firstStep: len(r.in.Steps), elapsed: r.in.Elapsed,
	}
	maps.Copy(t.env, env)
	settle, err := r.reserve(ctx, 0)
	if err != nil {
		return err
	}
	if r.definition.IsMetered() {
		settle(0) // each request is reserved; this has only shown that there is money left
		return t.runMetered(ctx)
	}
	end := t.attempt(ctx)

	// A program that fails may still have said what it spent.
	report, unreadable := t.parse(end.output)
	spent := report.cost(r.definition.Price())
	defer settle(spent) // after the steps, which say whether that is all
	if end.err = cmp.Or(end.err, unreadable); end.err == nil && t.halted == nil && r.in.Stop == "" {
		r.state.CostUSD += spent
		report.calls = t.withoutOffered(report.calls)
		return r.takeReport(report, end.step)
	}
	return t.fail(ctx, report, end)
}

// A commandEnd is how a call ended.
type commandEnd struct {
	output    []byte
	err       error
	step      Step // has its time
	expired   bool
	suspended bool // this process was, meanwhile
}

// attempt opens the services, makes the call under the timeout, and closes them.
func (t *commandTurn) attempt(ctx context.Context) commandEnd {
	limited, cancel := context.WithCancel(ctx)
	t.cancel = cancel
	end := commandEnd{step: Step{Kind: StepFailed, Started: time.Now()}}
	defer func() { t.in.Elapsed = t.elapsed }()
	t.stopwatch = blame.Start(cmp.Or(t.timeLeft(t.elapsed), defaultCommandTimeout), cancel)
	defer t.stopwatch.Stop()
	opened := t.stopwatch.Hold()
	for _, open := range t.services() {
		closeService, err := open(limited)
		if err != nil {
			t.halt(err)
			return end
		}
		defer closeService()
	}
	defer cancel() // before the services close, since they wait for their work to end

	opened()
	end.output, end.err = t.call(limited)
	if t.metering != nil {
		t.metering.clock.update()
	}
	duration, suspended := t.stopwatch.Stop()
	end.step.Duration = duration
	end.suspended = suspended > 0
	end.expired = errors.Is(end.err, context.Canceled) && ctx.Err() == nil
	return end
}

// call gives the agent its input, and returns its output.
func (t *commandTurn) call(ctx context.Context) ([]byte, error) {
	body, err := t.body()
	if err != nil {
		return nil, err
	}
	if t.definition.Command.isDeployed() {
		return t.post(ctx, body)
	}
	if t.definition.Command.speaksText() {
		maps.Copy(t.env, t.input.variables())
	}
	if t.metering != nil || t.input.MCPURL != "" {
		maps.Copy(t.env, process.LoopbackWithoutProxy(t.env))
	}
	return runProgram(ctx, t.args, t.host.path(t.definition.Command.Dir), t.env, body)
}

func (t *commandTurn) body() ([]byte, error) {
	if t.definition.Command.speaksText() {
		return t.input.text(), nil
	}
	return t.input.line()
}

func (t *commandTurn) parse(output []byte) (commandReport, error) {
	if t.definition.Command.speaksText() {
		return commandReport{answer: strings.ToValidUTF8(strings.TrimSpace(string(output)), "\uFFFD")}, nil
	}
	return parseCommandOutput(output)
}

// halt ends the call for a reason that is not the agent's, such as the budget or a server that has gone.
// Run returns the first such error, whatever the agent goes on to say.
func (t *commandTurn) halt(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.haltLocked(err)
}

func (t *commandTurn) haltLocked(err error) {
	if t.halted == nil && t.in.Stop == "" {
		t.halted = err
	}
	t.cancel()
}

// haltAt ends the call at one of the agent's limits.
func (t *commandTurn) haltAt(reason StopReason, detail string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.halted == nil && t.in.Stop == "" {
		t.stop(reason, detail)
	}
	t.cancel()
}

// fail ends a turn that gave no answer.
func (t *commandTurn) fail(ctx context.Context, report commandReport, end commandEnd) error {
	cause := "it was stopped"
	switch {
	case t.halted != nil:
		cause = t.halted.Error()
	case t.in.Stop != "":
	case end.expired:
		cause = strings.Replace(end.err.Error(), context.Canceled.Error(), "its time ran out", 1)
	default:
		cause = end.err.Error()
	}
	end.step.Text = t.host.Redact(cause)
	switch {
	case neverBegan(end.err):
		t.serviceWait += end.step.Duration
	case t.metering != nil:
		t.metering.recordProgram(end.step)
	default:
		t.recordUsage(report, end.step)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case t.halted != nil:
		return t.halted
	case t.in.Stop != "":
		t.in.Elapsed += end.step.Duration
		return nil
	case end.expired && end.suspended:
		return nil // its connections may have died meanwhile, so it is run again
	case end.expired && t.definition.Timeout > 0:
		t.in.Elapsed = max(t.in.Elapsed+end.step.Duration, time.Duration(t.definition.Timeout))
		if t.metering == nil {
			t.warn("the " + t.definition.Command.noun() + " was cut off by the timeout; whatever it spent is not in the cost")
		}
		t.stopAtLimit()
		return nil
	case end.expired:
		return fmt.Errorf("the agent's %s gave no answer in %v; set a longer timeout if it needs one",
			t.definition.Command.noun(), defaultCommandTimeout)
	}
	return t.host.secrets.Error(fmt.Errorf("the agent's %s failed: %w", t.definition.Command.noun(), end.err))
}

// recordUsage records a step for each request of a report; the last is the one given.
func (r *run) recordUsage(report commandReport, last Step) {
	if len(report.usage) == 0 {
		if r.definition.Model.Price.free() {
			last.CostUSD = new(0.0)
		}
		r.record(last)
	}
	for i := range report.usage {
		step := Step{Kind: last.Kind, Started: last.Started}
		if i == len(report.usage)-1 {
			step = last
		}
		step.Usage = &report.usage[i]
		step.CostUSD = costOf(r.definition.Price(), step.Usage)
		r.record(step)
	}
}

func (r *run) recordReportedCall(call Call) {
	call.Server = r.host.Redact(call.Server)
	call.Tool = r.host.Redact(call.Tool)
	call.Result = r.host.Redact(call.Result)
	call.Arguments = r.host.secrets.JSON(call.Arguments, nil)
	r.record(Step{Kind: StepTool, Call: &call, CostUSD: new(0.0)})
}

func (r *run) takeReport(report commandReport, step Step) error {
	for _, call := range report.calls {
		r.recordReportedCall(call)
	}
	if len(report.usage) > 0 && !slices.ContainsFunc(report.usage, func(u Usage) bool { return u != Usage{} }) {
		r.warn("the command reported that it used no tokens, which makes it free; if it does not know, it should leave usage out")
	}
	step.Kind = StepModel
	return r.takeAnswer(report, step, func(step Step) { r.recordUsage(report, step) })
}

// takeAnswer ends a turn with a program's answer. step has the turn's time.
func (r *run) takeAnswer(report commandReport, step Step, record func(Step)) error {
	step.Text = r.host.Redact(report.answer)
	step.Wait, r.serviceWait = r.serviceWait, 0
	r.state.Posted = false
	r.in.Elapsed += step.Duration
	r.in.Answer = withoutReasoning(step.Text)
	r.in.CallsReported = r.in.CallsReported || report.namesCalls()
	record(step)
	return r.takeReply(&provider.Reply{Message: provider.Message{Role: provider.Assistant, Text: step.Text}})
}
