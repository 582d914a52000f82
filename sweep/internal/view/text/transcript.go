package text

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// Transcript writes one trial: how it ended, each step, the checks, and where its time went.
func Transcript(w io.Writer, record *result.Record, opts Options) error {
	t := newTerminal(opts)
	t.title(titled(fmt.Sprintf("%s on %s, repetition %d", record.Variant, record.Question, record.Repetition), opts.Simulated))
	t.say(outcomeTone(record.Outcome), outcomeLine(record))
	t.say(plain, totalsLine(record))
	if record.Derived {
		t.say(quiet, "Derived from a trial at higher limits; its cost is what it would have cost to run.")
	}
	if record.UserInstructions != "" {
		t.space()
		t.say(strong, "the simulated user's instructions")
		t.quote(quiet, record.UserInstructions)
	}
	steps := trial.WithoutEchoes(record.Steps)
	if len(steps) == 0 { // an agent in another framework, or a trial that never started
		steps = slices.DeleteFunc([]loop.Step{
			{Kind: loop.StepUser, Text: record.Prompt}, {Kind: "answer", Text: record.Answer},
		},
			func(s loop.Step) bool { return s.Text == "" })
	}
	for _, column := range slices.Sorted(maps.Keys(record.Cells)) {
		t.space()
		t.say(quiet, "row."+Safe(column))
		t.quote(plain, shortened(record.Cells[column]))
	}
	t.given(record.Given)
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
	if len(record.State) > 0 {
		t.space()
		t.say(strong, "the state at the end")
		t.quote(plain, shortened(string(record.State)))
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
		usd(r.CostUSD), milliseconds(r.DurationMS), amount(r.InputTokens), amount(r.OutputTokens))
	if r.UserCostUSD.Float() > 0 {
		text += "; the simulated user cost " + usd(r.UserCostUSD) + " more"
	}
	if r.JudgeCostUSD.Float() > 0 {
		text += "; the judge cost " + usd(r.JudgeCostUSD) + " more"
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
	case s.Role != "":
		label += ", " + s.Role
		tn = quiet
	case s.Kind == loop.StepFailed:
		label, tn = "failed request", caution
		if s.ByUser {
			label += " of the simulated user"
		}
	case s.Kind == loop.StepUserModel:
		label = "simulated user"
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
			t.quote(quiet, fmt.Sprintf("%s: %s (%s)", x.Method, x.Outcome, format.Duration(x.Duration)))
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
	return fmt.Sprintf("%s\n[%s more, which the JSONL export has]", start, format.Plural(len(toolResult)-len(start), "byte"))
}

func stepFacts(s loop.Step) []string {
	var facts []string
	add := func(when bool, fact string) {
		if when {
			facts = append(facts, fact)
		}
	}
	request := trial.IsReply(s)
	add(s.ModelKey != "", "for "+s.ModelKey)
	add(s.Model != "", "by "+s.Model)
	if u := s.Usage; u != nil {
		add(true, format.Count(u.Input)+" tokens in")
		add(u.CacheRead > 0, format.Count(u.CacheRead)+" of them cached")
		add(u.CacheWrite > 0, format.Count(u.CacheWrite)+" written to the cache")
		add(true, format.Count(u.Output)+" out")
		add(u.Reasoning > 0, format.Count(u.Reasoning)+" of them reasoning")
	}
	add(request && s.Usage == nil, "tokens unknown")
	add(request && s.CostUSD == nil, "cost unknown")
	if s.CostUSD != nil {
		add(request || *s.CostUSD > 0, usd(result.Known(*s.CostUSD)))
	}
	if u := s.Usage; u != nil && u.BilledUSD != nil {
		add(true, "billed "+usd(result.Known(*u.BilledUSD)))
	}
	add(s.Duration > 0, format.Duration(s.Duration))
	add(s.Wait > 0, "after waiting "+format.Duration(s.Wait))
	if c := s.Call; c != nil {
		add(c.Attempts == 0, "not run")
		add(c.Attempts > 1, format.Plural(c.Attempts, "attempt"))
		add(c.CutFrom > 0, "cut from "+format.Plural(c.CutFrom, "byte"))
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
	var program, waits, user time.Duration
	var requests, calls []loop.Step
	for _, s := range steps {
		if s.ByUser {
			user += s.Wait + s.Duration
			continue
		}
		waits += s.Wait
		switch s.Kind {
		case loop.StepModel, loop.StepSummary, loop.StepEmbedding:
			requests = append(requests, s)
		case loop.StepProgram:
			program += s.Duration
		case loop.StepTool:
			calls = append(calls, s)
		case loop.StepFailed:
			waits += s.Duration
		}
	}
	var lines []string
	model, tools, trips := wallTime(requests), wallTime(calls), len(requests)
	share := func(d time.Duration) string {
		return format.Duration(d) + " (" + percent(result.Known(float64(d)/float64(model+tools+program)), 0) + ")"
	}
	if model > 0 {
		lines = append(lines, fmt.Sprintf("Model: %s x %s = %s",
			format.Plural(trips, "round trip"), format.Duration(model/time.Duration(trips)), share(model)))
	}
	if tools > 0 {
		lines = append(lines, "Tools: "+format.Plural(len(calls), "call")+" in "+share(tools))
	}
	if program > 0 {
		lines = append(lines, "The program itself: "+share(program))
	}
	if waits > 0 {
		lines = append(lines, "Waits and failed requests, which the duration leaves out: "+format.Duration(waits))
	}
	if user > 0 {
		lines = append(lines, "The simulated user, which the duration leaves out: "+format.Duration(user))
	}
	return lines
}

// wallTime counts the time in which parallel steps overlap only once.
func wallTime(calls []loop.Step) time.Duration {
	slices.SortFunc(calls, func(a, b loop.Step) int { return a.Started.Compare(b.Started) })
	var total time.Duration
	var until time.Time
	for _, s := range calls {
		switch end := s.Started.Add(s.Duration); {
		case s.Started.IsZero():
			total += s.Duration
		case end.After(until):
			total = total + min(s.Duration, end.Sub(until))
			until = end
		}
	}
	return total
}
