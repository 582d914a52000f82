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
	// growth is by how much a variant's sample grows from one look to the next.
	growth = 0.25
	// roundShare is a round's size against all the trials before it, which keeps rounds few.
	roundShare = 0.08
	// discount is the part of their cost at which trials count that will probably be run anyway.
	discount = 0.25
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
	return min(depth+max(int(float64(depth)*growth), firstDepth/2), s.cells())
}

// nextRound returns each lane's depth after the next round.
func (r *Race) nextRound(s *standings, wanted []*lane) []int {
	depths := make([]int, len(r.lanes))
	run := 0
	for _, l := range r.lanes {
		depths[l.index] = l.depth
		run += l.depth
	}
	if len(wanted) == 0 {
		r.finish(s, depths)
		return depths
	}
	size := 0
	target := max(r.smallestRound(), int(roundShare*float64(run)))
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
	value := r.values(s)
	prices := r.prices()
	var wanted []*lane
	for _, l := range r.lanes {
		if value[l.index] > 0 {
			wanted = append(wanted, l)
			cost := prices[l.index] * float64(r.grid.step(l.depth)-l.depth)
			if s.keep[l.index] {
				cost *= discount
			}
			value[l.index] /= cost
		}
	}
	slices.SortStableFunc(wanted, func(a, b *lane) int { return cmp.Compare(value[b.index], value[a.index]) })
	return wanted
}

// values are how much doubt each lane's next step would remove.
func (r *Race) values(s *standings) []float64 {
	const least = 1e-3
	value := make([]float64, len(r.lanes))
	weigh := func(c claim) {
		doubt := max(math.Exp(-c.z*c.z/2), least)
		for side, l := range c.lanes {
			if l != nil && !l.complete() {
				value[l.index] += doubt * max(c.relief(side, r.grid.step(l.depth)), least)
			}
		}
	}
	for v, b := range s.cases {
		if !r.inDoubt(s, r.lanes[v]) {
			continue
		}
		for i, c := range b.claims {
			if c.z < b.needed[i] {
				weigh(c)
			}
		}
	}
	if slices.Max(value) > 0 {
		for _, c := range s.support {
			weigh(c)
		}
	}
	return value
}

// inDoubt reports whether more trials could settle the case against a variant, to some purpose.
func (r *Race) inDoubt(s *standings, l *lane) bool {
	b := s.cases[l.index]
	if b.fails() || b.stands() {
		return false
	}
	// Nothing is saved on a variant that has all its trials anyway.
	if l.complete() || l.index == r.config.Baseline {
		return r.couldPassForWinner(s, l)
	}
	return true
}

// prices are what a trial of each lane is taken to cost, relative to the mean.
// None is free, since trials also take time, and an unknown price is the mean.
func (r *Race) prices() []float64 {
	const least = 0.01
	var sum, priced float64
	for _, l := range r.lanes {
		if l.priced() {
			sum = sum + l.meanCost()
			priced = priced + 1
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
