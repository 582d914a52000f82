package race

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// lockstep is the textbook race, as a yardstick: all survivors run the same cells,
// and are dropped by paired bounds with a Bonferroni correction. Survivors finish.
func (t *table) lockstep(config Config) replayed {
	cells, order := t.grid.cells(), New(config).order
	var looks []int
	for n := 20; n < cells; n = int(math.Ceil(1.3 * float64(n))) {
		looks = append(looks, n)
	}
	s := step{z: distuv.UnitNormal.Quantile(1 - 0.05/float64(len(looks)*(len(t.names)-1))), config: config}
	s.passes, s.costs = make([][]float64, len(t.names)), make([][]float64, len(t.names))
	var l replayed
	var alive []int
	for v := range t.names {
		alive = append(alive, v)
	}
	for _, n := range append(looks, cells) {
		l.rounds++
		for _, v := range alive {
			for at := len(s.passes[v]); at < n; at++ {
				i := t.index(Cell{v, order[at%t.grid.questions], at / t.grid.questions})
				l.trials, l.dollars = l.trials+1, l.dollars+t.dollars[i]
				s.passes[v] = append(s.passes[v], map[bool]float64{true: 1}[t.outcomes[i].Pass])
				s.costs[v] = append(s.costs[v], t.outcomes[i].Cost)
			}
		}
		if s.n, s.left = float64(n), 1-float64(n)/float64(cells); n < cells {
			alive = s.survivors(alive)
		}
	}
	l.answer = t.answer(config, func(v int) bool { return slices.Contains(alive, v) })
	return l
}

type step struct {
	config        Config
	passes, costs [][]float64
	z, n, left    float64
}

func (s step) survivors(alive []int) []int {
	goal := s.config.Goal
	next := slices.DeleteFunc(slices.Clone(alive), func(v int) bool {
		if goal.AtLeast != nil && 1-s.bound(1-stat.Mean(s.passes[v], nil)) < *goal.AtLeast {
			return true
		}
		return slices.ContainsFunc(alive, func(u int) bool {
			low := s.low(u, v)
			good := low >= 0 || goal.AtLeast != nil && s.bound(stat.Mean(s.passes[u], nil)) >= *goal.AtLeast
			return u != v && (goal.Within != nil && low > *goal.Within || good && s.cheaper(u, v))
		})
	})
	for _, w := range next {
		if goal.Within != nil && !slices.ContainsFunc(next, func(v int) bool { return v != w && (s.low(w, v) < -*goal.Within || !s.cheaper(w, v)) }) {
			return []int{w}
		}
	}
	return next
}

func (s step) low(u, v int) float64 {
	var sum, squares float64
	for i, pass := range s.passes[u] {
		d := pass - s.passes[v][i]
		sum, squares = sum+d, squares+d*d
	}
	mean, padded := sum/s.n, (sum-1)/(s.n+1)
	deviation := math.Sqrt((squares + 1 - padded*padded*(s.n+1)) / s.n)
	return mean + s.left*(padded-mean) - s.z*deviation*math.Sqrt(s.left/(s.n+1))
}

func (s step) bound(rate float64) float64 {
	p := s.n * rate / (s.n + 1)
	return rate + s.left*(p-rate) - s.z*math.Sqrt(s.left*(p*(1-p)+1/s.n)/s.n)
}

func (s step) cheaper(u, v int) bool {
	meanU, meanV := stat.Mean(s.costs[u], nil), stat.Mean(s.costs[v], nil)
	squares := 0.0
	for i, cost := range s.costs[u] {
		e := cost/meanU - s.costs[v][i]/meanV
		squares += e * e
	}
	return math.Log(meanV/meanU) > s.z*math.Sqrt(squares/(s.n-1)*s.left/s.n)
}
