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
	if len(columns) == 0 || len(columns[0]) == 0 {
		return
	}
	random := rand.New(rand.NewPCG(seed, 0))
	blocks := min(len(columns[0]), maxBlocks)
	blockOf := random.Perm(len(columns[0]))
	sizes := make([]float64, blocks)
	for row := range blockOf {
		blockOf[row] %= blocks
		sizes[blockOf[row]]++
	}
	sums, counts := make([][]float64, len(columns)), make([][]float64, len(columns))
	for c, column := range columns {
		sums[c], counts[c] = sumBlocks(column, blockOf, sizes)
	}
	drawn, means := make([]float64, blocks), make([]float64, len(columns))
	for range times {
		clear(drawn)
		for range blocks {
			drawn[random.IntN(blocks)]++
		}
		rows := floats.Dot(drawn, sizes)
		for c := range means {
			count := rows
			if counts[c] != nil {
				count = floats.Dot(drawn, counts[c])
			}
			means[c] = floats.Dot(drawn, sums[c]) / count
		}
		visit(means)
	}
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
