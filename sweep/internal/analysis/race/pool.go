package race

import (
	"cmp"
	"slices"
)

// A pool is what all lanes together say of each question.
type pool struct {
	deepest int          // the most questions that a lane has seen
	zeros   []float64    // as many
	eases   map[int]ease // by the number of questions covered
}

// An ease sums the pass rates of the lanes that have seen all of the first so many questions.
type ease struct {
	sums  []float64
	lanes int
}

func newPool(lanes []*lane) *pool {
	byDepth := slices.Clone(lanes)
	slices.SortStableFunc(byDepth, func(a, b *lane) int { return cmp.Compare(len(b.low), len(a.low)) })
	p := &pool{deepest: len(byDepth[0].low), eases: map[int]ease{}}
	p.zeros = make([]float64, p.deepest)
	sums := make([]float64, p.deepest)
	for i, l := range byDepth {
		for q, rate := range l.low {
			sums[q] += rate
		}
		if seen := len(l.low); i+1 == len(byDepth) || len(byDepth[i+1].low) < seen {
			p.eases[seen] = ease{slices.Clone(sums[:seen]), i + 1}
		}
	}
	return p
}

func (p *pool) ease(questions int) ease { return p.eases[questions] }

// without is the mean pass rate on a question, leaving a lane's own results out.
func (e ease) without(l *lane, q int) float64 {
	if len(l.low) < len(e.sums) {
		return e.sums[q] / float64(e.lanes)
	}
	return (e.sums[q] - l.low[q]) / float64(max(e.lanes-1, 1))
}
