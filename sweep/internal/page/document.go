package page

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/charts"
	"github.com/sweep/sweep/sweep/result"
)

// limits bound each part of a page, in bytes of JSON unless they are counts.
type limits struct {
	variants, charts, grid, definitions, transcripts int
	transcriptCount                                  int
}

const megabyte = 1_000_000

var (
	fileLimits = limits{
		variants: 2 * megabyte, charts: 2.5 * megabyte, grid: 3 * megabyte, definitions: megabyte,
		transcripts: 5 * megabyte, transcriptCount: 3000,
	}
	// A served page fetches its transcripts one by one.
	liveLimits = limits{variants: 64 * megabyte, charts: 16 * megabyte, grid: 128 * megabyte, definitions: 32 * megabyte}
)

func (l limits) shared(among int) limits {
	n := max(among, 1)
	return limits{l.variants / n, l.charts / n, l.grid / n, l.definitions / n, l.transcripts / n, l.transcriptCount / n}
}

// A document is the page's data. web/types.js describes it for the browser.
type document struct {
	Live        bool      `json:"live"`
	Problem     string    `json:"problem,omitempty"` // why there is no experiment
	Experiments []section `json:"experiments"`
}

type section struct {
	Report *result.Experiment `json:"report"`
	// Trials and Variants count those that the page leaves out too.
	Trials      int               `json:"trials"`
	Variants    int               `json:"variants"`
	Charts      []chart           `json:"charts"`
	Grid        grid              `json:"grid"`
	Definitions definitions       `json:"definitions"`
	Recorded    bool              `json:"recorded"` // transcripts exist, here or not
	Transcripts []json.RawMessage `json:"transcripts"`
	Omissions   []string          `json:"omissions"`
}

func newDocument(experiments []Experiment, most limits) (*document, error) {
	doc := &document{Experiments: []section{}}
	for _, e := range experiments {
		s, err := newSection(e, most)
		if err != nil {
			return nil, fmt.Errorf("making the page of experiment %q: %w", e.Report.Name, err)
		}
		doc.Experiments = append(doc.Experiments, s)
	}
	return doc, nil
}

func newSection(e Experiment, most limits) (section, error) {
	s := section{Report: trimmed(e.Report, most.variants), Variants: len(e.Report.Variants), Recorded: e.Records != nil, Omissions: []string{}}
	for _, v := range e.Report.Variants {
		s.Trials += v.Trials
	}
	if shown := len(s.Report.Variants); shown < s.Variants {
		s.Omissions = append(s.Omissions, fmt.Sprintf(
			"This page lists %d of %d variants: the winner, the baseline, the front, those that fail a gate, then the highest pass rates. report.json has them all.", shown, s.Variants))
	}
	if err := s.addCharts(e, most.charts); err != nil {
		return s, err
	}
	var entries []entry
	s.Grid, entries = newGrid(e.Input, s.Report, most.grid)
	var err error
	if s.Definitions, err = newDefinitions(e.Input, s.Report, most.definitions); err != nil {
		return s, err
	}
	s.Transcripts, err = embedTranscripts(e, entries, most)
	return s, err
}

func encodedSize(v any) int {
	data, _ := json.Marshal(v) // what cannot be encoded fails when the page is written
	return len(data)
}

