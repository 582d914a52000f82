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
	"slices"
	"strings"
	"time"
)

// An exchange with no Timeout of its own still ends.
const (
	maxSilence = 15 * time.Minute
	maxAttempt = 2 * time.Hour
)

var errStalled = errors.New("the server sent nothing for 15 minutes, or did not finish in 2 hours")

// An outcome is what one attempt came to.
type outcome struct {
	reply     Reply
	err       error
	fault     Fault
	status    int
	header    http.Header
	asked     time.Duration // the wait that the server asks for
	unbilled  bool
	abandoned bool // the caller's context or Timeout ended it, which says nothing of the model
}

func (o *outcome) throttled() bool { return o.err != nil && o.fault == Throttled }

func (e *Endpoint) roundTrip(ctx context.Context, x *Exchange) outcome {
	if e.options.Wire != nil {
		e.options.Wire("send", []byte(e.redact(string(x.Body))))
	}
	return e.call(ctx, x.Timeout,
		func(ctx context.Context) (*http.Request, error) {
			return x.Codec.Request(ctx, x.Body, e.options.APIKey)
		},
		func(response *http.Response) (Reply, error) { return x.Codec.Decode(response, x.Conversation) })
}

// call makes one request under a deadline, and says what kind of fault it met.
func (e *Endpoint) call(parent context.Context, timeout time.Duration,
	build func(context.Context) (*http.Request, error), decode func(*http.Response) (Reply, error),
) outcome {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	limit, cause := timeout, ErrTimeout
	if timeout == 0 {
		limit, cause = maxSilence, errStalled
	}
	deadline := time.AfterFunc(limit, func() { cancel(cause) })
	defer deadline.Stop()

	request, err := build(ctx)
	if err == nil {
		err = e.addHeaders(request)
	}
	if err != nil {
		return outcome{err: e.scrub(err), fault: Fatal, unbilled: true}
	}
	var o outcome
	if response, err := e.options.Client.Do(request); err != nil {
		o = connectionFailure(err)
	} else {
		body := &watchedBody{ReadCloser: response.Body, record: e.options.Wire != nil}
		if timeout == 0 {
			body.deadline, body.end = deadline, time.Now().Add(maxAttempt)
		}
		response.Body = body
		o = read(response, decode)
		_ = response.Body.Close()
		if body.record {
			e.options.Wire("receive", []byte(e.redact(body.seen.String())))
		}
	}
	switch {
	case o.err == nil:
	case parent.Err() != nil:
		o.err, o.abandoned = parent.Err(), true
	case ctx.Err() != nil && !o.unbilled:
		o.err, o.fault, o.abandoned = cause, Transient, timeout != 0
	default:
		o.err = e.scrub(o.err)
	}
	return o
}

func (e *Endpoint) addHeaders(request *http.Request) error {
	for name, value := range e.options.Headers {
		if strings.EqualFold(name, "Host") {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	for name, values := range request.Header {
		if len(values) > 0 && strings.ContainsAny(values[0], "\r\n\x00") {
			return fmt.Errorf("the %s header holds a line break: check api_key and headers", name)
		}
	}
	return nil
}

func connectionFailure(err error) outcome {
	var (
		network     *net.OpError
		certificate *tls.CertificateVerificationError
	)
	switch {
	case errors.As(err, &certificate), errors.Is(err, http.ErrSchemeMismatch):
		return outcome{err: fmt.Errorf("%w (check base_url)", err), fault: Fatal, unbilled: true}
	case errors.As(err, &network) && (network.Op == "dial" || network.Op == "proxyconnect"):
		return outcome{err: fmt.Errorf("%w (check base_url, and that the server is running)", err), fault: Unreachable, unbilled: true}
	}
	return outcome{err: err}
}

func read(response *http.Response, decode func(*http.Response) (Reply, error)) outcome {
	o := outcome{status: response.StatusCode, header: response.Header, unbilled: response.StatusCode >= http.StatusMultipleChoices}
	if o.reply, o.err = decode(response); o.err == nil {
		return o
	}
	o.asked = retryAfter(response.Header)
	var failure *Error
	if errors.As(o.err, &failure) {
		o.unbilled = o.unbilled || failure.Declined
		o.fault, o.asked = failure.Fault, cmp.Or(o.asked, failure.RetryAfter)
		if o.fault == Throttled && o.asked > maxAskedWait {
			o.fault = Fatal
			failure.Hint = fmt.Sprintf("the provider asks for a wait of %s: try again then", o.asked.Round(time.Second))
		}
	}
	return o
}

// A watchedBody puts off the deadline while bytes arrive, and can keep them.
type watchedBody struct {
	io.ReadCloser
	deadline *time.Timer
	end      time.Time
	record   bool
	seen     bytes.Buffer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if b.deadline != nil && err == nil {
		b.deadline.Reset(min(maxSilence, time.Until(b.end)))
	}
	if b.record {
		b.seen.Write(p[:n])
	}
	return n, err
}

// secretsOf lists what a server could echo, longest first. Very short values
// are placeholders, and hiding them would garble ordinary words.
func secretsOf(options EndpointOptions) []string {
	secrets := []string{strings.TrimSpace(options.APIKey)}
	for name, value := range options.Headers {
		name = strings.ToLower(name)
		for _, sign := range []string{"auth", "key", "token", "secret", "cookie", "password"} {
			if strings.Contains(name, sign) {
				secrets = append(secrets, value[strings.IndexByte(value, ' ')+1:])
				break
			}
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool { return len(s) < 7 })
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

func (e *Endpoint) redact(text string) string {
	for _, secret := range e.secrets {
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
