package trial

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"slices"

	"github.com/sweep/sweep/loop"
	"github.com/sweep/sweep/sweep/internal/format"
	"github.com/sweep/sweep/sweep/result"
)

// A Set is one experiment's trials, from a store or a file, indexed by variant and question.
// [NewSet] and [Manifest.Set] make one. Nothing that reads a set changes it.
type Set struct {
	Name      string
	Run       string
	Simulated bool
	Axes      []result.Axis
	Variants  []Series
	// Questions and Repetitions say which trials should exist.
	Questions   []string
	Repetitions int
	// Planned is false if they were worked out from the trials, as for most files.
	Planned bool
	// Groups, unless it is empty, names each question's group, or has "" for one that is in none.
	Groups []string
	// Tags holds each question's. It may be shorter than Questions, or empty.
	Tags [][]string
	// Prompts and Rubrics are for people to read, by question. They too may be shorter.
	Prompts []string
	Rubrics [][]Rubric
	// Part says which trials were asked for, if not all.
	Part string
	// Sampled says that the variants were drawn at random from a larger grid.
	Sampled bool
	// HasUsers says that some question has a simulated user.
	HasUsers bool
	// Trials are in any order. One with no outcome is not there yet.
	Trials []result.Trial

	Baseline string // empty for the first variant
	Scope    result.Scope
	Quality  Quality
	// ScoredCheck names the check whose score is each trial's CheckScore, if any.
	ScoredCheck string
	// StopEarly says that the run could end once its verdicts were decided, taking questions in the order of Seed.
	StopEarly bool
	// EarlyOrder stands in for Seed in a set from a file: each question's place in that order.
	EarlyOrder map[string]int
	Seed       uint64
	Goal       *result.Goal
	Gates      []result.Gate
	Vars       map[string]json.RawMessage
	Warnings   []string
	// Reopened says that the prices or the quality are no longer those that a race was run for.
	Reopened bool
	// Holdout, if set, has the questions that nothing is chosen on. The rest of the set leaves them out.
	Holdout *Holdout
	// Derived marks the trials that were taken from one at higher limits, and so cost nothing to make.
	Derived map[Cell]bool
	// Shares is set if some trial adds to the spend other than its own cost.
	Shares Shares
	// SpendWithoutTrial bought none of the trials of the set, or of its holdout's test.
	SpendWithoutTrial Share
	// Search is set if a search picked the trials.
	Search *Searched
	// Optimized says that a search for better wording picked every trial, so that the variants cannot be compared.
	// Optimization is that search, which a file lacks.
	Optimized    bool
	Optimization *Optimization
	// Retries count the trials that were run again on request, and RetriedBy gives the exprs that picked each.
	Retries   []result.Retry
	RetriedBy map[Cell][]string
	// Labelled is set by whoever reads the set, where people have judged some of its trials.
	Labelled Labelled
	// Spend is set where the store knows more of it than the trials show.
	Spend *Spend
	// Grades visits the verdict of each check that has graded a trial, with no reading. It is nil for a file.
	Grades func(cell Cell, visit func(check string, outcome result.Outcome, score float64))
	// FailedChecks names the required checks that failed a trial, and says if only its format did. It is nil for a file.
	FailedChecks func(Cell) (labels []string, byFormatAlone bool)
	// Transcripts is nil for a file that has none. One that is an [io.Closer] must be closed.
	Transcripts Transcripts

	byName map[string]int // aliases too
}

// Spend is what an experiment's runs have cost.
type Spend struct {
	result.Spend
	// UnconfirmedUSD is the worst case of requests whose cost never became known.
	UnconfirmedUSD float64
}

// Transcripts load what a set's summaries leave out.
type Transcripts interface {
	// Record returns a trial with its transcript, or nil if that is not stored.
	Record(Cell) (*result.Record, error)
	// Answers returns the answers of a first few of the cells: at least one, and as many as is cheap.
	Answers([]Cell) ([]string, error)
}

