package loop_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

// A posted is what a deployed agent is sent.
type posted struct {
	Prompt         string
	History        []loop.Message
	ConversationID string `json:"conversation_id"`
	MCPURL         string `json:"mcp_url"`
	BaseURL        string `json:"base_url"`
	APIKey         string `json:"api_key"`
}

// A service is a deployed agent. While it is away, a proxy answers probes for it.
type service struct {
	loop.Definition
	missedProbes atomic.Int64 // how many more it is away for

	mu    sync.Mutex
	posts []posted
}

// newService calls answer with each post's number, from 1.
func newService(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, n int, input posted)) *service {
	s := &service{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			if s.missedProbes.Add(-1) >= 0 {
				w.WriteHeader(http.StatusBadGateway)
			}
			return
		}
		if s.missedProbes.Load() > 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var input posted
		if err := json.NewDecoder(r.Body).Decode(&input); err != nil {
			t.Error(err)
		}
		s.mu.Lock()
		s.posts = append(s.posts, input)
		n := len(s.posts)
		s.mu.Unlock()
		answer(w, r, n, input)
	}))
	t.Cleanup(server.Close)
	s.Model = loop.Model{Provider: "openai", ID: "m", Price: &loop.Price{Rates: loop.Rates{Input: 2, Output: 8}}}
	s.Command = &loop.Command{URL: server.URL + "/ask"}
	return s
}

func (s *service) received() []posted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.posts)
}

func answers(w http.ResponseWriter, text string) {
	fmt.Fprintf(w, `{"answer": %s, "usage": {"input_tokens": 100, "output_tokens": 10}}`, quoted(text))
}

func TestADeployedAgentHoldsAConversation(t *testing.T) {
	s := newService(t, func(w http.ResponseWriter, r *http.Request, _ int, input posted) {
		answers(w, input.Prompt+" "+r.Header.Get("Authorization"))
	})
	s.Command.Headers = map[string]string{"Authorization": "Bearer " + loop.Secret("TOKEN")}
	mentions(t, prepare(t, s.Definition).Ready(), "TOKEN is not set")

	var wire strings.Builder
	host := newHost(t, loop.HostOptions{Secret: secrets(map[string]string{"TOKEN": canary + "\n"}), Wire: &wire})
	agent := prepareOn(t, host, s.Definition)
	in := finish(t, agent, asked("first", "second"))
	holds(t, &s.Definition, in, `answer == "second Bearer [redacted]" && iterations == 2 && input_tokens == 200`)
	finish(t, agent, asked("first"))
	posts := s.received()
	same(t, len(posts[1].History), 2)
	same(t, posts[0].ConversationID == posts[1].ConversationID && posts[0].ConversationID != posts[2].ConversationID, true)
	mentions(t, wire.String(), `agent send {"format":1`, `agent receive {"answer"`)
	omits(t, wire.String()+saved(t, in), canary)
}

func TestADeployedAgentsFailuresAreErrorsAndAreNotPaidTwice(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		status int
		body   string
		steps  string
	}{
		"HTTP 401 Unauthorized: no (check the agent's headers)": {401, "no", "user"},
		"takes a POST":                       {404, "", "user"},
		"HTTP 422":                           {422, "", "user"},
		"the service redirects":              {302, "", "user"},
		"Internal Server Error: Traceback":   {500, "Traceback", "user failed"},
		"HTTP 504":                           {504, "", "user failed"},
		"service failed: its 6 bytes of out": {200, "<html>", "user failed"},
		`no "answer"`:                        {200, `{"text": "Paris"}`, "user failed"},
		"longer than 32 MiB":                 {200, strings.Repeat(" ", 32<<20+1), "user failed"},
	} {
		s := newService(t, func(w http.ResponseWriter, _ *http.Request, _ int, _ posted) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		in := asked("question")
		mentions(t, prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{}), want)
		same(t, string(in.Stop)+kindsOf(in), c.steps)
		same(t, len(s.received()), 1)
	}
}

func TestADeployedAgentThatTurnsARequestAwayIsAskedAgain(t *testing.T) {
	t.Parallel()
	s := newService(t, func(w http.ResponseWriter, _ *http.Request, n int, _ posted) {
		w.Header().Set("Retry-After-Ms", "5")
		if n < 3 {
			w.WriteHeader([]int{429, 503}[n-1])
			return
		}
		answers(w, "Paris")
	})
	in := runOnce(t, s.Definition)
	same(t, in.Answer+" "+kindsOf(in), "Paris user model")
	same(t, in.Steps[1].Wait >= 10*time.Millisecond, true)
	same(t, s.received()[0].ConversationID, s.received()[2].ConversationID)
}

// cutOffAt is a service that dies during one post, and is away for a while.
func cutOffAt(t *testing.T, post int, die func(*http.Request)) (s *service) {
	s = newService(t, func(w http.ResponseWriter, r *http.Request, n int, _ posted) {
		if n == post {
			s.missedProbes.Store(2)
			die(r)
			panic(http.ErrAbortHandler)
		}
		answers(w, "Paris")
	})
	return s
}

func TestADeployedAgentsOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	for name, die := range map[string]func(*http.Request){
		"a broken connection": func(*http.Request) {},
		"a timeout":           func(r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, in := cutOffAt(t, 1, die), asked("question")
			s.Timeout = loop.Duration(3 * time.Second)
			var waits []string
			must(t, prepare(t, s.Definition).Run(t.Context(), in, loop.RunOptions{
				Wait: time.Minute, OnWait: func(peer string, cause error) { waits = append(waits, fmt.Sprint(peer, cause)) },
			}))
			same(t, string(in.Stop)+" "+kindsOf(in), "answered user failed model")
			same(t, in.Elapsed, in.Steps[2].Duration)
			same(t, in.Warnings, nil)
			mentions(t, waits, "the agent's service", "HTTP 502")
			// What it remembers of the first attempt cannot help or confuse the second.
			same(t, s.received()[0].ConversationID == s.received()[1].ConversationID, false)
		})
	}
}

func TestADeployedAgentNeverHearsAMessageTwiceInOneConversation(t *testing.T) {
	t.Parallel()
	s := cutOffAt(t, 2, func(*http.Request) {})
	var last string
	err := prepare(t, s.Definition).Run(t.Context(), asked("first", "second"), loop.RunOptions{
		Wait: time.Minute, Checkpoint: func(in *loop.Instance) error { last = saved(t, in); return nil },
	})
	same(t, errors.Is(err, loop.ErrCannotResume), true)
	// Nor if this process was killed during that message.
	err = prepare(t, s.Definition).Run(t.Context(), restored(t, last), loop.RunOptions{})
	same(t, errors.Is(err, loop.ErrCannotResume), true)
	same(t, len(s.received()), 2)
}

func TestADeployedAgentThatIsSlowTimesOut(t *testing.T) {
	t.Parallel()
	s := newService(t, func(_ http.ResponseWriter, r *http.Request, _ int, _ posted) { <-r.Context().Done() })
	s.Timeout = loop.Duration(time.Second)
	same(t, runOnce(t, s.Definition).Stop, loop.StopTimeout)
}

func TestADeployedAgentThatIsNotThere(t *testing.T) {
	t.Parallel()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	in := asked("question")
	err := prepare(t, loop.Definition{Command: &loop.Command{URL: server.URL}}).Run(t.Context(), in, loop.RunOptions{})
	mentions(t, err, "certificate", "(check url)")
	same(t, kindsOf(in), "user")

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err = prepare(t, loop.Definition{Command: &loop.Command{URL: server.URL}}).Run(ctx, in, loop.RunOptions{})
	same(t, errors.Is(err, context.Canceled), true)
}

func TestADeployedAgentsFields(t *testing.T) {
	d := loop.Definition{Command: &loop.Command{
		URL: "agent.example.com", Args: []string{"x"}, Env: map[string]string{"A": "b"}, IO: "text",
		Headers: map[string]string{"A b": "c"},
	}}
	mentions(t, d.Validate(), "not a web address", "only one of command and url", "env: reaches", "io: applies", `"A b"`)
	d.Command.URL = ""
	mentions(t, d.Validate(), "headers: are sent only to a url")
}

func FuzzDeployedReply(f *testing.F) {
	f.Add([]byte(`{"answer": "<think>Hm.</think>a", "usage": {"input_tokens": 1, "output_tokens": 2}, "tool_calls": 3}`))
	f.Add([]byte(`{"answer": {}, "usage": [{"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.1}], "tool_calls": ["a/b"]}`))
	f.Add([]byte(`{"answer": "a", "usage": {"input_tokens": 9, "output_tokens": 1, "server_tool_use": {"web_search_requests": 2},
		"iterations": [{"type": "advisor_message", "model": "m", "input_tokens": 5, "output_tokens": 1}]}}`))
	f.Add([]byte("<html>Bad gateway</html>"))
	var reply atomic.Pointer[[]byte]
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(*reply.Load())
	}))
	defer service.Close()
	price := &loop.Price{Rates: loop.Rates{Input: 1, Output: 1}}
	agent := prepare(f, loop.Definition{
		Model: loop.Model{Provider: "openai", ID: "m", Price: price}, Command: &loop.Command{URL: service.URL},
	})
	f.Fuzz(func(t *testing.T, body []byte) {
		reply.Store(&body)
		in := asked("q")
		if agent.Run(t.Context(), in, loop.RunOptions{}) == nil && in.Stop == "" {
			t.Error("the run ended without a reason")
		}
		for _, step := range restored(t, saved(t, in)).Steps {
			if step.CostUSD != nil && *step.CostUSD < 0 {
				t.Errorf("a step cost %v", *step.CostUSD)
			}
		}
	})
}
