package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// discoverTimeout is how long an address may ignore server/discover before initialize is tried.
const discoverTimeout = 30 * time.Second

// openAddress tries streamable HTTP without a handshake, then with one, then HTTP+SSE.
func openAddress(ctx context.Context, config Config) (*session, error) {
	if address, err := url.Parse(config.URL); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, &StartError{Stage: StageConnect, Err: errors.New("the url is not valid; write it as https://host/path")}
	}
	s, modernErr := openModern(ctx, config)
	if modernErr == nil || ctx.Err() != nil || is[unreachableError](modernErr) {
		return s, modernErr
	}
	s, err := openLegacy(ctx, config)
	if !errors.Is(err, transport.ErrLegacySSEServer) {
		return s, err
	}
	if s, sseErr := openSSE(ctx, config); sseErr == nil {
		return s, nil
	}
	if is[*rpcError](modernErr) {
		return nil, modernErr
	}
	return nil, err
}

func newStreamable(config Config, tracer *tracer, options ...transport.StreamableHTTPCOption) (*session, error) {
	streamable, err := transport.NewStreamableHTTP(config.URL, append(options,
		transport.WithHTTPBasicClient(sameOriginClient(tracer)), transport.WithHTTPHeaders(config.Headers),
		transport.WithHTTPLogger(quiet), transport.WithHTTPMaxMessageBytes(maxMessageBytes))...)
	if err != nil {
		return nil, &StartError{Stage: StageConnect, Err: err}
	}
	s := &session{transport: streamable, overHTTP: true, release: tracer.CloseIdleConnections, wire: config.Wire}
	if err := s.listen(context.Background()); err != nil {
		return nil, s.fail(StageConnect, err)
	}
	return s, nil
}

func openModern(ctx context.Context, config Config) (*session, error) {
	s, err := newStreamable(config, newTracer(config))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, discoverTimeout)
	defer cancel()
	if err := s.becomeModern(ctx); err != nil {
		return nil, s.fail(StageConnect, err)
	}
	return s, nil
}

func openLegacy(ctx context.Context, config Config) (*session, error) {
	tracer := newTracer(config)
	//nolint:staticcheck // deprecated with the handshake era, whose servers send requests on this stream
	s, err := newStreamable(config, tracer, transport.WithContinuousListening())
	if err != nil {
		return nil, err
	}
	if err := s.initialize(ctx); err != nil {
		return nil, s.fail(StageConnect, err)
	}
	// Servers drop the requests that they send before this stream is open.
	select {
	case <-tracer.listening:
	case <-time.After(courtesyTimeout):
	case <-ctx.Done():
	}
	return s, nil
}

// headers repeats parts of a request where gateways can see them.
func (s *session) headers(method string, p params) http.Header {
	if !s.overHTTP {
		return nil
	}
	header := http.Header{}
	header.Set(mcp.HeaderProtocolVersion, mcp.ProtocolVersion20260728)
	header.Set(mcp.HeaderMethod, method)
	if name := p.Name + p.TaskID; name != "" {
		encoded, _ := mcp.EncodeHeaderValue(name) // a string always encodes
		header.Set(mcp.HeaderName, encoded)
	}
	if traits := s.tools[p.Name]; traits != nil && traits.headerMarks != nil {
		call := json.RawMessage(fmt.Sprintf(`{"arguments":%s}`, p.Arguments))
		for name, value := range mcp.GenerateParamHeaders(traits.headerMarks, call) {
			header.Set(name, value)
		}
	}
	return header
}
