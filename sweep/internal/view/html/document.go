package html

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/internal/view/chart"
	"github.com/sweep/sweep/sweep/result"
)

// limits bound each part of a page, in bytes of JSON unless they are counts.
type limits struct {
	variants, charts, grid, wording, definitions, transcripts int
	transcriptCount                                           int
}

const megabyte = 1_000_000

var (
	fileLimits = limits{
		variants: 2 * megabyte, charts: 2.5 * megabyte, grid: 2.5 * megabyte, wording: 0.5 * megabyte,
		definitions: megabyte, transcripts: 5 * megabyte, transcriptCount: 3000,
	}
	// A served page fetches its transcripts one by one.
	liveLimits = limits{
		variants: 64 * megabyte, charts: 16 * megabyte, grid: 128 * megabyte, wording: 32 * megabyte,
		definitions: 32 * megabyte,
	}
)

func (l limits) shared(among int) limits {
	n := max(among, 1)
	return limits{
		variants: l.variants / n, charts: l.charts / n, grid: l.grid / n, wording: l.wording / n,
		definitions: l.definitions / n, transcripts: l.transcripts / n, transcriptCount: l.transcriptCount / n,
	}
}

// A document is the page's data. web/types.js describes it for the browser.
type document struct {
	Live        bool      `json:"live"`
	Problem     string    `json:"problem,omitempty"` // why there is no experiment
	Version     string    `json:"version"`           // as [Progress] had it when a served page was made
	Experiments []section `json:"experiments"`
}

type section struct {
	Report *result.Experiment `json:"report"`
	// Trials and Variants count those that the page leaves out too.
	Trials      int               `json:"trials"`
	Variants    int               `json:"variants"`
	Featured    string            `json:"featured"`
	Charts      []picture         `json:"charts"`
	Grid        grid              `json:"grid"`
	Wording     wording           `json:"wording"`
	Definitions definitions       `json:"definitions"`
	Causes      causes            `json:"causes"`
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
	s := section{
		Report: trimmed(e.Report, most.variants), Variants: len(e.Report.Variants), Recorded: hasTranscripts(e),
		Omissions: []string{},
	}
	for _, v := range e.Report.Variants {
		s.Trials += v.Trials
	}
	if shown := len(s.Report.Variants); shown < s.Variants {
		s.Omissions = append(s.Omissions, fmt.Sprintf(
			"This page lists %d of %d variants: the winner, the baseline, the front, those that fail a gate, "+
				"then the best. report.json has them all.", shown, s.Variants))
	}
	if err := s.addCharts(e, most.charts); err != nil {
		return s, err
	}
	s.Featured = featured(e.Report)
	s.Grid = newGrid(e.Set, s.Report, most.grid)
	var err error
	if s.Wording, err = newWording(e.Set, s.Grid.questions, most.wording); err != nil {
		return s, err
	}
	if worded := len(s.Wording.Prompts); worded < len(s.Grid.Rows) && len(e.Set.Prompts) > 0 {
		s.Omissions = append(s.Omissions, fmt.Sprintf(
			"This page has the prompts and rubrics of the worst %s; others go by their ids.",
			format.Plural(worded, "question")))
	}
	if s.Definitions, err = newDefinitions(e.Set, s.Report, most.definitions); err != nil {
		return s, err
	}
	if s.Causes, err = newCauses(e.Set, s.Report); err != nil {
		return s, err
	}
	s.Transcripts, err = s.embedTranscripts(e, most)
	return s, err
}

func encodedSize(v any) int {
	data, _ := json.Marshal(v) // what cannot be encoded fails when the page is written
	return len(data)
}

// trimmed returns the report without what the page never shows, and with as many variants as fit.
func trimmed(full *result.Experiment, room int) *result.Experiment {
	report := *full
	report.Variants = []result.Variant{}
	report.Comparisons = []result.Comparison{}
	report.Gates = []result.GateResult{}
	report.Effects = nil
	report.Interactions = nil
	report.Axes = nil
	comparisons := map[string][]result.Comparison{}
	gates := map[string][]result.GateResult{}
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
		v.Flaky.IDs = nil
		v.Tools = nil
		v.UnusedTools = nil
		v.PassAtK = nil
		v.PassHatK = nil
		room -= encodedSize(v) + encodedSize(comparisons[v.Name]) + encodedSize(gates[v.Name])
		if room < 0 && n >= 3 {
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
	first := featured(report)
	var against string
	for _, c := range report.Comparisons {
		if c.Variant == first {
			against = c.Against
		}
	}
	order := make([]int, len(report.Variants))
	ranks := []int{}
	rates := []float64{}
	for i, v := range report.Variants {
		order[i] = i
		reasons := []bool{
			v.Name == first, v.Name == report.Baseline || v.Name == against, v.Pareto, failedGate[result.Name(v.Name)], true,
		}
		ranks = append(ranks, slices.Index(reasons, true))
		rates = append(rates, v.Metrics[report.Quality].Mean.Float())
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Or(ranks[a]-ranks[b], cmp.Compare(rates[b], rates[a])) })
	return order
}

type picture struct {
	Title string `json:"title"`
	SVG   string `json:"svg"`
}

// The heat map is not among these: the grid of questions takes its place.
var pageCharts = []struct {
	title, name string
	options     chart.Options
}{
	{"The search", "optimization", chart.Options{}},
	{"Pareto front", "pareto", chart.Options{}},
	{"Differences", "differences", chart.Options{}},
	{"Axis effects", "effects", chart.Options{}},
	{"Interactions", "interactions", chart.Options{}},
	{"Front by duration", "pareto", chart.Options{X: "duration_ms"}},
	{"Cost split", "cost", chart.Options{}},
	{"Costs", "costs", chart.Options{}},
	{"Durations", "durations", chart.Options{}},
	{"Tool calls", "tools", chart.Options{}},
	{"Catalogue", "catalogue", chart.Options{}},
	{"Trend", "trend", chart.Options{}},
	{"Cost trend", "trend", chart.Options{Y: "cost_usd"}},
}

func (s *section) addCharts(e Experiment, room int) error {
	s.Charts = []picture{}
	source := chart.Source{Report: e.Report, Set: e.Set}
	if e.History != nil && slices.ContainsFunc(e.History.Variants, func(t result.Trend) bool { return len(t.Points) > 1 }) {
		source.History = e.History
	}
	var tooLarge []string
	for _, c := range pageCharts {
		if e.Report.Optimization != nil && (c.name == "pareto" || c.name == "differences") {
			continue // its variants ran different questions
		}
		measured := func(v result.Variant) bool { return v.Metrics[c.options.X].Mean.IsKnown() }
		if c.options.X != "" && !slices.ContainsFunc(e.Report.Variants, measured) {
			continue
		}
		var svg strings.Builder
		if err := chart.Write(&svg, c.name, "svg", source, c.options); errors.Is(err, chart.ErrNothingToDraw) {
			continue
		} else if err != nil {
			return err
		}
		if size := encodedSize(svg.String()); size <= room {
			room -= size
			s.Charts = append(s.Charts, picture{c.title, svg.String()})
		} else {
			tooLarge = append(tooLarge, c.title)
		}
	}
	if len(tooLarge) > 0 {
		s.Omissions = append(s.Omissions,
			"Charts too large for this page: "+strings.Join(tooLarge, ", ")+". sweep report --chart draws them.")
	}
	return nil
}
