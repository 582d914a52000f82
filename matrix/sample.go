package matrix

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
)

// draw gives a number below n that depends only on its arguments and the seed.
// Hashing, unlike a generator's stream, keeps one axis's draws when another is
// added, and cannot change with Go's version: stored trials stay in use.
func (e *expander) draw(purpose, axis string, index int, n int64) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %s %s %d", e.Seed, purpose, axis, index))
	return int64(binary.BigEndian.Uint64(sum[:]) % uint64(n))
}

func (e *expander) sample(baseline combination) error {
	rows := []combination{baseline}
	if e.Design == Latin {
		rows = e.latin(baseline)
		if err := e.mend(rows, baseline != nil); err != nil {
			return err
		}
	} else if baseline == nil {
		rows = nil
	}
	for _, c := range rows {
		if err := e.add(c); err != nil {
			return err
		}
	}
	return e.fillAtRandom()
}

// fillAtRandom draws until there are enough variants, or none is left to find.
func (e *expander) fillAtRandom() error {
	size, c := e.size(), make(combination, len(e.Axes))
	for i := 0; len(e.variants) < e.Samples && float64(len(e.seen)) < size && i < maxCombinations; i++ {
		for j, axis := range e.Axes {
			c[j] = axis.at(e.draw("level", axis.Name, i, int64(axis.size())))
		}
		if err := e.add(c); err != nil {
			return err
		}
	}
	return nil
}

// latin cuts each axis into as many strata as samples, and gives each row one
// stratum of each. The baseline, if any, is the first row and uses up its strata.
func (e *expander) latin(baseline combination) []combination {
	rows := make([]combination, e.Samples)
	for i := range rows {
		rows[i] = make(combination, len(e.Axes))
	}
	for j, axis := range e.Axes {
		strata := e.shuffled(axis.Name)
		if baseline != nil {
			_, position, _ := axis.find(baseline[j].Label)
			own := slices.IndexFunc(strata, func(stratum int) bool {
				start, width := e.stratum(axis, stratum)
				return position >= start && position < start+width
			})
			own = max(own, 0)
			strata[0], strata[own] = strata[own], strata[0]
		}
		for i, stratum := range strata {
			start, width := e.stratum(axis, stratum)
			rows[i][j] = axis.at(start + e.draw("within", axis.Name, stratum, width))
		}
	}
	if baseline != nil {
		rows[0] = baseline
	}
	return rows
}

// stratum gives the positions on an axis that a stratum covers: at least one.
func (e *expander) stratum(axis Axis, stratum int) (start, width int64) {
	size, n := int64(axis.size()), int64(e.Samples)
	edge := func(i int64) int64 { return size/n*i + size%n*i/n }
	start = edge(int64(stratum))
	return start, max(edge(int64(stratum)+1)-start, 1)
}

func (e *expander) shuffled(axis string) []int {
	order, keys := make([]int, e.Samples), make([]int64, e.Samples)
	for i := range order {
		order[i], keys[i] = i, e.draw("order", axis, i, 1<<62)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(keys[a], keys[b]) })
	return order
}

// mend trades levels between rows, which keeps each axis evenly covered, until
// no row is excluded or repeats another, or trading stops helping.
func (e *expander) mend(rows []combination, keepFirst bool) error {
	t := tally{counts: map[fingerprint]int{}}
	worked := make([]candidate, len(rows))
	for i, c := range rows {
		var err error
		if worked[i], err = e.work(c); err != nil {
			return err
		}
		t.count(worked[i], 1)
	}
	for try := 0; try < min(200*len(rows), maxCombinations/5) && len(t.counts) < len(rows); try++ {
		i, j := try%len(rows), int(e.draw("partner", "", try, int64(len(rows))))
		if !worked[i].excluded && t.counts[worked[i].print] == 1 || keepFirst && (i == 0 || j == 0) || i == j {
			continue
		}
		a, b := slices.Clone(rows[i]), slices.Clone(rows[j])
		axis := e.draw("axis", "", try, int64(len(e.Axes)))
		a[axis], b[axis] = b[axis], a[axis]
		newA, errA := e.work(a)
		newB, errB := e.work(b)
		if err := cmp.Or(errA, errB); err != nil {
			return err
		}
		if t.trade([2]candidate{worked[i], worked[j]}, [2]candidate{newA, newB}) {
			rows[i], rows[j], worked[i], worked[j] = a, b, newA, newB
		}
	}
	return nil
}

// A tally counts the rows that give each definition.
type tally struct{ counts map[fingerprint]int }

func (t tally) count(c candidate, change int) {
	if c.excluded {
		return
	}
	if t.counts[c.print] += change; t.counts[c.print] == 0 {
		delete(t.counts, c.print)
	}
}

// trade replaces two rows, unless that leaves fewer distinct definitions.
func (t tally) trade(old, next [2]candidate) bool {
	replace := func(out, in [2]candidate) {
		for i := range out {
			t.count(out[i], -1)
			t.count(in[i], 1)
		}
	}
	before := len(t.counts)
	if replace(old, next); len(t.counts) >= before {
		return true
	}
	replace(next, old)
	return false
}
