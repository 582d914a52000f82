package main

import (
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/loop/testdata/mcpservers"
)

// A storm breaks requests at random while it lasts, and counts them so that a kill can be timed by them.
type storm struct {
	mu       sync.Mutex
	random   *rand.Rand // nil in calm weather
	requests int
}

// strikes returns a number below kinds for one request in eight, and else -1.
func (s *storm) strikes(kinds int) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests++
	if s.random == nil || s.random.IntN(8) > 0 {
		return -1
	}
	return s.random.IntN(kinds)
}

func (s *storm) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// answer depends on the conversation alone, so every repeat of a request gets the same reply.
func (s *storm) answer(r fakeapi.Request) fakeapi.Reply {
	said := r.System
	for _, message := range r.Messages {
		said += message.Text
		for _, result := range message.Results {
			said += result.Text
		}
	}
	hash := fnv.New32a()
	hash.Write([]byte(said))
	luck := int(hash.Sum32() >> 8)
	reply := fakeapi.Reply{Text: []string{"yes", "yes", "no"}[luck%3] + " " + r.Last().Text, Usage: fakeapi.Usage{Input: 200 + luck%900, Output: 1 + luck%70}}
	switch {
	case len(r.Tools) == 0:
		reply.Text = verdict([]string{"PASS", "PASS", "FAIL"}[luck%3]).Text
	case len(r.Messages) < 1+2*(1+len(r.Messages[0].Text)%2):
		reply.Text, reply.Calls = "", []fakeapi.Call{{Name: "echo", Arguments: fmt.Sprintf(`{"text":"%d"}`, luck)}}
	}
	switch s.strikes(4) {
	case 0:
		return unavailable()
	case 1:
		reply.Cut = true
	case 2:
		return fakeapi.Reply{RawBody: `{"choices": "nonsense"`}
	case 3:
		time.Sleep(300 * time.Millisecond)
	}
	return reply
}

// serve fails in the ways that are no tool's doing. A tool that breaks mid-call is rightly seen by the model, and changes the trial.
func (s *storm) serve(w http.ResponseWriter, r *http.Request) {
	switch s.strikes(3) {
	case 0:
		w.Header().Set("Retry-After", "0")
		http.Error(w, "overloaded", http.StatusServiceUnavailable)
		return
	case 1:
		http.Error(w, "<html>nonsense</html>", http.StatusBadGateway)
		return
	case 2:
		time.Sleep(100 * time.Millisecond)
	}
	mcpservers.New("echo").ServeHTTP(w, r)
}

func (s *storm) project(t *testing.T) *project {
	remote := httptest.NewServer(http.HandlerFunc(s.serve))
	t.Cleanup(remote.Close)
	return newProject(t, model("m", "openai", fakeapi.New(t, "openai", s.answer))+model("j", "anthropic", fakeapi.New(t, "anthropic", s.answer))+
		fmt.Sprintf("server \"r\" {\nurl = %q\ntool_prices = { echo = 0.001 }\n}\n", remote.URL)+suite(60, judged)+
		experiment("servers = [server.r]", "repetitions = 2\nbudget = 1000\nmatrix { model = [model.m, model.j] }"))
}

func (p *project) ledger() string {
	var rows strings.Builder
	for _, r := range p.records() {
		fmt.Fprintln(&rows, r.Variant, r.Question, r.Repetition, r.Outcome, r.StopReason, r.InputTokens, r.OutputTokens, r.ToolCalls, r.CostUSD, r.JudgeCostUSD, r.Answer)
	}
	return rows.String()
}

