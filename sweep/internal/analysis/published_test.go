package analysis

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sweep/sweep/sweep/result"
)

type published struct {
	Baseline string
	Margin   float64
	Variants map[string]struct {
		Questions, Trials int
		PassRate          float64 `json:"pass_rate"`
		Interval          [2]float64
		SuiteInterval     [2]float64      `json:"suite_interval"`
		ClusteredSE       float64         `json:"clustered_se"`
		MeanCost          *float64        `json:"mean_cost"`
		CostInterval      [2]float64      `json:"cost_interval"`
		PassHatK          map[int]float64 `json:"pass_hat_k"`
	}
	Comparisons map[string]struct {
		Questions         int
		Difference, P     float64
		Interval          [2]float64
		PairedSE          float64    `json:"paired_se"`
		PSignFlip         float64    `json:"p_sign_flip"`
		PHolm             float64    `json:"p_holm"`
		GateBounds        [2]float64 `json:"gate_bounds"`
		Gate              result.GateVerdict
		CostRatio         float64    `json:"cost_ratio"`
		CostRatioInterval [2]float64 `json:"cost_ratio_interval"`
	}
	Pareto          []string
	ParetoFrequency map[string]float64 `json:"pareto_frequency"`
}

func readPublished(t *testing.T, name string) (in input, want published) {
	t.Helper()
	read := func(file string) *strings.Reader {
		data, err := os.ReadFile(filepath.Join(os.Getenv("SWEEP_TEST_DATA"), name, file))
		if errors.Is(err, fs.ErrNotExist) {
			t.Skip("the published results are not in $SWEEP_TEST_DATA")
		} else if err != nil {
			t.Fatal(err)
		}
		return strings.NewReader(string(data))
	}
	decoder := json.NewDecoder(read("expected.json"))
	decoder.DisallowUnknownFields() // so that no figure goes unchecked
	if err := decoder.Decode(&want); err != nil {
		t.Fatal(err)
	}
	rows, err := csv.NewReader(read("trials.csv")).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range rows[1:] {
		trial := result.Trial{Variant: row[0], Question: row[1], Outcome: map[string]result.Outcome{"1": result.Pass, "0": result.Fail}[row[3]]}
		trial.Repetition, _ = strconv.Atoi(row[2])
		if cost, err := strconv.ParseFloat(row[4], 64); err == nil {
			trial.CostUSD = result.Known(cost)
		}
		in.Trials = append(in.Trials, trial)
	}
	in.Baseline, in.Gates = want.Baseline, []result.Gate{{Name: "margin", Margin: &want.Margin}}
	return in, want
}

func nearEstimate(t *testing.T, what string, got result.Estimate, mean float64, bounds [2]float64, tolerance float64) {
	t.Helper()
	near(t, what, got.Mean, mean, tolerance)
	near(t, what+" low", got.Low, bounds[0], tolerance)
	near(t, what+" high", got.High, bounds[1], tolerance)
}

func TestPublishedResults(t *testing.T) {
	for _, name := range []string{"humaneval-agents", "taubench-airline"} {
		t.Run(name, func(t *testing.T) {
			in, want := readPublished(t, name)
			e := mustReport(t, in)
			equal(t, "variants", len(e.Variants), len(want.Variants))
			equal(t, "comparisons", len(e.Comparisons), len(want.Comparisons))
			for _, v := range e.Variants {
				checkPublishedVariant(t, v, want)
			}
			for i, c := range e.Comparisons {
				w, d := want.Comparisons[c.Variant], c.PassRate
				equal(t, c.Variant+" questions", c.Questions, w.Questions)
				nearEstimate(t, c.Variant+" difference", d.Difference, w.Difference, w.Interval, 1e-8)
				nearEstimate(t, c.Variant+" gate bounds", d.GateBounds, w.Difference, w.GateBounds, 1e-8)
				nearEstimate(t, c.Variant+" cost ratio", c.CostUSD.Ratio, w.CostRatio, w.CostRatioInterval, 1e-7)
				near(t, c.Variant+" paired SE", d.PairedSE, w.PairedSE, 1e-8)
				near(t, c.Variant+" p", d.P, w.P, 1e-8)
				near(t, c.Variant+" sign-flip p", d.PSignFlip, w.PSignFlip, 1e-8)
				near(t, c.Variant+" adjusted p", d.PAdjusted, w.PHolm, 1e-8)
				equal(t, c.Variant+" gate", e.Gates[i].Verdict, w.Gate)
			}
		})
	}
}

func checkPublishedVariant(t *testing.T, v result.Variant, want published) {
	w := want.Variants[v.Name]
	equal(t, v.Name+" questions", v.Questions, w.Questions)
	equal(t, v.Name+" trials", v.Trials, w.Trials)
	nearEstimate(t, v.Name+" pass rate", v.Metrics["pass_rate"], w.PassRate, w.Interval, 1e-8)
	nearEstimate(t, v.Name+" on the suite", v.PassRateByScope.Suite, w.PassRate, w.SuiteInterval, 1e-8)
	near(t, v.Name+" clustered SE", v.ClusteredSE, w.ClusteredSE, 1e-8)
	equal(t, v.Name+" values of k", len(v.PassHatK), len(w.PassHatK))
	for k, chance := range w.PassHatK {
		near(t, v.Name+" pass^k", result.Known(v.PassHatK[k]), chance, 1e-8)
	}
	equal(t, v.Name+" on the front", v.Pareto, slices.Contains(want.Pareto, v.Name))
	if w.MeanCost == nil {
		equal(t, v.Name+" cost", v.Metrics["cost_usd"], result.Estimate{})
		equal(t, v.Name+" front frequency", v.ParetoFrequency, result.Number{})
		return
	}
	nearEstimate(t, v.Name+" cost", v.Metrics["cost_usd"], *w.MeanCost, w.CostInterval, 1e-9)
	near(t, v.Name+" front frequency", v.ParetoFrequency, want.ParetoFrequency[v.Name], 0.04)
}
