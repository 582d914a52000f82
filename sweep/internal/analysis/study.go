// Package analysis turns a set of trials into a report: estimates, comparisons, the goal and the gates.
package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// A study is a set of trials, what is asked of it, and what has been worked out so far.
type study struct {
	set      *trial.Set
	asked    rules
	scope    result.Scope
	quality  measure
	groups   [][]int          // the questions of each unit of evidence; nil if each question is its own
	tagged   map[string][]int // the questions of each tag, once asked for
	shuffled [][]int          // the units in the order of an early stop, once asked for
	scored   bool             // some trial has part marks
	series   []*series
	baseline *series
	warnings []string
}

// A series is one variant's trials, and what has been worked out from them.
type series struct {
	*trial.Series
	index      int
	trials     []result.Trial // the set's
	groups     [][]int        // the study's
	rates      []float64      // each question's pass rate, or NaN
	checkMeans []float64      // likewise of the named check, once asked for
	means      [][]float64    // by measurement and question, once asked for
	standIns   []float64      // by measurement, likewise; see value
	checkMean  float64        // over them all, once summarized
	stopped    bool           // the run ended early, with its verdicts decided
	answered   int            // questions with a pass or a failure
	against    *series
	summary    *result.Variant
}

func (s *series) graded() int  { return s.Total.Graded() }
func (s *series) errors() int  { return int(s.Total.Errors) }
func (s *series) planned() int { return len(s.Tallies) * s.Repetitions }

// missing counts the trials that were never run.
func (s *series) missing() int { return s.open() - s.errors() }

// open counts the trials that are missing or in error.
func (s *series) open() int { return s.planned() - s.graded() }

func newStudy(set *trial.Set, query Query) (*study, error) {
	t := &study{set: set, asked: query.over(set)}
	t.scope = cmp.Or(query.Scope, set.Scope, result.ScopeQuestions)
	if t.scope != result.ScopeQuestions && t.scope != result.ScopeSuite {
		return nil, fmt.Errorf("unknown scope %q: use \"questions\" or \"suite\"", t.scope)
	}
	if err := set.CheckQuality(); err != nil {
		return nil, err
	}
	t.quality = measureOf(set.Quality)
	if len(set.Groups) > 0 {
		t.groups = set.Units()
	}
	for _, one := range set.All() {
		if trial.IsGraded(one) && one.Score.IsKnown() && one.Score.Float() != trial.ByPassRate.Of(one) {
			t.scored = true
			break
		}
	}
	for v := range set.Variants {
		s := &series{Series: &set.Variants[v], index: v, trials: set.Trials, groups: t.groups}
		s.rates = make([]float64, len(s.Tallies))
		for q, tally := range s.Tallies {
			s.rates[q] = tally.PassRate()
			s.answered += min(tally.Graded(), 1)
		}
		t.series = append(t.series, s)
	}
	return t, t.link(query.Baseline)
}

// link settles what each variant is compared against. A baseline that is asked for replaces every counterpart.
func (t *study) link(asked string) (err error) {
	t.baseline = t.series[0]
	if name := cmp.Or(asked, t.set.Baseline); name != "" {
		if t.baseline, err = t.find(name); err != nil {
			return fmt.Errorf("baseline: %w", err)
		}
	}
	for _, s := range t.series {
		against := t.baseline
		if s.Against != "" && asked == "" {
			if against, err = t.find(s.Against); err != nil {
				return err
			}
		}
		if against != s && !s.Reference && !t.isUntried(s) {
			s.against = against
		}
	}
	return nil
}

// find returns the variant with this name or alias.
func (t *study) find(name string) (*series, error) {
	v, err := t.set.FindVariant(name)
	if err != nil {
		return nil, err
	}
	return t.series[v], nil
}

func (t *study) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(t.warnings, warning) {
		t.warnings = append(t.warnings, warning)
	}
}

// allWarnings lists the set's own, then the query's, then those found here.
func (t *study) allWarnings() []string {
	return append([]string{}, slices.Concat(t.set.Warnings, t.asked.warnings, t.warnings)...)
}

// noteEarlyStop marks the variants of a run that ended because its verdicts were decided, and reports whether it did.
func (t *study) noteEarlyStop() bool {
	unfinished := func(s *series) bool { return s.missing() > 0 && !s.Imported }
	if !slices.ContainsFunc(t.series, unfinished) || !t.decided() {
		return false
	}
	for _, s := range t.series {
		s.stopped = true
	}
	return true
}