func TestAStormyRunEndsAsACalmOneDoes(t *testing.T) {
	t.Parallel()
	calm := (&storm{}).project(t)
	calm.apply(0)

	weather := &storm{random: rand.New(rand.NewPCG(1, 2))}
	p, moments := weather.project(t), rand.New(rand.NewPCG(3, 4))
	for range 50 {
		moment, run, ended := weather.count()+1+moments.IntN(40), p.start("apply", "--yes", "--concurrency", "16"), make(chan struct{})
		go func() { _ = run.Wait(); close(ended) }()
		eventually(t, "the moment comes", func() bool {
			select {
			case <-ended:
				return true
			default:
				return weather.count() >= moment
			}
		})
		_ = run.Process.Kill()
		<-ended
	}
	weather.mu.Lock()
	weather.random = nil
	weather.mu.Unlock()
	p.apply(0)
	got, want := strings.Split(p.ledger(), "\n"), strings.Split(calm.ledger(), "\n")
	equal(t, "trials", len(got), len(want))
	for i := range min(len(got), len(want)) {
		equal(t, "trial", got[i], want[i])
	}
}

// flawed is a model that calls a tool and then answers, but has faults of its own on known questions.
func flawed(r fakeapi.Request) fakeapi.Reply {
	question := r.Messages[0].Text
	switch {
	case len(r.Tools) == 0:
		return verdict("PASS")
	case strings.HasSuffix(question, "13"):
		return hang(r)
	case strings.HasSuffix(question, "7"):
		return fakeapi.Reply{Status: 400, RawBody: `{"error":{"code":"tool_use_failed","message":"no"}}`}
	case strings.HasSuffix(question, "25"):
		return calling("hang", "{}")(r)
	}
	return calling("echo", `{"text":"done `+question+`"}`)(r)
}

func TestANightOfOutagesEndsAsACalmOneDoes(t *testing.T) {
	t.Parallel()
	begin := func() (p *project, peers []*unreliable, run *process) {
		peers = []*unreliable{
			newUnreliable(t, fakeapi.Handler("openai", flawed)),
			newUnreliable(t, mcpservers.New("hang")),
			newUnreliable(t, fakeapi.Handler("anthropic", flawed)),
		}
		p = newProject(t, peers[0].model("m", "openai", "/v1")+peers[2].model("j", "anthropic", "")+
			fmt.Sprintf("server \"r\" {\nurl = %q\ntimeout = \"2s\"\n}\n", peers[1].url())+
			suite(150, judged+"\ncheck \"contains\" { value = \"done\" }")+
			experiment("servers = [server.r]\ntimeout = \"3s\"\nmax_iterations = 3", "budget = 100"))
		run = p.command("apply", "--yes")
		nohup, err := exec.LookPath("nohup")
		if err != nil {
			t.Skip("this system has no nohup")
		}
		run.Path = nohup
		run.Args = append([]string{"nohup"}, run.Args...)
		p.check(run.Start())
		return p, peers, run
	}
	calm, _, calmRun := begin()
	p, peers, run := begin()

	random := rand.New(rand.NewPCG(5, 6))
	for i, peer := range peers {
		outages := []outage{silence, refusal, drop, status(500 + random.IntN(5)), status(520 + random.IntN(10))}
		random.Shuffle(len(outages), reflect.Swapper(outages))
		if i == 2 {
			outages = slices.DeleteFunc(outages, func(o outage) bool { return o == silence }) // a judge has no timeout
		}
		peer.schedule(outages, 15+random.IntN(5))
	}
	eventually(t, "the run is under way", func() bool { return peers[0].served() > 5 })
	run.send("HUP")
	run.send("STOP")
	time.Sleep(4 * time.Second)
	run.send("CONT")

	calmRun.ends(0)
	run.ends(0).says("waiting for", " 0 errors")
	for _, peer := range peers {
		equal(t, "outages that never came", peer.outagesLeft(), 0)
	}
	want := calm.ledger()
	equal(t, "timeouts when calm", strings.Count(want, "fail timeout"), 2)
	equal(t, "failures when calm", strings.Count(want, " fail "), 2+15+2)
	got := strings.Split(p.ledger(), "\n")
	for i, trial := range strings.Split(want, "\n") {
		equal(t, "trial", got[i], trial)
	}
}
