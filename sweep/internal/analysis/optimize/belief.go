package optimize

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/sweep/sweep/sweep/internal/trial"
	"github.com/sweep/sweep/sweep/result"
)

// The prior, in shares of quality. A candidate is its parent plus a change, so that
// evidence about one variant is also evidence about its kin.
const (
	suiteSpread  = 0.3
	rootSpread   = 0.15
	changeSpread = 0.06
	// All changes have a drift in common, since a proposer may tend to help or to harm. The trials correct it.
	drift       = 0.015
	driftSpread = 0.03
	// Likewise for what it is worth that a change fixed the failures that it was for.
	promiseWorth  = 0.18
	promiseSpread = 0.07
)

// A belief is what the trials so far say of each variant. An outcome is modelled as the sum of a variant's
// quality, a question's ease and noise, so variants that ran different questions can be compared.
type belief struct {
	*search
	origins []*trial.Proposal // by variant; nil for a root
	// lineages lists each variant's ancestors, from its root to itself.
	lineages [][]int
	// evidence leaves out the questions that a candidate's proposer read, on which it has an unfair start.
	evidence [][]sample // by question
	counts   []int      // of evidence, by variant
	inError  []int      // by variant
	prices   []float64  // the mean USD of a trial, by variant; NaN before one
	usd      float64

	noise, ease float64 // variances
	quality     []float64
	doubt       *mat.SymDense // the covariance of quality
	costs       []float64     // relative to each other; NaN where unknown

	best, choice int // -1 if no variant has a graded trial
}

type sample struct {
	variant       int
	quality, cost float64
}

func (s *search) believe() *belief {
	n := len(s.Asked)
	b := &belief{
		search: s, origins: make([]*trial.Proposal, n), lineages: make([][]int, n),
		evidence: make([][]sample, s.Questions), counts: make([]int, n), inError: make([]int, n),
		prices: make([]float64, n),
	}
	for i := range s.Proposals {
		p := &s.Proposals[i]
		b.usd += p.USD
		if p.Refused == "" {
			b.origins[p.Variant] = p
		}
	}
	for v := range n {
		if p := b.origins[v]; p != nil {
			b.lineages[v] = slices.Clone(b.lineages[p.Parent])
		}
		b.lineages[v] = append(b.lineages[v], v)
		b.gather(v)
	}
	b.splitVariance()
	b.fitQuality()
	b.fitCosts()
	b.choose()
	return b
}

func (b *belief) gather(v int) {
	usd := 0.0
	for _, turn := range b.Asked[v] {
		o := b.world.Outcome(Cell{v, turn})
		usd += o.USD
		switch q := b.question(turn); {
		case !o.Graded:
			b.inError[v]++
		case !b.wasShown(v, q):
			b.evidence[q] = append(b.evidence[q], sample{v, o.Quality, o.Cost})
			b.counts[v]++
		}
	}
	b.usd += usd
	b.prices[v] = usd / float64(len(b.Asked[v])-b.inError[v])
}

// wasShown reports whether a candidate was written to fix a question.
func (b *belief) wasShown(v, question int) bool {
	p := b.origins[v]
	return p != nil && !p.Shorten &&
		slices.ContainsFunc(p.Shown, func(turn trial.Turn) bool { return b.question(turn) == question })
}

// price is what a variant's next trial is expected to cost in dollars; 0 if nothing is known.
func (b *belief) price(v int) float64 {
	if v < 0 {
		return 0
	}
	for _, kin := range slices.Backward(b.lineages[v]) {
		if known(b.prices[kin]) {
			return b.prices[kin]
		}
	}
	return 0
}

// effort is a price that is never 0, since free trials take time.
func (b *belief) effort(v int) float64 { return max(b.price(v), 1e-9) }

// splitVariance tells the noise within a question from the differences between questions.
func (b *belief) splitVariance() {
	const (
		guess       = 0.1
		guessWeight = 6.0
		least       = 0.02
	)
	var within, repeats, sum, squares, all float64
	for _, samples := range b.evidence {
		var ownSum, ownSquares float64
		for _, x := range samples {
			ownSum += x.quality
			ownSquares += x.quality * x.quality
		}
		if n := float64(len(samples)); n > 0 {
			within += ownSquares - ownSum*ownSum/n
			repeats += n - 1
			sum += ownSum
			squares += ownSquares
			all += n
		}
	}
	total := (squares - sum*sum/max(all, 1) + 2*guess*guessWeight) / (all + guessWeight)
	b.noise = max((within+guess*guessWeight)/(repeats+guessWeight), least)
	b.ease = max(total-b.noise, least)
}

// promise is above 0 for a candidate that fixed the failures that it was for, and below if it did not.
func (b *belief) promise(v int) float64 {
	const expected = 0.1 // of the failures, beyond those that luck would fix
	p := b.origins[v]
	if p == nil || p.Shorten || len(b.Asked[v]) == 0 {
		return 0
	}
	var fixed, lacking float64
	for _, turn := range p.Shown[:p.Retried] {
		before := b.world.Outcome(Cell{p.Parent, turn})
		if after := b.world.Outcome(Cell{v, turn}); after.Graded && before.Graded {
			fixed += after.Quality - before.Quality - b.luck(v, turn)
			lacking += 1 - before.Quality
		}
	}
	promise := (max(fixed, -lacking) - expected*lacking) / (lacking + 1)
	if p.Shorter { // it need not fix anything to be worth having
		return max(promise, 0)
	}
	return promise
}

