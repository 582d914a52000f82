package search

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// The surrogate is a Gaussian process. An outcome is ½ + f(variant) + question + noise, where f adds up
// one effect for all variants, one for each level, one for each pair of levels, and one for each variant.
const (
	sharedVariance   = 0.09
	questionVariance = 0.09
	leastNoise       = 0.04
)

// A kernel holds the standard deviations of f's parts: all levels' together, all pairs', and a variant's own.
type kernel struct{ levels, pairs, own float64 }

var kernels = []kernel{
	{.04, .03, .02}, {.04, .07, .04}, {.04, .03, .09},
	{.12, .03, .02}, {.12, .07, .04}, {.12, .03, .09},
}

// covariance is that of two variants which agree on some of so many axes, apart from a variant's own part.
func (k kernel) covariance(agree, axes int) float64 {
	j := float64(agree)
	d := float64(axes)
	return sharedVariance + k.levels*k.levels*j/d + k.pairs*k.pairs*j*(j-1)/(d*(d-1))
}

// A surrogate predicts every variant's quality from the trials of some. Its space has at least two axes.
type surrogate struct {
	space  *space
	pairs  []term
	kernel kernel

	// The trials come down to one noisy reading of f for each visited variant.
	visited    []int
	readings   *mat.VecDense
	errors     mat.SymDense // their covariance
	errorRoot  mat.TriDense // the Cholesky factor of its inverse
	covariance mat.Cholesky // of the readings
}

func newSurrogate(s *space) *surrogate {
	return &surrogate{space: s, pairs: s.pairs(), kernel: kernels[len(kernels)/2+1]}
}

// noiseOf is the variance that is left in each variant's outcomes after question and variant means.
func noiseOf(outcomes [][]float64) float64 {
	var sums, counts []float64
	for _, own := range outcomes {
		for q, outcome := range own {
			if q == len(sums) {
				sums = append(sums, 0)
				counts = append(counts, 0)
			}
			sums[q] += outcome
			counts[q]++
		}
	}
	squares := 0.0
	freedom := 1 - float64(len(sums))
	for _, own := range outcomes {
		if len(own) == 0 {
			continue
		}
		var sum float64
		for q, outcome := range own {
			residual := outcome - sums[q]/counts[q]
			sum += residual
			squares += residual * residual
		}
		squares -= sum * sum / float64(len(own))
		freedom += float64(len(own) - 1)
	}
	return max(squares/max(freedom, 1), leastNoise)
}

// fit takes in each variant's outcomes, in the order of questions, and keeps the likeliest of some kernels.
// Some variant must have an outcome.
func (g *surrogate) fit(outcomes [][]float64, noise float64, choices []kernel) {
	g.read(outcomes, noise)
	n := len(g.visited)
	agreements := make([]int, 0, n*(n+1)/2)
	for i, a := range g.visited {
		for _, b := range g.visited[i:] {
			agreements = append(agreements, g.space.agreement(a, b))
		}
	}
	best := math.Inf(1)
	matrix := mat.NewSymDense(n, nil)
	byAgreement := make([]float64, len(g.space.axes)+1)
	for _, k := range choices {
		for j := range byAgreement {
			byAgreement[j] = k.covariance(j, len(g.space.axes))
		}
		next := 0
		for i := range n {
			for j := i; j < n; j++ {
				matrix.SetSym(i, j, byAgreement[agreements[next]]+g.errors.At(i, j))
				next++
			}
			matrix.SetSym(i, i, matrix.At(i, i)+k.own*k.own)
		}
		var factors mat.Cholesky
		factors.Factorize(matrix) // a sum of covariances, with a variant's own on the diagonal, is positive definite
		misfit := mat.Dot(g.readings, solve(&factors, g.readings)) + factors.LogDet()
		if misfit < best {
			best = misfit
			g.kernel = k
			g.covariance = factors
		}
	}
}

func solve(factors *mat.Cholesky, b *mat.VecDense) *mat.VecDense {
	var x mat.VecDense
	_ = factors.SolveVecTo(&x, b) // only ever a warning about the condition, which the priors keep small
	return &x
}

