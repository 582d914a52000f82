// Package tracing sends trials to an OpenTelemetry collector, as spans that follow the GenAI conventions.
package tracing

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	conventions = "https://opentelemetry.io/schemas/1.41.0"
	queueSize   = 16384
	// patience is how long Close waits for a collector that has stopped taking spans.
	patience = 3 * time.Second
	// longestClose bounds the wait for one that is only slow.
	longestClose = 30 * time.Second
)

// An Exporter sends spans in the background. A nil one sends nothing.
type Exporter struct {
	provider *sdk.TracerProvider
	tracer   trace.Tracer
	client   *client
	ended    atomic.Int64 // spans that were sampled
	patience time.Duration
}

// FromEnvironment returns nil unless OpenTelemetry's variables ask for traces.
// An error means that they ask for something that cannot be done.
func FromEnvironment(environ []string) (*Exporter, error) {
	env := environmentOf(environ)
	wanted, err := env.wantsTraces()
	var s settings
	if wanted {
		s, err = env.settings()
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nTo run without traces, set OTEL_TRACES_EXPORTER=none", err)
	}
	if !wanted {
		return nil, nil
	}
	var (
		attributes []attribute.KeyValue
		batching   []sdk.BatchSpanProcessorOption
	)
	for key, value := range s.resource {
		attributes = append(attributes, text(valid(key), value))
	}
	if env["OTEL_BSP_MAX_QUEUE_SIZE"] == "" {
		batching = append(batching, sdk.WithMaxQueueSize(queueSize))
	}
	e := &Exporter{client: newClient(s), patience: patience}
	e.provider = sdk.NewTracerProvider(
		sdk.WithBatcher(otlptrace.NewUnstarted(e.client), batching...),
		sdk.WithResource(resource.NewSchemaless(attributes...)),
	)
	e.tracer = e.provider.Tracer("github.com/sweep/sweep", trace.WithSchemaURL(conventions))
	return e, nil
}

// Wrap returns a runner that also traces the jobs of a manifest.
func (e *Exporter) Wrap(r runner.Runner, m *trial.Manifest) runner.Runner {
	if e == nil {
		return r
	}
	return &traced{r, e, m}
}

type traced struct {
	runner.Runner
	exporter *Exporter
	manifest *trial.Manifest
}

func (r *traced) Run(ctx context.Context, job runner.Job, supervisor runner.Supervisor) error {
	t := r.exporter.begin(r.manifest, job, supervisor)
	if !t.span.IsRecording() {
		return r.Runner.Run(ctx, job, supervisor)
	}
	err := r.Runner.Run(ctx, job, t)
	t.finish(ctx, err)
	return err
}

func (e *Exporter) end(span trace.Span, at time.Time) {
	if span.SpanContext().IsSampled() {
		e.ended.Add(1)
	}
	span.End(trace.WithTimestamp(at))
}

// Close sends what is queued, and gives up soon on a collector that takes nothing.
// Its error says how many spans were lost: a warning, never a reason for a run to fail.
func (e *Exporter) Close() error {
	if e == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), longestClose)
	defer cancel()
	go e.cancelWhenStuck(ctx, cancel)
	cause := errors.New("they came faster than the collector took them")
	if e.provider.Shutdown(ctx) != nil {
		cause = errors.New("the collector did not answer in time")
	}
	delivered, failure := e.client.status()
	if ended := e.ended.Load(); delivered < ended {
		return fmt.Errorf("%d of %d spans did not reach %s: %w", ended-delivered, ended, e.client.endpoint.Host,
			cmp.Or(failure, cause))
	}
	return nil
}

func (e *Exporter) cancelWhenStuck(ctx context.Context, cancel func()) {
	defer cancel()
	for {
		before, _ := e.client.status()
		select {
		case <-time.After(e.patience):
		case <-ctx.Done():
			return
		}
		if now, _ := e.client.status(); now == before {
			return
		}
	}
}
