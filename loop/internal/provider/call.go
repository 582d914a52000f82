package provider

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/credential"
	"github.com/sweep/sweep/loop/internal/retryafter"
)

// An exchange with no Timeout of its own still ends.
const (
	maxSilence = 15 * time.Minute
	maxAttempt = 2 * time.Hour
)

var (
	errStalled     = errors.New("the server sent nothing for 15 minutes (an hour at flex), or did not finish in 2 hours")
	errSilent      = errors.New("it does not reply")
	errUnconnected = errors.New("no connection was made in the time allowed (check base_url, and the network)")
	errSuspended   = errors.New("this process was suspended during the request, so its time is not known")
)

// An outcome is what one attempt came to.
type outcome struct {
	reply    Reply
	err      error
	fault    blame.Fault
	status   int
	header   http.Header
	asked    time.Duration // the wait that the server asks for
	unbilled bool
	duration time.Duration
	renewal  Renewal // of the credentials that were sent, or nil
}

func (o *outcome) throttled() bool { return o.err != nil && o.fault == blame.Throttled }

// failure is nil for an attempt that gave a reply.
func (o *outcome) failure() *blame.Failure {
	if o.err == nil {
		return nil
	}
	f := &blame.Failure{Fault: o.fault, Err: o.err, Billed: !o.unbilled, Asked: o.asked}
	switch advice := o.header.Get("X-Should-Retry"); {
	case advice == "false":
		f.Final = true
	case advice == "true" && f.Fault == blame.Rejected:
		f.Fault = blame.Transient
	}
	return f
}

func (e *Endpoint) roundTrip(ctx context.Context, x *Exchange) outcome {
	if e.options.Wire != nil {
		e.options.Wire("send", []byte(e.redact(string(x.Body))))
	}
	o := e.call(ctx, x,
		func(ctx context.Context) (*http.Request, error) {
			return x.Codec.Request(ctx, x.Body)
		},
		func(response *http.Response) (Reply, error) { return x.Codec.Decode(response, x.Conversation) })
	if x.Flex {
		o.noteCapacity()
	}
	return o
}

type (
	buildFunc  func(context.Context) (*http.Request, error)
	decodeFunc func(*http.Response) (Reply, error)
)

// call makes a request, and makes it once more if its credentials were refused and there are newer ones.
// Of x it reads only how long that may take.
func (e *Endpoint) call(ctx context.Context, x *Exchange, build buildFunc, decode decodeFunc) outcome {
	o := e.callOnce(ctx, x, build, decode)
	for renewed := false; o.renewal != nil; renewed = true {
		refusal, refused := errors.AsType[*Error](o.err)
		if !refused {
			break
		}
		again, err := o.renewal(ctx, refusal)
		if err != nil {
			return e.unsent(err)
		}
		if !again || renewed {
			break
		}
		o = e.callOnce(ctx, x, build, decode)
	}
	return o
}

// unsent is the outcome of a request that could not be made.
func (e *Endpoint) unsent(err error) outcome {
	o := outcome{err: e.scrub(err), fault: blame.Fatal, unbilled: true}
	if _, lacking := errors.AsType[CredentialError](err); lacking {
		o.fault = blame.Unreachable
	}
	return o
}