// read sums the questions' effects out.
func (g *surrogate) read(outcomes [][]float64, noise float64) {
	g.visited = nil
	var sums, counts []float64 // by question
	for v, own := range outcomes {
		if len(own) > 0 {
			g.visited = append(g.visited, v)
		}
		for q, outcome := range own {
			if q == len(sums) {
				sums = append(sums, 0)
				counts = append(counts, noise/questionVariance)
			}
			sums[q] += outcome - 0.5
			counts[q]++
		}
	}
	// Two variants share the first so many questions, so sums over those are kept for each depth.
	shared := make([]float64, len(sums)+1)
	explained := make([]float64, len(sums)+1)
	for q := range sums {
		shared[q+1] = shared[q] + 1/counts[q]
		explained[q+1] = explained[q] + sums[q]/counts[q]
	}
	n := len(g.visited)
	precision := mat.NewSymDense(n, nil)
	totals := mat.NewVecDense(n, nil)
	for i, v := range g.visited {
		depth := len(outcomes[v])
		for j := i + 1; j < n; j++ {
			precision.SetSym(i, j, -shared[min(depth, len(outcomes[g.visited[j]]))]/noise)
		}
		precision.SetSym(i, i, (float64(depth)-shared[depth])/noise)
		totals.SetVec(i, (floats.Sum(outcomes[v])-0.5*float64(depth)-explained[depth])/noise)
	}
	var factors mat.Cholesky
	factors.Factorize(precision) // the prior on questions makes its diagonal dominant
	g.readings = solve(&factors, totals)
	g.errors.Reset()
	_ = factors.InverseTo(&g.errors) // as in solve
	g.errorRoot.Reset()
	factors.UTo(&g.errorRoot)
}

// eachTerm visits the parts of f that variants share, with each one's variance.
func (g *surrogate) eachTerm(visit func(t term, variance float64)) {
	for _, axis := range g.space.axes {
		visit(axis, g.kernel.levels*g.kernel.levels/float64(len(g.space.axes)))
	}
	for _, pair := range g.pairs {
		visit(pair, g.kernel.pairs*g.kernel.pairs/float64(len(g.pairs)))
	}
}

// addExplained adds to f what some readings of the visited variants imply for every variant.
func (g *surrogate) addExplained(f []float64, readings *mat.VecDense) {
	weights := solve(&g.covariance, readings).RawVector().Data
	floats.AddConst(sharedVariance*floats.Sum(weights), f)
	for i, v := range g.visited {
		f[v] += g.kernel.own * g.kernel.own * weights[i]
	}
	g.eachTerm(func(t term, variance float64) {
		effects := make([]float64, t.classes)
		for i, v := range g.visited {
			effects[t.classOf[v]] += variance * weights[i]
		}
		t.addTo(f, effects)
	})
}

func (t term) addTo(f, effects []float64) {
	for v, class := range t.classOf {
		f[v] += effects[class]
	}
}

// means are the variants' expected qualities.
func (g *surrogate) means() []float64 {
	f := make([]float64, g.space.variants)
	g.addExplained(f, g.readings)
	floats.AddConst(0.5, f)
	return f
}

// draw returns qualities that the variants could have, given the trials: a draw from the prior, corrected by them.
func (g *surrogate) draw(random *rand.Rand) []float64 {
	normals := func(n int, variance float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64()
		}
		floats.Scale(math.Sqrt(variance), values)
		return values
	}
	f := normals(g.space.variants, g.kernel.own*g.kernel.own)
	floats.AddConst(normals(1, sharedVariance)[0], f)
	g.eachTerm(func(t term, variance float64) { t.addTo(f, normals(t.classes, variance)) })

	surprise := mat.NewVecDense(len(g.visited), normals(len(g.visited), 1))
	blas64.Trsv(blas.NoTrans, g.errorRoot.RawTriangular(), surprise.RawVector()) // now as the readings' errors
	for i, v := range g.visited {
		surprise.SetVec(i, g.readings.AtVec(i)-f[v]-surprise.AtVec(i))
	}
	g.addExplained(f, surprise)
	floats.AddConst(0.5, f)
	return f
}
