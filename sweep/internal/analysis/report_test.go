package analysis

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

var garbled = regexp.MustCompile(`NaN|Inf\b|%!|[ (]-0[ %,)]|\d{30}`)

// checkWellFormed fails unless a result survives JSON, has no nil list or map, and has no garbled number in a sentence.
func checkWellFormed[T any](t *testing.T, value T) {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	var back T
	if err := json.Unmarshal(data, &back); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(value, back) {
		t.Errorf("JSON changed it:\n%s", cmp.Diff(value, back))
	}
	var walk func(path string, v reflect.Value)
	walk = func(path string, v reflect.Value) {
		switch kind := v.Kind(); {
		case (kind == reflect.Slice || kind == reflect.Map) && v.IsNil():
			t.Errorf("%s is nil", path)
		case kind == reflect.String && garbled.MatchString(v.String()):
			t.Errorf("%s is garbled: %s", path, v)
		case kind == reflect.Pointer && !v.IsNil():
			walk(path, v.Elem())
		case kind == reflect.Slice:
			for i := range v.Len() {
				walk(path, v.Index(i))
			}
		case kind == reflect.Struct:
			for i := range v.NumField() {
				field := v.Type().Field(i)
				if leftOut := strings.HasSuffix(field.Tag.Get("json"), ",omitempty") && v.Field(i).IsZero(); !leftOut {
					walk(path+"."+field.Name, v.Field(i))
				}
			}
		}
	}
	walk("", reflect.ValueOf(value))
}

