package forecast

import "math"

// A sample is a group's observations, gathered by question.
type sample struct {
	cells     []cell
	toRun     []int
	remaining float64

	n, mean float64
	// Relative to the mean.
	scatter, within float64 // sums of squares: about the mean, and about each question's mean
}

// A cell is one group's observations of one question.
type cell struct {
	question int
	n, mean  float64 // the mean is relative to the group's
}

// summarize also returns how many questions there are. Those outside every
// group's Remaining are renumbered to follow on from it.
func summarize(groups []Group) ([]*sample, int) {
	index := numbering{outside: map[int]int{}}
	for _, g := range groups {
		index.dense = max(index.dense, len(g.Remaining))
	}
	index.slots = make([]int, index.dense)
	samples := make([]*sample, len(groups))
	for i, g := range groups {
		samples[i] = index.gather(g)
	}
	return samples, len(index.slots)
}

type numbering struct {
	dense   int
	outside map[int]int
	slots   []int // by question: 1 + the place of its cell in the group being gathered
}

func (x *numbering) number(question int) int {
	if question >= 0 && question < x.dense {
		return question
	}
	number, ok := x.outside[question]
	if !ok {
		number = len(x.slots)
		x.slots = append(x.slots, 0)
		if question >= 0 {
			x.outside[question] = number
		}
	}
	return number
}

func usable(value float64) bool { return value >= 0 && !math.IsInf(value, 1) }

func (x *numbering) gather(g Group) *sample {
	s := &sample{toRun: g.Remaining}
	for _, trials := range g.Remaining {
		s.remaining += float64(max(trials, 0))
	}
	for _, o := range g.Observed {
		if usable(o.Value) {
			s.n++
			s.mean += (o.Value - s.mean) / s.n
		}
	}
	if s.mean == 0 {
		return s
	}
	for _, o := range g.Observed {
		if !usable(o.Value) {
			continue
		}
		q := x.number(o.Question)
		if x.slots[q] == 0 {
			s.cells = append(s.cells, cell{question: q})
			x.slots[q] = len(s.cells)
		}
		s.add(&s.cells[x.slots[q]-1], o.Value/s.mean)
	}
	for _, c := range s.cells {
		x.slots[c.question] = 0
	}
	return s
}

func (s *sample) add(c *cell, value float64) {
	c.n++
	step := value - c.mean
	c.mean += step / c.n
	s.within += step * (value - c.mean)
	s.scatter += (value - 1) * (value - 1)
}

func (s *sample) trialsOn(question int) float64 {
	if question < len(s.toRun) {
		return float64(max(s.toRun[question], 0))
	}
	return 0
}
