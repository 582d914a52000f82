package plan

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/internal/analysis"
	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/store"
	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// holdoutOf returns nil if no question is held out.
func holdoutOf(questions []spec.Question) *trial.HoldoutPlan {
	first := slices.IndexFunc(questions, func(q spec.Question) bool { return q.Held })
	if first < 0 {
		return nil
	}
	return &trial.HoldoutPlan{Questions: len(questions) - first}
}

// readHoldout takes from the store's runs how the held questions have been used, by any experiment.
func (e *Experiment) readHoldout(all []store.Run) {
	if e.Manifest.Holdout == nil {
		return
	}
	e.Manifest.Holdout.Seen = slices.ContainsFunc(e.Earlier, func(run store.Run) bool {
		return run.Done > 0 && run.HeldShare < e.Spec.Holdout
	})
	held := map[trial.Key]bool{}
	for _, key := range e.heldKeys() {
		held[key] = true
	}
	e.earlierTests = nil
	for _, run := range all {
		if test := run.HoldoutTest; test != nil && slices.ContainsFunc(test.Sample, func(k trial.Key) bool { return held[k] }) {
			e.earlierTests = append(e.earlierTests, run)
		}
	}
}

// heldKeys name the held questions by what the split goes by and by what they ask, so that a question
// of another suite is not taken for one that has its id.
func (e *Experiment) heldKeys() (keys []trial.Key) {
	for _, question := range e.Spec.Questions[e.Manifest.Choosing():] {
		keys = append(keys, keyOf("held", append([]string{question.ID}, question.Wording()...)))
	}
	return keys
}

// FinalTest returns the test of what the other questions choose, or nil if there is no holdout or no choice yet.
// It is to be asked once every one of those that is needed has run.
func (e *Experiment) FinalTest(drops archive.Drops) (*trial.HoldoutTest, error) {
	m := e.Manifest
	if m.Holdout == nil {
		return nil, nil
	}
	set, err := e.Grid.Set(drops)
	if err != nil {
		return nil, err
	}
	chosen, _, err := analysis.Choose(set)
	if err != nil || chosen == "" {
		return nil, err
	}
	all, err := e.Store.Runs() // an earlier experiment of this apply may have used the questions
	if err != nil {
		return nil, err
	}
	e.readHoldout(all)
	return e.testOf(set.Variant(chosen)), nil
}

func (e *Experiment) testOf(chosen *trial.Series) *trial.HoldoutTest {
	const sampleSize = 16
	test := &trial.HoldoutTest{Chosen: chosen.Name}
	if against := cmp.Or(chosen.Against, e.Manifest.Baseline); against != chosen.Name {
		test.Against = against
	}
	test.Key = e.testKey(test.Chosen, test.Against)
	test.Use = e.useOf(test)
	keys := e.heldKeys()
	slices.SortFunc(keys, func(a, b trial.Key) int { return slices.Compare(a[:], b[:]) })
	test.Sample = keys[:min(len(keys), sampleSize)]
	return test
}

// testKey covers all that a test's verdict rests on, so that whatever could turn it counts as another use.
func (e *Experiment) testKey(chosen, against string) trial.Key {
	m := e.Manifest
	identity := struct {
		Agents                  [2][]trial.Key
		Questions               []string
		Generation, Repetitions int
		Quality                 string
		Scope                   result.Scope
		// Withdrawn counts its trials that were retried where their questions were not held out.
		Withdrawn int `json:",omitempty"`
	}{Generation: m.Generation, Repetitions: m.Repetitions, Quality: m.Quality.Name(), Scope: m.Scope}
	var variants []*trial.Variant
	for i, name := range []string{chosen, against} {
		if v := e.variantNamed(name); v >= 0 {
			identity.Agents[i] = m.Variants[v].Keys
			variants = append(variants, &m.Variants[v])
		}
	}
	for _, c := range e.TestCells(&trial.HoldoutTest{Chosen: chosen, Against: against}) {
		identity.Withdrawn += len(e.Grid.Withdrawals(c))
	}
	for _, question := range m.Questions[m.Choosing():] {
		keys := question.Group
		for _, variant := range variants {
			keys += question.KeyFor(variant).String()
		}
		for _, c := range question.Checks {
			keys += c.Key.String()
		}
		identity.Questions = append(identity.Questions, keys)
	}
	slices.Sort(identity.Questions)
	return keyOf("holdout test", identity)
}

// useOf numbers a test. One that was made before keeps its number, as long as it has the same trials. A look
// at the baseline alone claimed nothing, and so does not count against a comparison with that baseline.
func (e *Experiment) useOf(test *trial.HoldoutTest) int {
	type use struct {
		key    trial.Key
		number int
	}
	alone := e.testKey(cmp.Or(test.Against, test.Chosen), "")
	uses := map[use]bool{}
	repeated := 0
	outdated := 0
	for _, run := range e.earlierTests {
		earlier := run.HoldoutTest
		if earlier.Key == test.Key {
			repeated = max(repeated, earlier.Use)
			if e.isDrawnAgain(test, run) {
				outdated = max(outdated, earlier.Use)
			}
		}
		if earlier.Key == test.Key || earlier.Key != alone {
			uses[use{earlier.Key, earlier.Use}] = true
		}
	}
	if repeated > outdated {
		return repeated
	}
	return len(uses) + 1
}

