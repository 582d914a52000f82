package archive

import (
	"maps"
	"slices"
	"sync"
	"unique"

	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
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
	*trial.Manifest
	// HoldoutTest is the test whose trials its set keeps of the held questions, or nil.
	HoldoutTest *trial.HoldoutTest
	// SearchState is that of the search which picks its trials, or nil.
	SearchState *trial.SearchState

	upTo   uint64
	trials []result.Trial
	cells  []cell
	// grades holds each cell's, one for each check of its question.
	grades     []grade
	gradeStart []int // by question, within one repetition of one variant
	gradeWidth int

	variantsOf map[trial.Key][]int
	questionOf map[trial.Key]int
	sharesWith []int
	hasNewer   bool
	newest     uint64 // of the entries that CatchUp has found for it
	withdrawn  withdrawals

	mu          sync.Mutex
	origins     map[trial.Cell]uint64 // of the cells that are derived, or once were
	gradeErrors map[int]string        // by index in grades
	warnings    map[string][]int      // the variants whose trials gave each
	past        map[askedModel]pastAnswerers
	judgedBy    map[int]map[string]int // for each judge, the grades that each name gave
	askedKeys   map[string]bool        // of metered agents' models
}

type cell struct {
	sequence    uint64
	shortAnswer string
	answerers   unique.Handle[answerers] // zero while it is Missing
	billedUSD   float64                  // NaN if no gateway said
	longAnswer  bool
	toolErred   bool
	derived     bool
	state       State
}

// NewGrid returns a grid with every trial missing.
func NewGrid(m *trial.Manifest) *Grid {
	g := &Grid{
		Manifest: m, trials: make([]result.Trial, m.Cells()), cells: make([]cell, m.Cells()),
		variantsOf: map[trial.Key][]int{}, questionOf: make(map[trial.Key]int, len(m.Questions)),
		gradeErrors: map[int]string{}, warnings: map[string][]int{},
		past: map[askedModel]pastAnswerers{}, judgedBy: map[int]map[string]int{}, askedKeys: map[string]bool{},
	}
	for q, question := range m.Questions {
		g.gradeStart = append(g.gradeStart, g.gradeWidth)
		g.gradeWidth += len(question.Checks)
		g.questionOf[question.Key] = q
		if question.RowKey != (trial.Key{}) {
			g.questionOf[question.RowKey] = q
		}
		for _, key := range question.CellKeys {
			g.questionOf[key] = q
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
		if g.add(entry) {
			g.newest = entry.Sequence
		}
		g.upTo = entry.Sequence
	})
}

// UpTo is the last entry of the log that the grid has caught up with.
func (g *Grid) UpTo() uint64 { return g.upTo }

// Newest is the last of those that belongs to the manifest.
func (g *Grid) Newest() uint64 { return g.newest }

// Add folds in an entry, if it belongs to the manifest.
func (g *Grid) Add(entry *store.Entry) { g.add(entry) }

func (g *Grid) add(entry *store.Entry) (belongs bool) {
	q, ok := g.questionOf[entry.Slot.Question]
	if !ok || entry.Slot.Repetition < 1 || entry.Slot.Repetition > g.Repetitions {
		return false
	}
	for _, v := range g.variantsOf[entry.Slot.Agent] {
		c := g.Cell(v, q, entry.Slot.Repetition-1)
		if slot := g.Slot(c); slot != entry.Slot {
			if entry.Slot.Generation > slot.Generation {
				g.hasNewer = true
			} else if entry.Slot.Generation < slot.Generation {
				g.notePast(v, entry)
			}
			continue
		}
		belongs = true
		switch entry.GradesOf {
		case 0:
			g.setTrial(c, entry)
		case g.cells[c].sequence:
		default:
			continue // grades of a trial that was run again since
		}
		if entry.Retry != "" {
			g.withdraw(c, entry.Retry)
			continue
		}
		g.setGrades(c, entry)
		g.decide(c)
		g.measureQuality(c)
	}
	return belongs
}

func (g *Grid) setTrial(c trial.Cell, entry *store.Entry) {
	v, q, r := g.Split(c)
	trial := trial.Measure(&g.Variants[v].Definition, &entry.Trial)
	trial.Variant = g.Variants[v].Name
	trial.Question = g.Questions[q].ID
	trial.Repetition = r + 1
	trial.UserCostUSD = g.priceUser(v, q, entry.Trial.UserRequests)
	g.trials[c] = trial
	g.cells[c] = cell{
		sequence: entry.Sequence, shortAnswer: entry.Trial.ShortAnswer, longAnswer: entry.Trial.LongAnswer,
		state: Ungraded,
	}
	g.cells[c].answerers = unique.Make(answerersOf(entry.Trial.Requests))
	g.noteModelKeys(v, entry.Trial.Requests)
	g.cells[c].billedUSD = entry.Trial.BilledUSD()
	g.cells[c].toolErred = slices.ContainsFunc(entry.Trial.Tools, isErring)
	if entry.Trial.Origin != 0 {
		g.noteOrigin(c, entry.Trial.Origin)
	}
	if entry.Trial.Error != "" {
		g.cells[c].state = Errored
	}
	first, checks := g.gradesAt(c)
	clear(g.grades[first : first+len(checks)])
	for _, warning := range entry.Trial.Warnings {
		g.noteWarning(warning, v)
	}
	for _, warning := range rateWarnings(&g.Variants[v].Definition, entry.Trial.Requests) {
		g.noteWarning(warning, v)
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

// State says how far a cell's trial has got.
func (g *Grid) State(c trial.Cell) State { return g.cells[c].state }

// Trial returns a cell's trial, which is zero while it is Missing.
func (g *Grid) Trial(c trial.Cell) *result.Trial { return &g.trials[c] }

// Sequence is where a cell's trial stands in the log.
func (g *Grid) Sequence(c trial.Cell) uint64 { return g.cells[c].sequence }

// spend totals the grid's trials, each once, even where variants share them.
func (g *Grid) spend() (agent, judge, user result.Number) {
	var sum trial.Share
	shares := g.shares()
	for c := range trial.Cell(len(g.cells)) {
		if g.cells[c].state != Missing {
			sum.Add(shares.Of(c, &g.trials[c]))
		}
	}
	return trial.Dollars(sum.Agent), trial.Dollars(sum.Judge), trial.Dollars(sum.User)
}

// ungradedSpend totals the trials that await a grade. They are paid for, but have no outcome, so a set leaves them out.
func (g *Grid) ungradedSpend(shares trial.Shares) (sum trial.Share) {
	for c := range trial.Cell(len(g.cells)) {
		if g.cells[c].state != Missing && g.trials[c].Outcome == "" {
			sum.Add(shares.Of(c, &g.trials[c]))
		}
	}
	return sum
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
