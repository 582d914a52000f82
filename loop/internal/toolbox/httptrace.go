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
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	maxRedirects = 10
	// A server that says it is busy is asked again, this often and after waits this long at most.
	maxBusyRetries = 3
	maxBusyWait    = 30 * time.Second
)

// An httpTrace holds what mcp-go's errors leave out about one request.
type httpTrace struct {
	attempted atomic.Bool
	connected atomic.Bool
	status    atomic.Int32
}

type traceKey struct{}

func withTrace(ctx context.Context) (context.Context, *httpTrace) {
	trace := &httpTrace{}
	return context.WithValue(ctx, traceKey{}, trace), trace
}

// turnedAway reports whether the status is about us or the service, and not about the tool.
func (t *httpTrace) turnedAway() bool {
	switch t.status.Load() {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusProxyAuthRequired,
		http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable:
		return true
	}
	return false
}

func (t *httpTrace) explain(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the address may hold a secret
	}
	status := int(t.status.Load())
	switch {
	case status == http.StatusUnauthorized:
		return unreachableError{errors.New("HTTP 401 Unauthorized; give the server a valid token in headers (sweep does not sign in with OAuth)")}
	case t.turnedAway():
		return unreachableError{fmt.Errorf("HTTP %d %s", status, http.StatusText(status))}
	case t.attempted.Load() && !t.connected.Load():
		return unreachableError{fmt.Errorf("the server cannot be reached: %w", err)}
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
	return fmt.Sprintf("HTTP %d %s; check that the url is the server's MCP endpoint, which often ends in /mcp", int(e), http.StatusText(int(e)))
}

func (notMCPError) Unwrap() error { return transport.ErrLegacySSEServer }

// A tracer is the HTTP transport of one session.
type tracer struct {
	*http.Transport
	listening chan struct{} // closed once the first GET has been answered
	once      sync.Once
}

func newTracer() *tracer {
	return &tracer{listening: make(chan struct{}), Transport: &http.Transport{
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
			return fmt.Errorf("the server redirects to %s, which would be sent its headers; set url to that address if you trust it", next.URL.Host)
		}
		if len(earlier) >= maxRedirects {
			return fmt.Errorf("the server redirected %d times", maxRedirects)
		}
		return nil
	}}
}

func (t *tracer) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet {
		defer t.once.Do(func() { close(t.listening) })
	}
	trace, _ := request.Context().Value(traceKey{}).(*httpTrace)
	// Only the request itself is traced, not what later resumes or answers within its stream.
	if trace == nil || trace.status.Load()/100 == 2 {
		return t.Transport.RoundTrip(request)
	}
	trace.attempted.Store(true)
	response, err := t.outwaitBusy(request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { trace.connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { trace.connected.Store(true) },
	})))
	if err != nil {
		return nil, err
	}
	trace.status.Store(int32(response.StatusCode))
	// Without sessions a 404 holds a JSON-RPC error, which mcp-go would drop as an ended session.
	if response.StatusCode == http.StatusNotFound && request.Header.Get(mcp.HeaderMethod) != "" {
		response.StatusCode = http.StatusBadRequest
	}
	return response, nil
}

// outwaitBusy sends a request again while the server says that it has not taken it up.
func (t *tracer) outwaitBusy(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	for attempt := 0; ; attempt++ {
		response, err := t.Transport.RoundTrip(request)
		if err != nil {
			return nil, err
		}
		busy := response.StatusCode == http.StatusTooManyRequests || response.StatusCode == http.StatusServiceUnavailable
		wait := retryAfter(response.Header, time.Second/2<<attempt)
		if !busy || attempt == maxBusyRetries || wait > maxBusyWait || request.GetBody == nil {
			return response, nil
		}
		_, _ = io.CopyN(io.Discard, response.Body, 4<<10)
		_ = response.Body.Close()
		if err := waitOffTheClock(ctx, wait); err != nil {
			return nil, err
		}
		request = request.Clone(ctx)
		if request.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

func retryAfter(header http.Header, otherwise time.Duration) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if when, err := http.ParseTime(value); err == nil {
		return time.Until(when)
	}
	return otherwise
}
