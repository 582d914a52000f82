package optimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/sweep/sweep/sweep/internal/trial"
)

const (
	// batch is the fewest trials in a round, and the least evidence on which a candidate can lead.
	batch = 8
	// thrift is the quality that one variant must have over another that costs e times less, where no goal says.
	thrift = 0.02
	// leastSaving is the share of the cost that is worth a change of wording.
	leastSaving = 0.05
	// caution is how many standard deviations a cheaper variant must clear the goal by.
	caution = 0.5
)

// merit is a variant's quality, with a slight preference for the cheaper.
func (b *belief) merit(v int) float64 {
	if ratio := b.costs[v] / b.costs[b.Baseline]; known(ratio) {
		return b.quality[v] - thrift*math.Log(max(ratio, 0.01))
	}
	return b.quality[v]
}

// entered reports whether a variant could yet be chosen.
func (b *belief) entered(v int) bool {
	return 2*b.inError[v] < len(b.Asked[v]) && b.world.Allowed(v)
}

// tried reports whether enough is known of a variant for it to lead.
func (b *belief) tried(v int) bool {
	return b.counts[v] > 0 && (b.counts[v] >= batch || v < b.Roots || len(b.unasked(v, -1, 1)) == 0)
}

// choose finds the variant with the most merit, and the one that the goal asks for.
func (b *belief) choose() {
	b.best = -1
	var entrants []int
	for v := range b.Asked {
		if b.entered(v) && b.tried(v) {
			entrants = append(entrants, v)
			if b.best < 0 || b.merit(v) > b.merit(b.best) {
				b.best = v
			}
		}
	}
	if b.best < 0 && b.counts[b.Baseline] > 0 { // a rewriting of it may meet the goal's where
		b.best = b.Baseline
	}
	b.choice = b.best
	for _, v := range entrants {
		if margin, spread := b.margin(v); b.saving(v) >= leastSaving && margin >= caution*spread {
			b.choice = v
		}
	}
	if b.choice >= 0 {
		b.choice = b.plainest(b.choice, entrants)
	}
}

// plainest goes back from a candidate to its parent while that has done as well for no more, on the trials
// that both ran. So idle wording does not stay.
func (b *belief) plainest(v int, entrants []int) int {
	p := b.origins[v]
	if p == nil || !slices.Contains(entrants, p.Parent) || !(b.costs[p.Parent] <= b.costs[v]) {
		return v
	}
	lead := 0.0
	for _, turn := range b.Asked[v] {
		if !slices.Contains(b.Asked[p.Parent], turn) {
			continue
		}
		own := b.world.Outcome(Cell{v, turn})
		if parents := b.world.Outcome(Cell{p.Parent, turn}); own.Graded && parents.Graded {
			lead += own.Quality - parents.Quality
		}
	}
	if lead > 0 {
		return v
	}
	return b.plainest(p.Parent, entrants)
}

// saving is the share of the choice's cost that a variant would save. It is NaN if that is unknown or of no account.
func (b *belief) saving(v int) float64 {
	if b.Goal == nil {
		return math.NaN()
	}
	return 1 - b.costs[v]/b.costs[b.choice]
}

// margin is how far a variant's quality is above what the goal needs, with its standard deviation.
func (b *belief) margin(v int) (mean, spread float64) {
	switch {
	case b.Goal != nil && b.Goal.AtLeast != nil:
		return b.quality[v] - *b.Goal.AtLeast, math.Sqrt(b.doubt.At(v, v))
	case b.Goal != nil && b.Goal.Within != nil:
		return b.quality[v] - b.quality[b.best] + *b.Goal.Within, b.spread(v, b.best)
	}
	return b.quality[v] - b.quality[b.best], b.spread(v, b.best)
}

