package race

import (
	"cmp"
	"math"
	"slices"
)

const (
	// firstDepth is the fewest trials on which a variant is judged.
	firstDepth = 10
	// A round has this many trials, if as many are wanted, to keep workers busy.
	fullRound = 64
)

var (
	kGrowth   = 0.25
	kRound    = 0.08
	kDiscount = 0.25
	kCostPow  = 1.0
	kWidth    = 1.0
)

// smallestRound is less than fullRound on small grids, which a few such rounds would use up.
func (r *Race) smallestRound() int {
	return min(max(len(r.lanes)*r.grid.cells()/16, 8), fullRound)
}

func (r *Race) firstRound() []int {
	depth := max(firstDepth, (r.smallestRound()+len(r.lanes)-1)/len(r.lanes))
	return slices.Repeat([]int{min(depth, r.grid.cells())}, len(r.lanes))
}

// step is the next depth at which a lane would be looked at.
func (s shape) step(depth int) int {
	return min(depth+max(int(float64(depth)*kGrowth), firstDepth/2), s.cells())
}

// nextRound returns each lane's depth after the next round.
func (r *Race) nextRound(s *standings) []int {
	depths := make([]int, len(r.lanes))
	run := 0
	for _, l := range r.lanes {
		depths[l.index] = l.depth
		run += l.depth
	}
	wanted := r.wanted(s)
	if len(wanted) == 0 {
		r.finish(s, depths)
		return depths
	}
	size, target := 0, max(r.smallestRound(), int(kRound*float64(run)))
	for size < r.smallestRound() {
		before := size
		for _, l := range wanted {
			if size < target {
				next := r.grid.step(depths[l.index])
				size += next - depths[l.index]
				depths[l.index] = next
			}
		}
		if size == before {
			break
		}
	}
	// The baseline will finish anyway, and so keeps up with the deepest lane.
	if b := r.config.Baseline; b >= 0 && b < len(depths) {
		depths[b] = slices.Max(depths)
	}
	return depths
}

// wanted lists the lanes that a claim in doubt depends on, the best buy first.
func (r *Race) wanted(s *standings) []*lane {
	value := make([]float64, len(r.lanes))
	weigh := func(c claim) {
		// Doubt is greatest at z = 0, and never quite nothing.
		doubt := max(math.Exp(-c.z*c.z/2/kWidth), 1e-3)
		for side, l := range c.lanes {
			if l != nil && !l.complete() {
				value[l.index] += doubt * c.relief(side, r.grid.step(l.depth))
			}
		}
	}
	for v, b := range s.briefs {
		if b == nil || b.stands() || v == r.config.Baseline && b.ground != belowBest {
			continue
		}
		for i, c := range b.claims {
			if c.z < b.needed[i] {
				weigh(c)
			}
		}
		if !r.lanes[v].complete() {
			value[v] = max(value[v], math.SmallestNonzeroFloat32)
		}
	}
	if !slices.ContainsFunc(value, func(v float64) bool { return v > 0 }) {
		return nil
	}
	for _, c := range s.support {
		weigh(c)
	}
	var wanted []*lane
	prices := r.prices()
	for _, l := range r.lanes {
		if value[l.index] > 0 {
			wanted = append(wanted, l)
			cost := math.Pow(prices[l.index], kCostPow) * float64(r.grid.step(l.depth)-l.depth)
			if s.keep[l.index] {
				cost *= kDiscount
			}
			value[l.index] /= cost
		}
	}
	slices.SortStableFunc(wanted, func(a, b *lane) int { return cmp.Compare(value[b.index], value[a.index]) })
	return wanted
}

// prices are what a trial of each lane is taken to cost, relative to the mean.
// None is free, since trials also take time, and an unknown price is the mean.
func (r *Race) prices() []float64 {
	const least = 0.01
	var sum, priced float64
	for _, l := range r.lanes {
		if l.priced() {
			sum, priced = sum+l.meanCost(), priced+1
		}
	}
	prices := slices.Repeat([]float64{1}, len(r.lanes))
	for _, l := range r.lanes {
		if l.priced() && sum > 0 {
			prices[l.index] = l.meanCost()/(sum/priced) + least
		}
	}
	return prices
}

// finish runs out the variants that stay, once no claim is in doubt.
func (r *Race) finish(s *standings, depths []int) {
	for _, l := range r.lanes {
		if r.stays(s, l) {
			depths[l.index] = r.grid.cells()
		}
	}
}