// trimmed returns the report without what the page never shows, and with as many variants as fit.
func trimmed(full *result.Experiment, room int) *result.Experiment {
	report := *full
	report.Variants, report.Comparisons, report.Gates = []result.Variant{}, []result.Comparison{}, []result.GateResult{}
	report.Effects, report.Axes = nil, nil
	comparisons, gates := map[string][]result.Comparison{}, map[string][]result.GateResult{}
	for _, c := range full.Comparisons {
		c.Broken.IDs, c.Fixed.IDs = nil, nil
		comparisons[c.Variant] = append(comparisons[c.Variant], c)
	}
	for _, g := range full.Gates {
		g.Conditions = nil
		gates[string(g.Variant)] = append(gates[string(g.Variant)], g)
	}
	report.Gates = append(report.Gates, gates[""]...)
	kept := make([]*result.Variant, len(full.Variants))
	for n, i := range byImportance(full) {
		v := full.Variants[i]
		v.Flaky.IDs, v.Tools, v.UnusedTools, v.PassAtK, v.PassHatK = nil, nil, nil, nil, nil
		room -= encodedSize(v) + encodedSize(comparisons[v.Name]) + encodedSize(gates[v.Name])
		if room < 0 && n >= 2 {
			break
		}
		kept[i] = &v
	}
	for _, v := range kept {
		if v != nil {
			report.Variants = append(report.Variants, *v)
			report.Comparisons = append(report.Comparisons, comparisons[v.Name]...)
			report.Gates = append(report.Gates, gates[v.Name]...)
		}
	}
	return &report
}

// byImportance returns the indexes of the variants.
func byImportance(report *result.Experiment) []int {
	failedGate := map[result.Name]bool{}
	for _, g := range report.Gates {
		failedGate[g.Variant] = failedGate[g.Variant] || g.Verdict == result.GateFail
	}
	order, ranks, rates := make([]int, len(report.Variants)), []int{}, []float64{}
	for i, v := range report.Variants {
		order[i] = i
		ranks = append(ranks, slices.Index([]bool{v.Name == string(report.Winner), v.Name == report.Baseline, v.Pareto, failedGate[result.Name(v.Name)], true}, true))
		rates = append(rates, v.Metrics[result.PassRate].Mean.Float())
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(ranks[a]-ranks[b], cmp.Compare(rates[b], rates[a])) })
	return order
}

type chart struct {
	Title string `json:"title"`
	SVG   string `json:"svg"`
}

// The heat map is not among these: the grid of questions takes its place.
var pageCharts = []struct {
	title, name string
	options     charts.Options
}{
	{"Pareto front", "pareto", charts.Options{}},
	{"Differences", "differences", charts.Options{}},
	{"Axis effects", "effects", charts.Options{}},
	{"Front by duration", "pareto", charts.Options{X: "duration_ms"}},
	{"Cost split", "cost", charts.Options{}},
	{"Costs", "costs", charts.Options{}},
	{"Durations", "durations", charts.Options{}},
	{"Tool calls", "tools", charts.Options{}},
	{"Catalogue", "catalogue", charts.Options{}},
	{"Trend", "trend", charts.Options{}},
	{"Cost trend", "trend", charts.Options{Y: "cost_usd"}},
}

func (s *section) addCharts(e Experiment, room int) error {
	s.Charts = []chart{}
	source := charts.Source{Report: e.Report, Input: e.Input}
	if e.History != nil && slices.ContainsFunc(e.History.Variants, func(t result.Trend) bool { return len(t.Points) > 1 }) {
		source.History = e.History
	}
	var tooLarge []string
	for _, c := range pageCharts {
		measured := func(v result.Variant) bool { return v.Metrics[c.options.X].Mean.IsKnown() }
		if c.options.X != "" && !slices.ContainsFunc(e.Report.Variants, measured) {
			continue
		}
		var svg strings.Builder
		if err := charts.Write(&svg, c.name, "svg", source, c.options); errors.Is(err, charts.ErrNothingToDraw) {
			continue
		} else if err != nil {
			return err
		}
		if size := encodedSize(svg.String()); size <= room {
			room -= size
			s.Charts = append(s.Charts, chart{c.title, svg.String()})
		} else {
			tooLarge = append(tooLarge, c.title)
		}
	}
	if len(tooLarge) > 0 {
		s.Omissions = append(s.Omissions, "Charts too large for this page: "+strings.Join(tooLarge, ", ")+". sweep report --chart draws them.")
	}
	return nil
}