// callOnce makes one request under a deadline, and says what kind of fault it met.
func (e *Endpoint) callOnce(parent context.Context, x *Exchange, build buildFunc, decode decodeFunc) outcome {
	timeout := x.Timeout
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	var connecting atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connecting.Store(false) },
	})

	request, err := build(ctx)
	if err != nil {
		return e.unsent(err)
	}
	renewal, err := e.complete(request)
	if err != nil {
		return e.unsent(err)
	}
	// The wait for credentials is no part of the model's time.
	stopwatch := blame.Start(cmp.Or(timeout, x.silence()), func() { cancel(ErrTimeout) })
	defer stopwatch.Stop()
	var o outcome
	if response, err := e.options.Client.Do(request); err != nil {
		o = connectionFailure(err, connecting.Load())
	} else {
		if e.options.Platform != nil {
			e.options.Platform.Restore(response)
		}
		body := &watchedBody{ReadCloser: response.Body, silence: x.silence(), record: e.options.Wire != nil}
		if timeout == 0 {
			body.stopwatch = stopwatch
		}
		response.Body = body
		o = read(response, decode)
		_ = response.Body.Close()
		if body.record {
			e.options.Wire("receive", []byte(e.redact(body.seen.String())))
		}
	}
	o.renewal = renewal
	var suspended time.Duration
	o.duration, suspended = stopwatch.Stop()
	expired := o.err != nil && ctx.Err() != nil
	switch {
	case o.err != nil && parent.Err() != nil:
		o.err = parent.Err()
	case suspended > 0 && timeout > 0 && (expired || o.err == nil && o.duration+suspended > timeout):
		// A reply that came meanwhile may have been too late.
		o.err = errSuspended
		o.fault = blame.Suspended
	case o.err == nil:
	case expired && connecting.Load():
		o.err = errUnconnected
	case expired && !o.unbilled && timeout == 0:
		o.err = errStalled
	case expired && !o.unbilled:
		o.err = ErrTimeout
		o.fault = blame.Silent
	default:
		o.err = e.scrub(o.err)
	}
	return o
}

// complete adds the model's own headers, fits the request to its platform, and then adds the credentials.
func (e *Endpoint) complete(request *http.Request) (Renewal, error) {
	for name, value := range e.options.Headers {
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	if e.options.Platform != nil {
		if err := e.options.Platform.Rewrite(request); err != nil {
			return nil, err
		}
	}
	renewal, err := e.options.Auth.Authenticate(request)
	if err != nil {
		return nil, err
	}
	for name, values := range request.Header {
		if len(values) > 0 && strings.ContainsAny(values[0], "\r\n\x00") {
			return nil, fmt.Errorf("the %s header holds a line break: check api_key and headers", name)
		}
	}
	return renewal, nil
}

func connectionFailure(err error, connecting bool) outcome {
	var (
		network     *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &certificate), errors.Is(err, http.ErrSchemeMismatch):
		return outcome{err: fmt.Errorf("%w (check base_url)", err), fault: blame.Fatal, unbilled: true}
	case connecting, errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect"):
		err = fmt.Errorf("%w (check base_url, and that the server is running)", err)
		return outcome{err: err, fault: blame.Unreachable, unbilled: true}
	}
	return outcome{err: err}
}

func read(response *http.Response, decode func(*http.Response) (Reply, error)) outcome {
	o := outcome{status: response.StatusCode, header: response.Header}
	o.unbilled = response.StatusCode >= http.StatusMultipleChoices
	o.reply, o.err = decode(response)
	if o.err == nil {
		return o
	}
	o.asked, _ = retryafter.Parse(response.Header)
	var failure *Error
	if errors.As(o.err, &failure) {
		o.unbilled = o.unbilled || failure.Declined
		o.fault = failure.Fault
		o.asked = cmp.Or(o.asked, failure.RetryAfter)
		if o.fault == blame.Throttled && o.asked > time.Minute {
			failure.Hint = fmt.Sprintf("the provider asks for a wait of %s", o.asked.Round(time.Second))
		}
	}
	return o
}

// A watchedBody postpones the deadline while bytes arrive, and can keep them.
type watchedBody struct {
	io.ReadCloser
	stopwatch *blame.Stopwatch
	silence   time.Duration
	record    bool
	seen      bytes.Buffer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.stopwatch != nil && err == nil {
		spent, _ := b.stopwatch.Read()
		b.stopwatch.Extend(min(b.silence, maxAttempt-spent))
	}
	if b.record {
		b.seen.Write(p[:n])
	}
	return n, err
}

// Secrets lists what a server could echo, longest first. Very short values
// are placeholders, and hiding them would garble ordinary words.
func (e *Endpoint) Secrets() []string {
	secrets := slices.Clone(e.options.Auth.Secrets())
	for name, value := range e.options.Headers {
		if credential.Possible(name) {
			secrets = append(secrets, value[strings.IndexByte(value, ' ')+1:])
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < 7 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

func (e *Endpoint) redact(text string) string {
	for _, secret := range e.Secrets() {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

func (e *Endpoint) scrub(err error) error {
	var failure *Error
	if errors.As(err, &failure) {
		failure.Message = e.redact(failure.Message)
	}
	if clean := e.redact(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}
