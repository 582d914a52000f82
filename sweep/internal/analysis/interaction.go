package analysis

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/sweep/sweep/stats"
	"github.com/sweep/sweep/sweep/result"
)

const (
	signFlips = 1999
	// Beyond so many units, they flip in blocks, which keeps the test exact and its time bounded.
	maxFlipBlocks = 200
	// maxTableCells is the largest table of two axes that is tested.
	maxTableCells = 2500
)

// A crossing is the combinations of a full grid, sorted into a table by two of its axes.
type crossing struct {
	rows, columns []string
	cells         [][]*series // row by row
}

// interactions tests, for each pair of axes of a full grid, whether the effect of one depends on the other.
func (t *study) interactions(shown []*series) []result.Interaction {
	interactions := []result.Interaction{}
	combinations := t.combinations(shown)
	units, _ := t.sharedUnits(combinations)
	if !t.isFullGrid(combinations) || len(units) < 2 {
		return interactions
	}
	var family []float64
	for a := range t.set.Axes {
		for b := a + 1; b < len(t.set.Axes); b++ {
			c := t.cross(combinations, a, b)
			if len(c.rows) < 2 || len(c.columns) < 2 || len(c.cells) > maxTableCells {
				continue
			}
			means := c.questionMeans(t.quality)
			p := flipTest(c.residuals(means, units))
			family = append(family, p)
			interactions = append(interactions, result.Interaction{
				Axes: []string{t.set.Axes[a].Name, t.set.Axes[b].Name}, P: result.Known(p),
				Rows: c.rows, Columns: c.columns, Means: c.table(means, units),
			})
		}
	}
	for i, adjusted := range stats.Holm(family) {
		in := &interactions[i]
		in.PAdjusted = result.Known(adjusted)
		in.Verdict = result.Inconclusive
		if adjusted < significance {
			in.Verdict = result.Interacts
		}
		in.Summary = describeInteraction(in)
	}
	return interactions
}

func (t *study) levelsIn(combinations []combination, axis int) []string {
	return slices.DeleteFunc(slices.Clone(t.set.Axes[axis].Levels), func(level string) bool {
		return !hasLevel(combinations, axis, level)
	})
}

// isFullGrid reports whether every combination of the levels that occur has results.
func (t *study) isFullGrid(combinations []combination) bool {
	size := 1.0
	for a := range t.set.Axes {
		size *= float64(len(t.levelsIn(combinations, a)))
	}
	seen := map[string]bool{}
	for _, c := range combinations {
		seen[fmt.Sprintf("%q", c.labels)] = true
	}
	return len(seen) > 0 && float64(len(seen)) == size
}

func (t *study) cross(combinations []combination, a, b int) crossing {
	c := crossing{rows: t.levelsIn(combinations, a), columns: t.levelsIn(combinations, b)}
	c.cells = make([][]*series, len(c.rows)*len(c.columns))
	for _, one := range combinations {
		at := slices.Index(c.rows, one.labels[a])*len(c.columns) + slices.Index(c.columns, one.labels[b])
		c.cells[at] = append(c.cells[at], one.series)
	}
	return c
}

// questionMeans averages each cell over the other axes, question by question.
func (c crossing) questionMeans(m measure) [][]float64 {
	means := make([][]float64, len(c.cells))
	for at, variants := range c.cells {
		means[at] = make([]float64, len(variants[0].Tallies))
		for _, s := range variants {
			floats.AddScaled(means[at], 1/float64(len(variants)), s.view(m).questionMeans())
		}
	}
	return means
}

// residuals returns a table for each block of units, less its row and column means.
func (c crossing) residuals(means [][]float64, units [][]int) [][]float64 {
	blocks := make([][]float64, min(len(units), maxFlipBlocks))
	for b := range blocks {
		blocks[b] = make([]float64, len(c.cells))
	}
	for u, unit := range units {
		for at := range c.cells {
			for _, q := range unit {
				blocks[u%len(blocks)][at] += means[at][q]
			}
		}
	}
	width := len(c.columns)
	for _, block := range blocks {
		columns := make([]float64, width)
		for row := range slices.Chunk(block, width) {
			floats.AddConst(-floats.Sum(row)/float64(width), row)
			floats.AddScaled(columns, 1/float64(len(c.rows)), row)
		}
		for row := range slices.Chunk(block, width) {
			floats.Sub(row, columns)
		}
	}
	return blocks
}

// flipTest is the share of ways to flip the tables' signs that give their total as large a sum of squares.
func flipTest(tables [][]float64) float64 {
	random := rand.New(rand.NewPCG(1, 0))
	total := make([]float64, len(tables[0]))
	squares := func(sign func() float64) float64 {
		clear(total)
		for _, table := range tables {
			floats.AddScaled(total, sign(), table)
		}
		return floats.Dot(total, total)
	}
	observed := squares(func() float64 { return 1 })
	asLarge := 1
	for range signFlips {
		if squares(func() float64 { return float64(2*random.IntN(2) - 1) }) >= observed-tie {
			asLarge++
		}
	}
	return float64(asLarge) / (signFlips + 1)
}

func (c crossing) table(means [][]float64, units [][]int) [][]result.Estimate {
	var cells []result.Estimate
	for _, byQuestion := range means {
		values := make([]float64, len(units))
		weights := make([]float64, len(units))
		for u, unit := range units {
			weights[u] = float64(len(unit))
			for _, q := range unit {
				values[u] += byQuestion[q] / weights[u]
			}
		}
		cells = append(cells, estimateOf(stats.Rate(values, weights)))
	}
	return slices.Collect(slices.Chunk(cells, len(c.columns)))
}

func describeInteraction(in *result.Interaction) string {
	first, second := in.Axes[0], in.Axes[1]
	if in.Verdict != result.Interacts {
		return fmt.Sprintf("The effect of %s is not shown to depend on %s.", second, first)
	}
	// The step from the first column that differs most between two rows.
	var column, low, high int
	step := func(row, column int) float64 {
		return in.Means[row][column].Mean.Float() - in.Means[row][0].Mean.Float()
	}
	for c := 1; c < len(in.Columns); c++ {
		least, most := 0, 0
		for row := range in.Rows {
			if step(row, c) < step(least, c) {
				least = row
			}
			if step(row, c) > step(most, c) {
				most = row
			}
		}
		if step(most, c)-step(least, c) > math.Abs(step(high, column)-step(low, column)) {
			column, low, high = c, least, most
		}
	}
	return fmt.Sprintf("The effect of %s depends on %s: going from %s to %s gives %s with %[2]s=%[6]s, "+
		"and %s with %[2]s=%[8]s.",
		second, first, in.Columns[0], in.Columns[column],
		withPoints(signed(rough(step(high, column)))), in.Rows[high], signed(rough(step(low, column))), in.Rows[low])
}
