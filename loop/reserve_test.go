package loop_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
)

type ledger struct {
	mu                sync.Mutex
	reserved, settled []float64
}

func (l *ledger) reserve(_ context.Context, worst float64) (func(float64), error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := len(l.reserved)
	l.reserved, l.settled = append(l.reserved, worst), append(l.settled, -1)
	return func(spent float64) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.settled[at] = spent
	}, nil
}

func TestEveryAttemptAndPricedCallIsReserved(t *testing.T) {
	server := lookup("north")
	server.ToolPrices = map[string]float64{"lookup": 0.002}
	model := newScript(t, refuses(503, "", "busy"), calls("lookup {}"), completion(`"content":"ok"`, "stop", "null"))
	agent, in := prepare(t, model.agent(server)), asked("question")
	var l ledger
	must(t, agent.Run(t.Context(), in, loop.RunOptions{Reserve: l.reserve}))
	same(t, l.settled, []float64{0, replyCost, 0.002, l.reserved[3]})
	same(t, l.reserved[0], agent.Estimate(in.Goal).WorstUSD)
	same(t, l.reserved[2], 0.002)
}

// The dearest provider there can be bills a token for each byte, writes them all to the cache and fills the output cap.
func TestReservationsBoundTheDearestBill(t *testing.T) {
	for _, strategy := range []string{"full", "window", "compact"} {
		model := newScript(t, func(w http.ResponseWriter, r *http.Request) {
			usage := fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":50,"prompt_tokens_details":{"cache_write_tokens":%[1]d}}`, r.ContentLength)
			completion(`"content":"notes","tool_calls":[{"id":"a","function":{"name":"big","arguments":"{}"}}]`, "tool_calls", usage)(w, r)
		})
		d := model.agent(loop.Server{Name: "s", Tools: []loop.FixtureTool{{Name: "big", Expr: `repeat("\"é", 700)`}}})
		d.MaxOutputTokens, d.Context, d.ContextKeep = 50, strategy, 2
		d.Model.Price.CacheWrite = new(2.5)
		d.Model.Price.Tiers = []loop.Tier{{Above: 5000, Rates: loop.Rates{Input: 4, Output: 16, CacheWrite: new(5.0)}}}
		var l ledger
		must(t, prepare(t, d).Run(t.Context(), asked("question"), loop.RunOptions{Reserve: l.reserve}))
		same(t, len(l.settled), len(model.sent()))
		for i, spent := range l.settled {
			if spent <= 0 || spent > l.reserved[i] {
				t.Errorf("%s: request %d cost %v, with %v reserved", strategy, i, spent, l.reserved[i])
			}
		}
	}
}

func TestWorstCase(t *testing.T) {
	model := newScript(t, says("ok"))
	unpriced, uncapped, free := model.agent(), model.agent(), model.agent()
	unpriced.Model.Price, uncapped.MaxOutputTokens = nil, loop.Unlimited
	free.Model.Price, free.MaxOutputTokens = &loop.Price{}, loop.Unlimited
	var l ledger
	for _, d := range []loop.Definition{unpriced, uncapped, free} {
		must(t, prepare(t, d).Run(t.Context(), asked("question"), loop.RunOptions{Reserve: l.reserve}))
	}
	same(t, l.reserved, []float64{math.Inf(1), math.Inf(1), 0})
	same(t, l.settled, []float64{0, replyCost, 0})
}

func TestARefusedReservationLosesNothing(t *testing.T) {
	broke := errors.New("budget reached")
	server := lookup("north")
	server.ToolPrices = map[string]float64{"lookup": 0.002}
	for _, kind := range []string{"sequential", "parallel"} {
		model := newScript(t, calls("lookup {}", "lookup {}"), says("ok"))
		d := model.agent(server)
		d.Loop = kind
		agent, in, runs := prepare(t, d), asked("question"), 0
		for ; in.Stop == ""; runs++ {
			funds := make(chan struct{}, 1)
			funds <- struct{}{}
			in = restored(t, saved(t, in))
			err := agent.Run(t.Context(), in, loop.RunOptions{Reserve: func(context.Context, float64) (func(float64), error) {
				select {
				case <-funds:
					return func(float64) {}, nil
				default:
					return nil, broke
				}
			}})
			if err != nil && !errors.Is(err, broke) {
				t.Fatal(err)
			}
		}
		same(t, []int{runs, len(model.sent())}, []int{4, 2})
		same(t, kindsOf(in), "user model tool tool model")
	}
}

func TestWaitingForMoneyIsNotTheAgentsTime(t *testing.T) {
	d := loop.Definition{Model: loop.Model{Provider: "simulated"}}
	const wait = 30 * time.Millisecond
	agent, in, started := prepare(t, d), asked("question"), time.Now()
	must(t, agent.Run(t.Context(), in, loop.RunOptions{Reserve: func(context.Context, float64) (func(float64), error) {
		time.Sleep(wait)
		return func(float64) {}, nil
	}}))
	same(t, in.Elapsed <= time.Since(started)-wait, true)
}

func TestEstimates(t *testing.T) {
	model := newScript(t, says("ok"))
	bare, equipped := prepare(t, model.agent()), prepare(t, model.agent(lookup("north")))
	short, long := asked("word").Goal, asked("word"+strings.Repeat(" word", 1000)).Goal
	same(t, bare.Estimate(long).InputTokens-bare.Estimate(short).InputTokens, 1000)
	added, tool := equipped.Estimate(short).InputTokens-bare.Estimate(short).InputTokens, equipped.ToolTokens()[0]
	if tool < 15 || added < tool-5 || added > tool+10 {
		t.Errorf("the tool is put at %d tokens and adds %d", tool, added)
	}
	_, err := bare.CountTokens(t.Context(), short)
	same(t, errors.Is(err, loop.ErrNoCounter), true)

	d := newScript(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"input_tokens":77}`) }).agent()
	d.Model.Provider = "anthropic"
	count, err := prepare(t, d).CountTokens(t.Context(), short)
	must(t, err)
	same(t, count, 77)
}
