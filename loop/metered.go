package loop

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/gateway"
	"github.com/sweep/sweep/loop/internal/provider"
)

// drainTime is how long a reply is waited for once its program has ended, since only the reply says what it cost.
const drainTime = 30 * time.Second

const unmeteredWarning = "no request came through the gateway, so the cost is unknown and no budget held it; " +
	"the program must use the address and key that it is given, in its environment or its input"

// A meteredModel answers some of a metered program's requests.
type meteredModel struct {
	key    string // in the definition's Models, or "" for its Model
	agent  *Agent // as if the loop were to ask this model: its endpoint, price and probe
	target *gateway.Target
}

// modelKeys lists "", for the definition's own model, and the keys of its Models.
func (d *Definition) modelKeys() []string {
	if d.Command == nil {
		return []string{""}
	}
	return append([]string{""}, slices.Sorted(maps.Keys(d.Command.Models))...)
}

// ForModel returns the definition that prices a request with this [Step.ModelKey]: a copy of d whose Model is
// that entry of [Command.Models]. For any other key it returns d.
func (d *Definition) ForModel(key string) *Definition {
	if key == "" || d.Command == nil {
		return d
	}
	model, listed := d.Command.Models[key]
	if !listed {
		return d
	}
	other := *d
	other.Model = model
	return &other
}

func (a *Agent) prepareMetered() error {
	if !a.definition.IsMetered() {
		return nil
	}
	a.models = map[string]*meteredModel{}
	for _, key := range a.definition.modelKeys() {
		own := &Agent{host: a.host, definition: *a.definition.ForModel(key), upgrade: new(atomic.Pointer[Price])}
		d := &own.definition
		if d.Model.Provider != providerSimulated {
			own.endpoint, own.unready = a.host.endpoint(d.Model)
			a.unready = cmp.Or(a.unready, own.unready)
		}
		settings := own.resolvedSettings(d)
		own.probe = sync.OnceValue(func() requestKind { return own.newProbe(settings.BaseURL) })
		options := gateway.TargetOptions{Spec: providerNamed(d.Model.Provider), Settings: settings}
		options.Settings.System = "" // it may differ from goal to goal
		if d.MaxOutputTokens == 0 {
			options.Settings.MaxOutputTokens = 0
			options.DefaultCap = DefaultMaxOutputTokens
		}
		target, err := gateway.NewTarget(options)
		if err != nil {
			return a.host.secrets.Error(settingErrors(err))
		}
		a.models[key] = &meteredModel{key: key, agent: own, target: target}
	}
	return nil
}

// A meteredTurn is the gateway's part of a [commandTurn]. All that changes in it is guarded by run.mu.
type meteredTurn struct {
	*commandTurn
	prompt gateway.Prompt
	turns  gateway.Turns
	clock  requestClock

	// paid is the context of requests that have been sent. It outlasts the program.
	paid   context.Context
	cutOff context.CancelFunc
	paused context.Context

	awaited   []provider.Call // those that models have asked for, until a request carries their results
	lastReply time.Time
	finish    provider.Reply // how the latest reply ended
	// unanswered is why a request failed through no fault of the program's, until a later one is answered.
	unanswered   error
	unansweredAt time.Time
}

// runMetered has a metered program answer the newest turn.
func (t *commandTurn) runMetered(ctx context.Context) error {
	m := &meteredTurn{commandTurn: t}
	d := &t.definition
	m.prompt = gateway.Prompt{System: d.System, Instructions: slices.Concat(systemTexts(d.History), d.Instructions)}
	if !d.Command.speaksText() {
		m.prompt.Given = t.input.System
	}
	m.paid, m.cutOff = context.WithCancel(ctx)
	defer m.cutOff()
	t.metering = m
	// A program cannot be resumed, so a pause lets it finish, unless it would have to wait.
	t.finishing = true
	defer func() { t.finishing = false }()

	end := t.attempt(ctx)
	m.recordAwaited()
	report, unreadable := t.parse(end.output)
	report.usage = nil
	end.err = cmp.Or(end.err, unreadable)
	switch {
	case t.halted != nil || t.in.Stop != "" || ctx.Err() != nil:
	case m.unanswered != nil:
		t.halted = fmt.Errorf("the agent ended after a request had failed: %w", m.unanswered)
	case end.err == nil:
		m.recordReported(report.calls)
		return t.takeAnswer(report, end.step, m.recordProgram)
	case !end.expired && m.finish.Finish != provider.Done && m.finish.Finish != provider.Paused:
		// The model's doing, which is the agent's failure and no error.
		if err := t.takeReply(&m.finish); err != nil {
			return err
		}
	}
	return t.fail(ctx, report, end)
}

