package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sweep/sweep/loop/testdata/fakeapi"
	"github.com/sweep/sweep/sweep/result"
)

// meteredAgent is a program that counts nothing. It asks each model that its arguments name, and prints the last reply.
func meteredAgent() {
	prompt, _ := io.ReadAll(os.Stdin)
	if os.Args[1] == "wild" {
		wildAgent(string(prompt), os.Args[2], os.Args[3])
		return
	}
	var reply string
	for _, model := range os.Args[1:] {
		reply = postChat(fmt.Sprintf(`{"model":%q,"messages":[{"role":"user","content":%q}]}`, model, prompt))
	}
	fmt.Println(reply)
}

func postChat(body string) string {
	request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		os.Exit(1)
	}
	defer response.Body.Close()
	reply, _ := io.ReadAll(response.Body)
	return string(reply)
}

// wildAgent waits for the others, then makes requests of every sort, ignores refusals, and may crash amid them.
func wildAgent(prompt, seed, meeting string) {
	if response, err := http.Get(meeting); err == nil {
		response.Body.Close()
	}
	hash := fnv.New64a()
	hash.Write([]byte(seed + prompt))
	luck := rand.New(rand.NewPCG(hash.Sum64(), 0))
	for range 2 + luck.IntN(6) {
		together := 1 + luck.IntN(2)*luck.IntN(6)
		ended := make(chan string, together)
		for range together {
			fields := []string{"", "", `"max_tokens":100,`, `"max_completion_tokens":20000,`, `"n":3,`, `"stream":true,`}
			body := fmt.Sprintf(`{%s"model":%q,"messages":[{"role":"user","content":%q}]}`, fields[luck.IntN(len(fields))],
				[]string{"any", "any", "any", "planner"}[luck.IntN(4)], strings.Repeat("x", 1+luck.IntN(20000)))
			go func() { ended <- postChat(body) }()
		}
		<-ended
		if luck.IntN(12) == 0 {
			os.Exit(1)
		}
		for range together - 1 {
			<-ended
		}
	}
	fmt.Println("yes")
}

func meteredBy(args ...string) string {
	return fmt.Sprintf("command = %s\nmetered = true\nio = \"text\"\nversion = \"1\"\n",
		hclList(append([]string{"metered-agent"}, args...)))
}

func tenTimesThePrice(model string) string {
	return strings.Replace(model, "input = 2, output = 8", "input = 20, output = 80", 1)
}

var budgetSeeds = flag.Int("budget-seeds", 2, "how many seeds to try the budget of metered agents with")

func TestMeteredAgentsNeverPassTheBudget(t *testing.T) {
	t.Parallel()
	const agents = 64
	for seed := range *budgetSeeds {
		luck := rand.New(rand.NewPCG(uint64(seed), 17))
		budget := 13 + 4*luck.Float64()
		var (
			mu       sync.Mutex
			ledger   float64
			requests int
		)
		// The provider bills all that it may: a token for each byte, and most replies up to their cap.
		billing := func(share float64) func(fakeapi.Request) fakeapi.Reply {
			return func(r fakeapi.Request) fakeapi.Reply {
				var asked struct{ N int }
				_ = json.Unmarshal(r.Body, &asked)
				mu.Lock()
				defer mu.Unlock()
				output := r.MaxOutputTokens * max(asked.N, 1)
				if output == 0 {
					output = 1e7
				}
				if luck.IntN(3) == 0 {
					output = 1 + luck.IntN(output)
				}
				requests++
				ledger += share * (2*float64(len(r.Body)) + 8*float64(output)) / 1e6
				return fakeapi.Reply{Text: "yes", Usage: fakeapi.Usage{Input: len(r.Body), Output: output}}
			}
		}
		billed := func() (float64, int) {
			mu.Lock()
			defer mu.Unlock()
			return ledger, requests
		}
		killAt := seed % 2 * (20 + luck.IntN(100))
		var arrived atomic.Int32
		all := make(chan struct{})
		meeting := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == agents {
				close(all)
			}
			select {
			case <-all:
			case <-r.Context().Done():
			}
		}))
		t.Cleanup(meeting.Close)
		cheap := strings.Replace(model("cheap", "openai", fakeapi.New(t, "openai", billing(0.5))),
			"input = 2, output = 8, cache_read = 0.5, cache_write = 2.5", "input = 1, output = 4", 1)
		p := newProject(t, model("m", "openai", fakeapi.New(t, "openai", billing(1)))+cheap+suite(agents, "")+experiment(
			meteredBy("wild", strconv.Itoa(seed), meeting.URL)+"models = { planner = model.cheap }\ntimeout = \"5m\"",
			fmt.Sprintf("repetitions = 1\nbudget = %v", budget)))

		if killAt > 0 {
			killed := p.start("apply", "--yes", "--concurrency", strconv.Itoa(agents))
			eventually(t, "requests are made", func() bool {
				_, made := billed()
				return made >= killAt
			})
			killed.kill()
		}
		report := p.apply(4, "--concurrency", strconv.Itoa(agents))
		usd, made := billed()
		t.Logf("seed %d: $%.2f of $%.2f in %d requests; killed at %d", seed, usd, budget, made, killAt)
		if usd > budget || usd < budget/2 || arrived.Load() < agents {
			t.Errorf("seed %d: %d agents were billed $%v under a budget of $%v", seed, arrived.Load(), usd, budget)
		}
		if charged := report.Spend.ChargedUSD; killAt == 0 {
			near(t, "charged", charged, usd)
		} else if charged.Float() < usd-1e-9 {
			t.Errorf("seed %d: the kill left $%v charged of the $%v that were billed", seed, charged, usd)
		}
		for _, record := range p.records() {
			if record.Outcome == result.Fail {
				t.Errorf("seed %d: a trial that was cut off counts as failed: %+v", seed, record.Trial)
			}
		}
	}
}

