package provider_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// A model is an endpoint in front of a fake in memory, on virtual time.
type model struct {
	*testing.T
	endpoint *provider.Endpoint
	codec    provider.Codec
	started  time.Time
	requests atomic.Int64

	wait, timeout    time.Duration
	timeouts, unsure atomic.Int64 // trials that timed out; attempts that may have been billed, and gave no usage
}

func virtual(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func newModel(t *testing.T, options provider.EndpointOptions, respond func(n int, r fakeapi.Request) fakeapi.Reply) *model {
	m := &model{T: t, started: time.Now(), codec: newCodec(t, "openai", provider.Settings{Model: "m", BaseURL: "http://127.0.0.1:1/v1"})}
	if options.Auth == nil {
		options.Auth = keyFor("openai")
	}
	if options.Client == nil {
		options.Client = inMemory(func(r fakeapi.Request) fakeapi.Reply { return respond(int(m.requests.Add(1)), r) })
	}
	m.endpoint = provider.NewEndpoint(options)
	return m
}

func (m *model) send(question string) error {
	x := exchange(m.codec, ask(question))
	x.Wait = m.wait
	x.Timeout = m.timeout
	x.After = func(a provider.Attempt) {
		if a.Err != nil && !a.Unbilled {
			m.unsure.Add(1)
		}
	}
	_, err := m.endpoint.Send(m.Context(), x)
	if errors.Is(err, provider.ErrTimeout) && !errors.Is(err, blame.ErrGone) {
		m.timeouts.Add(1)
		return nil
	}
	return err
}

// run sends trials from several callers, each question so many times in a row, and counts the errors.
func (m *model) run(callers, trials, repetitions int) (failed int) {
	var next, errs atomic.Int64
	var group sync.WaitGroup
	for range callers {
		group.Go(func() {
			for n := int(next.Add(1)); n <= trials; n = int(next.Add(1)) {
				if m.send(strconv.Itoa((n-1)/repetitions)) != nil {
					errs.Add(1)
				}
			}
		})
	}
	group.Wait()
	return int(errs.Load())
}

func (m *model) elapsed() time.Duration { return time.Since(m.started) }

var pass = fakeapi.Reply{Text: "ok"}

func always(reply fakeapi.Reply) func(int, fakeapi.Request) fakeapi.Reply {
	return func(int, fakeapi.Request) fakeapi.Reply { return reply }
}

func TestWaitsAreHonouredAndKeptOutOfTheDuration(t *testing.T) {
	for name, refusal := range map[string]fakeapi.Reply{
		"seconds":      {Status: 429, Header: http.Header{"Retry-After": {"1"}}},
		"milliseconds": {Status: 503, Header: http.Header{"Retry-After-Ms": {"1000"}, "Retry-After": {"60"}}},
		"date":         {Status: 429, Header: http.Header{"Retry-After": {"Mon, 02 Jan 2006 15:04:06 GMT"}, "Date": {"Mon, 02 Jan 2006 15:04:05 GMT"}}},
		"body":         {Status: 429, RawBody: `{"error":{"details":[{"retryDelay":"1s"}]}}`},
		"told to":      {Status: 400, Header: http.Header{"X-Should-Retry": {"true"}, "Retry-After": {"1"}}},
	} {
		virtual(t, name, func(t *testing.T) {
			m := newModel(t, provider.EndpointOptions{}, func(n int, _ fakeapi.Request) fakeapi.Reply {
				if time.Sleep(200 * time.Millisecond); n <= 2 {
					return refusal
				}
				return pass
			})
			var attempts []provider.Attempt
			x := exchange(m.codec, ask("q"))
			x.Timeout, x.After = 300*time.Millisecond, func(a provider.Attempt) { attempts = append(attempts, a) }
			if _, err := m.endpoint.Send(t.Context(), x); err != nil || len(attempts) != 3 {
				t.Fatal(err, attempts)
			}
			for i, a := range attempts {
				if a.Duration != 200*time.Millisecond || a.Wait.Truncate(time.Second/4) != time.Duration(min(i, 1))*time.Second || a.Unbilled != (i < 2) {
					t.Errorf("attempt %d: %+v", i, a)
				}
			}
		})
	}
}

func TestAttemptsAtABadQuestion(t *testing.T) {
	for name, test := range map[string]struct {
		reply fakeapi.Reply
		want  int64
	}{
		"503":           {fakeapi.Reply{Status: 503}, 5},
		"empty 200":     {fakeapi.Reply{RawBody: "{}"}, 5},
		"400":           {fakeapi.Reply{Status: 400}, 1},
		"403":           {fakeapi.Reply{Status: 403}, 2},
		"told not to":   {fakeapi.Reply{Status: 503, Header: http.Header{"X-Should-Retry": {"false"}}}, 1},
		"nonsense wait": {fakeapi.Reply{Status: 503, Header: http.Header{"Retry-After": {"NaN"}}}, 5},
		"endless wait":  {fakeapi.Reply{Status: 503, Header: http.Header{"Retry-After": {"1e300"}}}, 1},
	} {
		virtual(t, name, func(t *testing.T) {
			var made int64
			m := newModel(t, provider.EndpointOptions{}, func(_ int, r fakeapi.Request) fakeapi.Reply {
				if r.Last().Text == probe {
					return pass
				}
				made++
				return test.reply
			})
			m.wait = time.Hour
			if err := m.send("q"); err == nil || made != test.want || m.elapsed() > 7*time.Second {
				t.Errorf("%v after %d attempts and %s", err, made, m.elapsed())
			}
		})
	}
}

func TestAHopelessModelStops(t *testing.T) {
	for name, test := range map[string]struct {
		reply    fakeapi.Reply
		cause    string
		requests int64
		within   time.Duration
	}{
		"quota":     {fakeapi.Reply{Status: 429, RawBody: `{"error":{"code":"insufficient_quota"}}`}, "quota is spent", 16, 6 * time.Second},
		"long wait": {fakeapi.Reply{Status: 429, Header: http.Header{"Retry-After": {"3600"}}}, "1h0m0s", 10, time.Second},
		"401":       {fakeapi.Reply{Status: 401}, "api_key", 10, time.Second},
		"403":       {fakeapi.Reply{Status: 403}, "api_key", 10, time.Second},
		"404":       {fakeapi.Reply{Status: 404}, "model's id", 10, time.Second},
		"outage":    {fakeapi.Reply{Status: 503}, "503", 50, 25 * time.Second},
		"only 429":  {fakeapi.Reply{Status: 429}, "429", 200, 2 * time.Minute},
	} {
		virtual(t, name, func(t *testing.T) {
			m := newModel(t, provider.EndpointOptions{}, always(test.reply))
			m.wait = time.Hour
			m.run(8, 2000, 1)
			if err := m.send("q"); !errors.Is(err, blame.ErrGone) || !strings.Contains(err.Error(), test.cause) ||
				m.requests.Load() > test.requests || m.elapsed() > test.within {
				t.Errorf("%v after %d requests and %s", err, m.requests.Load(), m.elapsed())
			}
		})
	}
	virtual(t, "refused", func(t *testing.T) {
		m := newModel(t, provider.EndpointOptions{Client: &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
		})}}, nil)
		m.run(8, 2000, 1)
		if err := m.send("q"); !errors.Is(err, blame.ErrGone) || !strings.Contains(err.Error(), "refused") || m.elapsed() > 7*time.Second {
			t.Errorf("%v after %s", err, m.elapsed())
		}
	})
}