func TestFixedNamesInJSON(t *testing.T) {
	in := inputOf(trialsOf("m=a", 1, "PP"), trialsOf("m=b", unknown, "PF"))
	in.Name, in.Run, in.Simulated, in.Gates = "cheaper", "20270104-101500", true, []result.Gate{{Name: "g", Margin: new(0.05)}}
	data, err := json.Marshal(mustReport(t, in))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"name":"cheaper","baseline":"m=a","winner":null,"run":"20270104-101500","scope":"questions","complete":true,"simulated":true,`,
		`"name":"m=b","axes":{"m":"b"}`, `"status":"complete","questions":1,`, `"passed":1,"failed":1,"errors":0`,
		`"cost_usd":{"mean":null,"low":null,"high":null}`, `"pass_rate":{"mean":0.5,"low":null,"high":null}`,
		`"pass_hat_k":{"1":0.5,"2":0}`, `"pass_at_k":{"1":0.5,"2":1}`, `"pareto":false,"pareto_frequency":null`,
		`"variant":"m=b","against":"m=a"`,
		`"pass_rate":{"difference":{"mean":-0.5,"low":null,"high":null},"p":null,"p_adjusted":null,"verdict":"inconclusive"`,
		`"cost_usd":{"ratio":{"mean":null,"low":null,"high":null},"verdict":"inconclusive"`,
		`"gates":[{"name":"g","variant":"m=b",`, `"spend":{"agent_usd":null,"judge_usd":null`,
	} {
		mentions(t, want, string(data))
	}
}

func TestOneQuestionIsObservedAndNotTested(t *testing.T) {
	in := inputOf(trialsOf("lean", 0.034636, "PP"), trialsOf("loaded", 0.044379, "PP"))
	for i, duration := range []float64{3061, 3062, 4402, 2916} {
		in.Trials[i].DurationMS, in.Trials[i].InputTokens = result.Known(duration), result.Known([]float64{16628, 21467}[i/2])
	}
	for _, scope := range []result.Scope{result.ScopeSuite, result.ScopeQuestions} {
		in.Scope = scope
		c := mustReport(t, in).Comparisons[0]
		equal(t, "tokens", c.InputTokens.Verdict, result.Observed)
		near(t, "ratio of tokens", c.InputTokens.Ratio.Mean, 21467./16628, 1e-12)
		equal(t, "speed", c.DurationMS.Verdict, result.Inconclusive)
		equal(t, "bound on speed", c.DurationMS.Ratio.Low, result.Number{})
		equal(t, "unknown tool calls", c.ToolCalls.Verdict, result.Inconclusive)
	}
	e := mustReport(t, in)
	equal(t, "summary", e.Summary,
		"On one question, loaded passed 2 of 2 and lean 2 of 2 for 28% more (observed: the same in every repetition).")
	equal(t, "p", e.Comparisons[0].PassRate.P, result.Number{})
	v := e.Variant("loaded")
	near(t, "bound on this question", v.PassRateByScope.Suite.Low, 0.158114, 1e-6)
	equal(t, "range of durations", [2]float64{v.DurationMS.Min.Float(), v.DurationMS.Max.Float()}, [2]float64{2916, 4402})
}

func TestQuestionsWeighEquallyInBothScopes(t *testing.T) {
	e := mustReport(t, inputOf(trialsOf("a", 1, "PPPPP F---- PFPEE"), trialsOf("b", 1, "PF--- PPF-- -----")))
	a, c := e.Variants[0], e.Comparisons[0]
	near(t, "on questions", a.PassRateByScope.Questions.Mean, 5./9, 1e-12)
	near(t, "on the suite", a.PassRateByScope.Suite.Mean, 5./9, 1e-12)
	want := stats.Rate([]float64{1, 1, 1, 1, 1, 0, 1, 0, 1}, []float64{3, 3, 3, 3, 3, 15, 5, 5, 5})
	near(t, "low on the suite", a.PassRateByScope.Suite.Low, want.Low, 1e-9)
	equal(t, "shared questions", c.Questions, 2)
	near(t, "difference on questions", c.PassRate.ByScope.Questions.Mean, (-0.5+2./3)/2, 1e-12)
	near(t, "difference on the suite", c.PassRate.ByScope.Suite.Mean, (-0.5+2./3)/2, 1e-12)
	equal(t, "missing", a.Missing, 4)
	equal(t, "values of k", len(a.PassHatK), 1)
}

func TestOrderOfTrialsDoesNotMatter(t *testing.T) {
	in := fullInput(4, 12, 3)
	in.Scope, in.Trials[7].Outcome = result.ScopeSuite, result.Error
	before := slices.Clone(in.Trials)
	want := mustReport(t, in)
	if !reflect.DeepEqual(before, in.Trials) {
		t.Error("Report changed its input")
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(in.Trials), reflect.Swapper(in.Trials))
	if diff := cmp.Diff(want, mustReport(t, in)); diff != "" {
		t.Error(diff)
	}
}

func TestUsage(t *testing.T) {
	in := inputOf(trialsOf("a", 0.010, "PF FF PPE"))
	in.Variants = []trial.Series{{Name: "a", ToolTokens: map[string]int{"s/read": 50, "s/odd[1]": 5, "s/write": 60, "t/wipe": 40}}}
	in.Volume = 1000
	for i := range in.Trials[:6] {
		trial := &in.Trials[i]
		trial.TokenCostUSD, trial.ToolCostUSD = result.Known(0.008), result.Known(0.002)
		trial.InputCostUSD, trial.CacheCostUSD, trial.JudgeCostUSD = result.Known(0.004), result.Known(0.001), result.Known(0.5)
		trial.InputTokens, trial.Iterations, trial.DurationMS = result.Known(1000), result.Known(2), result.Known(float64(100*(i+1)))
	}
	in.Trials[0].Tools = []result.ToolCalls{{Tool: "s/read", Calls: 2, Errors: 1}}
	in.Trials[1].Tools, in.Trials[1].StopReason = []result.ToolCalls{{Tool: "s/read", Calls: 1}}, loop.StopMaxIterations
	in.Trials[6].Tools, in.Trials[6].CostUSD = []result.ToolCalls{{Tool: "s/odd[1]", Calls: 1}}, result.Known(1)
	e := mustReport(t, in)
	v := e.Variants[0]
	near(t, "cost, without the error's or the judge's", v.Metrics["cost_usd"].Mean, 0.010, 1e-12)
	near(t, "spend, with the error's", e.Spend.AgentUSD, 1.06, 1e-12)
	near(t, "judge", e.Spend.JudgeUSD, 3, 1e-12)
	near(t, "output", v.CostSplit.OutputUSD, 0.003, 1e-12)
	near(t, "cost of a pass", v.CostPerPassUSD, 0.020, 1e-12)
	near(t, "volume", v.VolumeCostUSD.Mean, 10, 1e-9)
	near(t, "limit rate", v.LimitRate, 1./6, 1e-12)
	near(t, "p50", v.DurationMS.P50, 350, 1e-9)
	near(t, "p90", v.DurationMS.P90, 550, 1e-9)
	equal(t, "calls", v.Tools[0], result.ToolUse{Tool: "s/read", Calls: 3, Errors: 1, Trials: 2, PerTrial: 0.5})
	equal(t, "unused tokens", v.UnusedTools.Tokens, 100)
	near(t, "their cost", v.UnusedTools.CostUSD, 0.001, 1e-12)
	equal(t, "the line", v.UnusedTools.AllowTools, `allow_tools = ["s/odd\\[1\\]", "s/read"]`)
	equal(t, "flaky", fmt.Sprint(e.Flaky), "{1 [q1]}")
	equal(t, "never passed", fmt.Sprint(e.NeverPassed), "{1 [q2]}")
}

func TestOneUnknownCostMakesTheMeanUnknown(t *testing.T) {
	in := inputOf(trialsOf("priced", 1, times(6, "P")), trialsOf("free", 0, times(3, "P F")), trialsOf("silent", 0.5, times(6, "P")))
	in.Trials[17].CostUSD = result.Number{}
	e := mustReport(t, in)
	equal(t, "front", [3]bool{e.Variants[0].Pareto, e.Variants[1].Pareto, e.Variants[2].Pareto}, [3]bool{true, true, false})
	equal(t, "cost", e.Variants[2].Metrics["cost_usd"], result.Estimate{})
	equal(t, "spend", e.Spend.AgentUSD, result.Number{})
	mentions(t, `"silent" is off the front`, e.Warnings...)
}

func TestErrorCausesIgnoreRequestIDs(t *testing.T) {
	in := inputOf(trialsOf("a", 1, "EEEE"))
	for i, message := range []string{"status 503: req_8f3a1", "status 429: req_1", "status 503: req_77b20", "status 503:\nreq_00c9d"} {
		in.Trials[i].Error = message
	}
	equal(t, "causes", fmt.Sprint(mustReport(t, in).Variants[0].ErrorCauses), "[{status 503: req_8f3a1 3} {status 429: req_1 1}]")
}

func TestEffectsUseOnlyMatchedCombinations(t *testing.T) {
	// The model does it all. The matrix lacks big with v1, so v2's variants look better on average.
	in := inputOf(
		trialsOf("model=small,system=v1", 1, times(15, "P F")), trialsOf("model=small,system=v2", 1, times(15, "P F")),
		trialsOf("model=big,system=v2", 3, times(30, "P")))
	e := mustReport(t, in)
	model, system := e.Effects[0], e.Effects[1]
	equal(t, "first", model.Axis+" "+model.Level+" "+model.Against, "model big small")
	equal(t, "verdict", model.PassRate.Verdict, result.Better)
	near(t, "model", model.PassRate.Difference.Mean, 0.5, 1e-12)
	near(t, "model's cost", model.CostUSD.Ratio.Mean, 3, 1e-12)
	near(t, "system", system.PassRate.Difference.Mean, 0, 1e-12)
	equal(t, "combinations", system.Combinations, 1)

	in.Axes = e.Axes
	in.Variants = []trial.Series{{Name: e.Variants[0].Name}, {Name: e.Variants[1].Name}, {
		Name: e.Variants[2].Name, Aliases: []trial.Alias{{Name: "model=big,system=v1", Labels: []string{"big", "v1"}}},
	}}
	equal(t, "combinations with an alias", mustReport(t, in).Effects[1].Combinations, 2)
}

func TestNamesThatAreNotAxes(t *testing.T) {
	for _, names := range [][2]string{{"a=1", "b=1"}, {"a=1", "plain"}, {"a=1,a=2", "a=2,a=1"}, {"=1", "=2"}} {
		e := mustReport(t, inputOf(trialsOf(names[0], 1, "P"), trialsOf(names[1], 1, "P")))
		equal(t, fmt.Sprint("axes of ", names), len(e.Axes), 0)
	}
}

func TestWhereKeepsTheBaselineAndTheAdjustment(t *testing.T) {
	in := inputOf(trialsOf("p=a", 1, times(10, "P F")), trialsOf("p=b", 2, times(20, "P")), trialsOf("p=c", 3, times(19, "P")+"F"))
	all := mustReport(t, in)
	in.Where = "cost_usd.mean > 2"
	e := mustReport(t, in)
	equal(t, "variants", len(e.Variants), 1)
	equal(t, "on the front of those kept", e.Variants[0].Pareto, true)
	if diff := cmp.Diff(all.Comparisons[1:], e.Comparisons); diff != "" {
		t.Error(diff)
	}
}

func TestTrialsFarApartInTime(t *testing.T) {
	const day = 86400
	for name, c := range map[string]struct {
		finished [4]int64
		warnings int
	}{"resumed side by side": {[4]int64{1, 9 * day, 1, 9 * day}, 0}, "added later": {[4]int64{1, 1, 9 * day, 9 * day}, 1}, "unknown": {[4]int64{0, 0, 9 * day, 9 * day}, 0}} {
		in := inputOf(trialsOf("a", 1, "P P"), trialsOf("b", 1, "P P"))
		for i := range in.Trials {
			in.Trials[i].Finished = c.finished[i]
		}
		e := mustReport(t, in)
		if equal(t, name, len(e.Warnings), c.warnings); c.warnings > 0 {
			mentions(t, "up to 9 days", e.Warnings...)
		}
	}
}

func TestRefusals(t *testing.T) {
	for want, change := range map[string]func(*input){
		"no trials":               func(in *input) { in.Trials = nil },
		`did you mean "small"`:    func(in *input) { in.Baseline = "smal" },
		"matches no variant":      func(in *input) { in.Where = "pass_rate.mean > 1" },
		"--where: ":               func(in *input) { in.Where = "pas_rate.mean > 1" },
		"unknown scope":           func(in *input) { in.Scope = "all" },
		`question "q1" twice`:     func(in *input) { in.Trials = append(in.Trials, in.Trials[0]) },
		`cannot minimize "speed"`: func(in *input) { in.Goal = &result.Goal{Minimize: "speed"} },
		"write 5% as 0.05":        func(in *input) { in.Goal = &result.Goal{Within: new(5.0)} },
		"write 5 points as 0.05":  func(in *input) { in.Gates = []result.Gate{{Margin: new(5.0)}} },
		"not in the experiment":   func(in *input) { in.Variants = []trial.Series{{Name: "small"}} },
		"split the experiment":    func(in *input) { in.Repetitions = 1 << 30 },
	} {
		in := inputOf(trialsOf("small", 1, "P F"), trialsOf("big", 1, "P P"))
		change(&in)
		_, err := in.report()
		mentions(t, want, fmt.Sprint(err))
	}
}

func TestReportDoesNotGrowWithTheSuite(t *testing.T) {
	e := mustReport(t, inputOf(trialsOf("a", 1, times(2000, "PP PF FF")), trialsOf("b", 1, times(2000, "FF PF FF")), trialsOf("c", 1, strings.Repeat("P", 200))))
	data, err := json.Marshal(e)
	if err != nil || len(data) > 30_000 {
		t.Errorf("%d bytes, error %v", len(data), err)
	}
	equal(t, "broken", [2]int{e.Comparisons[0].Broken.Count, len(e.Comparisons[0].Broken.IDs)}, [2]int{2000, result.MaxListed})
}

func TestQuestionsComeWorstFirst(t *testing.T) {
	set := inputOf(trialsOf("a", 1, "EE PP FE PF"), trialsOf("b", 1, "-- PP FF PP")).mustSet(t)
	equal(t, "order", fmt.Sprint(set.WorstFirst()), "[2 3 1 0]")
	equal(t, "worst row", fmt.Sprint(set.Variants[0].Tallies[2], set.Variants[1].Tallies[2]), "{0 1 1} {0 2 0}")
}

// FuzzReport reads bytes as trials, and names as a file might spell them.
func FuzzReport(f *testing.F) {
	f.Add("a=1,b=2", "a=2,b=2", []byte{})
	f.Add("a", "b=,", []byte{0, 2, 1, 2})
	random := rand.NewChaCha8([32]byte{})
	for size := range 24 {
		data := make([]byte, 7*size)
		_, _ = random.Read(data)
		f.Add("m=x", "m=y", data)
	}
	f.Fuzz(func(t *testing.T, a, b string, data []byte) {
		if quoted, _ := json.Marshal(a + " " + b); a == b || a == "" || b == "" || garbled.MatchString(" "+a+" "+b+" ") || strings.Contains(string(quoted), `\`) {
			t.Skip("the names would be taken for a fault of the report")
		}
		in := input{
			Variants: []trial.Series{{Name: a}, {Name: b}}, Goal: &result.Goal{Within: new(0.1)}, Volume: 10,
			Gates: []result.Gate{{Margin: new(0.5), MaxBroken: new(1)}, {MaxCostIncrease: new(0.1)}, {Expr: "cost_usd.high < 5"}},
			Scope: []result.Scope{result.ScopeQuestions, result.ScopeSuite}[len(data)%2],
		}
		for pair := range slices.Chunk(data[:len(data)&^1], 2) {
			trial := result.Trial{
				Variant: in.Variants[pair[0]%2].Name, Question: fmt.Sprint(pair[0] / 2 % 7),
				Outcome: []result.Outcome{result.Pass, result.Fail, result.Error, result.Pass}[pair[1]%4],
			}
			for _, n := range trial.All() {
				*n = result.Known(float64(pair[1]/16) / float64(min(pair[1]^255, 1)))
			}
			in.Trials = append(in.Trials, trial)
		}
		checkWellFormed(t, mustReport(t, in))
		if c, err := in.compare(a, b); err == nil {
			checkWellFormed(t, c)
		}
		checkWellFormed(t, outlookOf(t, in))
	})
}
