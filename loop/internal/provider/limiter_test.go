package provider_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/sweep/sweep/loop/internal/provider"
	"github.com/sweep/sweep/loop/testdata/fakeapi"
)

// limited is a model that answers 429 unless allow says otherwise. It skips
// the strict fake, which would be most of the cost of so many requests.
func limited(t *testing.T, allow func() bool, retryAfter string, latency time.Duration) (m *model) {
	var mu sync.Mutex
	m = newModel(t, provider.EndpointOptions{Client: &http.Client{Transport: transport(func(*http.Request) (*http.Response, error) {
		m.requests.Add(1)
		mu.Lock()
		allowed := allow()
		mu.Unlock()
		if !allowed {
			time.Sleep(time.Millisecond)
			return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {retryAfter}}, Body: http.NoBody}, nil
		}
		time.Sleep(latency)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"choices":[{"message":{"content":"a"}}]}`))}, nil
	})}}, nil)
	return m
}

func fixedWindow(requests int, length time.Duration) func() bool {
	var window time.Time
	var used int
	phase := rand.N(length)
	return func() bool {
		if now := time.Now().Add(phase).Truncate(length); now != window {
			window, used = now, 0
		}
		used++
		return used <= requests
	}
}

func slidingWindow(requests int, length time.Duration) func() bool {
	var passed []time.Time
	return func() bool {
		if n := len(passed); n >= requests && time.Since(passed[n-requests]) < length {
			return false
		}
		passed = append(passed, time.Now())
		return true
	}
}

func TestAnUnknownLimitIsFound(t *testing.T) {
	const trials = 400
	for name, newLimit := range map[string]func() func() bool{
		"bucket":       func() func() bool { return rate.NewLimiter(20, 20).Allow },
		"small bucket": func() func() bool { return rate.NewLimiter(20, 5).Allow },
		"fixed":        func() func() bool { return fixedWindow(20, time.Second) },
		"sliding":      func() func() bool { return slidingWindow(20, time.Second) },
	} {
		for _, retryAfter := range []string{"", "1"} {
			for _, callers := range []int{8, 64} {
				for _, latency := range []time.Duration{time.Millisecond, 150 * time.Millisecond} {
					virtual(t, fmt.Sprintf("%s/%q/%d/%s", name, retryAfter, callers, latency), func(t *testing.T) {
						m := limited(t, newLimit(), retryAfter, latency)
						failed := m.run(callers, trials, 1)
						share, refused := trials/m.elapsed().Seconds()/20, m.requests.Load()-trials
						t.Logf("%.0f%% of the limit, %d refused", 100*share, refused)
						if failed > 0 || share < 0.8 || refused > 3*trials {
							t.Errorf("%d errors", failed)
						}
					})
				}
			}
		}
	}
}

func TestALimitByTheMinuteIsOutlasted(t *testing.T) {
	for name, newLimit := range map[string]func() func() bool{
		"bucket": func() func() bool { return rate.NewLimiter(50.0/60, 50).Allow },
		"fixed":  func() func() bool { return fixedWindow(50, time.Minute) },
	} {
		virtual(t, name, func(t *testing.T) {
			m := limited(t, newLimit(), "", 2*time.Second)
			if failed := m.run(32, 300, 1); failed > 0 || m.elapsed() > 7*time.Minute {
				t.Errorf("%d errors after %s", failed, m.elapsed())
			}
		})
	}
}

func TestThePaceRecoversWhenTheLimitLifts(t *testing.T) {
	virtual(t, "lifted", func(t *testing.T) {
		limit := rate.NewLimiter(20, 20)
		m := limited(t, limit.Allow, "1", 50*time.Millisecond)
		m.run(16, 200, 1)
		limit.SetLimit(rate.Inf)
		m.run(16, 500, 1)
		m.started = time.Now()
		if m.run(16, 160, 1); m.elapsed() > 500*time.Millisecond {
			t.Errorf("still paced: %s", m.elapsed())
		}
	})
}

func TestRefusalsAtRandomDoNotStarveTheRun(t *testing.T) {
	for _, share := range []float64{0.05, 0.2, 0.4} {
		virtual(t, fmt.Sprint(share), func(t *testing.T) {
			m := limited(t, func() bool { return rand.Float64() >= share }, "1", 200*time.Millisecond)
			unpaced := 2000.0 / 32 * (0.2 + 1.05*share/(1-share))
			failed := m.run(32, 2000, 1)
			t.Logf("%s, against %.0fs without a pace", m.elapsed(), unpaced)
			if failed > 0 || m.elapsed().Seconds() > 3*unpaced {
				t.Errorf("%d errors", failed)
			}
		})
	}
}

func TestConfiguredLimits(t *testing.T) {
	for name, options := range map[string]provider.EndpointOptions{
		"concurrency": {Concurrency: 2}, "requests": {RequestsPerMinute: 120}, "tokens": {TokensPerMinute: 120_000},
	} {
		virtual(t, name, func(t *testing.T) {
			var firstMinute atomic.Int64
			end := time.Now().Add(time.Minute - 10*time.Millisecond)
			m := newModel(t, options, func(int, fakeapi.Request) fakeapi.Reply {
				if time.Now().Before(end) {
					firstMinute.Add(1)
				}
				time.Sleep(time.Second)
				return fakeapi.Reply{Text: "ok", Usage: fakeapi.Usage{Input: 900, Output: 100}}
			})
			most := int64(120)
			if options.TokensPerMinute > 0 {
				most += 16 // tokens are known only once a reply has come
			}
			if failed := m.run(16, 200, 1); failed > 0 || firstMinute.Load() > most || firstMinute.Load() < 110 {
				t.Errorf("%d errors, %d requests in a minute", failed, firstMinute.Load())
			}
		})
	}
}