func TestBadQuestionsDoNotStopTheModel(t *testing.T) {
	for _, status := range []int{400, 503} {
		for _, repetitions := range []int{1, 40} {
			virtual(t, strconv.Itoa(status)+"x"+strconv.Itoa(repetitions), func(t *testing.T) {
				m := newModel(t, provider.EndpointOptions{}, func(_ int, r fakeapi.Request) fakeapi.Reply {
					if strings.HasSuffix(r.Last().Text, "9") || r.Last().Text == probe {
						return pass
					}
					return fakeapi.Reply{Status: status}
				})
				if failed := m.run(8, 20*repetitions, repetitions); failed != 18*repetitions {
					t.Errorf("%d errors", failed)
				}
			})
		}
	}
}

func TestWaysToEndAnExchange(t *testing.T) {
	hang := func(_ int, r fakeapi.Request) fakeapi.Reply { <-r.Context.Done(); return pass }
	busy := always(fakeapi.Reply{Status: 429, Header: http.Header{"Retry-After": {"60"}}})
	errBudget := errors.New("over budget")
	closed := make(chan struct{})
	close(closed)
	for name, test := range map[string]struct {
		respond  func(int, fakeapi.Request) fakeapi.Reply
		exchange provider.Exchange
		patience time.Duration
		want     error
		attempts int
	}{
		"timeout":            {hang, provider.Exchange{Timeout: time.Second}, time.Hour, provider.ErrTimeout, 1},
		"cancelled":          {hang, provider.Exchange{}, time.Second, context.DeadlineExceeded, 1},
		"cancelled, waiting": {busy, provider.Exchange{}, time.Second, context.DeadlineExceeded, 1},
		"paused":             {busy, provider.Exchange{Pause: closed}, time.Hour, blame.ErrPaused, 1},
		"refused before":     {busy, provider.Exchange{Before: func(context.Context) error { return errBudget }}, time.Hour, errBudget, 0},
	} {
		virtual(t, name, func(t *testing.T) {
			m := newModel(t, provider.EndpointOptions{Concurrency: 1}, test.respond)
			for range 2 { // the second needs the slot back
				ctx, cancel := context.WithTimeout(t.Context(), test.patience)
				x, attempts := test.exchange, 0
				x.Probe = exchange(m.codec, nil).Probe
				x.Codec, x.Body, x.After = m.codec, m.codec.Encode(ask("q")), func(provider.Attempt) { attempts++ }
				if _, err := m.endpoint.Send(ctx, x); !errors.Is(err, test.want) || attempts != test.attempts {
					t.Errorf("%v after %d attempts", err, attempts)
				}
				cancel()
			}
		})
	}
	virtual(t, "silence", func(t *testing.T) {
		m := newModel(t, provider.EndpointOptions{}, hang)
		if err := m.send("q"); err == nil || errors.Is(err, provider.ErrTimeout) || m.elapsed() > 16*time.Minute {
			t.Errorf("%v after %s", err, m.elapsed())
		}
	})
}

