package main

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// A traceCollector takes OTLP over HTTP, from those who send its key.
type traceCollector struct {
	mu      sync.Mutex
	spans   map[string][]*tracepb.Span // by name
	service string
	raw     strings.Builder
}

func collectTraces(p *project) *traceCollector {
	c := &traceCollector{spans: map[string][]*tracepb.Span{}}
	listener := httptest.NewServer(c)
	p.t.Cleanup(listener.Close)
	p.env = append(p.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+listener.URL, "OTEL_EXPORTER_OTLP_HEADERS=Authorization=Bearer%20dummy")
	return c
}

func (c *traceCollector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var sent tracepb.TracesData
	body, _ := io.ReadAll(r.Body)
	if r.URL.Path != "/v1/traces" || r.Header.Get("Authorization") != "Bearer dummy" ||
		r.Header.Get("Content-Type") != "application/x-protobuf" || proto.Unmarshal(body, &sent) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.raw.Write(body)
	for _, resource := range sent.ResourceSpans {
		c.service = attributeOf(resource.Resource.Attributes, "service.name")
		for _, span := range resource.ScopeSpans[0].Spans {
			c.spans[span.Name] = append(c.spans[span.Name], span)
		}
	}
}

// named returns so many spans, after checking attributes of the last, given as key=value.
func (c *traceCollector) named(t *testing.T, name string, count int, attributes ...string) []*tracepb.Span {
	t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	spans := c.spans[name]
	if len(spans) != count {
		t.Fatalf("%d spans are named %q, want %d; all: %v", len(spans), name, count, c.spans)
	}
	for _, attribute := range attributes {
		key, want, _ := strings.Cut(attribute, "=")
		equal(t, name+": "+key, attributeOf(spans[count-1].Attributes, key), want)
	}
	return spans
}

func attributeOf(attributes []*commonpb.KeyValue, key string) string {
	for _, attribute := range attributes {
		if attribute.Key != key {
			continue
		}
		switch value := attribute.Value.Value.(type) {
		case *commonpb.AnyValue_IntValue:
			return fmt.Sprint(value.IntValue)
		case *commonpb.AnyValue_DoubleValue:
			return fmt.Sprintf("%.6g", value.DoubleValue)
		case *commonpb.AnyValue_BoolValue:
			return fmt.Sprint(value.BoolValue)
		}
		return attribute.Value.GetStringValue()
	}
	return ""
}

// tracedProject has one trial, which is refused once, calls a tool and is judged. All its content says "private".
func tracedProject(t *testing.T) *project {
	var requests atomic.Int32
	agent := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if requests.Add(1) == 1 {
			return fakeapi.Reply{Status: 503, Text: "private outage", Header: http.Header{"Retry-After-Ms": {"1"}}}
		}
		reply := calling("stock", `{"item":"private"}`)(r)
		if reply.Text != "" {
			reply.Text = "yes, private " + fakeapi.Key
		}
		return reply
	})
	judge := fakeapi.New(t, "anthropic", func(fakeapi.Request) fakeapi.Reply { return verdict("FAIL") })
	p := newProject(t, model("m", "openai", agent)+model("j", "anthropic", judge)+`server "shop" {
  tool "stock" {
    parameters = { item = "string" }
    expr       = "7"
  }
}
`+
		suite(1, judged)+experiment("system = \"private rules\"\ntemperature = 0.5\nservers = [server.shop]", "repetitions = 1"))
	p.edit(`prompt = "q1"`, `prompt = "private question"`)
	return p
}

