package tracing

import (
	"compress/gzip"
	"context"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/execute/runner"
	"github.com/sweep/sweep/sweep/internal/trial"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// steps is a runner that tells of each and then ends with err.
type steps struct {
	all []loop.Step
	err error
}

func (s *steps) Run(_ context.Context, _ runner.Job, supervisor runner.Supervisor) error {
	for _, step := range s.all {
		supervisor.Step(step, trial.AgentRole)
	}
	return s.err
}

type counter struct {
	runner.Supervisor
	steps int
}

func (c *counter) Step(loop.Step, trial.Role) { c.steps++ }

func runSteps(t *testing.T, environ []string, r *steps) *Exporter {
	t.Helper()
	e, err := FromEnvironment(environ)
	must(t, err)
	var supervisor counter
	manifest := &trial.Manifest{Variants: []trial.Variant{{Name: "a"}}}
	err = e.Wrap(r, manifest).Run(t.Context(), runner.Job{Instance: &loop.Instance{}}, &supervisor)
	if err != r.err || supervisor.steps != len(r.all) { //nolint:errorlint // it must be the very same
		t.Fatalf("the run ended with %v after %d steps", err, supervisor.steps)
	}
	return e
}

func oneRequest() *steps { return &steps{all: []loop.Step{{Kind: loop.StepModel}}} }

type collector struct {
	mu    sync.Mutex
	spans []*tracepb.Span
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var (
		body io.Reader = http.MaxBytesReader(w, r.Body, 4<<20)
		data []byte
		sent tracepb.TracesData
		err  error
	)
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	if err == nil {
		data, err = io.ReadAll(body)
	}
	if err != nil || proto.Unmarshal(data, &sent) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spans = append(c.spans, sent.ResourceSpans[0].ScopeSpans[0].Spans...)
}

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return "OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL
}

func TestTheVariablesSayWhetherAndWhere(t *testing.T) {
	const all, own = "OTEL_EXPORTER_OTLP_ENDPOINT=", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="
	const there, grpc = all + "http://127.0.0.1:9", " OTEL_EXPORTER_OTLP_PROTOCOL=grpc"
	for environ, want := range map[string]string{
		"OTEL_SERVICE_NAME=x" + grpc:             "",
		all:                                      "",
		there + grpc + " OTEL_SDK_DISABLED=TRUE": "",
		there + grpc + " OTEL_TRACES_EXPORTER=none": "",
		there + "/base/": "http://127.0.0.1:9/base/v1/traces",
		there + " " + own + "https://127.0.0.1:8/as-it-is":                 "https://127.0.0.1:8/as-it-is",
		"OTEL_TRACES_EXPORTER=console,otlp":                                "http://localhost:4318/v1/traces",
		there + grpc + " OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf": "http://127.0.0.1:9/v1/traces",
	} {
		env, got := environmentOf(strings.Fields(environ)), ""
		wanted, err := env.wantsTraces()
		must(t, err)
		if wanted {
			s, err := env.settings()
			must(t, err)
			got = s.endpoint.String()
		}
		if got != want {
			t.Errorf("%s: traces go to %q, want %q", environ, got, want)
		}
	}
}

func TestWhatCannotBeDoneIsRefusedWithoutQuotingKeys(t *testing.T) {
	for _, variable := range []string{
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/json", "OTEL_TRACES_EXPORTER=zipkin",
		"OTEL_EXPORTER_OTLP_ENDPOINT=me:hunter2@127.0.0.1:9", "OTEL_EXPORTER_OTLP_HEADERS=Bearer hunter2",
		"OTEL_EXPORTER_OTLP_HEADERS=a=hunter2%0Ab", "OTEL_EXPORTER_OTLP_HEADERS=a=hunter2%", "OTEL_EXPORTER_OTLP_TIMEOUT=5s",
		"OTEL_EXPORTER_OTLP_COMPRESSION=zstd", "OTEL_RESOURCE_ATTRIBUTES=team", "OTEL_EXPORTER_OTLP_CERTIFICATE=tracing.go",
		"OTEL_EXPORTER_OTLP_CLIENT_KEY=absent.pem",
	} {
		name, _, _ := strings.Cut(variable, "=")
		e, err := FromEnvironment([]string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:9", variable})
		if e != nil || err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", variable, err)
		}
	}
}

func TestANilExporterChangesNothing(t *testing.T) {
	e, err := FromEnvironment(nil)
	if r := oneRequest(); e != nil || err != nil || e.Wrap(r, nil) != r || e.Close() != nil {
		t.Errorf("got %v, %v", e, err)
	}
}

func TestLargeAndBrokenTextsLoseNoSpan(t *testing.T) {
	r := &steps{err: loop.ErrPaused}
	for range 200 {
		r.all = append(r.all, loop.Step{Kind: loop.StepTool, Call: &loop.Call{Tool: "bad\xff", IsError: true, Result: strings.Repeat("€", 32<<10)}})
	}
	var c collector
	e := runSteps(t, []string{serve(t, &c), "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=span_only"}, r)
	e.patience = longestClose
	if must(t, e.Close()); len(c.spans) != 201 {
		t.Fatalf("got %d spans", len(c.spans))
	}
	if root := c.spans[200]; !strings.Contains(root.String(), "sweep.interrupted") || root.Status.GetCode() != tracepb.Status_STATUS_CODE_UNSET {
		t.Errorf("a paused trial is no error: %v", root)
	}
}

func TestGzipOverTLSAfterABusyReply(t *testing.T) {
	var (
		c     collector
		posts atomic.Int32
	)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if posts.Add(1) == 1 || r.Header.Get("Content-Encoding") != "gzip" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		c.ServeHTTP(w, r)
	}))
	defer server.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	e := runSteps(t, []string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=" + server.URL, "OTEL_EXPORTER_OTLP_CERTIFICATE=" + authority, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip",
	}, oneRequest())
	e.patience = longestClose
	if must(t, e.Close()); len(c.spans) != 2 {
		t.Errorf("got %d spans", len(c.spans))
	}
}

func TestCloseCountsWhatWasLost(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"2 of 2|401 Unauthorized": func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) },
		"2 of 2|307": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		},
		"1 of 2|rejected": func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("\x0a\x05\x12\x01x\x08\x01")) },
	} {
		e := runSteps(t, []string{serve(t, handler) + "?key=hunter2"}, oneRequest())
		e.patience = longestClose
		count, cause, _ := strings.Cut(want, "|")
		if err := e.Close(); err == nil || !strings.HasPrefix(err.Error(), count) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestASilentCollectorHoldsUpNeitherTrialsNorClose(t *testing.T) {
	silence := make(chan struct{})
	defer close(silence)
	r := &steps{all: make([]loop.Step, 2*queueSize)}
	e := runSteps(t, []string{serve(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-silence })), "OTEL_EXPORTER_OTLP_TIMEOUT=0"}, r)
	e.patience = time.Millisecond
	if err := e.Close(); err == nil || !strings.HasPrefix(err.Error(), "32769 of 32769 spans") {
		t.Errorf("got %v", err)
	}
}

func FuzzPairsAndReplies(f *testing.F) {
	for _, seed := range []string{"a=b, c = d%2C", "=", "a=%zz", "\x0a\x02\x08\x01", "\x0a\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		if found, err := pairs("X", input); err == nil && len(found) > strings.Count(input, "=") {
			t.Errorf("%q gives %v", input, found)
		}
		if rejectedSpans([]byte(input)) > 0 && len(input) < 4 {
			t.Errorf("%q is too short to reject anything", input)
		}
	})
}
