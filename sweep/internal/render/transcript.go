package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

// Transcript writes one trial: how it ended, each step, the checks, and where its time went.
func Transcript(w io.Writer, record *result.Record, opts Options) error {
	t := newTerminal(opts)
	t.title(titled(fmt.Sprintf("%s on %s, repetition %d", record.Variant, record.Question, record.Repetition), opts.Simulated))
	t.say(outcomeTone(record.Outcome), outcomeLine(record))
	t.say(plain, totalsLine(record))
	steps := record.Steps
	if len(steps) == 0 { // an agent in another framework, or a trial that never started
		steps = slices.DeleteFunc([]loop.Step{{Kind: loop.StepUser, Text: record.Prompt}, {Kind: "answer", Text: record.Answer}},
			func(s loop.Step) bool { return s.Text == "" })
	}
	iteration := 0
	for _, step := range steps {
		label := string(step.Kind)
		if step.Kind == loop.StepModel {
			iteration++
			label = fmt.Sprint("model, iteration ", iteration)
		}
		t.space()
		t.step(label, step)
	}
	t.checks(record.Grades)
	writeList(t, "Time", false, latencyBudget(record.Steps), 10)
	writeList(t, "Warnings", false, record.Warnings, len(record.Warnings))
	return t.flush(w)
}

// Step writes one step of a conversation, as it happens.
func Step(w io.Writer, step loop.Step, opts Options) error {
	t := newTerminal(opts)
	t.step(titled(string(step.Kind), opts.Simulated && step.Kind == loop.StepModel), step)
	return t.flush(w)
}

func outcomeTone(o result.Outcome) tone {
	switch o {
	case result.Pass:
		return good
	case result.Fail:
		return bad
	}
	return caution
}

func outcomeLine(r *result.Record) string {
	var reasons []string
	if r.StopReason != "" && r.StopReason.Short() {
		reasons = append(reasons, strings.TrimSuffix("stopped by "+string(r.StopReason)+": "+r.Detail, ": "))
	}
	if r.Error != "" {
		reasons = append(reasons, r.Error)
	}
	for _, grade := range r.Grades {
		if grade.Outcome == result.Fail {
			reasons = append(reasons, "check "+grade.Check+" failed")
		}
	}
	return strings.TrimSuffix(strings.ToUpper(string(r.Outcome))+": "+strings.Join(reasons, "; "), ": ")
}

func totalsLine(r *result.Record) string {
	text := fmt.Sprintf("Cost %s, time %s, tokens %s in and %s out",
		USD(r.CostUSD), milliseconds(r.DurationMS), amount(r.InputTokens), amount(r.OutputTokens))
	if r.JudgeCostUSD.Float() > 0 {
		text += "; the judge cost " + USD(r.JudgeCostUSD) + " more"
	}
	return text + "."
}

func (t *terminal) step(label string, s loop.Step) {
	tn := strong
	switch {
	case s.Call != nil:
		label = "tool " + strings.TrimPrefix(s.Call.Server+"/"+s.Call.Tool, "/")
		if s.Call.IsError {
			label, tn = label+", error", bad
		}
	case s.Kind == loop.StepFailed:
		label, tn = "failed request", caution
	}
	if facts := stepFacts(s); len(facts) > 0 {
		label += " (" + strings.Join(facts, ", ") + ")"
	}
	t.say(tn, label)
	if s.Reasoning != "" {
		t.quote(quiet, "reasoning: "+s.Reasoning)
	}
	t.quote(plain, s.Text)
	if c := s.Call; c != nil {
		t.quote(quiet, "arguments: "+string(c.Arguments))
		for _, x := range c.Exchanges {
			t.quote(quiet, fmt.Sprintf("%s: %s (%s)", x.Method, x.Outcome, Duration(x.Duration)))
		}
		t.quote(plain, shortened(c.Result))
	}
}

