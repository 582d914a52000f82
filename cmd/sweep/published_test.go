package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

type published struct {
	Baseline string
	Margin   float64
	Variants map[string]struct {
		Questions, Trials int
		PassRate          float64 `json:"pass_rate"`
		Interval          []float64
		SuiteInterval     []float64       `json:"suite_interval"`
		ClusteredSE       float64         `json:"clustered_se"`
		MeanCost          result.Number   `json:"mean_cost"`
		CostInterval      []float64       `json:"cost_interval"`
		PassHatK          map[int]float64 `json:"pass_hat_k"`
	}
	Comparisons map[string]struct {
		Questions         int
		Difference, P     float64
		Interval          []float64
		PairedSE          float64   `json:"paired_se"`
		PSignFlip         float64   `json:"p_sign_flip"`
		PHolm             float64   `json:"p_holm"`
		GateBounds        []float64 `json:"gate_bounds"`
		Gate              result.GateVerdict
		CostRatio         float64   `json:"cost_ratio"`
		CostRatioInterval []float64 `json:"cost_ratio_interval"`
	}
	Pareto          []string
	ParetoFrequency map[string]float64 `json:"pareto_frequency"`
}

func TestPublishedResultsComeOutThroughTheCommand(t *testing.T) {
	t.Parallel()
	for name, code := range map[string]int{"humaneval-agents": 3, "taubench-airline": 0} {
		dir, _ := filepath.Abs(filepath.Join(os.Getenv("SWEEP_TEST_DATA"), name))
		data, err := os.ReadFile(filepath.Join(dir, "expected.json"))
		if err != nil {
			t.Skipf("the published results are not in $SWEEP_TEST_DATA: %v", err)
		}
		want := decode[published](t, string(data))
		report := newProject(t, "").report(code, filepath.Join(dir, "trials.csv"), "--baseline", want.Baseline, "--margin", fmt.Sprint(want.Margin))
		equal(t, "variants", len(report.Variants), len(want.Variants))
		equal(t, "comparisons", len(report.Comparisons), len(want.Comparisons))
		matchVariants(t, report, want)
		matchComparisons(t, report, want)
	}
}

func within(t *testing.T, what string, got result.Number, want, tolerance float64) {
	t.Helper()
	if got.IsKnown() == math.IsNaN(want) || math.Abs(got.Float()-want) > tolerance {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func bounded(t *testing.T, what string, got result.Estimate, want []float64) {
	t.Helper()
	if want == nil {
		want = []float64{math.NaN(), math.NaN()}
	}
	within(t, what+" low", got.Low, want[0], 1e-6)
	within(t, what+" high", got.High, want[1], 1e-6)
}

func matchVariants(t *testing.T, report *result.Experiment, all published) {
	for name, want := range all.Variants {
		got := report.Variant(name)
		equal(t, name+" size", [2]int{got.Questions, got.Trials}, [2]int{want.Questions, want.Trials})
		within(t, name+" pass rate", got.Metrics["pass_rate"].Mean, want.PassRate, 1e-6)
		bounded(t, name+" pass rate", got.Metrics["pass_rate"], want.Interval)
		bounded(t, name+" suite", got.PassRateByScope.Suite, want.SuiteInterval)
		within(t, name+" SE", got.ClusteredSE, want.ClusteredSE, 1e-6)
		within(t, name+" cost", got.Metrics["cost_usd"].Mean, want.MeanCost.Float(), 1e-9)
		bounded(t, name+" cost", got.Metrics["cost_usd"], want.CostInterval)
		for k, chance := range want.PassHatK {
			within(t, fmt.Sprint(name, " pass^", k), result.Known(got.PassHatK[k]), chance, 1e-6)
		}
		equal(t, name+" on the front", got.Pareto, slices.Contains(all.Pareto, name))
		if frequency, ok := all.ParetoFrequency[name]; ok {
			within(t, name+" frequency", got.ParetoFrequency, frequency, 0.04)
		}
	}
}

func matchComparisons(t *testing.T, report *result.Experiment, all published) {
	for _, got := range report.Comparisons {
		name, want := got.Variant, all.Comparisons[got.Variant]
		equal(t, name+" questions", got.Questions, want.Questions)
		within(t, name+" difference", got.PassRate.Difference.Mean, want.Difference, 1e-6)
		bounded(t, name+" difference", got.PassRate.Difference, want.Interval)
		bounded(t, name+" gate", got.PassRate.GateBounds, want.GateBounds)
		within(t, name+" SE", got.PassRate.PairedSE, want.PairedSE, 1e-6)
		within(t, name+" p", got.PassRate.P, want.P, 1e-6)
		within(t, name+" sign-flip p", got.PassRate.PSignFlip, want.PSignFlip, 1e-6)
		within(t, name+" Holm p", got.PassRate.PAdjusted, want.PHolm, 1e-6)
		within(t, name+" cost ratio", got.CostUSD.Ratio.Mean, want.CostRatio, 1e-6)
		bounded(t, name+" cost ratio", got.CostUSD.Ratio, want.CostRatioInterval)
		gate := slices.IndexFunc(report.Gates, func(g result.GateResult) bool { return string(g.Variant) == name })
		equal(t, name+" gate", report.Gates[gate].Verdict, want.Gate)
	}
}
