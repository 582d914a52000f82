package where

import (
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

func TestAnExprAboutAStoredTrial(t *testing.T) {
	variant := Variant{Name: "v", Axes: map[string]string{"size": "s"}, Definition: &loop.Definition{Model: loop.Model{Name: "m"}}}
	ungraded := &result.Trial{
		Question: "q", Repetition: 2, StopReason: loop.StopTimeout, Tools: []result.ToolCalls{{Errors: 1}, {Errors: 2}},
		Finished:     time.Date(2026, 3, 4, 2, 30, 0, 0, time.UTC).Unix(),
		Measurements: result.Measurements{DurationMS: result.Known(3000)},
	}
	for source, want := range map[string]bool{
		"variant == 'v' && axis.size == 's' && model == 'm' && question == 'q' && repetition == 2": true,
		"stop_reason == 'timeout' && error == '' && tool_errors == 3 && duration_ms >= 3000":       true,
		"finished > date('2026-03-04 02:00:00') && finished < date('2026-03-04T04:00:00+01:00')":   true,
		"finished > date('2026-03-05')": false,
		// What is unknown is never a reason to pay again, unless it is asked for.
		"outcome != 'pass'":               false,
		"!(cost_usd > 1)":                 false,
		"cost_usd == nil":                 true,
		"cost_usd > 1 || repetition == 2": true,
	} {
		filter, err := CompileTrial(source, Names{Axes: []string{"size"}})
		if err != nil {
			t.Fatalf("%s: %v", source, err)
		}
		if got, err := filter.Matches(variant, ungraded); got != want || err != nil {
			t.Errorf("%s is %v, %v", source, got, err)
		}
	}
}
