package trial

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/sweep/sweep/sweep/result"
)

// A Quality is the measure, from 0 to 1, that an experiment's verdicts are about:
// "pass_rate", "score" or "check.NAME". Empty is the pass rate.
type Quality string

// The qualities that name no check.
const (
	ByPassRate Quality = result.PassRate
	ByScore    Quality = "score"
)

// CheckPrefix starts the quality, and the column, of one check's score.
const CheckPrefix = "check."

// Validate refuses what is none of the three.
func (q Quality) Validate() error {
	if q.IsPassRate() || q == ByScore || q.Check() != "" {
		return nil
	}
	return fmt.Errorf(`%q is no measure of quality; use "pass_rate", "score" or "check.NAME"`, string(q))
}

// IsPassRate reports whether each trial counts as 0 or 1.
func (q Quality) IsPassRate() bool { return q == "" || q == ByPassRate }

// Check is the name of the check whose score it is, or "".
func (q Quality) Check() string {
	if name, ok := strings.CutPrefix(string(q), CheckPrefix); ok {
		return name
	}
	return ""
}

// Name is its key among a variant's metrics.
func (q Quality) Name() string { return string(cmp.Or(q, ByPassRate)) }

// Label is what sentences call it.
func (q Quality) Label() string {
	switch {
	case q.IsPassRate():
		return "pass rate"
	case q == ByScore:
		return "score"
	}
	return q.Check() + " score"
}

// Of returns the value of a trial that passed or failed, or NaN.
func (q Quality) Of(t *result.Trial) float64 {
	switch {
	case q == ByScore:
		return t.Score.Float()
	case !q.IsPassRate():
		return t.CheckScore.Float()
	case t.Outcome == result.Pass:
		return 1
	}
	return 0
}

// CheckQuality makes sure that every question has the check that the manifest's quality names.
func (m *Manifest) CheckQuality() error {
	name := m.Quality.Check()
	for _, question := range m.Questions {
		if name == "" || slices.ContainsFunc(question.Checks, func(c Check) bool { return c.Label == name }) {
			continue
		}
		var labels []string
		for _, c := range question.Checks {
			labels = append(labels, c.Label)
		}
		return fmt.Errorf("the quality is %s, but question %q has no check of that name; it has %s",
			m.Quality, question.ID, strings.Join(labels, ", "))
	}
	return m.Quality.Validate()
}

// CheckQuality makes sure that every trial that passed or failed has a value of the set's quality.
func (s *Set) CheckQuality() error {
	if err := s.Quality.Validate(); err != nil || s.Quality.IsPassRate() {
		return err
	}
	if name := s.Quality.Check(); name != "" && name != s.ScoredCheck {
		return fmt.Errorf("these trials do not hold the score of check %q; a file needs a column %s, "+
			"before any other check's", name, s.Quality)
	}
	for _, t := range s.All() {
		if value := s.Quality.Of(t); IsGraded(t) && !(value >= 0 && value <= 1) {
			return fmt.Errorf("the quality is %s, which runs from 0 to 1, but for variant %q on question %q it is %v; "+
				"give each graded trial a value in that range", s.Quality, t.Variant, t.Question, result.Known(value))
		}
	}
	return nil
}

// MeanQuality is a variant's on one question, or NaN.
func (s *Set) MeanQuality(variant *Series, question int) float64 {
	if s.Quality.IsPassRate() {
		return variant.Tallies[question].PassRate()
	}
	sum := 0.0
	for _, cell := range variant.GradedOf(question) {
		sum += s.Quality.Of(&s.Trials[cell])
	}
	return sum / float64(variant.Tallies[question].Graded())
}

// GroupOf is a question's group, or "".
func (s *Set) GroupOf(question int) string {
	if len(s.Groups) == 0 {
		return ""
	}
	return s.Groups[question]
}

// Units lists the questions of each independent unit of evidence: a group, or a question that is in none.
func (s *Set) Units() [][]int {
	var units [][]int
	places := map[string]int{}
	for q := range s.Questions {
		group := s.GroupOf(q)
		place, seen := places[group]
		if !seen || group == "" {
			place = len(units)
			places[group] = place
			units = append(units, nil)
		}
		units[place] = append(units[place], q)
	}
	return units
}

// ShuffledUnits is [Set.Units] in the order of a run that may stop early.
// It goes by the seed and by names, so that reordering a suite does not draw another.
func (s *Set) ShuffledUnits() [][]int {
	units := s.Units()
	ranks := make([]uint64, len(s.Questions))
	for _, unit := range units {
		if s.EarlyOrder != nil {
			ranks[unit[0]] = uint64(s.EarlyOrder[s.Questions[unit[0]]])
			continue
		}
		name := fnv.New64a()
		name.Write([]byte(cmp.Or(s.GroupOf(unit[0]), s.Questions[unit[0]])))
		ranks[unit[0]] = rand.NewPCG(s.Seed, name.Sum64()).Uint64()
	}
	slices.SortStableFunc(units, func(a, b []int) int { return cmp.Compare(ranks[a[0]], ranks[b[0]]) })
	return units
}