// A Series is one variant, with its trials.
type Series struct {
	Name       string
	Labels     []string // one for each of the set's axes, or none
	Aliases    []Alias
	Definition *loop.Definition // nil for a file's variants
	// ToolTokens estimates what each tool shown adds to every request, by "server/tool".
	ToolTokens map[string]int
	// NeededTools are those that a check may need it to call, whether or not it did.
	NeededTools []string
	Dropped     *result.Drop
	// Against names the variant that this one is compared and gated against, in place of the baseline.
	Against string
	// Reference marks such a counterpart. It is not gated, and cannot win.
	Reference bool
	// Twin, if not zero, is the same for variants that are one agent at one price, and so share their trials.
	Twin int
	// AnsweredBy lists the models that its replies name.
	AnsweredBy []string
	// BilledUSD is what a gateway charged for its trials' tokens, if one said.
	BilledUSD result.Number

	// The rest is filled in with the index.

	// Imported marks a counterpart from a file, which this experiment neither sized nor paid for.
	Imported    bool
	Repetitions int
	Tallies     []Tally // by question
	Total       Tally

	// Question q's trials are at cells[start[q]:start[q+1]].
	cells []Cell
	start []int32
}

// A Tally counts trials by their outcome.
type Tally struct{ Passed, Failed, Errors int32 }

// Graded counts the passes and failures.
func (t Tally) Graded() int { return int(t.Passed + t.Failed) }

// PassRate is NaN if nothing was graded.
func (t Tally) PassRate() float64 { return float64(t.Passed) / float64(t.Graded()) }

// Flaky reports whether there are both passes and failures.
func (t Tally) Flaky() bool { return t.Passed > 0 && t.Failed > 0 }

func (t *Tally) add(other Tally) {
	t.Passed += other.Passed
	t.Failed += other.Failed
	t.Errors += other.Errors
}

// Cells lists where the variant's trials are in [Set.Trials], question by question.
func (s *Series) Cells() []Cell { return s.cells }

// Of lists a question's trials: the passes and failures by repetition, then the errors.
func (s *Series) Of(question int) []Cell { return s.cells[s.start[question]:s.start[question+1]] }

// GradedOf lists a question's passes and failures, by repetition.
func (s *Series) GradedOf(question int) []Cell {
	return s.Of(question)[:s.Tallies[question].Graded()]
}

// ErrorsOf lists a question's trials in error.
func (s *Series) ErrorsOf(question int) []Cell {
	return s.Of(question)[s.Tallies[question].Graded():]
}

// All yields each trial that has an outcome, in the order of Trials.
func (s *Set) All() iter.Seq2[Cell, *result.Trial] {
	return func(yield func(Cell, *result.Trial) bool) {
		for i := range s.Trials {
			if s.Trials[i].Outcome != "" && !yield(Cell(i), &s.Trials[i]) {
				return
			}
		}
	}
}

// Variant returns the variant with a name or alias, or nil.
func (s *Set) Variant(name string) *Series {
	if v, ok := s.byName[name]; ok {
		return &s.Variants[v]
	}
	return nil
}

// FindVariant returns the place of the variant with a name or alias. Its error suggests others.
func (s *Set) FindVariant(name string) (int, error) {
	if v, ok := s.byName[name]; ok {
		return v, nil
	}
	var names []string
	for v := range s.Variants {
		names = append(names, s.Variants[v].Name)
	}
	return 0, format.NoSuch("variant", name, names)
}

// Find returns where one trial is, if it has an outcome.
func (s *Set) Find(variant, question string, repetition int) (Cell, bool) {
	series := s.Variant(variant)
	q := slices.Index(s.Questions, question)
	if series == nil || q < 0 {
		return 0, false
	}
	for _, cell := range series.Of(q) {
		if s.Trials[cell].Repetition == repetition {
			return cell, true
		}
	}
	return 0, false
}

// Record returns a trial with its transcript, or nil if there is none.
func (s *Set) Record(cell Cell) (*result.Record, error) {
	if s.Transcripts == nil {
		return nil, nil
	}
	return s.Transcripts.Record(cell)
}

// WorstFirst orders the questions from the lowest quality over all variants. Those never graded come last.
func (s *Set) WorstFirst() []int {
	rates := make([]float64, len(s.Questions))
	order := make([]int, len(s.Questions))
	for q := range order {
		var sum, graded float64
		for v := range s.Variants {
			if trials := float64(s.Variants[v].Tallies[q].Graded()); trials > 0 {
				sum += math.Round(trials*s.MeanQuality(&s.Variants[v], q)*1e9) / 1e9 // so that equal rates tie
				graded += trials
			}
		}
		order[q] = q
		rates[q] = math.Inf(1)
		if graded > 0 {
			rates[q] = sum / graded
		}
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(rates[a], rates[b]), a-b) })
	return order
}
