package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s = %.12g, want %.12g", what, got, want)
	}
}

func repeated(value float64, n int) []float64 { return slices.Repeat([]float64{value}, n) }

// plainLower is the padded bound as it is defined, with none of the shortcuts.
func plainLower(values, weights []float64, floor, alpha float64) float64 {
	tail := func(t float64) float64 {
		pad := slices.Max(weights) * (t - floor)
		a1, a2, b1, b2 := 0.0, 0.0, pad, pad*pad
		for i, y := range values {
			a, b := weights[i]*max(y-t, 0), weights[i]*max(t-y, 0)
			a1, a2, b1, b2 = a1+a, a2+a*a, b1+b, b2+b*b
		}
		if a1 <= 1e-12 {
			return 1
		} else if b1 <= 1e-12 {
			return 0
		}
		return mathext.RegIncBeta(a1*a1/a2, b1*b1/b2, (b2/b1)/(a2/a1+b2/b1))
	}
	low, high := floor, stat.Mean(values, weights)
	for range 60 {
		if middle := (low + high) / 2; tail(middle) < alpha {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func TestBoundsMatchTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	shapes := []func() float64{
		func() float64 { return float64(random.IntN(3) - 1) },
		func() float64 { return float64(random.IntN(7)-3) / 3 },
		func() float64 { return 2*random.Float64() - 1 },
		func() float64 { return math.Pow(random.Float64(), 30) },
		func() float64 { return -1 + 1e-3*random.Float64() },
		func() float64 { return math.Floor(random.Float64()+0.97) - 1 },
		func() float64 { return 1. / 3 },
	}
	for round := range 1500 {
		n := 1 + random.IntN([]int{4, 30, 300}[round%3])
		values, mirrored, weights := make([]float64, n), make([]float64, n), repeated(1, n)
		for i := range values {
			values[i] = shapes[round%len(shapes)]()
			if mirrored[i] = -values[i]; round%2 == 0 {
				weights[i] = 1 / float64(1+random.IntN(5))
			}
		}
		before := slices.Clone(values)
		in := Difference(values, weights)
		near(t, "low", in.Low, plainLower(values, weights, -1, twoSided), 1e-8)
		near(t, "high", in.High, -plainLower(mirrored, weights, -1, twoSided), 1e-8)
		near(t, "one-sided low", OneSided(values, weights).Low, plainLower(values, weights, -1, oneSided), 1e-8)
		if excludes := in.Low > 0 || in.High < 0; excludes != (P(values, weights) < 0.05) {
			t.Errorf("interval %v disagrees with p = %v", in, P(values, weights))
		}
		if t.Failed() || !slices.Equal(before, values) {
			t.Fatalf("values %v, weights %v", before, weights)
		}
	}
}

func TestRateIsClopperPearsonForPassesAndFailures(t *testing.T) {
	for _, c := range [][2]int{{0, 1}, {1, 1}, {2, 2}, {0, 10}, {7, 10}, {51, 59}, {999, 1000}, {3, 100_000}} {
		passed, n := float64(c[0]), float64(c[1])
		in := Rate(slices.Concat(repeated(1, c[0]), repeated(0, c[1]-c[0])), nil)
		low, high := 0.0, 1.0
		if passed > 0 {
			low = distuv.Beta{Alpha: passed, Beta: n - passed + 1}.Quantile(0.025)
		}
		if passed < n {
			high = distuv.Beta{Alpha: passed + 1, Beta: n - passed}.Quantile(0.975)
		}
		near(t, "low", in.Low, low, 1e-9)
		near(t, "high", in.High, high, 1e-9)
	}
}

func TestRateOfAMillionIsNormal(t *testing.T) {
	in := Rate(slices.Repeat([]float64{0, 1}, 500_000), nil)
	near(t, "low", in.Low, 0.5-1.959964*0.0005, 1e-6)
	near(t, "high", in.High, 0.5+1.959964*0.0005, 1e-6)
}

func TestPIsExactMcNemar(t *testing.T) {
	for _, c := range [][2]int{{0, 0}, {1, 0}, {6, 0}, {9, 1}, {12, 25}, {5, 5}} {
		differences := slices.Concat(repeated(1, c[0]), repeated(-1, c[1]), repeated(0, 40))
		want := min(1, 2*distuv.Binomial{N: float64(c[0] + c[1]), P: 0.5}.CDF(float64(min(c[0], c[1]))))
		near(t, "p", P(differences, nil), want, 1e-12)
		near(t, "sign-flip p", SignFlip(differences), want, 1e-12)
	}
}

func TestSignFlipMatchesEnumeration(t *testing.T) {
	for _, differences := range [][]float64{
		{1. / 3, 2. / 3, -1. / 3, 1, 0, 1. / 3, -2. / 3, 1},
		{0.2, 0.25, -1. / 3, 0.5, 0.6, 1. / 7, 0.123456, -0.01, 0.9},
	} {
		observed, extreme := 0.0, 0.0
		for signs := range 1 << len(differences) {
			sum := 0.0
			for i, d := range differences {
				sum += d * float64(1-2*(signs>>i&1))
			}
			if signs == 0 {
				observed = math.Abs(sum)
			}
			if math.Abs(sum) >= observed-1e-9 {
				extreme++
			}
		}
		near(t, "p", SignFlip(differences), extreme/float64(int(1)<<len(differences)), 1e-12)
	}
}

func TestSignFlipOfManyIsCloseToExact(t *testing.T) {
	differences := slices.Concat(repeated(1./3, 1045), repeated(-1./3, 955))
	near(t, "p", SignFlip(differences), 2*distuv.Binomial{N: 2000, P: 0.5}.CDF(955), 1e-4)
}

func TestWhatCannotBeGivenIsNaN(t *testing.T) {
	five := []float64{1, 2, 3, 4, 5}
	for name, got := range map[string]float64{
		"rate of nothing":       Rate(nil, nil).Mean,
		"rate out of range":     Rate([]float64{0, 7}, nil).Low,
		"rate of an unknown":    Rate([]float64{0, math.NaN()}, nil).High,
		"amount of nothing":     Amount(nil, nil).Mean,
		"four amounts":          Amount(five[:4], nil).Low,
		"amounts of zero":       Amount(repeated(0, 9), nil).High,
		"a negative amount":     Amount([]float64{1, 2, 3, 4, -1}, nil).Low,
		"ratio to zero":         Ratio(five, repeated(0, 5), nil).Mean,
		"ratio of zero":         Ratio(repeated(0, 5), five, nil).Low,
		"proportional ratio":    Ratio([]float64{2, 4, 6, 8, 10}, five, nil).Low,
		"ratio of an unknown":   Ratio([]float64{2, 4, 6, 8, math.NaN()}, five, nil).Mean,
		"p of nothing":          P(nil, nil),
		"p of an unknown":       P([]float64{math.NaN()}, nil),
		"sign flip of nothing":  SignFlip(nil),
		"error of one":          StandardError(five[:1]),
		"pass^k beyond trials":  PassHatK(2, 2, 3)[2],
		"Holm of no test":       Holm([]float64{0.01, math.NaN()})[1],
		"sign flip of infinity": SignFlip([]float64{math.Inf(1)}),
	} {
		if !math.IsNaN(got) {
			t.Errorf("%s = %v, want NaN", name, got)
		}
	}
	near(t, "Holm beside no test", Holm([]float64{0.01, math.NaN()})[0], 0.01, 0)
}

func TestAmountDoesNotDependOnTheUnit(t *testing.T) {
	dollars := Amount([]float64{1, 2, 3, 4, 50}, nil)
	tiny := Amount([]float64{1e-15, 2e-15, 3e-15, 4e-15, 50e-15}, nil)
	near(t, "low", tiny.Low*1e15, dollars.Low, 1e-7)
	near(t, "high", tiny.High*1e15, dollars.High, 1e-7)
}

func TestFront(t *testing.T) {
	a, b := 0.1, 0.2 // their sum is not quite 0.3
	for name, c := range map[string]struct {
		quality, cost []float64
		want          []bool
	}{
		"ties both stay":       {[]float64{a + b, 0.3}, []float64{0.3, a + b}, []bool{true, true}},
		"as good and cheaper":  {[]float64{a + b, 0.3}, []float64{2, 1}, []bool{false, true}},
		"as cheap and better":  {[]float64{0.5, 0.6}, []float64{1, 1}, []bool{false, true}},
		"zero is cheapest":     {[]float64{0.5, 0.5}, []float64{1e-15, 0}, []bool{false, true}},
		"unknown is off":       {[]float64{1, 0.1}, []float64{math.NaN(), 5}, []bool{false, true}},
		"dearer must do best":  {[]float64{0.9, 0.5, 0.7}, []float64{1, 2, 3}, []bool{true, false, false}},
		"a useless free point": {[]float64{0, 1}, []float64{0, 1}, []bool{true, true}},
	} {
		if got := Front(c.quality, c.cost); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestResampleKeepsSpreadAndPairing(t *testing.T) {
	for _, rows := range []int{40, 750, 20_000} {
		random := rand.New(rand.NewPCG(2, 2))
		column, gappy := make([]float64, rows), repeated(3, rows)
		for i := range column {
			// In order, so that blocks of neighbours would get it wrong.
			column[i] = float64(i)/float64(rows) + random.Float64()
		}
		gappy[1] = math.NaN()
		var means []float64
		Resample([][]float64{column, column, gappy}, 2000, 7, func(m []float64) {
			if m[0] != m[1] || math.Abs(m[2]-3) > 1e-12 {
				t.Fatalf("means %v: want the first two equal, and the third 3", m)
			}
			means = append(means, m[0])
		})
		near(t, "spread over the standard error", stat.StdDev(means, nil)/StandardError(column), 1, 0.1)
		near(t, "mean", stat.Mean(means, nil), stat.Mean(column, nil), StandardError(column)/5)
	}
}

func BenchmarkAmount(b *testing.B) {
	random := rand.New(rand.NewPCG(3, 3))
	values := make([]float64, 50_000)
	for i := range values {
		values[i] = random.ExpFloat64()
	}
	for b.Loop() {
		Amount(values, nil)
	}
}
