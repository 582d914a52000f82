package analysis

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// maxPlanned bounds variants × questions × repetitions, which a sparse file can make far larger than itself.
// It has room for the largest experiment, and as much again to compare it against.
const maxPlanned = 4_000_000

// A table is an Input's trials, indexed by variant and question.
type table struct {
	in        Input
	scope     result.Scope
	axes      []result.Axis
	questions []string
	series    []*series
	byName    map[string]*series // aliases too
	baseline  *series
	warnings  []string
}

// A series is one variant's trials.
type series struct {
	Variant
	index       int
	repetitions int
	cells       []Cell    // one for each question
	rates       []float64 // each question's pass rate, or NaN
	// Question q's trials are all[order[start[q]:start[q+1]]]: the passes and
	// failures by repetition, then the errors. passes is parallel to order.
	all          []result.Trial
	order, start []int32
	passes       []bool
	means        [][]float64 // by measurement and question, once asked for
	standIns     []float64   // by measurement, likewise; see value

	passed, failed, errors int
	answered               int // questions with a pass or a failure
	against                *series
	summary                *result.Variant
}

func (c Cell) graded() int { return int(c.Passed + c.Failed) }

func (s *series) graded() int  { return s.passed + s.failed }
func (s *series) planned() int { return len(s.cells) * s.repetitions }

// open counts the trials that are missing or in error.
func (s *series) open() int { return s.planned() - s.graded() }

func newTable(in Input) (*table, error) {
	t := &table{in: in, scope: cmp.Or(in.Scope, result.ScopeQuestions), byName: map[string]*series{}}
	if t.scope != result.ScopeQuestions && t.scope != result.ScopeSuite {
		return nil, fmt.Errorf("unknown scope %q: use \"questions\" or \"suite\"", in.Scope)
	}
	if err := t.addVariants(); err != nil {
		return nil, err
	}
	if err := t.index(); err != nil {
		return nil, err
	}
	t.labelVariants()
	return t, t.link()
}

func (t *table) addVariants() error {
	for _, v := range t.in.Variants {
		if t.byName[v.Name] != nil {
			return fmt.Errorf("two variants are named %q: rename one", v.Name)
		}
		t.add(v)
	}
	if len(t.series) == 0 {
		for i := range t.in.Trials {
			if name := t.in.Trials[i].Variant; t.byName[name] == nil {
				t.add(Variant{Name: name})
			}
		}
	}
	if len(t.series) == 0 {
		return errors.New("there are no trials to report: run `sweep apply` first")
	}
	for _, s := range t.series {
		for _, alias := range s.Aliases {
			if t.byName[alias.Name] == nil {
				t.byName[alias.Name] = s
			}
		}
	}
	return nil
}

func (t *table) add(v Variant) {
	s := &series{Variant: v, index: len(t.series), all: t.in.Trials}
	t.series, t.byName[v.Name] = append(t.series, s), s
}

// link settles what each variant is compared against.
func (t *table) link() (err error) {
	t.baseline = t.series[0]
	if t.in.Baseline != "" {
		if t.baseline, err = t.find(t.in.Baseline); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	for _, s := range t.series {
		against := t.baseline
		if s.Against != "" {
			if against, err = t.find(s.Against); err != nil {
				return err
			}
		}
		if against != s && !s.Reference {
			s.against = against
		}
	}
	return nil
}

// find returns the variant with this name or alias.
func (t *table) find(name string) (*series, error) {
	if s := t.byName[name]; s != nil {
		return s, nil
	}
	names := make([]string, len(t.series))
	for i, s := range t.series {
		names[i] = s.Name
	}
	if near := where.Nearest(name, names); near != "" {
		return nil, fmt.Errorf("no variant is named %q: did you mean %q?", name, near)
	}
	partial := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return !strings.Contains(n, name) })
	if len(partial) > 0 {
		return nil, fmt.Errorf("no variant is named %q: did you mean %s?", name, quoted(partial, "or"))
	}
	return nil, fmt.Errorf("no variant is named %q: use %s", name, quoted(names, "or"))
}

// A place is where a trial belongs. A question of -1 leaves it out.
type place struct{ variant, question int32 }

// index sorts the trials by variant and question, by counting, without moving them.
func (t *table) index() error {
	places, err := t.locate()
	if err != nil {
		return err
	}
	if err := t.checkSize(max(t.in.Repetitions, 1)); err != nil {
		return err
	}
	for _, s := range t.series {
		s.start = make([]int32, len(t.questions)+2)
	}
	for _, p := range places {
		if p.question >= 0 {
			t.series[p.variant].start[p.question+2]++
		}
	}
	for _, s := range t.series {
		for q := 1; q < len(s.start); q++ {
			s.start[q] += s.start[q-1]
		}
		s.order = make([]int32, s.start[len(s.start)-1])
	}
	for i, p := range places {
		if p.question >= 0 {
			s := t.series[p.variant]
			s.order[s.start[p.question+1]] = int32(i)
			s.start[p.question+1]++
		}
	}
	for _, s := range t.series {
		if err := t.count(s); err != nil {
			return err
		}
	}
	return t.checkSize(t.repetitions())
}

