package html

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// hostile would run, load, restyle or hide something if it were ever taken for more than text.
const hostile = `</script><img src=x onerror="document.title='owned'"><!--<style>*{display:none}</style>{{7*7}}${x}` + "\x1b[31m\u202e"

// A sample is a made-up experiment.
type sample struct {
	systems, questions, repetitions int    // there are two models for each system prompt
	taint                           string // ends every text
	resultSize                      int    // of each tool result, at least
}

func draw(key string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(key))
	return rand.New(rand.NewPCG(hash.Sum64(), 0))
}

func (s sample) experiment(t testing.TB) Experiment {
	t.Helper()
	within, margin := 0.05, 0.1
	in := trial.Set{
		Name: "support" + s.taint, Run: "20270104-101500", Simulated: true, Warnings: []string{"Prices are made up." + s.taint},
		Goal: &result.Goal{Within: &within}, Gates: []result.Gate{{Name: "no_regression" + s.taint, Margin: &margin}},
		Axes: []result.Axis{{Name: "model", Levels: []string{"small", "large"}}, {Name: "system"}},
	}
	for i := range s.systems {
		in.Axes[1].Levels = append(in.Axes[1].Levels, fmt.Sprint("v", i+1, s.taint))
	}
	for m, model := range in.Axes[0].Levels {
		for i, system := range in.Axes[1].Levels {
			name := "model=" + model + ",system=" + system
			in.Variants = append(in.Variants, trial.Series{Name: name, Labels: []string{model, system},
				ToolTokens: map[string]int{"orders/lookup" + s.taint: 120, "orders/cancel": 300},
				Definition: &loop.Definition{
					Model:   loop.Model{Provider: "simulated", ID: model, APIKey: "canary-plum-71"},
					System:  "You answer questions about orders.\nStyle " + system,
					Servers: []loop.Server{{Name: "orders" + s.taint, Headers: map[string]string{"Authorization": "Bearer canary-plum-71"}}},
				}})
			in.Trials = append(in.Trials, s.trials(name, 0.55+0.2*float64(m)+0.07*float64(i%4), float64(1+6*m)*(1+float64(i)/5))...)
		}
	}
	set := mustSet(t, in)
	set.Transcripts = &madeUp{sample: s, set: set}
	set.Grades = func(cell trial.Cell, visit func(string, result.Outcome, float64)) {
		visit("judge"+s.taint, set.Trials[cell].Outcome, trial.ByPassRate.Of(&set.Trials[cell]))
	}
	for q, id := range set.Questions {
		set.Prompts = append(set.Prompts, "Where is "+id+"?")
		set.Tags = append(set.Tags, []string{[]string{"home", "abroad"}[q%2] + s.taint})
		set.Rubrics = append(set.Rubrics, []trial.Rubric{{Check: "judge" + s.taint, Rubric: "Has a date." + s.taint}})
	}
	report, err := analysis.Report(set, analysis.Query{})
	if err != nil {
		t.Fatal(err)
	}
	return Experiment{Report: &report, Set: set}
}

func (s sample) trials(variant string, skill, price float64) []result.Trial {
	var trials []result.Trial
	random, tools := draw(variant), []result.ToolCalls{{Tool: "orders/lookup" + s.taint, Calls: 1}}
	for q := range s.questions {
		question := fmt.Sprintf("order-%02d%s", q, s.taint)
		difficulty := draw(question).Float64()
		for repetition := range s.repetitions {
			cost := price * (0.8 + 0.4*random.Float64()) / 1000
			trial := result.Trial{Variant: variant, Question: question, Repetition: repetition + 1, Outcome: result.Fail, StopReason: loop.StopAnswered,
				Tools: tools, InputCostUSD: result.Known(cost * 0.6), CacheCostUSD: result.Known(cost * 0.1), JudgeCostUSD: result.Known(0.0004)}
			trial.CostUSD, trial.TokenCostUSD, trial.ToolCostUSD = result.Known(cost), result.Known(cost), result.Known(0)
			trial.InputTokens, trial.OutputTokens, trial.ToolCalls = result.Known(1650), result.Known(85), result.Known(1)
			trial.DurationMS = result.Known(600 + 900*random.ExpFloat64())
			if difficulty+random.NormFloat64()/6 < skill {
				trial.Outcome = result.Pass
			}
			trials = append(trials, trial)
		}
	}
	return trials
}

// madeUp stands where a store's transcripts would.
type madeUp struct {
	sample
	set   *trial.Set
	asked atomic.Int64
	err   error
}

func (s *madeUp) Answers(cells []trial.Cell) ([]string, error) {
	return []string{"It has shipped, says " + s.set.Trials[cells[0]].Variant}, s.err
}

func (s *madeUp) Record(cell trial.Cell) (*result.Record, error) {
	s.asked.Add(1)
	cost, found := 0.0006, `{"status": "shipped"}`+s.taint+strings.Repeat("é", s.resultSize/2)
	arguments, err := json.Marshal(struct {
		ID   int64  `json:"id"`
		Note string `json:"note"`
	}{9007199254740993, s.taint})
	if err != nil {
		return nil, err
	}
	trial := &s.set.Trials[cell]
	prompt, answer := "Where is "+trial.Question+"?", "It has shipped, says "+trial.Variant
	return &result.Record{Trial: *trial, Prompt: prompt, Answer: answer, Detail: s.taint,
		Grades: []result.Grade{{Check: "judge" + s.taint, Outcome: trial.Outcome, Reason: "The rubric asks for the delivery date." + s.taint}},
		Steps: []loop.Step{
			{Kind: loop.StepUser, Text: prompt},
			{Kind: loop.StepModel, Reasoning: "Look it up." + s.taint, Usage: &loop.Usage{Input: 750, Output: 40}, CostUSD: &cost, Duration: 420 * time.Millisecond},
			{Kind: loop.StepTool, Duration: 12 * time.Millisecond, Call: &loop.Call{Server: "orders", Tool: "lookup" + s.taint, Arguments: arguments, Result: found, Attempts: 1}},
			{Kind: loop.StepModel, Text: answer, Usage: &loop.Usage{Input: 900, CacheRead: 700, Output: 45}, Duration: 510 * time.Millisecond},
		}}, s.err
}

func written(t testing.TB, experiments ...Experiment) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := Write(&out, experiments); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// dataOf reads a page's data as a browser would: up to the first end of a script.
func dataOf(t *testing.T, page []byte) document {
	t.Helper()
	_, rest, _ := bytes.Cut(page, []byte(`id="data">`))
	data, _, _ := bytes.Cut(rest, []byte("</script"))
	var doc document
	if err := json.Unmarshal(data, &doc); err != nil {
		t.Fatal(err)
	}
	return doc
}

func mustSet(t testing.TB, draft trial.Set) *trial.Set {
	t.Helper()
	set, err := trial.NewSet(draft)
	if err != nil {
		t.Fatal(err)
	}
	return set
}
