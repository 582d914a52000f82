package analysis

import (
	"fmt"

	"github.com/sweep/sweep/sweep/internal/where"
	"github.com/sweep/sweep/sweep/result"
)

// A guess is what the trials that are missing or in error are counted as.
type guess int

const (
	leftOut guess = iota
	lowest        // failures, that cost nothing
	highest       // passes, that cost the ceiling
)

// A filter is an expr over results. A nil one is true of everything.
type filter struct {
	*where.ResultFilter
	study *study
	about string // where it was written, for errors
	seen  map[guessed]where.Result
}

type guessed struct {
	*series
	guess guess
}

func (t *study) compile(source, about string) (*filter, error) {
	if source == "" {
		return nil, nil
	}
	compiled, err := where.CompileResult(source, where.Names{Axes: t.set.AxisNames(), Vars: t.set.Vars})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", about, err)
	}
	return &filter{compiled, t, about, map[guessed]where.Result{}}, nil
}

// observed answers the expr on the trials that passed or failed.
func (f *filter) observed(s *series) (where.Truth, error) {
	if f == nil {
		return where.True, nil
	}
	return f.under(s, leftOut, leftOut)
}

// certain answers the expr if the answer is the same whatever the open trials of s and its counterpart are counted as.
func (f *filter) certain(s *series) (where.Truth, error) {
	truth, err := f.observed(s)
	if f == nil || err != nil || f.open(s) == 0 {
		return truth, err
	}
	for _, guesses := range [][2]guess{{lowest, highest}, {highest, lowest}, {lowest, lowest}, {highest, highest}} {
		if other, err := f.under(s, guesses[0], guesses[1]); err != nil || other != truth {
			return where.Unknown, err
		}
	}
	return truth, nil
}

// open counts the missing and errored trials that bear on the answer for s.
func (f *filter) open(s *series) int {
	if f.UsesBaseline() {
		return s.open() + f.baselineOf(s).open()
	}
	return s.open()
}

func (f *filter) baselineOf(s *series) *series {
	if s.against != nil {
		return s.against
	}
	return f.study.baseline
}

func (f *filter) under(s *series, own, baseline guess) (where.Truth, error) {
	if f.baselineOf(s) == s {
		baseline = own
	}
	truth, err := f.Holds(f.result(s, own), f.result(f.baselineOf(s), baseline))
	if err != nil {
		return where.Unknown, fmt.Errorf("%s, for variant %q: %w", f.about, s.Name, err)
	}
	return truth, nil
}

func (f *filter) result(s *series, g guess) where.Result {
	if s.open() == 0 {
		g = leftOut
	}
	if r, ok := f.seen[guessed{s, g}]; ok {
		return r
	}
	r := where.Result{
		Variant: where.Variant{Name: s.Name, Axes: f.study.set.AxesOf(s.Series), Definition: s.Definition},
		Metrics: map[string]where.Metric{},
	}
	for _, name := range f.Measurements() {
		m, _ := measureNamed(name)
		if v, ok := s.view(m).guessing(g, s); ok {
			e, p := v.estimate(f.study.scope), v.percentiles()
			r.Metrics[name] = where.Metric{Mean: e.Mean, Low: e.Low, High: e.High, P50: p.P50, P90: p.P90, P99: p.P99}
		}
	}
	f.seen[guessed{s, g}] = r
	return r
}

// guessing counts v's open trials as g says, taking the ceiling from the trials
// of peers. A cost has no true ceiling, so it is guessed for at most a tenth of the trials.
func (v view) guessing(g guess, peers ...*series) (view, bool) {
	switch {
	case g == leftOut || v.open() == 0:
		return v, true
	case !v.measure.isRate() && 10*v.open() > v.planned():
		return v, false
	case g == lowest:
		return v.filledWith(0), true
	}
	return v.filledWith(ceiling(v.measure, peers...)), true
}

// verdictOf turns an expr's answer into a gate's.
func verdictOf(truth where.Truth) result.GateVerdict {
	switch truth {
	case where.True:
		return result.GatePass
	case where.False:
		return result.GateFail
	}
	return result.GateInconclusive
}