// bestRace returns the round that is expected to improve the choice most for its cost, and that worth for a dollar.
func (s *search) bestRace(b *belief) (cells []Cell, worth float64) {
	for v := range s.Asked {
		if v == b.best || !b.entered(v) {
			continue
		}
		gain := b.gainFromRacing(v)
		if gain/(lookAhead*min(b.effort(v), b.effort(b.best))) <= worth {
			continue
		}
		round := b.round(v)
		usd := 0.0
		for _, c := range round {
			usd += b.effort(c.Variant)
		}
		size := float64(min(b.roundSize(v), len(round)))
		if own := gain / (usd * lookAhead / size); own > worth { // NaN for an empty round
			cells = round
			worth = own
		}
	}
	return cells, worth
}

// lookAhead is the number of questions by whose evidence a race is valued. One round alone seldom changes a choice.
const lookAhead = 32

// gainFromRacing is the expected gain in quality from learning more of a rival, and then choosing again.
func (b *belief) gainFromRacing(v int) float64 {
	gap := b.merit(v) - b.merit(b.best)
	gain := b.gainFromLearning(gap, b.spread(v, b.best))
	if !b.tried(v) {
		gain += max(gap, 0)
	}
	saving := b.saving(v)
	if v == b.choice {
		saving = 1 - b.costs[v]/b.costs[b.best]
	}
	if p := b.origins[v]; b.counts[v] == 0 && b.Goal != nil && p != nil && p.Shorter {
		saving = 2 * leastSaving // until its cost is known
	}
	if saving >= leastSaving {
		margin, spread := b.margin(v)
		margin -= caution * spread
		cheaper := b.gainFromLearning(margin, spread)
		if !b.tried(v) {
			cheaper += max(margin, 0)
		}
		const savingWorth = 8 // in points of doubt about the margin
		gain = max(gain, cheaper*savingWorth*min(saving, 0.5))
	}
	return gain
}

// gainFromLearning is the knowledge gradient of a difference with this mean and standard deviation.
func (b *belief) gainFromLearning(gap, spread float64) float64 {
	if spread == 0 {
		return 0
	}
	shift := spread * spread / math.Sqrt(spread*spread+2*b.noise/lookAhead)
	z := math.Abs(gap) / shift
	return shift * (distuv.UnitNormal.Prob(z) - z*distuv.UnitNormal.Survival(z))
}

// roundSize grows with the evidence, which keeps rounds few.
func (b *belief) roundSize(v int) int { return max(batch, min(b.counts[v], b.counts[b.best])/3) }

// round has a rival and the best variant each run what only the other has, and then both run new questions.
func (b *belief) round(rival int) (cells []Cell) {
	size := b.roundSize(rival)
	behind, ahead := rival, b.best
	if b.counts[behind] > b.counts[ahead] {
		behind, ahead = ahead, behind
	}
	turns := b.unasked(behind, ahead, size)
	if len(turns) == 0 {
		behind, ahead = ahead, behind
		turns = b.unasked(behind, ahead, size)
	}
	for _, turn := range turns {
		cells = append(cells, Cell{behind, turn})
		if !slices.Contains(b.Asked[ahead], turn) {
			cells = append(cells, Cell{ahead, turn})
		}
	}
	return cells
}

// unasked lists a variant's next turns: first those of another variant, unless that is -1.
// It leaves out the questions that would be no evidence about it.
func (b *belief) unasked(v, other, most int) []trial.Turn {
	asked := make([]bool, len(b.order))
	for _, turn := range b.Asked[v] {
		asked[turn] = true
	}
	var first []trial.Turn
	if other >= 0 {
		first = slices.DeleteFunc(slices.Clone(b.Asked[other]), func(turn trial.Turn) bool {
			return b.wasShown(other, b.question(turn))
		})
	}
	// Each variant goes on from another place, so that none is fitted to the same few questions.
	start := 0
	if v >= b.Roots {
		start = v * batch % b.Questions
	}
	var turns []trial.Turn
	for _, list := range [][]trial.Turn{first, b.order[start:b.Questions], b.order} {
		for _, turn := range list {
			if len(turns) == most {
				return turns
			}
			if !asked[turn] && !b.wasShown(v, b.question(turn)) {
				asked[turn] = true
				turns = append(turns, turn)
			}
		}
	}
	return turns
}