// isDrawnAgain reports whether a run finished a test on trials that the store has since lost, as to a prune.
func (e *Experiment) isDrawnAgain(test *trial.HoldoutTest, run store.Run) bool {
	finished := run.Ended && !run.OutOfBudget && run.Errors == 0 && run.Done >= run.ToDo
	return finished && slices.ContainsFunc(e.TestCells(test), func(c trial.Cell) bool {
		return e.Grid.State(c) == archive.Missing || e.Grid.Sequence(c) > run.UpTo
	})
}

// variantNamed returns -1 for a counterpart from a file, which has no cells.
func (e *Experiment) variantNamed(name string) int {
	return slices.IndexFunc(e.Manifest.Variants, func(v trial.Variant) bool { return v.Name == name })
}

// TestCells lists a test's cells, in the order to run them.
func (e *Experiment) TestCells(test *trial.HoldoutTest) (cells []trial.Cell) {
	m := e.Manifest
	var variants []int
	for _, name := range []string{test.Against, test.Chosen} {
		if v := e.variantNamed(name); v >= 0 {
			variants = append(variants, v)
		}
	}
	for r := range m.Repetitions {
		for q := m.Choosing(); q < len(m.Questions); q++ {
			slices.Reverse(variants) // each takes its turn to pay for a shared cache
			for _, v := range variants {
				cells = append(cells, m.Cell(v, q, r))
			}
		}
	}
	return cells
}

// HoldoutTrials is the most trials that the final test can take. Whoever divides a budget sets them aside first.
func (e *Experiment) HoldoutTrials() int {
	m := e.Manifest
	return 2 * (len(m.Questions) - m.Choosing()) * m.Repetitions
}

// choosingIsOver reports whether every trial that the choice needs is stored. over is as from [Experiment.settled].
func (e *Experiment) choosingIsOver(over bool) bool {
	if e.Manifest.Search {
		return over
	}
	if o := e.Manifest.Optimization; o != nil {
		return o.Ended != ""
	}
	for c := trial.Cell(0); !over && int(c) < e.Manifest.Cells(); c++ {
		if !e.Manifest.IsHeld(c) && e.Need(c) != Nothing {
			return false
		}
	}
	return true
}

// plannedTest returns the final test, or nil if there is none to make. Until the choice
// is known, the variant whose worst case is the highest stands in for it.
func (e *Experiment) plannedTest(drops archive.Drops, over bool) (test *trial.HoldoutTest, known bool, err error) {
	m := e.Manifest
	if m.Holdout == nil {
		return nil, false, nil
	}
	if m.Holdout.Chosen != "" || e.choosingIsOver(over) {
		test, err = e.FinalTest(drops)
		return test, true, err
	}
	standIn := e.variantNamed(m.Baseline)
	highest := -1.0
	guess := e.newGuesser()
	for v := range m.Variants {
		if m.Variants[v].Reference || m.Variants[v].Name == m.Baseline {
			continue
		}
		w := work{toRun: make([]int, len(m.Questions))}
		for q := m.Choosing(); q < len(m.Questions); q++ {
			for r := range m.Repetitions {
				if e.Need(m.Cell(v, q, r)) == Run {
					w.toRun[q]++
					w.counts.ToRun++
				}
			}
		}
		if worst := guess.variant(v, w, false, false).worstUSD; !(worst <= highest) {
			standIn = v
			highest = worst
		}
	}
	test = e.testOf(&trial.Series{Name: m.Variants[standIn].Name, Against: m.Variants[standIn].Against})
	return test, false, nil
}

// isTested reports whether a test, which may be nil, runs a variant or a twin that shares its trials.
func (e *Experiment) isTested(test *trial.HoldoutTest, v int) bool {
	return test != nil && slices.ContainsFunc([]string{test.Chosen, test.Against}, func(name string) bool {
		named := e.variantNamed(name)
		return named >= 0 && e.Grid.SharesWith(named) == v
	})
}

// describeHoldout says what the final test can show, and how it was forecast.
func (e *Experiment) describeHoldout(planned *result.PlannedExperiment, test *trial.HoldoutTest, known bool) error {
	if test == nil {
		return nil
	}
	set, err := e.Grid.Set(nil)
	if err != nil {
		return err
	}
	planned.HeldQuestions = set.Holdout.Questions
	if test.Against == "" {
		return nil
	}
	summary, possible := analysis.HoldoutOutlook(set, test.Use)
	if !possible {
		planned.Warnings = append(planned.Warnings, summary)
	} else if planned.Trials.ToRun > 0 {
		planned.Notes = append(planned.Notes, summary)
	}
	if !known && len(e.Manifest.Variants) > 2 && !e.Manifest.Search {
		planned.Notes = append(planned.Notes, "Only the baseline and the variant that is chosen run on the held-out "+
			"questions. Until it is known, "+test.Chosen+", which could cost the most, stands in for it above.")
	}
	return nil
}
