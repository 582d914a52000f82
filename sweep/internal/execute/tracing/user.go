package tracing

import (
	"context"
	"slices"

	"go.opentelemetry.io/otel/trace"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// userSpan opens a trace of the simulated user's own, so that no viewer adds its tokens to the agent's.
func (t *trialSpans) userSpan(first loop.Step) trace.Span {
	if t.user == nil {
		attributes := append(slices.Clone(t.identity), roleAttribute(trial.UserRole))
		_, t.user = t.exporter.tracer.Start(context.Background(), "invoke_agent user",
			trace.WithTimestamp(startOf(first)),
			trace.WithLinks(trace.Link{SpanContext: t.span.SpanContext()}),
			trace.WithAttributes(append(attributes, agentAttributes("user", t.player)...)...))
	}
	return t.user
}
