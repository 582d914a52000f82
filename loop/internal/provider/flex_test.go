package provider_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

func flexExchange(t *testing.T) provider.Exchange {
	s := settings()
	s.ServiceTier = provider.Flex
	x := exchange(newCodec(t, "openai", s), ask("q"))
	x.Flex = true
	x.Wait = 15 * time.Minute
	return x
}

// fullFor refuses flex for a time, and serves the standard tier throughout.
func fullFor(length time.Duration, status int, message string) *provider.Endpoint {
	end := time.Now().Add(length)
	return provider.NewEndpoint(provider.EndpointOptions{
		Auth: keyFor("openai"),
		Client: inMemory(func(r fakeapi.Request) fakeapi.Reply {
			if strings.Contains(string(r.Body), `"service_tier":"flex"`) && time.Now().Before(end) {
				return fakeapi.Reply{Status: status, Text: message}
			}
			return fakeapi.Reply{Text: "a"}
		}),
	})
}

func TestAFullFlexTierIsWaitedForAndHoldsNoOtherBack(t *testing.T) {
	for status, message := range map[int]string{429: "Resource unavailable", 408: "Timed out", 503: "The model is at capacity"} {
		synctest.Test(t, func(t *testing.T) {
			endpoint := fullFor(50*time.Minute, status, message)
			go func() {
				time.Sleep(10 * time.Minute)
				started := time.Now()
				_, err := endpoint.Send(t.Context(), exchange(newCodec(t, "openai", settings()), ask("q")))
				if err != nil || time.Since(started) > 0 {
					t.Errorf("%d: the standard tier took %s: %v", status, time.Since(started), err)
				}
			}()
			x := flexExchange(t)
			refusals, told := 0, false
			x.OnWait = func(cause error) { told = told || cause != nil }
			x.After = func(a provider.Attempt) {
				if a.Err != nil && a.Unbilled {
					refusals++
				}
			}
			reply, err := endpoint.Send(t.Context(), x)
			if err != nil || reply.Message.Text != "a" || !told || refusals < 50 || refusals > 80 {
				t.Errorf("%d: got %q and %v after %d refusals; told %v", status, reply.Message.Text, err, refusals, told)
			}
		})
	}
}

func TestAFlexTierThatServesNothingIsGivenUpOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := time.Now()
		_, err := fullFor(24*time.Hour, 429, "Resource unavailable").Send(t.Context(), flexExchange(t))
		if !errors.Is(err, blame.ErrGone) || time.Since(started) != time.Hour {
			t.Errorf("after %s: %v", time.Since(started), err)
		}
	})
}

func TestAFlexRequestMayQueueForLongerThanAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
			return answerAfter(r, 40*time.Minute)
		})}
		started := time.Now()
		_, err := provider.NewEndpoint(provider.EndpointOptions{Client: client}).Send(t.Context(), flexExchange(t))
		if err != nil || time.Since(started) != 40*time.Minute {
			t.Errorf("after %s: %v", time.Since(started), err)
		}
	})
}