func TestEchoedSecretsAreRemoved(t *testing.T) {
	const canary = "canary-plum-71"
	// The second key lies across the place where a long message is cut.
	message := canary + " " + fakeapi.Key + strings.Repeat("x", 570) + fakeapi.Key
	var seen string
	m := newModel(t, provider.EndpointOptions{
		Headers: map[string]string{"x-team-token": "Bearer " + canary},
		Wire:    func(direction string, body []byte) { seen += direction + " " + string(body) },
	}, func(_ int, r fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Status: 401, Text: r.Header.Get("X-Team-Token") + message}
	})
	seen += m.send("q").Error()
	if strings.Contains(seen, "canary") || strings.Contains(seen, "fake-") || !strings.Contains(seen, "Bearer [redacted]") ||
		!strings.Contains(seen, "send {") || !strings.Contains(seen, "receive {") {
		t.Error(seen)
	}
}

func TestTheKeyDoesNotFollowARedirect(t *testing.T) {
	other := fakeapi.New(t, "gemini", func(fakeapi.Request) fakeapi.Reply { return pass })
	first := fakeapi.New(t, "gemini", func(fakeapi.Request) fakeapi.Reply {
		return fakeapi.Reply{Status: 307, Header: http.Header{"Location": {other.URL + "/v1beta/models/m:generateContent"}}}
	})
	codec := newCodec(t, "gemini", provider.Settings{Model: "m", BaseURL: first.URL})
	_, err := provider.NewEndpoint(provider.EndpointOptions{Auth: keyFor("gemini")}).Send(t.Context(), exchange(codec, ask("q")))
	if err == nil || !strings.Contains(err.Error(), "base_url") || len(other.Requests())+len(other.Refusals()) > 0 {
		t.Error(err, other.Requests())
	}
}
