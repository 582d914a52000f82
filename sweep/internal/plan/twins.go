package plan

import (
	"fmt"
	"iter"
	"slices"

	"github.com/sweep/sweep/sweep/internal/archive"
	"github.com/sweep/sweep/sweep/internal/check"
	"github.com/sweep/sweep/sweep/internal/config/spec"
	"github.com/sweep/sweep/sweep/internal/trial"
)

// Twins are variants with one identity, which share their trials. They may differ in
// prices and servers' names, so a check that sees those grades the trial once for each.

// appearance is what a check can see of a variant beside its trials.
func appearance(v *trial.Variant) trial.Key {
	return keyOf("look", append(trial.ServerNames(&v.Definition), v.Prices.String()))
}

func anyCheck(m *trial.Manifest, holds func(trial.Check) bool) bool {
	return slices.ContainsFunc(m.Questions, func(q trial.Question) bool { return slices.ContainsFunc(q.Checks, holds) })
}

// separateTwins gives its own trials to a twin that a check could tell apart and that cannot be graded on shared
// ones: their workdirs would be gone, or only some are shared. One that has its own in the store keeps them.
func separateTwins(m *trial.Manifest, questions []spec.Question, stored *StoredAgents) {
	if !anyCheck(m, func(c trial.Check) bool { return c.Priced || c.SeesNames || c.SeesRecord }) {
		return
	}
	inWorkdirs := slices.ContainsFunc(questions, func(q spec.Question) bool {
		return check.AnyAt(check.InWorkdirs, q.Checks)
	})
	appearances := map[trial.Key][]trial.Key{} // by identity
	firstKeys := map[trial.Key][]trial.Key{}   // by identity, all the keys of the first variant that has it
	for v := range m.Variants {
		variant := &m.Variants[v]
		own := slices.Clone(variant.Keys)
		looks := appearance(variant)
		separate := inWorkdirs && variant.IsIsolated()
		for p, key := range variant.Keys {
			if firstKeys[key] == nil {
				firstKeys[key] = variant.Keys
			}
			if !slices.Contains(appearances[key], looks) {
				appearances[key] = append(appearances[key], looks)
			}
			if place := slices.Index(appearances[key], looks); place > 0 {
				own[p] = keyOf("twin", fmt.Sprint(key, place))
				separate = separate || !slices.Equal(firstKeys[key], variant.Keys) || stored.has(own[p])
			}
		}
		if separate {
			variant.Keys = own
		}
	}
}

// keyServerNames has each set of servers' names graded apart by the checks that see
// them. Grades that were stored without that key stay with the names that they were made for.
func keyServerNames(m *trial.Manifest, earlier []trial.Variant) {
	unkeyed := map[trial.Key][]string{} // by identity
	for _, old := range slices.Backward(earlier) {
		if old.NamesKey == (trial.Key{}) {
			unkeyed[old.Keys[0]] = trial.ServerNames(&old.Definition)
		}
	}
	for v := range m.Variants {
		variant := &m.Variants[v]
		if names := trial.ServerNames(&variant.Definition); !slices.Equal(names, unkeyed[variant.Keys[0]]) {
			variant.NamesKey = keyOf("names", names)
		}
	}
}

// keyRecords has twins graded apart by the checks that see the whole record. One of
// each identity takes no key, so that a new price or name alone runs no program again.
func keyRecords(m *trial.Manifest, earlier []trial.Variant) {
	if !anyCheck(m, func(c trial.Check) bool { return c.SeesRecord }) {
		return
	}
	type twin struct{ identity, appearance trial.Key }
	twinOf := func(v *trial.Variant) twin { return twin{v.Keys[0], appearance(v)} }
	present := map[twin]bool{}
	for v := range m.Variants {
		present[twinOf(&m.Variants[v])] = true
	}
	keyed := map[twin]bool{}
	unkeyed := map[trial.Key]twin{} // by identity
	for v := range slices.Backward(earlier) {
		if old := twinOf(&earlier[v]); earlier[v].RecordKey != (trial.Key{}) {
			keyed[old] = true
		} else if present[old] {
			unkeyed[old.identity] = old
		}
	}
	for v := range m.Variants {
		now := twinOf(&m.Variants[v])
		if _, taken := unkeyed[now.identity]; !taken && !keyed[now] {
			unkeyed[now.identity] = now
		}
		if unkeyed[now.identity] != now {
			m.Variants[v].RecordKey = now.appearance
		}
	}
}

// findTwins lists, under the first variant of each identity, the later ones.
func (e *Experiment) findTwins() {
	e.laterTwins = make([][]int, len(e.Manifest.Variants))
	for v := range e.laterTwins {
		if first := e.Grid.SharesWith(v); first != v {
			e.laterTwins[first] = append(e.laterTwins[first], v)
		}
	}
}

// Jobs yields, one after another, the cells that need work for a trial to be done: its own, and
// then those of twins that still lack a grade. Each is to be worked on before the next is asked for.
func (e *Experiment) Jobs(c trial.Cell) iter.Seq[trial.Cell] {
	return func(yield func(trial.Cell) bool) {
		if e.ownNeed(c) != Nothing && !yield(c) {
			return
		}
		v, q, r := e.Manifest.Split(c)
		for _, later := range e.laterTwins[v] {
			twin := e.Manifest.Cell(later, q, r)
			if e.Grid.State(twin) == archive.Ungraded && len(e.Unasked(twin)) > 0 && !yield(twin) {
				return
			}
		}
	}
}

// Unasked lists the checks that a cell's job is to ask: those with no verdict, but for any that an earlier twin asks.
func (e *Experiment) Unasked(c trial.Cell) []int {
	m := e.Manifest
	v, q, _ := m.Split(c)
	first := e.Grid.SharesWith(v)
	if first == v {
		return e.Grid.Unasked(c)
	}
	earlier := append([]int{first}, e.laterTwins[first][:slices.Index(e.laterTwins[first], v)]...)
	return slices.DeleteFunc(e.Grid.Unasked(c), func(i int) bool {
		asked := &m.Questions[q].Checks[i]
		return slices.ContainsFunc(earlier, func(twin int) bool {
			return m.Variants[twin].GradeKey(asked) == m.Variants[v].GradeKey(asked)
		})
	})
}
