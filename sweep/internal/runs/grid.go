package runs

import (
	"maps"
	"slices"
	"sync"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/result"
)

// A State says how far a cell's trial has got.
type State uint8

// The states.
const (
	Missing  State = iota
	Errored        // the agent could not finish
	Ungraded       // it has answered, and a check has no verdict, or broke
	Done
)

// A Grid is the store's log folded onto a manifest. Entries may be added for
// different cells at once; a cell must not be read while it is added to.
type Grid struct {
	*Manifest
	upTo   uint64
	trials []result.Trial
	cells  []cell
	// grades holds each cell's, one for each check of its question.
	grades     []grade
	gradeStart []int // by question, within one repetition of one variant
	gradeWidth int

	variantsOf map[store.Key][]int
	questionOf map[store.Key]int
	sharesWith []int
	hasNewer   bool

	mu          sync.Mutex
	gradeErrors map[int]string   // by index in grades
	warnings    map[string][]int // the variants whose trials gave each
}

type cell struct {
	sequence    uint64
	shortAnswer string
	longAnswer  bool
	state       State
}

type grade struct {
	sequence  uint64 // 0 if there is none
	score     float64
	judgeCost float64
	passed    bool
	broke     bool
}

// NewGrid returns a grid with every trial missing.
func NewGrid(m *Manifest) *Grid {
	g := &Grid{
		Manifest: m, trials: make([]result.Trial, m.Cells()), cells: make([]cell, m.Cells()),
		variantsOf: map[store.Key][]int{}, questionOf: make(map[store.Key]int, len(m.Questions)),
		gradeErrors: map[int]string{}, warnings: map[string][]int{},
	}
	for q, question := range m.Questions {
		g.gradeStart = append(g.gradeStart, g.gradeWidth)
		g.gradeWidth += len(question.Checks)
		g.questionOf[question.Key] = q
		if question.RowKey != (store.Key{}) {
			g.questionOf[question.RowKey] = q
		}
	}
	g.grades = make([]grade, g.gradeWidth*len(m.Variants)*m.Repetitions)
	for v, variant := range m.Variants {
		for _, key := range variant.Keys {
			if !slices.Contains(g.variantsOf[key], v) {
				g.variantsOf[key] = append(g.variantsOf[key], v)
			}
		}
	}
	for v := range m.Variants {
		twins := g.variantsOf[m.Variants[v].Keys[0]]
		first := slices.IndexFunc(twins, func(twin int) bool { return slices.Equal(m.Variants[twin].Keys, m.Variants[v].Keys) })
		g.sharesWith = append(g.sharesWith, twins[first])
	}
	return g
}

// SharesWith returns the first variant that has the same identity as this one, and so the same trials.
func (g *Grid) SharesWith(variant int) int { return g.sharesWith[variant] }

// HasNewerTrials reports whether a later generation has run any of the grid's trials again.
func (g *Grid) HasNewerTrials() bool { return g.hasNewer }

// CatchUp adds the entries that the grid has not seen, up to a sequence.
func (g *Grid) CatchUp(st *store.Store, upTo uint64) error {
	return st.Entries(g.upTo, upTo, func(entry *store.Entry) {
		g.Add(entry)
		g.upTo = entry.Sequence
	})
}

// Add folds in an entry, if it belongs to the manifest.
func (g *Grid) Add(entry *store.Entry) {
	q, ok := g.questionOf[entry.Slot.Question]
	if !ok || entry.Slot.Repetition < 1 || entry.Slot.Repetition > g.Repetitions {
		return
	}
	for _, v := range g.variantsOf[entry.Slot.Agent] {
		c := g.Cell(v, q, entry.Slot.Repetition-1)
		if slot := g.Slot(c); slot != entry.Slot {
			if entry.Slot.Generation > slot.Generation {
				g.hasNewer = true
			}
			continue
		}
		switch entry.GradesOf {
		case 0:
			g.setTrial(c, entry)
		case g.cells[c].sequence:
		default:
			continue // grades of a trial that was run again since
		}
		g.setGrades(c, entry)
		g.decide(c)
	}
}

func (g *Grid) setTrial(c Cell, entry *store.Entry) {
	v, q, r := g.Split(c)
	trial := Measure(&g.Variants[v].Definition, &entry.Trial)
	trial.Variant, trial.Question, trial.Repetition = g.Variants[v].Name, g.Questions[q].ID, r+1
	g.trials[c] = trial
	g.cells[c] = cell{sequence: entry.Sequence, shortAnswer: entry.Trial.ShortAnswer, longAnswer: entry.Trial.LongAnswer, state: Ungraded}
	if entry.Trial.Error != "" {
		g.cells[c].state = Errored
	}
	first, checks := g.gradesAt(c)
	clear(g.grades[first : first+len(checks)])
	for _, warning := range entry.Trial.Warnings {
		g.noteWarning(warning, v)
	}
	if price := g.Variants[v].Definition.Model.Price; price != nil && price.Input > 0 &&
		(price.CacheRead == nil && trial.CacheReadTokens.Float() > 0 || price.CacheWrite == nil && trial.CacheWriteTokens.Float() > 0) {
		g.noteWarning("cached tokens are priced as fresh input; give the model's price a cache_read and a cache_write", v)
	}
}

func (g *Grid) noteWarning(warning string, variant int) {
	const maxWarnings = 8
	g.mu.Lock()
	defer g.mu.Unlock()
	variants, known := g.warnings[warning]
	if (known || len(g.warnings) < maxWarnings) && !slices.Contains(variants, variant) {
		g.warnings[warning] = append(variants, variant)
	}
}

