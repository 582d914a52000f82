// Package deployed posts to an agent that is a web service, and says what kind of fault a failed request met.
package deployed

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/process"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/internal/retryafter"
)

// A Service is an address with its secrets resolved.
type Service struct {
	Client  *http.Client
	URL     string
	Headers map[string]string
	// Redact takes secrets out of what the service says, before that is shortened.
	Redact func(string) string
}

// An Error is a request that got no answer. Billed is set if the agent may have begun on it.
type Error struct{ blame.Failure }

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Post sends JSON, and returns the body of the reply, even with an [*Error].
// If ctx ends once the service has been reached, the error is that of ctx.
func (s *Service) Post(ctx context.Context, body []byte) ([]byte, error) {
	response, err := s.send(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, process.MaxOutputBytes+1))
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, ctx.Err()
	case response.StatusCode >= http.StatusMultipleChoices:
		return reply, s.statusError(response, reply)
	case err != nil:
		return nil, broken(err)
	case len(reply) > process.MaxOutputBytes:
		return nil, fmt.Errorf("its reply is longer than %d MiB", process.MaxOutputBytes>>20)
	}
	return reply, nil
}

// Probe asks for nothing that the agent would work on. Any reply shows life, but a proxy's word that there is none.
func (s *Service) Probe(ctx context.Context, within time.Duration) (*blame.Failure, error) {
	limited, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	response, err := s.send(limited, http.MethodHead, nil)
	if failed, ok := errors.AsType[*Error](err); ok && ctx.Err() == nil {
		return &blame.Failure{Fault: failed.Fault, Err: failed.Err}, nil
	}
	if err != nil {
		return &blame.Failure{Fault: blame.Silent, Err: errors.New("it does not reply")}, ctx.Err()
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		failed := s.statusError(response, nil)
		return &blame.Failure{Fault: blame.Transient, Err: failed.Err, Asked: failed.Asked}, nil
	}
	return nil, nil
}

func (s *Service) send(ctx context.Context, method string, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	request, err := http.NewRequestWithContext(httptrace.WithClientTrace(ctx, trace), method, s.URL, bytes.NewReader(body))
	if err != nil {
		return nil, &Error{blame.Failure{Fault: blame.Rejected, Err: errors.New("url is not a web address")}}
	}
	// Were an idle connection closed as a request crossed it, nobody could say whether the agent had begun.
	request.Close = true
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	for name, value := range s.Headers {
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else {
			request.Header.Set(name, strings.TrimSpace(value))
		}
	}
	response, err := s.Client.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the address may hold a secret
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil:
		return response, nil
	case untrusted, errors.Is(err, http.ErrSchemeMismatch):
		return nil, &Error{blame.Failure{Fault: blame.Rejected, Err: fmt.Errorf("%w (check url)", err)}}
	case !connected.Load() && ctx.Err() != nil:
		err = errors.New("no connection was made in the time allowed")
		fallthrough
	case !connected.Load():
		err = fmt.Errorf("%w (check url, and that the service is running)", err)
		return nil, &Error{blame.Failure{Fault: blame.Unreachable, Err: err}}
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, broken(err)
}

// mayHaveRun is a failure that is worth paying for again only if the service turns out to have been away.
func mayHaveRun(err error) *Error {
	return &Error{blame.Failure{Fault: blame.Transient, Err: err, Billed: true, Final: true}}
}

func broken(err error) *Error { return mayHaveRun(fmt.Errorf("the connection broke: %w", err)) }

func (s *Service) statusError(response *http.Response, body []byte) *Error {
	said := &provider.Error{Status: response.StatusCode, Message: s.Redact(string(body))}
	failure := blame.Failure{Fault: blame.Rejected, Err: said}
	failure.Asked, _ = retryafter.Parse(response.Header)
	switch status := response.StatusCode; {
	case status == http.StatusTooManyRequests:
		failure.Fault = blame.Throttled
	case status == http.StatusServiceUnavailable, status == http.StatusRequestTimeout:
		failure.Fault = blame.Transient
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		said.Hint = "check the agent's headers"
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
		said.Hint = "check that url is the address that takes a POST"
	case status >= http.StatusInternalServerError:
		return mayHaveRun(said)
	case status < http.StatusBadRequest:
		said.Hint = "the service redirects; set url to where it leads, if you trust that with the headers"
	}
	return &Error{failure}
}
