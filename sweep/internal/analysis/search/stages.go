package search

import (
	"math"
	"slices"
)

// The shares of the money, and the sizes of the surrogate's stages, were set by simulation: see docs/search.md.
const (
	// firstDepth is the fewest trials on which a variant is judged.
	firstDepth = 3
	// probed is how many variants are tried to learn what a trial costs.
	probed = 10

	sampleShare  = 0.25 // goes on random variants, if not all are tried
	tryAllShare  = 0.5  // is the most that goes on trying all
	exploreShare = 0.4  // goes on those that the surrogate picks
	// Once baselineShare has gone on the baseline, it goes further only on its merits.
	baselineShare = 0.08

	exploreRounds = 8
	drawsInRound  = 24
	// mostSampled keeps the surrogate's matrices small. More money takes each variant further instead.
	mostSampled   = 150
	afterExplored = 16 // variants go on to be halved
)

// probe tries a few variants, and chooses how to go on from what they cost.
func (s *Search) probe() []Cell {
	if round := s.sample(probed, firstDepth, sampleShare); len(round) > 0 {
		return round
	}
	candidates := s.candidates()
	trials := s.plannedUSD / s.meanPrice(candidates)
	if !s.space.needsSurrogate(trials, len(candidates)) {
		s.stage = s.tryAll
		return nil
	}
	s.surrogate = newSurrogate(s.space)
	depth := max(firstDepth, int(sampleShare*trials/mostSampled))
	s.stage = func() []Cell {
		round := s.sample(mostSampled, depth, sampleShare)
		if len(round) == 0 {
			s.stage = s.explore(exploreRounds)
		}
		return round
	}
	return nil
}

// tryAll gives every variant its first trials, or as many variants as the money allows.
func (s *Search) tryAll() []Cell {
	if round := s.sample(len(s.lanes), firstDepth, tryAllShare); len(round) > 0 {
		return round
	}
	// The first rung is already paid for, or the part of it that these trials make.
	s.shortlist = s.rank(s.tried(), len(s.lanes))
	s.stage = s.level(s.plannedUSD / float64(s.rungs(len(s.shortlist))))
	return nil
}

// sample takes up to so many random variants to a depth, until a share of the money is spent.
func (s *Search) sample(variants, depth int, share float64) []Cell {
	round := s.newRound(share * s.plannedUSD)
	depth = min(depth, s.fullDepth())
	for _, v := range s.waiting {
		if s.isRuledOut(v) && v != s.config.Baseline {
			continue
		}
		if variants == 0 || !round.take(v, depth) {
			break
		}
		variants--
	}
	return round.cells
}

// explore gives more trials to the variants that win in draws from the surrogate, for so many rounds.
func (s *Search) explore(rounds int) func() []Cell {
	return func() []Cell {
		if rounds == 0 || s.graded == 0 {
			s.shortlist = s.rank(s.candidates(), afterExplored)
			s.stage = s.nextRung()
			return nil
		}
		s.stage = s.explore(rounds - 1)
		left := (sampleShare+exploreShare)*s.plannedUSD - s.paidUSD
		round := s.newRound(s.paidUSD + left/float64(rounds))
		if round.leftUSD <= 0 {
			return nil
		}
		picks := s.draw(rounds%4 == 0)
		batch := max(firstDepth, int(min(round.leftUSD/s.meanPrice(picks)/float64(len(picks)), math.MaxInt32)))
		for _, v := range picks {
			round.take(v, min(round.depth(v)+batch, s.fullDepth()))
		}
		return round.cells
	}
}

// fewestFinalists leaves room, where cost matters, for the best and a safe choice beside the cheap hopes.
func (s *Search) fewestFinalists() int {
	if s.hasMargin() {
		return 4
	}
	return 2
}

// rungs counts the steps of halving from so many variants, the first included.
func (s *Search) rungs(variants int) int {
	rungs := 1
	for ; variants > s.fewestFinalists(); variants = (variants + 1) / 2 {
		rungs++
	}
	return rungs
}

// nextRung gives the shortlist an equal share of what is left with the rungs after it.
func (s *Search) nextRung() func() []Cell {
	left := s.plannedUSD - s.paidUSD
	return s.level(s.paidUSD + left/float64(s.rungs(len(s.shortlist))))
}

// level takes the shortlist and the baseline as far as they can all go until so much is spent, and then halves it.
func (s *Search) level(untilUSD float64) func() []Cell {
	return func() []Cell {
		running := s.shortlist
		if b := s.config.Baseline; b >= 0 && s.lanes[b].paidUSD < baselineShare*s.plannedUSD {
			running = s.withBaseline(running)
		}
		round := s.newRound(untilUSD)
		round.takeTogether(running)
		switch {
		case len(round.cells) > 0:
		case len(s.shortlist) > s.fewestFinalists():
			field := s.candidates()
			if s.surrogate == nil {
				field = s.tried()
			}
			s.shortlist = s.pick(field, max((len(s.shortlist)+1)/2, s.fewestFinalists()))
			s.stage = s.nextRung()
		default:
			s.chooseFinalists()
			s.stage = s.widen
		}
		return round.cells
	}
}

// widen spends what is left on bringing more variants level with the finalists, while any could still win.
func (s *Search) widen() []Cell {
	depth := s.finalDepth()
	round := s.newRound(s.plannedUSD)
	round.mostCells = math.MaxInt // a variant that stops half way is of no use
	for _, v := range s.hopefuls() {
		if slices.Contains(s.shortlist, v) || s.depth(v) == 0 {
			continue
		}
		if !round.take(v, depth) {
			break
		}
		s.shortlist = append(s.shortlist, v)
	}
	if len(round.cells) == 0 {
		s.stage = nil
	}
	return round.cells
}
