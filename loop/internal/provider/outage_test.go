package provider_test

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sweep/sweep/loop/internal/blame"
	"github.com/sweep/sweep/loop/internal/provider"
)

const latency = 300 * time.Millisecond

// A trouble is how a model answers during an outage that lasts until end.
type trouble func(r *http.Request, end time.Time) (*http.Response, error)

func responding(status int, kind, body string) trouble {
	return func(*http.Request, time.Time) (*http.Response, error) {
		header := http.Header{"Content-Type": {kind}}
		return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(body))}, nil
	}
}

func answerAfter(r *http.Request, delay time.Duration) (*http.Response, error) {
	select {
	case <-time.After(delay):
		return responding(200, "application/json", `{"choices":[{"message":{"content":"a"}}]}`)(r, time.Time{})
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
}

var troubles = map[string]trouble{
	"503":       responding(503, "application/json", "{}"),
	"gateway":   responding(524, "text/html", "<html>A timeout occurred</html>"),
	"no route":  responding(404, "text/html", "<html>No such app</html>"),
	"portal":    responding(200, "text/html", "<html>Sign in</html>"),
	"429":       responding(429, "application/json", "{}"),
	"half sent": responding(200, "application/json", `{"choices":[{"mess`),
	"overload":  responding(200, "text/event-stream", `data: {"error":{"type":"overloaded_error"}}`+"\n\n"),
	"reset":     func(*http.Request, time.Time) (*http.Response, error) { return nil, syscall.ECONNRESET },
	"refused": func(*http.Request, time.Time) (*http.Response, error) {
		return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
	},
	"no connection": func(r *http.Request, _ time.Time) (*http.Response, error) {
		httptrace.ContextClientTrace(r.Context()).GetConn("")
		return answerAfter(r, time.Hour)
	},
	"lost": func(r *http.Request, _ time.Time) (*http.Response, error) { return answerAfter(r, time.Hour) },
	"held": func(r *http.Request, end time.Time) (*http.Response, error) { return answerAfter(r, time.Until(end)) },
}

// troubled is a model with a timeout of 3 seconds, whose outage begins with a request.
// It returns how many requests the outage has met.
func troubled(t *testing.T, during trouble, from int64, length time.Duration) (m *model, met func() int) {
	var (
		mu    sync.Mutex
		end   time.Time
		count int
	)
	client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
		mu.Lock()
		if m.requests.Add(1) == from {
			end = time.Now().Add(length)
		}
		until := end
		if time.Now().Before(until) {
			count++
			mu.Unlock()
			return during(r, until)
		}
		mu.Unlock()
		return answerAfter(r, latency)
	})}
	m = newModel(t, provider.EndpointOptions{Client: client}, nil)
	m.wait = 15 * time.Minute
	m.timeout = 3 * time.Second
	return m, func() int { return count }
}

func TestAnOutageIsWaitedOutGently(t *testing.T) {
	for name, during := range troubles {
		for callers, trials := range map[int]int{1: 10, 64: 140} {
			for from, length := range map[int]time.Duration{trials / 2: 15 * time.Second, trials: 2 * time.Minute} {
				virtual(t, fmt.Sprint(name, callers, length, from), func(t *testing.T) {
					m, met := troubled(t, during, int64(from), length)
					calm := time.Duration(trials/callers+1) * latency
					failed := m.run(callers, trials, 1)
					most := 4*callers + 45
					if name == "429" {
						most *= 3
					}
					if failed > 0 || m.timeouts.Load() > 0 || met() > most || m.unsure.Load() > int64(callers)+5 ||
						m.elapsed() > calm+length+20*time.Second {
						t.Errorf("%d errors and %d timeouts after %s; it met %d requests, of which %d are charged",
							failed, m.timeouts.Load(), m.elapsed(), met(), m.unsure.Load())
					}
				})
			}
		}
	}
}

func TestAnOutageAtTheStartIsNeverScored(t *testing.T) {
	for name, during := range troubles {
		for _, callers := range []int{1, 64} {
			virtual(t, fmt.Sprint(name, callers), func(t *testing.T) {
				m, _ := troubled(t, during, 1, 15*time.Second)
				failed := m.run(callers, 70, 1)
				wrongAddress := name == "refused" || name == "no route" || name == "no connection"
				if m.timeouts.Load() > 0 || failed > 0 && !wrongAddress || name == "no connection" && m.unsure.Load() > 0 {
					t.Errorf("%d errors, %d timeouts, %d charged", failed, m.timeouts.Load(), m.unsure.Load())
				}
			})
		}
	}
}

