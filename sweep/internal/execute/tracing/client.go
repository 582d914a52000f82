package tracing

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/sweep/sweep/loop"
)

const (
	attempts     = 3
	firstBackoff = 250 * time.Millisecond
	maxReply     = 64 << 10
	// maxBody is what collectors take by default, less a margin.
	maxBody = 4_000_000
)

// A client posts spans over OTLP/HTTP. The SDK's own imports the collector's
// service definition, and with it all of gRPC.
type client struct {
	settings
	http *http.Client

	mu        sync.Mutex
	delivered int64
	failure   error // the latest
}

func newClient(s settings) *client {
	return &client{settings: s, http: &http.Client{
		Timeout:   s.timeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: s.tls, ForceAttemptHTTP2: true},
		// The headers hold keys, which are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c *client) Start(context.Context) error { return nil }

func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces keeps its failures for Close, since the SDK would log each one.
func (c *client) UploadTraces(ctx context.Context, resources []*tracepb.ResourceSpans) error {
	for _, resource := range resources {
		for _, scope := range resource.ScopeSpans {
			c.upload(ctx, resource, scope, scope.Spans)
		}
	}
	return nil
}

func (c *client) upload(
	ctx context.Context, resource *tracepb.ResourceSpans, scope *tracepb.ScopeSpans, spans []*tracepb.Span,
) {
	// OTLP gives TracesData and the export request the same fields.
	request := &tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{
		Resource: resource.Resource, SchemaUrl: resource.SchemaUrl,
		ScopeSpans: []*tracepb.ScopeSpans{{Scope: scope.Scope, SchemaUrl: scope.SchemaUrl, Spans: spans}},
	}}}
	if half := len(spans) / 2; half > 0 && proto.Size(request) > maxBody {
		c.upload(ctx, resource, scope, spans[:half])
		c.upload(ctx, resource, scope, spans[half:])
		return
	}
	reply, err := c.send(ctx, request)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil {
		c.failure = err
		return
	}
	rejected := min(rejectedSpans(reply), uint64(len(spans)))
	c.delivered += int64(len(spans)) - int64(rejected)
	if rejected > 0 {
		c.failure = errors.New("the collector rejected them")
	}
}

func (c *client) send(ctx context.Context, request *tracepb.TracesData) ([]byte, error) {
	body, err := proto.Marshal(request)
	if err != nil {
		return nil, err
	}
	if c.gzip {
		var packed bytes.Buffer
		writer := gzip.NewWriter(&packed)
		_, _ = writer.Write(body) // a buffer takes every write
		_ = writer.Close()
		body = packed.Bytes()
	}
	for attempt := 1; ; attempt++ {
		reply, err := c.post(ctx, body)
		passing, ok := errors.AsType[*passingError](err)
		if !ok || attempt == attempts {
			return reply, err
		}
		select {
		case <-time.After(max(passing.wait, firstBackoff<<(attempt-1))):
		case <-ctx.Done():
			return nil, err
		}
	}
}

// A passingError is a failure that OTLP says to retry.
type passingError struct {
	error
	wait time.Duration
}

func (c *client) post(ctx context.Context, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.endpoint.String(), bytes.NewReader(body))
	if err != nil {
		return nil, withoutAddress(err)
	}
	for name, value := range c.headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	if c.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, &passingError{error: withoutAddress(err)}
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(io.LimitReader(response.Body, maxReply)) // the status has said what became of the spans
	if response.StatusCode/100 == 2 {
		return reply, nil
	}
	err = fmt.Errorf("the collector answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return nil, &passingError{err, loop.RetryAfter(response.Header)}
	}
	return nil, err
}

// withoutAddress drops the address, whose query may hold a key.
func withoutAddress(err error) error {
	if addressed, ok := errors.AsType[*url.Error](err); ok {
		return addressed.Err
	}
	return err
}

// rejectedSpans reads partial_success.rejected_spans, the first field of a reply's first field.
func rejectedSpans(reply []byte) uint64 {
	partial, _ := protowire.ConsumeBytes(firstField(reply, protowire.BytesType))
	rejected, _ := protowire.ConsumeVarint(firstField(partial, protowire.VarintType))
	return rejected
}

func firstField(message []byte, want protowire.Type) []byte {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if number == 1 && kind == want {
			_, _, tag := protowire.ConsumeTag(message)
			return message[tag:size]
		}
		message = message[size:]
	}
	return nil
}

func (c *client) status() (delivered int64, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.delivered, c.failure
}