func (t *table) checkSize(repetitions int) error {
	if float64(len(t.series))*float64(len(t.questions))*float64(repetitions) > maxPlanned {
		return fmt.Errorf("%s by %s by %s is more than the %d trials that a report can cover: split the experiment",
			plural(len(t.series), "variant"), plural(len(t.questions), "question"), plural(repetitions, "repetition"), maxPlanned)
	}
	return nil
}

func (t *table) repetitions() int {
	most := 0
	for _, s := range t.series {
		most = max(most, s.repetitions)
	}
	return most
}

// fixedRepetitions is the number that the experiment asks of s, or 0 if only its trials can tell.
func (t *table) fixedRepetitions(s *series) int {
	if t.imported(s) {
		return 0
	}
	return t.in.Repetitions
}

// imported reports whether s is a counterpart from a file, which this experiment neither sized nor paid for.
func (t *table) imported(s *series) bool {
	return s.Reference && s.Definition == nil && len(t.in.Questions) > 0
}

func (t *table) locate() ([]place, error) {
	t.questions = t.in.Questions
	numbers := make(map[string]int32, len(t.questions))
	for q, id := range t.questions {
		if _, seen := numbers[id]; seen {
			return nil, fmt.Errorf("two questions have the id %q: rename one", id)
		}
		numbers[id] = int32(q)
	}
	places, outside := make([]place, len(t.in.Trials)), 0
	for i := range t.in.Trials {
		trial := &t.in.Trials[i]
		s := t.byName[trial.Variant]
		if s == nil {
			return nil, fmt.Errorf("a trial is of variant %q, which is not in the experiment", trial.Variant)
		}
		q, known := numbers[trial.Question]
		if !known && len(t.in.Questions) == 0 {
			q, known = int32(len(t.questions)), true
			numbers[trial.Question], t.questions = q, append(t.questions, trial.Question)
		}
		if fixed := t.fixedRepetitions(s); !known || fixed > 0 && trial.Repetition > fixed {
			q = -1
			outside++
		}
		places[i] = place{int32(s.index), q}
	}
	if outside > 0 {
		t.warn("Left out: %s of questions or repetitions that the experiment does not have.", plural(outside, "trial"))
	}
	return places, nil
}

// count orders each question's trials and tallies their outcomes.
func (t *table) count(s *series) error {
	s.cells, s.passes = make([]Cell, len(t.questions)), make([]bool, len(s.order))
	s.rates = make([]float64, len(t.questions))
	s.repetitions = max(t.fixedRepetitions(s), 1)
	for q := range s.cells {
		trials, cell := s.order[s.start[q]:s.start[q+1]], &s.cells[q]
		if err := s.arrange(trials); err != nil {
			return err
		}
		for i, at := range trials {
			switch s.all[at].Outcome {
			case result.Pass:
				cell.Passed++
				s.passes[int(s.start[q])+i] = true
			case result.Fail:
				cell.Failed++
			default:
				cell.Errors++
			}
		}
		s.passed, s.failed, s.errors = s.passed+int(cell.Passed), s.failed+int(cell.Failed), s.errors+int(cell.Errors)
		s.rates[q] = float64(cell.Passed) / float64(cell.graded())
		s.answered += min(cell.graded(), 1)
		s.repetitions = max(s.repetitions, len(trials))
	}
	return nil
}

// arrange sorts one question's trials by repetition, with the errors last.
func (s *series) arrange(trials []int32) error {
	slices.SortStableFunc(trials, func(a, b int32) int { return cmp.Compare(s.all[a].Repetition, s.all[b].Repetition) })
	for i := 1; i < len(trials); i++ {
		if this := &s.all[trials[i]]; this.Repetition > 0 && this.Repetition == s.all[trials[i-1]].Repetition {
			return fmt.Errorf("variant %q has repetition %d of question %q twice: number its repetitions apart",
				s.Name, this.Repetition, this.Question)
		}
	}
	rank := func(at int32) int {
		if isGraded(&s.all[at]) {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(trials, func(a, b int32) int { return rank(a) - rank(b) })
	return nil
}

func isGraded(t *result.Trial) bool { return t.Outcome == result.Pass || t.Outcome == result.Fail }

func (t *table) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}