// luck is how much a failed trial is expected to gain just by running again. It goes by the variants before v.
func (b *belief) luck(v int, turn trial.Turn) float64 {
	const (
		usualQuality = 0.6
		mostNoise    = 0.2 // at which a second run says nothing of the first
	)
	var sum, n float64
	for _, x := range b.evidence[b.question(turn)] {
		if x.variant < v {
			sum += x.quality
			n++
		}
	}
	weight := b.noise / b.ease
	usual := (sum + usualQuality*weight) / (n + weight)
	before := b.world.Outcome(Cell{b.origins[v].Parent, turn}).Quality
	return max(usual-before, 0) * min(b.noise/mostNoise, 1)
}

// prior returns the mean and the covariance of the variants' quality, less a half.
func (b *belief) prior() (*mat.VecDense, *mat.SymDense) {
	n := len(b.Asked)
	promises := make([]float64, n) // summed along each lineage
	mean := mat.NewVecDense(n, nil)
	covariance := mat.NewSymDense(n, nil)
	for v, lineage := range b.lineages {
		if p := b.origins[v]; p != nil {
			promises[v] = promises[p.Parent] + b.promise(v)
		}
		mean.SetVec(v, promiseWorth*promises[v]+drift*float64(len(lineage)-1))
		for w, other := range b.lineages[:v+1] {
			shared := 0
			for shared < min(len(lineage), len(other)) && lineage[shared] == other[shared] {
				shared++
			}
			k := suiteSpread * suiteSpread
			k += driftSpread * driftSpread * float64((len(lineage)-1)*(len(other)-1))
			k += promiseSpread * promiseSpread * promises[v] * promises[w]
			if shared > 0 {
				k += rootSpread*rootSpread + changeSpread*changeSpread*float64(shared-1)
			}
			covariance.SetSym(v, w, k)
		}
	}
	return mean, covariance
}

// fitQuality works out the posterior, with each question's ease integrated out.
func (b *belief) fitQuality() {
	n := len(b.Asked)
	mean, covariance := b.prior()
	precision := inverse(covariance)
	pull := mat.NewVecDense(n, nil)
	pull.MulVec(precision, mean)
	upper := precision.RawSymmetric()
	for _, samples := range b.evidence {
		share := 1 / (float64(len(samples)) + b.noise/b.ease)
		sum := 0.0
		for _, x := range samples {
			sum += x.quality - 0.5
		}
		for _, x := range samples {
			pull.SetVec(x.variant, pull.AtVec(x.variant)+(x.quality-0.5-share*sum)/b.noise)
			row := upper.Data[x.variant*upper.Stride:]
			row[x.variant] += 1 / b.noise
			for _, y := range samples {
				if y.variant >= x.variant {
					row[y.variant] -= share / b.noise
				}
			}
		}
	}
	b.doubt = inverse(precision)
	mean.MulVec(b.doubt, pull)
	b.quality = mean.RawVector().Data
	for v := range b.quality {
		b.quality[v] += 0.5
	}
}

// inverse is of a matrix that is positive definite by construction.
func inverse(a *mat.SymDense) *mat.SymDense {
	var factor mat.Cholesky
	factor.Factorize(a)
	var inverted mat.SymDense
	_ = factor.InverseTo(&inverted) // at worst a warning about its condition
	return &inverted
}

// fitCosts takes a cost to be a variant's factor times a question's.
func (b *belief) fitCosts() {
	const passes = 4
	b.costs = slices.Repeat([]float64{1}, len(b.Asked))
	for range passes {
		spent := make([]float64, len(b.costs))
		usual := make([]float64, len(b.costs))
		measured := make([]bool, len(b.costs))
		for _, samples := range b.evidence {
			var sum, factors float64
			for _, x := range samples {
				if known(x.cost) {
					sum += x.cost
					factors += b.costs[x.variant]
				}
			}
			for _, x := range samples {
				if known(x.cost) && factors > 0 {
					spent[x.variant] += x.cost
					usual[x.variant] += sum / factors
				}
				measured[x.variant] = measured[x.variant] || known(x.cost)
			}
		}
		for v := range b.costs {
			switch {
			case !measured[v]:
				b.costs[v] = math.NaN()
			case usual[v] > 0:
				b.costs[v] = spent[v] / usual[v]
			}
		}
	}
}

// spread is the standard deviation of the difference between two variants' quality.
func (b *belief) spread(v, w int) float64 {
	return math.Sqrt(max(b.doubt.At(v, v)+b.doubt.At(w, w)-2*b.doubt.At(v, w), 0))
}

// estimates give each variant that has evidence its quality. They have no interval: the prior is made
// for choosing well, and holds a variant closer to its kin than a claim should.
func (b *belief) estimates() []result.Number {
	estimates := make([]result.Number, len(b.Asked))
	for v, quality := range b.quality {
		if b.counts[v] > 0 {
			estimates[v] = result.Known(math.Round(min(max(quality, 0), 1)*1e4) / 1e4)
		}
	}
	return estimates
}

// kept reports whether a proposal is part of the best variant, or of the choice.
func (b *belief) kept(p *trial.Proposal) bool {
	return p.Refused == "" &&
		(slices.Contains(b.lineages[b.best], p.Variant) || slices.Contains(b.lineages[b.choice], p.Variant))
}
