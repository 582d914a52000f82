package text

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func TestTranscript(t *testing.T) {
	start, cost := time.Unix(1_800_000_000, 0), 0.0016
	call := func(after time.Duration, c loop.Call) loop.Step {
		return loop.Step{Kind: loop.StepTool, Started: start.Add(after), Duration: 800 * time.Millisecond, Call: &c}
	}
	record := &result.Record{
		Trial: result.Trial{Variant: "model=small", Question: "refund", Repetition: 2, Outcome: result.Fail, StopReason: loop.StopAnswered},
		Steps: []loop.Step{
			{Kind: loop.StepUser, Text: "How long?"},
			{Kind: loop.StepFailed, Text: "429", Duration: time.Second},
			{Kind: loop.StepModel, Usage: &loop.Usage{Input: 1000, CacheRead: 800, Output: 100}, CostUSD: &cost, Duration: time.Second, Wait: time.Second},
			call(0, loop.Call{Server: "files", Tool: "read", Arguments: []byte(`{"path":"a"}`), Result: strings.Repeat("é", 3000), Attempts: 1}),
			call(200*time.Millisecond, loop.Call{Tool: hostile, Result: "denied", IsError: true}),
			{Kind: loop.StepModel, Text: "Never.\nPASS: contains\x1b[2J", Duration: 2 * time.Second},
		},
		Grades: []result.Grade{{Check: "judge", Outcome: result.Fail, Score: 0.5, Reason: "Names no policy."}},
	}
	text := output(t, func(w io.Writer) error { return Transcript(w, record, Options{Width: 80, Simulated: true}) })
	mustFit(t, text, 80)
	mustSay(t, text,
		"model=small on refund, repetition 2 (simulated) FAIL: check judge failed Cost unknown",
		"model, iteration 1 (1,000 tokens in, 800 of them cached, 100 out, $0.0016, 1.0s, after waiting 1.0s)",
		`tool files/read (800ms) │ arguments: {"path":"a"}`, "2,000 bytes more", "error (800ms, not run)",
		"model, iteration 2 (tokens unknown, cost unknown, 2.0s)", `│ PASS: contains\x1b[2J`,
		"FAIL: judge (score 0.50) │ Names no policy.",
		"Model: 2 round trips x 1.5s = 3.0s (75%)", "Tools: 2 calls in 1.0s (25%)", "leaves out: 2.0s")
	if strings.ContainsFunc(text, isUnsafe) {
		t.Errorf("unsafe: %q", text)
	}
	step := output(t, func(w io.Writer) error { return Step(w, record.Steps[0], Options{}) })
	if step != "user\n  │ How long?\n" {
		t.Errorf("got %q", step)
	}
}
