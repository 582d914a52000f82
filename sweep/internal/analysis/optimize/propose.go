package optimize

import (
	"cmp"
	"slices"

	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	// shortEnough is the length in bytes below which a text is not worth shortening.
	shortEnough = 80
	// A proposer reads so many failures at most. More trials are run first if fewer than leastFresh are new to it.
	mostShown  = 20
	leastFresh = 2
	// mostRetried of them are the first trials of its candidate.
	mostRetried = 6
)

// nextProposal says what to ask the proposer, or else which trials to run first, for failures to show it.
func (s *search) nextProposal(b *belief) (trial.Proposal, []Cell) {
	failures := b.failures(b.best)
	own := 0
	fresh := 0
	for _, f := range failures {
		if f.variant == b.best {
			own++
			if f.misses == 0 {
				fresh++
			}
		}
	}
	if p, ok := s.shortening(b); ok && s.timeToShorten(b) {
		return p, nil
	}
	turns := b.unasked(b.best, -1, batch)
	if fresh < leastFresh && len(turns) > 0 && !s.seenEnough(b, own) {
		var cells []Cell
		for _, turn := range turns {
			cells = append(cells, Cell{b.best, turn})
		}
		return trial.Proposal{}, cells
	}
	if own == 0 {
		p, _ := s.shortening(b)
		return p, nil
	}
	return s.fixing(b, failures), nil
}

// fixing asks for a fix of the failures that have most to do with a field, and that no proposal has tried in vain.
func (s *search) fixing(b *belief, failures []failure) trial.Proposal {
	field := s.pickField(b, failures)
	concern := func(f failure) float64 {
		if field.Local {
			return s.world.Concerns(Cell{f.variant, f.turn}, field.Name)
		}
		return 1
	}
	if slices.ContainsFunc(failures, func(f failure) bool { return f.variant == b.best && concern(f) > 0 }) {
		failures = slices.DeleteFunc(failures, func(f failure) bool { return concern(f) == 0 })
	}
	rank := func(f failure) float64 { return float64(f.misses) - 1.5*concern(f) }
	slices.SortStableFunc(failures, func(x, y failure) int {
		// The leader's own come first, since an ancestor's may have been fixed since.
		return cmp.Or(cmp.Compare(y.variant, x.variant), cmp.Compare(rank(x), rank(y)), cmp.Compare(x.usual, y.usual))
	})
	p := trial.Proposal{Parent: b.best, Field: field.Name}
	// Most questions are kept back, to test the candidate on.
	for _, f := range failures[:min(len(failures), mostShown, max(s.Questions/4, 1))] {
		p.Shown = append(p.Shown, f.turn)
		if f.variant == b.best {
			p.Retried = min(len(p.Shown), mostRetried)
		}
	}
	return p
}

// seenEnough ends the hunt for fresh failures once it has gone through the questions, or through very many.
func (s *search) seenEnough(b *belief, failures int) bool {
	const many = 100
	asked := len(s.Asked[b.best])
	return asked >= s.Questions && failures > 0 || asked >= many*(1+s.misses(b))
}

// A failure is a question on which a variant fell short.
type failure struct {
	variant int
	turn    trial.Turn
	// misses counts the proposals that have read the question, and came to nothing.
	misses int
	// usual is the mean quality of all variants on it.
	usual float64
}

// failures lists a variant's, and those of its ancestors on the questions that it has not run.
func (b *belief) failures(v int) []failure {
	misses := make([]int, b.Questions)
	for i := range b.Proposals {
		if p := &b.Proposals[i]; !p.Shorten && !b.kept(p) {
			for _, turn := range p.Shown {
				misses[b.question(turn)]++
			}
		}
	}
	var failures []failure
	settled := make([]bool, b.Questions)
	for _, kin := range slices.Backward(b.lineages[v]) {
		for _, turn := range b.Asked[kin] {
			q := b.question(turn)
			if o := b.world.Outcome(Cell{kin, turn}); o.Graded && o.Quality < 1 && !settled[q] {
				settled[q] = true
				usual := o.Quality
				for _, x := range b.evidence[q] {
					usual += x.quality
				}
				failures = append(failures, failure{kin, turn, misses[q], usual / float64(len(b.evidence[q])+1)})
			}
		}
		for _, turn := range b.Asked[kin] {
			settled[b.question(turn)] = true
		}
	}
	return failures
}

// pickField weighs how many failures a field has to do with against how its rewritings have fared.
func (s *search) pickField(b *belief, failures []failure) (picked Field) {
	top := -1.0
	for _, field := range s.world.Fields(b.best) {
		weight := 1.0
		if field.Local {
			weight = 0.1
			for _, f := range failures {
				weight += 2 * s.world.Concerns(Cell{f.variant, f.turn}, field.Name) / float64(len(failures))
			}
			weight = min(weight, 1)
		}
		if score := weight * s.record(b, field.Name, false); score > top {
			top = score
			picked = field
		}
	}
	return picked
}

// record is higher for a field whose rewritings have been kept, the recent ones above all, and for one not yet tried.
func (s *search) record(b *belief, field string, shorten bool) float64 {
	misses := 0.0
	for i := range s.Proposals {
		switch p := &s.Proposals[i]; {
		case p.Field != field || p.Shorten != shorten:
		case b.kept(p):
			misses = misses/2 + 0.25
		default:
			misses++
		}
	}
	return 1 / (1 + misses)
}

// timeToShorten gives every third proposal to cost under a goal, and all once that is sure of its quality.
// With no goal, it tries now and then, once fixes have stopped coming.
func (s *search) timeToShorten(b *belief) bool {
	turn := len(s.Proposals) + 1
	if s.Goal == nil {
		return s.misses(b) >= 6 && turn%6 == 0
	}
	if margin, spread := b.margin(b.choice); s.Goal.AtLeast != nil {
		return margin >= caution*spread && turn%4 != 0
	}
	return turn%3 == 0
}

// shortening asks for a shorter form of the choice's longest text, and reports whether that is worth asking.
func (s *search) shortening(b *belief) (p trial.Proposal, worthwhile bool) {
	const examples = 2
	p = trial.Proposal{Parent: b.choice, Shorten: true}
	top := -1.0
	for _, field := range s.world.Fields(b.choice) {
		if score := float64(field.Length) * s.record(b, field.Name, true); score > top {
			top = score
			p.Field = field.Name
		}
	}
	asked := s.Asked[b.choice]
	for i := range asked {
		turn := asked[(i+examples*len(s.Proposals))%len(asked)]
		if len(p.Shown) < examples && s.world.Outcome(Cell{b.choice, turn}).Graded {
			p.Shown = append(p.Shown, turn)
		}
	}
	p.Retried = len(p.Shown)
	return p, top >= shortEnough
}
