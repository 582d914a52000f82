package search

import (
	"math"
	"sort"
)

// A round is a list of trials while it is being chosen.
type round struct {
	search *Search
	cells  []Cell
	depths map[int]int // of the variants that it takes further

	// leftUSD is what its stage has still to spend.
	leftUSD float64
	// safeUSD and mostCells keep a round small against what is left and what is known, since prices are guesses.
	safeUSD   float64
	mostCells int
}

// newRound begins a round of a stage that ends once so much has been paid.
func (s *Search) newRound(untilUSD float64) *round {
	const growth = 4
	return &round{
		search: s, depths: map[int]int{},
		leftUSD:   min(untilUSD, s.limitUSD) - s.paidUSD,
		safeUSD:   (s.limitUSD - s.paidUSD) / 2,
		mostCells: growth * max(s.graded, s.recorded, 2),
	}
}

func (r *round) depth(variant int) int { return max(r.search.depth(variant), r.depths[variant]) }

func (r *round) priceTo(variant, depth int) float64 {
	return r.search.price(variant) * float64(max(depth-r.depth(variant), 0))
}

// take takes a variant to a depth, if there is room.
func (r *round) take(variant, depth int) bool {
	from := r.depth(variant)
	if from >= depth {
		return true
	}
	usd := r.priceTo(variant, depth)
	if !r.isFirst() && usd > r.leftUSD || r.isFull(usd, depth-from) {
		return false
	}
	for at := from; at < depth; at++ {
		r.cells = append(r.cells, r.search.cell(variant, at))
	}
	r.depths[variant] = depth
	r.leftUSD -= usd
	r.safeUSD -= usd
	return true
}

// isFirst reports whether nothing has been tried. Such a round is asked for whatever the money, so
// that a budget which is too small is reported as one.
func (r *round) isFirst() bool { return r.search.graded+r.search.recorded == 0 }

func (r *round) isFull(usd float64, cells int) bool {
	return len(r.cells) > 0 && (usd > max(r.safeUSD, 0) || len(r.cells)+cells > r.mostCells)
}

// takeTogether takes variants towards the greatest depth that the money allows them all, a question at a time.
func (r *round) takeTogether(variants []int) {
	s := r.search
	depth := s.whole(sort.Search(s.fullDepth(), func(depth int) bool {
		usd := 0.0
		for _, v := range variants {
			usd += r.priceTo(v, depth+1)
		}
		return usd > max(r.leftUSD, 0)
	}))
	r.leftUSD = math.Inf(1) // that depth fits
	for at := 1; at <= depth; at++ {
		for _, v := range variants {
			if !r.take(v, at) {
				return
			}
		}
	}
}

// whole rounds a depth down to whole repetitions, once it is past the first.
func (s *Search) whole(depth int) int {
	if depth < len(s.order) {
		return depth
	}
	return depth - depth%len(s.order)
}

// price is what a trial of a variant is expected to cost: nothing, until something is known.
func (s *Search) price(variant int) float64 {
	if s.prices == nil {
		return 0
	}
	return s.prices[variant]
}

func (s *Search) meanPrice(variants []int) float64 {
	usd := 0.0
	for _, v := range variants {
		usd += s.price(v)
	}
	return usd / float64(len(variants))
}
