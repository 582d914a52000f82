package stats

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// tie is how close two qualities are, or two costs in proportion, when only rounding parts them.
const tie = 1e-9

// Front reports which points are on the Pareto front: those for which no other
// is as good on both quality and cost, and better on one. Ties both stay. A
// point with a NaN is off the front, and puts no other off it.
func Front(quality, cost []float64) []bool {
	type entry struct {
		cost  float64
		index int
	}
	order := make([]entry, 0, len(quality))
	for i := range quality {
		if !math.IsNaN(quality[i]) && !math.IsNaN(cost[i]) {
			order = append(order, entry{cost[i], i})
		}
	}
	slices.SortFunc(order, func(a, b entry) int {
		if a.cost < b.cost {
			return -1
		} else if a.cost > b.cost {
			return 1
		}
		return 0
	})
	front := make([]bool, len(quality))
	bestCheaper := math.Inf(-1)
	for len(order) > 0 {
		same, best := 1, quality[order[0].index]
		for same < len(order) && order[same].cost-order[0].cost <= tie*math.Abs(order[0].cost) {
			best = max(best, quality[order[same].index])
			same++
		}
		for _, e := range order[:same] {
			front[e.index] = quality[e.index] >= best-tie && quality[e.index] > bestCheaper+tie
		}
		order, bestCheaper = order[same:], max(bestCheaper, best)
	}
	return front
}

// maxBlocks is the most units that a resample draws.
const maxBlocks = 500

// Resample draws the rows of equally long columns with replacement, the same
// rows for every column, and calls visit with the columns' means, so many
// times. A NaN is left out of its column's mean. The draws depend only on the
// seed and the number of rows. visit must not keep the slice.
//
// More than 500 rows are first dealt at random into 500 blocks, which are drawn
// in their place. That keeps each mean's spread and the correlations between
// them, to about 3%, and the time no longer grows with the rows.
func Resample(columns [][]float64, times int, seed uint64, visit func(means []float64)) {
	ResampleGroups(columns, nil, times, seed, func(means []float64, _ func(int) float64) { visit(means) })
}

// ResampleGroups is like [Resample], but draws whole groups of rows, unless groups is nil. visit can
// also ask for a column's mean over the rows that were left out, which is NaN if there are none.
func ResampleGroups(
	columns [][]float64, groups [][]int, times int, seed uint64,
	visit func(means []float64, leftOut func(column int) float64),
) {
	if len(columns) == 0 || len(columns[0]) == 0 {
		return
	}
	random := rand.New(rand.NewPCG(seed, 0))
	blockOf, sizes := dealRows(random, len(columns[0]), groups)
	sums, counts := make([][]float64, len(columns)), make([][]float64, len(columns))
	for c, column := range columns {
		sums[c], counts[c] = sumBlocks(column, blockOf, sizes)
	}
	drawn, means := make([]float64, len(sizes)), make([]float64, len(columns))
	leftOut := func(c int) float64 {
		rows := sizes
		if counts[c] != nil {
			rows = counts[c]
		}
		var sum, count float64
		for block, times := range drawn {
			if times == 0 {
				sum += sums[c][block]
				count += rows[block]
			}
		}
		return sum / count
	}
	for range times {
		clear(drawn)
		for range drawn {
			drawn[random.IntN(len(drawn))]++
		}
		rows := floats.Dot(drawn, sizes)
		for c := range means {
			count := rows
			if counts[c] != nil {
				count = floats.Dot(drawn, counts[c])
			}
			means[c] = floats.Dot(drawn, sums[c]) / count
		}
		visit(means, leftOut)
	}
}

// dealRows puts each row, with the rest of its group, in a block, and counts each block's rows.
func dealRows(random *rand.Rand, rows int, groups [][]int) (blockOf []int, sizes []float64) {
	if groups == nil {
		blockOf = random.Perm(rows)
		sizes = make([]float64, min(rows, maxBlocks))
	} else {
		blockOf = make([]int, rows)
		sizes = make([]float64, min(len(groups), maxBlocks))
		for g, block := range random.Perm(len(groups)) {
			for _, row := range groups[g] {
				blockOf[row] = block
			}
		}
	}
	for row := range blockOf {
		blockOf[row] %= len(sizes)
		sizes[blockOf[row]]++
	}
	return blockOf, sizes
}

// sumBlocks returns each block's sum and, if the column has gaps, its count.
func sumBlocks(column []float64, blockOf []int, sizes []float64) (sums, counts []float64) {
	sums = make([]float64, len(sizes))
	for row, block := range blockOf {
		if v := column[row]; !math.IsNaN(v) {
			sums[block] += v
			continue
		}
		if counts == nil {
			counts = slices.Clone(sizes)
		}
		counts[block]--
	}
	return sums, counts
}