// quote sets text apart with a rule, so that none of its lines can pass for one of ours.
func (t *terminal) quote(tn tone, text string) {
	if text = strings.TrimRight(text, "\r\n"); text != "" {
		t.block(tn, "  │ ", "  │ ", Safe(text))
	}
}

func shortened(toolResult string) string {
	const longest = 4000
	if len(toolResult) <= longest {
		return toolResult
	}
	start := strings.ToValidUTF8(toolResult[:longest], "")
	return fmt.Sprintf("%s\n[%s more, which the JSONL export has]", start, Counted(len(toolResult)-len(start), "byte"))
}

func stepFacts(s loop.Step) []string {
	var facts []string
	add := func(when bool, fact string) {
		if when {
			facts = append(facts, fact)
		}
	}
	request := s.Kind == loop.StepModel || s.Kind == loop.StepSummary
	if u := s.Usage; u != nil {
		add(true, Count(u.Input)+" tokens in")
		add(u.CacheRead > 0, Count(u.CacheRead)+" of them cached")
		add(u.CacheWrite > 0, Count(u.CacheWrite)+" written to the cache")
		add(true, Count(u.Output)+" out")
		add(u.Reasoning > 0, Count(u.Reasoning)+" of them reasoning")
	}
	add(request && s.Usage == nil, "tokens unknown")
	add(request && s.CostUSD == nil, "cost unknown")
	if s.CostUSD != nil {
		add(request || *s.CostUSD > 0, USD(result.Known(*s.CostUSD)))
	}
	add(s.Duration > 0, Duration(s.Duration))
	add(s.Wait > 0, "after waiting "+Duration(s.Wait))
	if c := s.Call; c != nil {
		add(c.Attempts == 0, "not run")
		add(c.Attempts > 1, Counted(c.Attempts, "attempt"))
		add(c.CutFrom > 0, "cut from "+Counted(c.CutFrom, "byte"))
	}
	return facts
}

func (t *terminal) checks(grades []result.Grade) {
	if len(grades) > 0 {
		t.section("Checks", false)
	}
	for _, g := range grades {
		line := strings.ToUpper(string(g.Outcome)) + ": " + g.Check
		if g.Score > 0 && g.Score < 1 {
			line += fmt.Sprintf(" (score %.2f)", g.Score)
		}
		t.say(outcomeTone(g.Outcome), line)
		t.quote(plain, g.Reason)
	}
}

// latencyBudget says where a trial's time went.
func latencyBudget(steps []loop.Step) []string {
	var model, waits time.Duration
	var calls []loop.Step
	trips := 0
	for _, s := range steps {
		switch waits += s.Wait; s.Kind {
		case loop.StepModel, loop.StepSummary:
			trips, model = trips+1, model+s.Duration
		case loop.StepTool:
			calls = append(calls, s)
		case loop.StepFailed:
			waits += s.Duration
		}
	}
	var lines []string
	tools := wallTime(calls)
	share := func(d time.Duration) string {
		return Duration(d) + " (" + percent(result.Known(float64(d)/float64(model+tools)), 0) + ")"
	}
	if model > 0 {
		lines = append(lines, fmt.Sprintf("Model: %s x %s = %s", Counted(trips, "round trip"), Duration(model/time.Duration(trips)), share(model)))
	}
	if tools > 0 {
		lines = append(lines, "Tools: "+Counted(len(calls), "call")+" in "+share(tools))
	}
	if waits > 0 {
		lines = append(lines, "Waits and failed requests, which the duration leaves out: "+Duration(waits))
	}
	return lines
}

// wallTime counts the time in which parallel calls overlap only once.
func wallTime(calls []loop.Step) time.Duration {
	slices.SortFunc(calls, func(a, b loop.Step) int { return a.Started.Compare(b.Started) })
	var total time.Duration
	var until time.Time
	for _, s := range calls {
		switch end := s.Started.Add(s.Duration); {
		case s.Started.IsZero():
			total += s.Duration
		case end.After(until):
			total, until = total+min(s.Duration, end.Sub(until)), end
		}
	}
	return total
}