func (g *Grid) gradesAt(c Cell) (first int, checks []Check) {
	v, q, r := g.Split(c)
	return (v*g.Repetitions+r)*g.gradeWidth + g.gradeStart[q], g.Questions[q].Checks
}

func (g *Grid) setGrades(c Cell, entry *store.Entry) {
	v, _, _ := g.Split(c)
	first, checks := g.gradesAt(c)
	for _, stored := range entry.Grades {
		for i := range checks {
			if g.Variants[v].GradeKey(&checks[i]) != stored.Check {
				continue
			}
			next := grade{sequence: entry.Sequence, score: stored.Score, passed: stored.Outcome == result.Pass, broke: stored.Outcome == result.Error}
			if judge := checks[i].Judge; judge > 0 && len(stored.Requests) > 0 {
				next.judgeCost = billOf(g.Judges[judge-1].Price, stored.Requests).cost.Total()
			}
			g.grades[first+i] = next
			if next.broke {
				g.mu.Lock()
				g.gradeErrors[first+i] = "check " + checks[i].Label + ": " + stored.Error
				g.mu.Unlock()
			}
		}
	}
}

// decide works out a trial's outcome from its grades. It has none while a check is still to be asked.
func (g *Grid) decide(c Cell) {
	trial, cell := &g.trials[c], &g.cells[c]
	trial.JudgeCostUSD = result.Known(0)
	if cell.state == Errored {
		trial.Outcome = result.Error
		return
	}
	if trial.StopReason.Short() {
		trial.Outcome, trial.Score, cell.state = result.Fail, result.Known(0), Done
		return
	}
	first, checks := g.gradesAt(c)
	var score, judgeCost float64
	outcome, complete := result.Pass, true
	trial.Error = ""
	for i, grade := range g.grades[first : first+len(checks)] {
		score += grade.score
		judgeCost += grade.judgeCost
		complete = complete && grade.sequence != 0 && !grade.broke
		if !grade.passed {
			outcome = result.Fail
		}
		if grade.broke {
			g.mu.Lock()
			trial.Error = g.gradeErrors[first+i]
			g.mu.Unlock()
		}
	}
	trial.JudgeCostUSD = dollars(judgeCost)
	switch {
	case complete:
		trial.Outcome, trial.Score, cell.state = outcome, result.Known(score/float64(len(checks))), Done
	case trial.Error != "":
		trial.Outcome, trial.Score, cell.state = result.Error, result.Number{}, Ungraded
	default:
		trial.Outcome, trial.Score, cell.state = "", result.Number{}, Ungraded
	}
}

// State says how far a cell's trial has got.
func (g *Grid) State(c Cell) State { return g.cells[c].state }

// Trial returns a cell's trial, which is zero while it is Missing.
func (g *Grid) Trial(c Cell) *result.Trial { return &g.trials[c] }

// Sequence is where a cell's trial stands in the log.
func (g *Grid) Sequence(c Cell) uint64 { return g.cells[c].sequence }

// Unasked lists the checks of a cell's question that have given no verdict on its trial.
func (g *Grid) Unasked(c Cell) []int {
	first, checks := g.gradesAt(c)
	var unasked []int
	for i, grade := range g.grades[first : first+len(checks)] {
		if grade.sequence == 0 || grade.broke {
			unasked = append(unasked, i)
		}
	}
	return unasked
}

// Trials returns those that have an outcome. The caller must not change them.
func (g *Grid) Trials() []result.Trial {
	decided := 0
	for c := range g.cells {
		if g.decided(Cell(c)) {
			decided++
		}
	}
	if decided == len(g.trials) {
		return g.trials
	}
	trials := make([]result.Trial, 0, decided)
	for c := range g.cells {
		if g.decided(Cell(c)) {
			trials = append(trials, g.trials[c])
		}
	}
	return trials
}

func (g *Grid) decided(c Cell) bool { return g.cells[c].state != Missing && g.trials[c].Outcome != "" }

// spend totals the grid's trials, each once, even where variants share them.
func (g *Grid) spend() (agent, judge result.Number) {
	var agentUSD, judgeUSD float64
	for c := range g.cells {
		if v, _, _ := g.Split(Cell(c)); g.cells[c].state == Missing || g.sharesWith[v] != v {
			continue
		}
		if trial := &g.trials[c]; trial.CostUSD.IsKnown() || trial.StopReason != loop.StopTimeout && trial.StopReason != "" {
			agentUSD += trial.CostUSD.Float()
		}
		judgeUSD += g.trials[c].JudgeCostUSD.Float()
	}
	return dollars(agentUSD), dollars(judgeUSD)
}

// brokenJudgeUSD is what the judges that gave no verdict cost. It is part of their trials' cost until they are asked again.
func (g *Grid) brokenJudgeUSD() (usd float64) {
	for _, grade := range g.grades {
		if grade.broke && grade.judgeCost > 0 {
			usd += grade.judgeCost
		}
	}
	return usd
}

func (g *Grid) trialWarnings() []string {
	var warnings []string
	for _, text := range slices.Sorted(maps.Keys(g.warnings)) {
		variants := g.warnings[text]
		who := g.Variants[slices.Min(variants)].Name
		if len(variants) > 1 {
			who += " and others"
		}
		warnings = append(warnings, who+": "+text)
	}
	return warnings
}
