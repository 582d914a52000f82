package tracing

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A trialSpans is the supervisor of one job, which makes spans of what it passes on.
type trialSpans struct {
	runner.Supervisor
	exporter   *Exporter
	definition *loop.Definition
	checks     []check.Check
	identity   []attribute.KeyValue
	span       trace.Span

	mu       sync.Mutex
	answered time.Time  // zero until the agent has ended
	graded   []bool     // by check
	judge    trace.Span // of the judge at work, if any
	judging  loop.Definition
	user     trace.Span       // of the simulated user, once it has spoken
	player   *loop.Definition // who plays that
}

func (e *Exporter) begin(m *trial.Manifest, job runner.Job, supervisor runner.Supervisor) *trialSpans {
	variant := &m.Variants[job.Variant]
	t := &trialSpans{
		Supervisor: supervisor, exporter: e, definition: &variant.Definition, checks: job.Checks, graded: make([]bool,
			len(job.Checks)),
		identity: []attribute.KeyValue{
			text("sweep.experiment", m.Experiment), text("sweep.variant", variant.Name),
			text("sweep.question", job.Question), attribute.Int("sweep.repetition", job.Repetition),
		},
	}
	if user := job.Instance.Goal.User; user != nil {
		t.player = new(user.Definition())
	}
	name := "grade " + variant.Name
	attributes := slices.Clone(t.identity)
	for axis, label := range m.AxesOf(job.Variant) {
		attributes = append(attributes, text("sweep.axis."+axis, label))
	}
	if !job.Stored {
		name = "invoke_agent " + variant.Name
		attributes = append(attributes, agentAttributes(variant.Name, t.definition)...)
		if len(job.Instance.Steps) > 0 {
			attributes = append(attributes, attribute.Bool("sweep.resumed", true))
		}
	}
	_, t.span = e.tracer.Start(context.Background(), valid(name), trace.WithAttributes(attributes...))
	return t
}

func (t *trialSpans) Step(step loop.Step, role trial.Role) {
	t.Supervisor.Step(step, role)
	t.mu.Lock()
	defer t.mu.Unlock()
	parent, definition := t.span, t.definition
	if role == trial.JudgeRole {
		parent = t.judgeSpan(step)
		definition = &t.judging
	}
	if role == trial.UserRole && t.player != nil {
		parent = t.userSpan(step)
		definition = t.player
	}
	switch {
	case step.Call != nil:
		t.toolSpan(parent, step)
	case step.Kind == loop.StepUser, step.Kind == loop.StepProgram: // none of these is a request
	case step.Kind == loop.StepFailed && step.Started.IsZero():
	default:
		t.chatSpan(parent, definition.ForModel(step.ModelKey), step, role)
	}
}

// judgeSpan opens a trace of the judge's own, so that no viewer adds its tokens and time to the agent's.
func (t *trialSpans) judgeSpan(first loop.Step) trace.Span {
	if t.judge != nil {
		return t.judge
	}
	attributes := append(slices.Clone(t.identity), roleAttribute(trial.JudgeRole))
	for i, c := range t.checks { // judges are asked in order
		if c.Stage() == check.ByModel && !t.graded[i] {
			t.judging = check.JudgeDefinition(c)
			attributes = append(attributes, text("gen_ai.evaluation.name", c.Label()))
			break
		}
	}
	_, t.judge = t.exporter.tracer.Start(context.Background(), "invoke_agent judge", trace.WithTimestamp(startOf(first)),
		trace.WithLinks(trace.Link{SpanContext: t.span.SpanContext()}),
		trace.WithAttributes(append(attributes, agentAttributes("judge", &t.judging)...)...))
	return t.judge
}

// roleAttribute marks a span whose tokens and cost are not the agent's.
func roleAttribute(role trial.Role) attribute.KeyValue {
	return attribute.Bool("sweep."+role.String(), true)
}

// startOf dates a step that was not timed, as a command agent's tool call, by when it was heard of.
func startOf(step loop.Step) time.Time {
	if step.Started.IsZero() {
		return time.Now().Add(-step.Duration)
	}
	return step.Started
}

func (t *trialSpans) chatSpan(parent trace.Span, definition *loop.Definition, step loop.Step, role trial.Role) {
	attributes := append(requestAttributes(definition), usageAttributes(step.Usage)...)
	if step.Model != "" {
		attributes = append(attributes, text("gen_ai.response.model", step.Model))
	}
	if role != trial.AgentRole {
		attributes = append(attributes, roleAttribute(role))
	}
	if step.Kind == loop.StepSummary {
		attributes = append(attributes, attribute.Bool("sweep.summary", true))
	}
	if t.exporter.client.content && step.Kind != loop.StepFailed {
		attributes = append(attributes, outputMessages(step.Text, step.Reasoning, "unknown"))
	}
	name := "chat"
	if definition.Model.ID != "" {
		name += " " + definition.Model.ID
	}
	span, end := t.child(parent, name, trace.SpanKindClient, step, attributes)
	if step.Kind == loop.StepFailed {
		t.fail(span, "request_failed", step.Text)
	}
	t.exporter.end(span, end)
}