func TestMeteredModelsAreAxesAndKeepTheirPrices(t *testing.T) {
	t.Parallel()
	small, large := fakeapi.New(t, "openai", yes), fakeapi.New(t, "anthropic", yes)
	p := newProject(t, model("m", "openai", small)+tenTimesThePrice(model("large", "anthropic", large))+suite(2, "")+
		experiment(meteredBy("planner", "other")+"models = { planner = model.m }",
			"repetitions = 1\nbudget = 5\nmatrix {\n planner = [model.m, model.large]\n}"))
	report := p.apply(0)
	equal(t, "requests", fmt.Sprint(len(small.Requests()), len(large.Requests())), "6 2")
	near(t, "spend", report.Spend.AgentUSD, 26*costOfYes)
	equal(t, "warnings of models", strings.Contains(fmt.Sprint(report.Warnings), "model"), false)
	p.run(0, "show", "--variant", "planner=large", "--question", "q1").says("for planner", "$0.0032", "The program itself")

	p.edit("input = 20, output = 80", "input = 40, output = 160")
	p.wantPlan(0, 0, "")
	near(t, "spend at the new price", p.report(0).Spend.AgentUSD, 46*costOfYes)
	p.edit(`"planner","other"`, `"planer","other"`)
	p.run(0, "apply", "--yes").says(`No request named the model "planner"`)
	p.edit("price    = { input = 40, output = 160, cache_read = 0.5, cache_write = 2.5 }", "")
	p.run(1, "apply", "--yes").says(`model "large" has no price`)
}

func TestKillLosesNoMeteredRequestFromTheBill(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	fake := fakeapi.New(t, "openai", func(r fakeapi.Request) fakeapi.Reply {
		if requests.Add(1) == 3 {
			return hang(r)
		}
		return yes(r)
	})
	p := newProject(t, model("m", "openai", fake)+suite(1, "")+experiment(meteredBy("a", "b", "c"), "repetitions = 1"))
	apply := p.start("apply", "--yes")
	eventually(t, "the third request is made", func() bool { return requests.Load() == 3 })
	apply.kill()
	report := p.apply(0)
	near(t, "the trial's cost", report.Spend.AgentUSD, 3*costOfYes)
	near(t, "lost", report.Spend.LostUSD, 2*costOfYes)
	near(t, "charged", report.Spend.ChargedUSD, 5*costOfYes)
}

func TestWorkersRunMeteredAgents(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	f := newFleet(t, modelWith(fake, "concurrency = 2")+tenTimesThePrice(model("large", "openai", fake))+suite(4, "")+
		experiment(meteredBy("planner", "other")+"models = { planner = model.large }", "repetitions = 1\nbudget = 50"))
	apply := f.coordinate()
	worker := f.worker()
	spend := apply.ends(0).experiment().Spend
	worker.ends(0)
	f.wantEachOnce(4)
	near(t, "spend", spend.AgentUSD, 44*costOfYes)
	near(t, "charged", spend.ChargedUSD, 44*costOfYes)
}

func TestMCPAppliesMeteredAgents(t *testing.T) {
	t.Parallel()
	fake := fakeapi.New(t, "openai", yes)
	p := newProject(t, model("m", "openai", fake)+suite(2, "")+experiment(meteredBy("any"), "repetitions = 1"))
	p.codingAgent("--budget", "1").gets("apply", `{}`)
	near(t, "spend", p.report(0).Spend.AgentUSD, 2*costOfYes)
}
