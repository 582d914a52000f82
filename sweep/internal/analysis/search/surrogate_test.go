package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func twoByTwo() *surrogate {
	g := newSurrogate(&space{variants: 4, axes: []term{{[]int32{0, 0, 1, 1}, 2}, {[]int32{0, 1, 0, 1}, 2}}})
	g.fit([][]float64{{1, 1, 0, 1}, {1, 0, 0, 0}, {1, 1}, nil}, 0.1, []kernel{{.12, .07, .04}})
	return g
}

// The values come from numpy.
func TestSurrogatePredictsTheCheckValues(t *testing.T) {
	got := twoByTwo().means()
	for v, want := range []float64{0.6167, 0.4252, 0.6466, 0.5150} {
		if math.Abs(got[v]-want) > 5e-5 {
			t.Errorf("variant %d: got %.5f, want %.4f", v, got[v], want)
		}
	}
}

func TestDrawsFollowThePosterior(t *testing.T) {
	g := twoByTwo()
	random := rand.New(rand.NewPCG(1, 2))
	var untried []float64
	for range 20_000 {
		untried = append(untried, g.draw(random)[3])
	}
	k := g.kernel
	shared := mat.NewVecDense(3, []float64{k.covariance(0, 2), k.covariance(1, 2), k.covariance(1, 2)})
	wantVariance := k.covariance(2, 2) + k.own*k.own - mat.Dot(shared, solve(&g.covariance, shared))
	mean, variance := stat.MeanVariance(untried, nil)
	if math.Abs(mean-0.5150) > 0.005 || math.Abs(variance/wantVariance-1) > 0.04 {
		t.Errorf("got mean %.4f and variance %.4f, want 0.5150 and %.4f", mean, variance, wantVariance)
	}
}