func TestASilenceShorterThanTheTimeoutIsNotScored(t *testing.T) {
	virtual(t, "lost", func(t *testing.T) {
		// The 8 callers keep in step, and those of one round arrive in any order. So the silence begins with a round.
		m, _ := troubled(t, troubles["lost"], 12*8+1, time.Second)
		if failed := m.run(8, 200, 1); failed > 0 || m.timeouts.Load() > 0 {
			t.Errorf("%d errors and %d timeouts", failed, m.timeouts.Load())
		}
	})
}

func TestTheWaitHasAnEnd(t *testing.T) {
	quota := responding(429, "application/json", `{"error":{"code":"insufficient_quota"}}`)
	for name, test := range map[string]struct {
		during               trouble
		length, wait, within time.Duration
		stops                bool
	}{
		"503":              {troubles["503"], time.Hour, time.Minute, 70 * time.Second, true},
		"silence":          {troubles["lost"], time.Hour, time.Minute, 80 * time.Second, true},
		"no wait":          {troubles["503"], time.Hour, 0, 10 * time.Second, true},
		"silence, no wait": {troubles["lost"], time.Hour, 0, 10 * time.Second, true},
		"a blip, no wait":  {troubles["503"], 2 * time.Second, 0, 15 * time.Second, false},
		"a spent quota":    {quota, time.Hour, time.Hour, 70 * time.Second, true},
		"a short quota":    {quota, 2 * time.Second, time.Hour, 15 * time.Second, false},
		"a minute's quota": {quota, time.Minute, time.Hour, 80 * time.Second, false},
		"a revoked key":    {responding(401, "application/json", "{}"), time.Hour, time.Hour, 15 * time.Second, true},
	} {
		virtual(t, name, func(t *testing.T) {
			m, _ := troubled(t, test.during, 50, test.length)
			m.wait = test.wait
			failed := m.run(8, 200, 1)
			stopped := errors.Is(m.send("q"), blame.ErrGone)
			if stopped != test.stops || (failed > 0) != stopped || m.timeouts.Load() > 0 || m.elapsed() > test.within {
				t.Errorf("%d errors and %d timeouts after %s", failed, m.timeouts.Load(), m.elapsed())
			}
			time.Sleep(test.length)
			if err := m.send("q"); err != nil {
				t.Errorf("once it is back: %v", err)
			}
		})
	}
}

func TestASlowModelStillFails(t *testing.T) {
	const trials = 200
	for name, isSlow := range map[string]func(body string, luck float64) bool{
		"always":         func(string, float64) bool { return true },
		"all but probes": func(body string, _ float64) bool { return !strings.Contains(body, probe) },
		"some questions": func(body string, _ float64) bool {
			return crc32.ChecksumIEEE([]byte(body))%5 == 0 && !strings.Contains(body, probe)
		},
		"some questions, and probes": func(body string, _ float64) bool {
			return crc32.ChecksumIEEE([]byte(body))%5 == 0 || strings.Contains(body, probe)
		},
		"by chance": func(_ string, luck float64) bool { return luck < 0.3 },
	} {
		for _, callers := range []int{1, 64} {
			virtual(t, fmt.Sprint(name, callers), func(t *testing.T) {
				var mu sync.Mutex
				var slow int64
				random, seen := rand.New(rand.NewPCG(1, 2)), map[string]bool{}
				client := &http.Client{Transport: transport(func(r *http.Request) (*http.Response, error) {
					raw, _ := io.ReadAll(r.Body)
					body, delay := string(raw), latency
					mu.Lock()
					if isSlow(body, random.Float64()) {
						delay = time.Minute
						if !seen[body] && !strings.Contains(body, probe) {
							slow++
						}
					}
					seen[body] = true
					mu.Unlock()
					return answerAfter(r, delay)
				})}
				m := newModel(t, provider.EndpointOptions{Client: client}, nil)
				m.wait = 15 * time.Minute
				m.timeout = 3 * time.Second
				// By chance, a few timeouts do look like an outage.
				excused := int64(0)
				if name == "by chance" {
					excused = trials / 50
				}
				if failed := m.run(callers, trials, 1); failed > 0 || m.timeouts.Load() < slow-excused {
					t.Errorf("%d errors, and %d timeouts of %d slow first tries", failed, m.timeouts.Load(), slow)
				}
			})
		}
	}
}
