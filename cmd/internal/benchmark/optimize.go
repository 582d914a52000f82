package main

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/sweep/sweep/loop/testdata/offline"
	"github.com/sweep/sweep/sweep/result"
)

// optimizeBudgets are in dollars. A trial costs about $0.0013.
var optimizeBudgets = []float64{0.8, 1.6, 3.2}

// lesserShare is the part of each budget with which sweep is run again.
const lesserShare = 0.7

// The first seed of each set of worlds.
const (
	tuningSeed = 1
	testSeed   = 1000
	nullSeed   = 2000
)

// gepaSettings are those that matter most for what it gets from a budget.
type gepaSettings struct {
	Validation int    `json:"validation"` // the other questions are for training
	Minibatch  int    `json:"minibatch"`
	Selection  string `json:"selection"`
	Merge      bool   `json:"merge"`
}

func (s gepaSettings) String() string {
	text := fmt.Sprintf("%d to validate, minibatch %d, %s", s.Validation, s.Minibatch, s.Selection)
	if s.Merge {
		text += ", merge"
	}
	return text
}

var (
	// gepaDefault has its own defaults, and a validation set for which its advice covers the budgets.
	gepaDefault = gepaSettings{50, 3, "pareto", false}
	// gepaTuned did best on the tuning worlds, at each budget.
	gepaTuned = gepaSettings{50, 20, "current_best", false}
)

// inWorld gives a run a folder and an endpoint of its own, and returns its bill.
func (b *bench) inWorld(w *world, run func(dir, url string) error) (usd float64, err error) {
	dir, err := os.MkdirTemp(b.scratch, "world-")
	if err != nil {
		return 0, err
	}
	if !b.keep {
		defer os.RemoveAll(dir)
	}
	endpoint := &worldEndpoint{world: w, paid: map[string]bool{}}
	server := httptest.NewServer(endpoint.handler())
	defer server.Close()
	err = run(dir, server.URL)
	return endpoint.charge(0, 0, 0), err
}