// serve is the service that gives the program its gateway.
func (m *meteredTurn) serve(ctx context.Context) (closeService func(), err error) {
	m.clock.stopwatch = m.stopwatch
	paused, pause := context.WithCancel(m.paid)
	m.paused = paused
	go func() {
		select {
		case <-m.options.Pause:
			pause()
		case <-ctx.Done():
		}
	}()
	names := m.definition.modelKeys()
	names[0] = m.definition.Model.ID
	server, err := gateway.Start(ctx, gateway.Options{Serve: m.serveRequest, Refused: m.warnAside, Models: names})
	if err != nil {
		return nil, fmt.Errorf("the gateway could not be started: %w", err)
	}
	maps.Copy(m.env, server.Variables())
	m.input.BaseURL = server.BaseURL(m.definition.Model.Provider)
	m.input.APIKey = server.Key
	if m.input.Provider == providerSimulated {
		m.input.Provider = "openai" // the format that it must be asked in
	}
	return func() {
		grace := drainTime
		if spent, _ := m.stopwatch.Read(); m.timeLeft(m.elapsed+spent) == 1 {
			grace = 0
		}
		defer time.AfterFunc(grace, m.cutOff).Stop()
		server.Close()
	}, nil
}

// warnAside is warn for a caller that does not hold run.mu. What a program sends has no bound, so the warnings have.
func (m *meteredTurn) warnAside(warning string) {
	const mostWarnings = 20
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.in.Warnings) < mostWarnings {
		m.warn(m.host.Redact(warning))
	}
}

// recordProgram ends the turn's steps with the program's own. It takes a step that has the whole turn's time.
func (m *meteredTurn) recordProgram(step Step) {
	var others spans
	for _, other := range m.in.Steps[m.firstStep:] {
		timedOut := other.Kind == StepFailed && other.CostUSD == nil && m.in.Stop == StopTimeout
		if isMeteredReply(other) || other.Kind == StepTool || timedOut {
			others = append(others, new(spanOf(other.Started, other.Duration)))
		}
	}
	step.Kind = StepProgram
	step.Duration = max(step.Duration-others.covered(time.Now()), 0)
	m.withdrawWarning(unmeteredWarning)
	isRequest := func(s Step) bool { return isMeteredReply(s) || s.Kind == StepFailed && !s.ByUser }
	if slices.ContainsFunc(m.in.Steps, isRequest) || m.halted != nil {
		step.CostUSD = new(0.0)
	} else {
		m.warn(unmeteredWarning)
	}
	m.record(step)
}

// checkUnbegun refuses to run a metered program on a turn that an earlier run of it has made requests for.
// Those are of no use to this one, and must not count as its own.
func (r *run) checkUnbegun() error {
	if !r.definition.IsMetered() || r.state.Answered {
		return nil
	}
	begun, cause := r.state.Iterations > 0, ""
	for _, step := range slices.Backward(r.in.Steps) {
		if step.Kind == StepUser {
			break
		}
		if step.Kind == StepProgram {
			cause = cmp.Or(cause, step.Text)
		}
		begun = begun || isMeteredReply(step)
	}
	if !begun {
		return nil
	}
	return fmt.Errorf("%w: its program had made requests, and did not answer: %s",
		ErrCannotResume, cmp.Or(cause, "it was stopped"))
}

func isMeteredReply(step Step) bool { return step.Kind == StepModel || step.Kind == StepEmbedding }
