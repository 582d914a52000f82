package where

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/result"
)

var names = Names{
	Axes: []string{"model", "cite", "max_iterations", "system"},
	Vars: map[string]json.RawMessage{"limit": []byte("5"), "models": []byte(`["local"]`)},
}

var local = Variant{
	Name: "model=local,cite=on",
	Axes: map[string]string{"model": "local", "cite": "on", "max_iterations": "8", "system": "v2"},
	Definition: &loop.Definition{
		Model: loop.Model{Name: "local"}, Servers: []loop.Server{{Name: "files"}}, Seed: new(int64(7)),
		Timeout: loop.Duration(time.Minute), Command: &loop.Command{Params: map[string]json.RawMessage{"k": []byte("3")}},
	},
}

func TestMatches(t *testing.T) {
	for source, want := range map[string]bool{
		"model == 'local' && max_iterations > 5":            true,
		"max_iterations == 10 && loop == 'sequential'":      true,
		"max_output_tokens == 8192 && context == 'full'":    true,
		"max_iterations in [2, 10] && seed == 7":            true,
		"max_iterations % 2 == 0":                           true,
		"'files' in servers && servers == ['files']":        true,
		"len(servers) == 0 || 'tickets' in servers":         false,
		"any(servers, # startsWith 'fi')":                   true,
		"axis.cite == 'on' && variant contains 'cite=on'":   true,
		"max_iterations > var.limit && model in var.models": true,
		"temperature == nil && reasoning_effort == nil":     true,
		"temperature > 0.5 || temperature <= 0.5":           false,
		"!(temperature > 0.5) && temperature != 0":          true,
		"timeout > duration('30s') && params.k == 3":        true,
		"params.other > 1":                                  false,
		"let n = max_iterations; n + 1 == 11":               true,
	} {
		filter, err := CompileVariant(source, names)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if got, err := filter.Matches(local); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestAFilesVariantsAreKnownByTheirLabels(t *testing.T) {
	for source, problem := range map[string]string{
		"model == 'local' && max_iterations == 8": "",
		"system == 'v2'":   "axis.system",
		"temperature == 0": "do not record",
	} {
		filter, err := CompileVariant(source, names)
		if err != nil {
			t.Fatal(err)
		}
		got, err := filter.Matches(Variant{Axes: local.Axes})
		if problem == "" && (!got || err != nil) || problem != "" && (err == nil || !strings.Contains(err.Error(), problem)) {
			t.Errorf("%s = %v, %v", source, got, err)
		}
	}
}

func TestHolds(t *testing.T) {
	variant := Result{local, map[string]Metric{"pass_rate": {Mean: result.Known(0.9)}, "tool_calls": {Mean: result.Known(0)}}}
	baseline := Result{local, map[string]Metric{"pass_rate": {Mean: result.Known(0.8)}, "tool_calls": {Mean: result.Known(0)}}}
	for source, want := range map[string]Truth{
		"pass_rate.mean > baseline.pass_rate.mean":              True,
		"baseline.model == model && baseline.axis.cite == 'on'": True,
		"cost_usd.mean < 1":                                Unknown,
		"cost_usd.mean != 1":                               Unknown,
		"!(pass_rate.low < 1)":                             Unknown,
		"cost_usd.mean < 1 && pass_rate.mean > 0.95":       False,
		"cost_usd.mean < 1 && pass_rate.mean > 0.5":        Unknown,
		"cost_usd.mean < 1 or pass_rate.mean > 0.5":        True,
		"cost_usd.mean < 1 or pass_rate.mean > 0.95":       Unknown,
		"cost_usd.mean == nil":                             True,
		"(cost_usd.mean ?? 0) < 1":                         True,
		"max(cost_usd.mean, 2) < 3":                        Unknown,
		"model == 'x' ? cost_usd.mean < 1 : true":          True,
		"tool_calls.mean / baseline.tool_calls.mean < 1.1": Unknown,
	} {
		filter, err := CompileResult(source, names)
		if err != nil {
			t.Errorf("%s: %v", source, err)
			continue
		}
		if got, err := filter.Holds(variant, baseline); got != want || err != nil {
			t.Errorf("%s = %v, %v; want %v", source, got, err, want)
		}
	}
}

func TestMeasurements(t *testing.T) {
	filter, err := CompileResult("duration_ms.p90 < 2 * baseline.cost_usd.mean", names)
	if err != nil {
		t.Fatal(err)
	}
	if got := filter.Measurements(); !slices.Equal(got, []string{"cost_usd", "duration_ms"}) || !filter.UsesBaseline() {
		t.Errorf("got %v, baseline %v", got, filter.UsesBaseline())
	}
}

func TestMistakes(t *testing.T) {
	for source, want := range map[string]string{
		"temprature > 0":            "did you mean temperature?",
		"axis.ctie == 'on'":         "did you mean axis.cite?",
		"cite == 'on'":              "did you mean axis.cite?",
		"baseline.cost_usd.men > 0": "did you mean baseline.cost_usd.mean?",
		"var.limt > 0":              "did you mean var.limit?",
		"cost_usd < 1":              "cost_usd.mean",
		"model == 5":                "mismatched types",
		"model = 'a'":               "compare with ==",
		"timeout > '30s'":           "duration('30s')",
		"max_iterations":            "true or false",
		"":                          "empty",
	} {
		if _, err := CompileResult(source, names); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
	if _, err := CompileVariant("pass_rate.mean > 0", names); err == nil || !strings.Contains(err.Error(), "results") {
		t.Errorf("a variant's measurement: %v", err)
	}
}

func TestCostIsLimited(t *testing.T) {
	for _, source := range []string{
		"let r = 1..9999; all(r, all(r, all(r, true)))",
		"len(reduce(1..60, #acc + #acc, 'x')) > 0",
	} {
		filter, err := CompileVariant(source, names)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := filter.Matches(local); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func FuzzHolds(f *testing.F) {
	f.Add("cost_usd.mean < baseline.cost_usd.high && 'files' in servers")
	f.Add("let a = axis.cite; a == 'on' ? temperature > 1 : !(params?.k > 2)")
	f.Fuzz(func(t *testing.T, source string) {
		filter, err := CompileResult(source, names)
		if err != nil {
			return
		}
		if truth, err := filter.Holds(Result{Variant: local}, Result{Variant: local}); err != nil && truth == True {
			t.Errorf("true despite %v", err)
		}
	})
}