func readJSON[T any](path string) (value T, err error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

// An optimized is what came of one run of sweep.
type optimized struct {
	texts    wording // the first, unless a gain was shown
	gain     bool
	newLeads bool // a candidate was chosen, whatever the test then said
	usd      float64
}

func (b *bench) optimizeWithSweep(ctx context.Context, w *world, budget float64) (o optimized, err error) {
	o.usd, err = b.inWorld(w, func(dir, url string) error {
		if err := os.WriteFile(filepath.Join(dir, "sweep.hcl"), []byte(w.experiment(url, budget)), 0o644); err != nil {
			return err
		}
		if _, err := measure(ctx, dir, nil, b.binary(), "apply", "--yes"); err != nil {
			return err
		}
		report, err := readJSON[result.Report](filepath.Join(dir, "results", "world", "report.json"))
		if err != nil {
			return err
		}
		e := report.Experiments[0]
		o.gain = e.Optimization.Verdict != result.HoldoutNoGain
		o.newLeads = string(e.Holdout.Chosen) != e.Baseline
		o.texts = w.firstWording()
		for field, text := range e.Optimization.Proposal {
			o.texts[slices.Index(w.fields(), field)] = text
		}
		return nil
	})
	if err == nil && o.usd > budget {
		err = fmt.Errorf("sweep spent $%f of a budget of $%f", o.usd, budget)
	}
	return o, err
}

func (w *world) experiment(url string, budget float64) string {
	var hcl strings.Builder
	for name, price := range map[string]float64{"agent": 1, "proposer": w.proposerPrice} {
		fmt.Fprintf(&hcl, `model %[1]q {
  provider = "openai"
  id       = %[1]q
  base_url = "%[2]s/v1"
  api_key  = secret("BENCH_API_KEY")
  price    = { input = %[3]g, output = %[4]g }
}
`, name, url, price*inputPrice, price*outputPrice)
	}
	texts := w.firstWording()
	hcl.WriteString("server \"office\" {\n")
	for tool, text := range texts[1:] {
		fmt.Fprintf(&hcl, "  tool %q {\n    description = %q\n    expr = \"'ok'\"\n  }\n", deskName(tool), text)
	}
	hcl.WriteString("}\nsuite \"cases\" {\n")
	for q := range w.questions {
		fmt.Fprintf(&hcl, "  question \"w%d-%d\" { prompt = %q }\n", w.seed, q, w.question(q))
	}
	fmt.Fprintf(&hcl, `  check "exact" { value = %q }
}
agent "clerk" {
  model             = model.agent
  system            = %q
  servers           = [server.office]
  max_output_tokens = 200
}
experiment "world" {
  agent  = agent.clerk
  suite  = suite.cases
  budget = %g
  optimize {
    proposer          = model.proposer
    rewrite           = ["system", "tool_descriptions"]
    max_output_tokens = 1200
  }
}
`, passingAnswer, texts[0], budget)
	return hcl.String()
}

//go:embed gepa_run.py
var gepaRun []byte

func (b *bench) gepaPython() string { return filepath.Join(b.tools, "gepa", "bin", "python") }

// optimizeWithGEPA returns its best candidate within each budget. Its path does not depend on the budget.
func (b *bench) optimizeWithGEPA(
	ctx context.Context, w *world, settings gepaSettings, budgets []float64,
) (best []wording, err error) {
	if err := offline.OnlyLoopback(); err != nil {
		return nil, noNamespace(err)
	}
	_, err = b.inWorld(w, func(dir, url string) error {
		all := quoted(struct {
			gepaSettings
			Host      string    `json:"host"`
			Fields    []string  `json:"fields"`
			Texts     wording   `json:"texts"`
			Questions int       `json:"questions"`
			Budgets   []float64 `json:"budgets"`
			Seed      uint64    `json:"seed"`
		}{settings, strings.TrimPrefix(url, "http://"), w.fields(), w.firstWording(), w.questions, budgets, w.seed})
		err := errors.Join(
			os.WriteFile(filepath.Join(dir, "settings.json"), []byte(all), 0o644),
			os.WriteFile(filepath.Join(dir, "run.py"), gepaRun, 0o644))
		if err == nil {
			_, err = measure(ctx, dir, nil, b.gepaPython(), "run.py")
		}
		if err == nil {
			best, err = readJSON[[]wording](filepath.Join(dir, "best.json"))
		}
		return err
	})
	return best, err
}

func (b *bench) worlds(kinds []worldKind, firstSeed, each int) (worlds []*world) {
	for seed := range max(int(b.scale*float64(each)), 1) {
		for _, kind := range kinds {
			worlds = append(worlds, kind.world(uint64(firstSeed+seed)))
		}
	}
	return worlds
}

func percentOf(shares []float64) string { return fmt.Sprintf("%.1f%%", 100*stat.Mean(shares, nil)) }

// lead is a paired difference in points, with its standard error.
func lead(ours, theirs []float64) string {
	var differences []float64
	for i := range ours {
		differences = append(differences, 100*(ours[i]-theirs[i]))
	}
	mean, spread := stat.MeanStdDev(differences, nil)
	return fmt.Sprintf("%+.1f ± %.1f", mean, spread/math.Sqrt(float64(len(ours))))
}

func tuneGEPA(ctx context.Context, b *bench) error {
	worlds := b.worlds(tuningKinds, tuningSeed, 3)
	header("GEPA's settings", "$0.80", "$1.60", "$3.20")
	for _, validation := range []int{25, 50, 100} {
		for _, settings := range []gepaSettings{
			{validation, 3, "pareto", false}, {validation, 10, "pareto", true}, {validation, 20, "pareto", true},
			{validation, 10, "current_best", false}, {validation, 20, "current_best", false},
			{validation, 35, "current_best", false},
		} {
			qualities := make([][]float64, len(optimizeBudgets))
			for _, w := range worlds {
				best, err := b.optimizeWithGEPA(ctx, w, settings, optimizeBudgets)
				if err != nil {
					return err
				}
				for i, texts := range best {
					qualities[i] = append(qualities[i], w.trueQuality(texts))
				}
			}
			row(settings.String(), percentOf(qualities[0]), percentOf(qualities[1]), percentOf(qualities[2]))
		}
	}
	return nil
}

// againstGEPA prints the true quality of each optimiser's result. sweep's dollars include its final test.
func (b *bench) againstGEPA(ctx context.Context, worlds []*world) error {
	var first []float64
	byDefault := make([][]wording, len(worlds))
	byTuned := make([][]wording, len(worlds))
	for i, w := range worlds {
		first = append(first, w.trueQuality(w.firstWording()))
		var err error
		if byDefault[i], err = b.optimizeWithGEPA(ctx, w, gepaDefault, optimizeBudgets); err != nil {
			return err
		}
		if byTuned[i], err = b.optimizeWithGEPA(ctx, w, gepaTuned, optimizeBudgets); err != nil {
			return err
		}
	}
	fmt.Printf("%d worlds, which start at %s. Leads are over the tuned GEPA, in points.\n\n", len(worlds), percentOf(first))
	header("Budget", "GEPA", "GEPA, tuned", "sweep", "Lead", "Spent", "Gain shown", "sweep on 70%", "Lead", "Gain shown")
	for at, budget := range optimizeBudgets {
		var plain, tuned []float64
		for i, w := range worlds {
			plain = append(plain, w.trueQuality(byDefault[i][at]))
			tuned = append(tuned, w.trueQuality(byTuned[i][at]))
		}
		cells := []string{fmt.Sprintf("$%.2f", budget), percentOf(plain), percentOf(tuned)}
		for _, share := range []float64{1, lesserShare} {
			var qualities, bills []float64
			gains := 0
			for _, w := range worlds {
				o, err := b.optimizeWithSweep(ctx, w, share*budget)
				if err != nil {
					return err
				}
				qualities = append(qualities, w.trueQuality(o.texts))
				bills = append(bills, o.usd)
				gains += countIf(o.gain)
			}
			cells = append(cells, percentOf(qualities), lead(qualities, tuned))
			if share == 1 {
				cells = append(cells, fmt.Sprintf("$%.2f", stat.Mean(bills, nil)))
			}
			cells = append(cells, fmt.Sprint(gains))
		}
		row(cells...)
	}
	return nil
}

func countIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// falseGains counts how often each optimiser returns a new wording where none is better.
func falseGains(ctx context.Context, b *bench) error {
	const budget = 0.35
	worlds := b.worlds([]worldKind{nullKind}, nullSeed, 200)
	var chosen, claimed, returned int
	for _, w := range worlds {
		o, err := b.optimizeWithSweep(ctx, w, budget)
		if err != nil {
			return err
		}
		best, err := b.optimizeWithGEPA(ctx, w, gepaDefault, []float64{budget})
		if err != nil {
			return err
		}
		chosen += countIf(o.newLeads)
		claimed += countIf(o.gain)
		returned += countIf(!slices.Equal(best[0], w.firstWording()))
	}
	header("Runs", "sweep's search chose a candidate", "sweep claimed a gain", "GEPA returned a candidate")
	row(fmt.Sprint(len(worlds)), fmt.Sprint(chosen), fmt.Sprint(claimed), fmt.Sprint(returned))
	return nil
}