func TestTracesFollowTheGenAIConventions(t *testing.T) {
	t.Parallel()
	p := tracedProject(t)
	c := collectTraces(p)
	p.apply(0)
	trial := c.named(t, "invoke_agent a", 1, "gen_ai.operation.name=invoke_agent", "gen_ai.agent.name=a", "gen_ai.provider.name=openai",
		"sweep.experiment=e", "sweep.question=q1", "sweep.repetition=1", "sweep.stop_reason=answered")[0]
	chats := c.named(t, "chat m-id", 3, "gen_ai.operation.name=chat", "gen_ai.request.model=m-id", "gen_ai.request.temperature=0.5",
		"gen_ai.usage.input_tokens=80", "gen_ai.usage.output_tokens=20", "sweep.cost_usd=0.00032", "server.address=127.0.0.1", "error.type=", "sweep.judge=")
	calls := c.named(t, "execute_tool stock", 1, "gen_ai.operation.name=execute_tool", "gen_ai.tool.name=stock", "sweep.server=shop")
	for _, span := range append(chats, calls...) {
		if !bytes.Equal(span.ParentSpanId, trial.SpanId) || span.StartTimeUnixNano < trial.StartTimeUnixNano || span.EndTimeUnixNano > trial.EndTimeUnixNano {
			t.Errorf("%v is not within %v", span, trial)
		}
	}
	equal(t, "the refused request", chats[0].Status.GetCode(), tracepb.Status_STATUS_CODE_ERROR)
	equal(t, "kind", chats[0].Kind, tracepb.Span_SPAN_KIND_CLIENT)

	judge := c.named(t, "invoke_agent judge", 1, "sweep.judge=true", "sweep.question=q1")[0]
	vote := c.named(t, "chat j-id", 1, "sweep.judge=true", "gen_ai.provider.name=anthropic", "gen_ai.usage.input_tokens=600")[0]
	if bytes.Equal(judge.TraceId, trial.TraceId) || !bytes.Equal(judge.Links[0].SpanId, trial.SpanId) ||
		!bytes.Equal(vote.ParentSpanId, judge.SpanId) || vote.StartTimeUnixNano < trial.EndTimeUnixNano {
		t.Errorf("the judge is not apart from the trial: %v", judge)
	}
	var grades []string
	for _, event := range trial.Events {
		grades = append(grades, attributeOf(event.Attributes, "gen_ai.evaluation.name"), attributeOf(event.Attributes, "gen_ai.evaluation.score.label"))
	}
	equal(t, "grades", strings.Join(grades, " "), "contains pass judge fail")
	equal(t, "service", c.service, "sweep")
	equal(t, "content was sent", strings.Contains(c.raw.String(), "private") || strings.Contains(c.raw.String(), "because"), false)

	p.edit("Is polite.", "Is kind.")
	p.apply(0)
	c.named(t, "grade a", 1, "gen_ai.operation.name=")
	c.named(t, "invoke_agent a", 1)
	c.named(t, "chat j-id", 2)
}

func TestTracesHoldContentWhenAskedButNoSecret(t *testing.T) {
	t.Parallel()
	p := tracedProject(t)
	c := collectTraces(p)
	p.env = append(p.env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true", "OTEL_SERVICE_NAME=evals")
	p.apply(0)
	c.named(t, "invoke_agent a", 1,
		`gen_ai.system_instructions=[{"type":"text","content":"private rules"}]`,
		`gen_ai.input.messages=[{"role":"user","parts":[{"type":"text","content":"private question"}]}]`,
		`gen_ai.output.messages=[{"role":"assistant","parts":[{"type":"text","content":"yes, private [redacted]"}],"finish_reason":"stop"}]`)
	c.named(t, "execute_tool stock", 1, `gen_ai.tool.call.arguments={"item":"private"}`)
	equal(t, "service", c.service, "evals")
	equal(t, "the key was sent", strings.Contains(c.raw.String(), fakeapi.Key), false)
}

func TestABrokenCollectorIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment("", "repetitions = 1"))
	p.env = append(p.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+down.URL, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	p.run(1, "apply", "--yes").says("only http/protobuf")
	equal(t, "requests before the refusal", len(fake.Requests()), 0)
	p.env = append(p.env, "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf")
	p.run(0, "apply", "--yes").says("4 of 4 spans did not reach")
}
