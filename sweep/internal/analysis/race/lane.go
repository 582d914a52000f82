package race

import "math"

// A lane is one variant's results. Cells are numbered repetition by repetition
// in the race's order of questions, and a lane has always run the first depth of them.
type lane struct {
	grid  shape
	index int
	name  string
	// Whether it is certain to meet the goal's where, or certain not to.
	eligible, excluded bool

	outcomes []Outcome // those from depth on are the current round's
	depth    int

	// By question, for those seen.
	counts    []count
	low, high []float64 // pass rates, with errors as failures and as passes

	passes float64 // the sum of its trials' quality
	errors int
	// The sum of squares between repetitions of one question, and its degrees of freedom.
	scatter, repeats float64

	spent    float64 // on trials of known cost
	costed   int
	unpriced bool // some trial's cost is unknown, so the variant's is
}

type count struct {
	seen, errors    int32
	passes, squares float64
}

func (l *lane) complete() bool { return l.depth == l.grid.cells() }

// priced reports whether the lane's cost can be compared with another's.
func (l *lane) priced() bool { return !l.unpriced && l.costed > 0 }

func (l *lane) extend(depth int) {
	for len(l.outcomes) < depth {
		l.outcomes = append(l.outcomes, Outcome{Error: true})
	}
}

// tally takes in the round that has just run.
func (l *lane) tally() {
	for ; l.depth < len(l.outcomes); l.depth++ {
		q := l.depth % l.grid.questions
		if q == len(l.counts) {
			l.counts = append(l.counts, count{})
			l.low = append(l.low, 0)
			l.high = append(l.high, 0)
		}
		outcome := l.outcomes[l.depth]
		l.tallyPass(q, outcome)
		switch {
		case outcome.Error:
		case outcome.Cost >= 0 && !math.IsInf(outcome.Cost, 1):
			l.spent += outcome.Cost
			l.costed++
		default:
			l.unpriced = true
		}
	}
}

func (l *lane) tallyPass(q int, outcome Outcome) {
	c := &l.counts[q]
	before := *c
	c.seen++
	switch {
	case outcome.Error:
		c.errors++
		l.errors++
	default:
		c.passes += outcome.quality()
		c.squares += outcome.quality() * outcome.quality()
		l.passes += outcome.quality()
	}
	if !outcome.Error && before.seen > before.errors {
		l.scatter += c.scatter() - before.scatter()
		l.repeats++
	}
	l.low[q] = c.passes / float64(c.seen)
	l.high[q] = (c.passes + float64(c.errors)) / float64(c.seen)
}

func (c count) scatter() float64 {
	graded := float64(c.seen - c.errors)
	return max(c.squares*graded-c.passes*c.passes, 0) / graded
}

// repetitionError is the variance that repetitions not yet run add to the pass
// rate at a depth, for each unit of variance between repetitions. It takes every
// question as seen once at least: those that are not are accounted for apart.
func (s shape) repetitionError(depth int) float64 {
	depth = max(depth, s.questions)
	if depth == s.cells() {
		return 0
	}
	q := float64(s.questions)
	full := float64(depth / s.questions)
	extra := float64(depth % s.questions)
	return ((q-extra)/full + extra/(full+1) - q/float64(s.repetitions)) / (q * q)
}
