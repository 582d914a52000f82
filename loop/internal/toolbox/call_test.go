package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

func TestNoiseDoesNotBlockCalls(t *testing.T) {
	t.Parallel()
	conn := connect(t, program(t, "noisy"))
	for range 3 {
		wantEcho(t, conn)
	}
	if tail := conn.current.Load().child.StderrTail(); len(tail) > process.TailBytes || !strings.Contains(tail, "fifteen letters") {
		t.Errorf("kept %d bytes of stderr", len(tail))
	}
}

func TestConcurrentCallsGetTheirOwnResults(t *testing.T) {
	t.Parallel()
	for _, config := range []Config{program(t, "echo"), program(t, "echo", "-speak", legacy), address(t, mcpservers.New("echo"))} {
		conn := connect(t, config)
		var calls sync.WaitGroup
		for i := range 50 {
			calls.Go(func() { wantText(t, use(t, conn, "echo", fmt.Sprintf(`{"text":%d}`, i)), fmt.Sprint(i)) })
		}
		calls.Wait()
	}
}

func TestLargeResults(t *testing.T) {
	t.Parallel()
	for _, config := range []Config{program(t, "shapes"), address(t, mcpservers.New("shapes"))} {
		config.CallTimeout = 10 * time.Minute
		conn := connect(t, config)
		wantText(t, use(t, conn, "big", `{"bytes":5242880}`), strings.Repeat("é", 5<<19))
		wantToolError(t, use(t, conn, "big", fmt.Sprintf(`{"bytes":%d}`, maxMessageBytes+1<<20)), true, "more than 32 MiB")
		wantEcho(t, conn)
	}
}

func TestAToolThatNeverRepliesTimesOutAndIsCancelled(t *testing.T) {
	t.Parallel()
	for name, config := range map[string]Config{
		"stdio": program(t, "hang"), "legacy stdio": program(t, "hang", "-speak", legacy),
		"http": address(t, mcpservers.New("hang")), "sse": address(t, speaking(legacy, mcpservers.New("hang")).SSE()),
	} {
		t.Run(name, func(t *testing.T) {
			conn := connect(t, config)
			conn.stuckAfter = time.Minute
			// On a busy machine a call can time out before it has left.
			eventually(t, "the same server hears of a cancellation", func() bool {
				result := hurried(t, conn, Request{Tool: "hang"})
				wantToolError(t, result, true, "timed out after 100ms")
				if got := trail(result); got != "tools/call timeout" {
					t.Errorf("exchanges: %s", got)
				}
				return use(t, conn, "cancelled", "").Text != "0"
			})
		})
	}
}

func TestAServerThatStopsReadingIsReplaced(t *testing.T) {
	t.Parallel()
	conn := connect(t, program(t, "deaf"))
	conn.stuckAfter = 100 * time.Millisecond
	before := use(t, conn, "pid", "").Text
	wantText(t, use(t, conn, "deafen", ""), "deafen")
	large := Request{Tool: "echo", Arguments: json.RawMessage(`{"text":"` + strings.Repeat("x", 1<<20) + `"}`)}
	wantToolError(t, hurried(t, conn, large), true, "timed out")
	if after := use(t, conn, "pid", ""); after.IsError || after.Text == before || after.Startup < conn.stuckAfter {
		t.Errorf("got %+v from the server after process %s", after, before)
	}
}

func TestACallThatCrashesItsServerTwiceIsAToolError(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "starts")
	conn := connect(t, program(t, "crash", "-log", log))
	wantToolError(t, use(t, conn, "crash", ""), true, "the server exited (exit status 3)")
	var calls sync.WaitGroup
	var waited atomic.Int64
	for range 8 {
		calls.Go(func() {
			result := use(t, conn, "echo", `{"text":"back"}`)
			wantText(t, result, "back")
			waited.Add(int64(result.Startup))
		})
	}
	calls.Wait()
	if starts, _ := os.ReadFile(log); strings.Count(string(starts), "\n") != 3 || waited.Load() == 0 {
		t.Errorf("started as %q, and waited %d ns", starts, waited.Load())
	}
}

