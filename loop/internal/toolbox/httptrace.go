package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/retryafter"
)

const (
	maxRedirects = 10
	// A server that says it is busy as we connect is asked again, this often and after waits this long at most.
	maxBusyRetries = 3
	maxBusyWait    = 30 * time.Second
)

// An httpTrace holds what mcp-go's errors leave out about one request.
type httpTrace struct {
	attempted atomic.Bool
	connected atomic.Bool
	status    atomic.Int32
	asked     atomic.Int64 // the wait in Retry-After
}

type traceKey struct{}

func withTrace(ctx context.Context) (context.Context, *httpTrace) {
	trace := &httpTrace{}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

// turnedAway reports whether the status is about us or the service, and not about the tool.
func (t *httpTrace) turnedAway() bool {
	switch status := t.status.Load(); status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired,
		http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return status > http.StatusNotImplemented // a tool that throws may be the cause of a 500
	}
}

func (t *httpTrace) unconnected() bool { return t.attempted.Load() && !t.connected.Load() }

// refusal describes a status that turned the request away.
func (t *httpTrace) refusal() unreachableError {
	status := int(t.status.Load())
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))
	refusal := unreachableError{asked: time.Duration(t.asked.Load())}
	switch status {
	case http.StatusUnauthorized:
		text += "; give the server a valid token in headers, or oauth = true if it uses a login"
		refusal.fault = blame.Fatal
	case http.StatusForbidden, http.StatusProxyAuthRequired:
		refusal.fault = blame.Forbidden
	case http.StatusTooManyRequests:
		refusal.fault = blame.Throttled
	case http.StatusGatewayTimeout:
		refusal.mayHaveRun = true
	}
	refusal.error = errors.New(text)
	return refusal
}

func (t *httpTrace) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the address may hold a secret
	}
	if refusal, ok := errors.AsType[unreachableError](err); ok {
		return refusal
	}
	status := int(t.status.Load())
	switch {
	case t.turnedAway():
		return t.refusal()
	case t.unconnected():
		return unreachableError{error: fmt.Errorf("the server cannot be reached: %w", err), fault: blame.Unreachable}
	case errors.Is(err, transport.ErrLegacySSEServer):
		return brokenError{notMCPError(status)}
	case status == http.StatusNotFound && !errors.Is(err, transport.ErrSessionTerminated):
		return brokenError{errors.New("HTTP 404 Not Found")}
	case errors.Is(err, transport.ErrMessageTooLarge):
		return brokenError{errMessageTooLarge}
	}
	return brokenError{err}
}

// A notMCPError is the status with which an address refused initialize.
type notMCPError int

func (e notMCPError) Error() string {
	return fmt.Sprintf("HTTP %d %s; check that the url is the server's MCP endpoint, which often ends in /mcp",
		int(e), http.StatusText(int(e)))
}

func (notMCPError) Unwrap() error { return transport.ErrLegacySSEServer }

// A tracer is the HTTP transport of one session.
type tracer struct {
	*http.Transport
	authorizer Authorizer
	listening  chan struct{} // closed once the first GET has been answered
	once       sync.Once
}

func newTracer(config Config) *tracer {
	return &tracer{authorizer: config.Authorizer, listening: make(chan struct{}), Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 256,
		// Node and uvicorn hang up after five idle seconds; a POST that crosses that is lost.
		IdleConnTimeout: 4 * time.Second,
	}}
}

// sameOriginClient follows no redirect that would take the server's headers elsewhere.
func sameOriginClient(through http.RoundTripper) *http.Client {
	return &http.Client{Transport: through, CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
		if first := earlier[0].URL; next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
			return fmt.Errorf("the server redirects to %s, which would be sent its headers; "+
				"set url to that address if you trust it", next.URL.Host)
		}
		if len(earlier) >= maxRedirects {
			return fmt.Errorf("the server redirected %d times", maxRedirects)
		}
		return nil
	}}
}

func (t *tracer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.roundTrip(request)
	if err == nil {
		response.Body = struct {
			io.Reader
			io.Closer
		}{newMender(response.Body), response.Body}
	}
	return response, err
}

func (t *tracer) roundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		defer t.once.Do(func() { close(t.listening) })
	}
	trace, _ := request.Context().Value(traceKey{}).(*httpTrace)
	// Only the request itself is traced, not what later resumes or answers within its stream.
	if trace == nil || trace.status.Load()/100 == 2 {
		return t.send(request)
	}
	trace.attempted.Store(true)
	traced := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { trace.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { trace.connected.Store(true) },
	})
	response, err := t.retryWhileBusy(request.WithContext(traced))
	if err != nil {
		return nil, err
	}
	trace.status.Store(int32(response.StatusCode))
	asked, _ := retryafter.Parse(response.Header)
	trace.asked.Store(int64(asked))
	// Without sessions a 404 holds a JSON-RPC error, which mcp-go would drop as an ended session.
	if response.StatusCode == http.StatusNotFound && request.Header.Get(mcp.HeaderMethod) != "" {
		response.StatusCode = http.StatusBadRequest
	}
	return response, nil
}

// retryWhileBusy sends a request again while the server says that it has not taken it up.
// Calls and probes are left to package blame.
func (t *tracer) retryWhileBusy(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for attempt := 0; ; attempt++ {
		response, err := t.send(request)
		if err != nil {
			return nil, err
		}
		busy := response.StatusCode == http.StatusTooManyRequests ||
			response.StatusCode == http.StatusServiceUnavailable
		wait, asked := retryafter.Parse(response.Header)
		if !asked {
			wait = time.Second / 2 << attempt
		}
		if !busy || callOf(ctx) != nil || attempt == maxBusyRetries || wait > maxBusyWait || request.GetBody == nil {
			return response, nil
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
		_ = response.Body.Close()
		if err := sleep(ctx, wait, nil); err != nil {
			return nil, err
		}
		request = request.Clone(ctx)
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}