func (t *trialSpans) toolSpan(parent trace.Span, step loop.Step) {
	call := step.Call
	attributes := []attribute.KeyValue{
		text("gen_ai.operation.name", "execute_tool"), text("gen_ai.tool.name", call.Tool),
		text("gen_ai.tool.type", "function"), attribute.Int("sweep.attempts", call.Attempts),
	}
	if call.Server != "" {
		attributes = append(attributes, text("sweep.server", call.Server))
	}
	if t.exporter.client.content {
		attributes = append(attributes, text("gen_ai.tool.call.arguments", string(call.Arguments)),
			text("gen_ai.tool.call.result", call.Result))
	}
	span, end := t.child(parent, "execute_tool "+call.Tool, trace.SpanKindInternal, step, attributes)
	if call.IsError {
		t.fail(span, "tool_error", call.Result)
	}
	t.exporter.end(span, end)
}

func (t *trialSpans) child(
	parent trace.Span, name string, kind trace.SpanKind, step loop.Step, attributes []attribute.KeyValue,
) (_ trace.Span, end time.Time) {
	if step.CostUSD != nil {
		attributes = append(attributes, attribute.Float64("sweep.cost_usd", *step.CostUSD))
	}
	if step.Wait > 0 {
		attributes = append(attributes, attribute.Float64("sweep.wait_ms", step.Wait.Seconds()*1000))
	}
	start := startOf(step)
	_, span := t.exporter.tracer.Start(trace.ContextWithSpan(context.Background(), parent), valid(name),
		trace.WithSpanKind(kind), trace.WithTimestamp(start), trace.WithAttributes(attributes...))
	return span, start.Add(step.Duration)
}

// fail treats a cause as content, since providers and tools quote what they were sent.
func (t *trialSpans) fail(span trace.Span, kind, cause string) {
	if !t.exporter.client.content {
		cause = ""
	}
	span.SetAttributes(text("error.type", kind))
	span.SetStatus(codes.Error, valid(cause))
}

func (t *trialSpans) Save(outcome runner.Outcome) error {
	t.note(outcome)
	return t.Supervisor.Save(outcome)
}

func (t *trialSpans) note(outcome runner.Outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if in := outcome.Instance; in != nil {
		t.answered = time.Now()
		if in.Stop != "" {
			t.span.SetAttributes(text("sweep.stop_reason", string(in.Stop)))
		}
		if t.exporter.client.content {
			t.span.SetAttributes(conversation(t.definition, in)...)
		}
	}
	if outcome.Error != "" {
		t.fail(t.span, "trial_error", outcome.Error)
	}
	for _, grade := range outcome.Grades {
		t.noteGrade(grade)
	}
}

func (t *trialSpans) noteGrade(grade runner.Grade) {
	c := t.checks[grade.Check]
	t.graded[grade.Check] = true
	attributes := []attribute.KeyValue{text("gen_ai.evaluation.name", c.Label())}
	if grade.Outcome == result.Error {
		attributes = append(attributes, text("error.type", "check_error"))
	} else {
		attributes = append(attributes,
			text("gen_ai.evaluation.score.label", string(grade.Outcome)), attribute.Float64("gen_ai.evaluation.score.value",
				grade.Score))
	}
	if t.exporter.client.content && grade.Reason != "" {
		attributes = append(attributes, text("gen_ai.evaluation.explanation", grade.Reason))
	}
	t.span.AddEvent("gen_ai.evaluation.result", trace.WithTimestamp(cmp.Or(t.answered, time.Now())),
		trace.WithAttributes(attributes...))
	if c.Stage() == check.ByModel && t.judge != nil {
		if grade.Outcome == result.Error {
			t.fail(t.judge, "check_error", grade.Reason)
		}
		t.exporter.end(t.judge, time.Now())
		t.judge = nil
	}
}

// finish ends the trial's span where the agent ended, before any judge.
func (t *trialSpans) finish(ctx context.Context, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.judge != nil {
		t.exporter.end(t.judge, time.Now())
	}
	if t.user != nil {
		t.exporter.end(t.user, cmp.Or(t.answered, time.Now()))
	}
	switch {
	case err == nil:
	case runner.IsInterruption(ctx, err):
		t.span.SetAttributes(attribute.Bool("sweep.interrupted", true))
	default:
		t.fail(t.span, "_OTHER", err.Error())
	}
	t.exporter.end(t.span, cmp.Or(t.answered, time.Now()))
}