func TestAFailedRestartIsAnErrorAndIsTriedAgain(t *testing.T) {
	t.Parallel()
	needed := filepath.Join(t.TempDir(), "needed")
	provide := func() {
		if err := os.WriteFile(needed, nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	provide()
	conn := connect(t, program(t, "crash", "-needs", needed))
	os.Remove(needed)
	_, err := conn.Call(t.Context(), Request{Tool: "crash"})
	wantStartError(t, err, StageStart, "needed")
	provide()
	wantEcho(t, conn)
}

func TestCancellingAndClosingAreErrorsNotResults(t *testing.T) {
	t.Parallel()
	sent := make(chan struct{}, 2)
	config := program(t, "hang")
	config.Wire = func(_ string, message []byte) {
		if strings.Contains(string(message), "tools/call") {
			sent <- struct{}{}
		}
	}
	conn := connect(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-sent; cancel() }()
	if _, err := conn.Call(ctx, Request{Tool: "hang"}); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
	go func() { <-sent; conn.Close() }()
	for range 2 {
		if _, err := conn.Call(t.Context(), Request{Tool: "hang"}); !errors.Is(err, errClosed) {
			t.Errorf("after closing: %v", err)
		}
	}
}

func TestRepliesThatBreakTheProtocolAreToolErrors(t *testing.T) {
	t.Parallel()
	conn := connect(t, address(t, mcpservers.New("shapes")))
	for result, want := range map[string]string{
		`7`:                        "not a JSON object",
		`{"resultType":"partial"}`: `unknown type "partial"`,
		`{"resultType":"task"}`:    "without an id",
		`{"resultType":"input_required","inputRequests":{"a":{"method":"sampling/createMessage"}}}`: "does not offer",
		`{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create"}}}`:     "after 32 rounds",
	} {
		wantToolError(t, use(t, conn, "reply", `{"result":`+result+`}`), false, want)
	}
}

// faulty answers with the statuses queued, then as the server would.
func faulty(inner http.Handler, statuses chan int) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case status := <-statuses:
			w.Header().Set("Retry-After", "0")
			http.Error(w, "No valid session ID", status)
		default:
			inner.ServeHTTP(w, r)
		}
	})
}

func TestHTTPStatuses(t *testing.T) {
	t.Parallel()
	statuses := make(chan int, 8)
	conn := connect(t, address(t, faulty(mcpservers.New("counter"), statuses)))

	for status, want := range map[int]blame.Fault{
		401: blame.Fatal, 403: blame.Forbidden, 429: blame.Throttled, 500: blame.Crashed,
		502: blame.Transient, 503: blame.Transient, 504: blame.Transient, 524: blame.Transient,
	} {
		statuses <- status
		result, err := conn.Call(t.Context(), Request{Tool: "bump"})
		failure := result.Failure
		if failure == nil || failure.Fault != want || !strings.Contains(failure.Err.Error(), fmt.Sprint(status)) ||
			(err == nil) != (want == blame.Crashed) {
			t.Errorf("status %d gave %+v, %v", status, failure, err)
		}
	}
	wantText(t, use(t, conn, "bump", ""), "1")
}

func TestAReplyThatIsNotJSONDoesNotWaitForTheTimeout(t *testing.T) {
	t.Parallel()
	server := func() *mcpservers.Server { return mcpservers.New("shapes") }
	for _, config := range []Config{program(t, "shapes"), address(t, server()), address(t, speaking(legacy, server()).SSE())} {
		config.CallTimeout = time.Hour
		conn := connect(t, config)
		reply := func(result string) Request {
			arguments, _ := json.Marshal(map[string]string{"result": result})
			return Request{Tool: "reply", Arguments: arguments}
		}
		wantText(t, send(t, conn, reply(`{"structuredContent":{"a":NaN,"b":"NaN \" NaN","c":-Infinity}}`)),
			`{"a":"NaN","b":"NaN \" NaN","c":"-Infinity"}`)
		if _, err := conn.Call(t.Context(), reply(`{"content":[nonsense]}`)); !errors.Is(err, errGarbled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAForgottenSessionIsRenewedAndTheCallRunsOnce(t *testing.T) {
	t.Parallel()
	statuses := make(chan int, 1)
	server := speaking(legacy, mcpservers.New("counter"))
	mux := http.NewServeMux()
	mux.Handle("/", server)
	mux.Handle("POST /", faulty(server, statuses))
	conn := connect(t, address(t, mux))
	statuses <- http.StatusNotFound
	wantText(t, use(t, conn, "bump", ""), "1")
	statuses <- http.StatusBadRequest
	wantText(t, use(t, conn, "bump", ""), "2")
}

func TestAnAddressThatCannotBeReachedIsAnError(t *testing.T) {
	t.Parallel()
	server := httptest.NewUnstartedServer(mcpservers.New("echo"))
	server.Config.SetKeepAlivesEnabled(false)
	server.Start()
	conn := connect(t, Config{URL: server.URL})
	server.Close()
	if _, err := conn.Call(t.Context(), Request{Tool: "echo"}); err == nil || !strings.Contains(err.Error(), "cannot be reached") {
		t.Errorf("got %v", err)
	}
}

func TestABrokenSSEStreamFailsTheCallAndIsOpenedAgain(t *testing.T) {
	t.Parallel()
	server := speaking(legacy, mcpservers.New("echo"))
	var listener *httptest.Server
	server.Tools = append(server.Tools, mcpservers.Tool{Name: "drop", Run: func(*mcpservers.Call) string {
		listener.CloseClientConnections()
		return mcpservers.Text("lost")
	}})
	listener = httptest.NewUnstartedServer(server.SSE())
	listener.Start()
	t.Cleanup(listener.Close)
	conn := connect(t, Config{URL: listener.URL})
	wantToolError(t, use(t, conn, "drop", ""), true, "the call failed")
	eventually(t, "the stream is known to be lost", func() bool { return !conn.current.Load().usable() })
	wantEcho(t, conn)
}
