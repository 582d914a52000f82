package stats_test

import (
	"fmt"

	"github.com/sweep/sweep/stats"
)

func ExampleRate() {
	// Five questions, each the mean of three repetitions.
	in := stats.Rate([]float64{1, 1, 2. / 3, 1. / 3, 0}, nil)
	fmt.Printf("%.2f (%.6f to %.6f)\n", in.Mean, in.Low, in.High)

	// Five passes do not prove perfection.
	in = stats.Rate([]float64{1, 1, 1, 1, 1}, nil)
	fmt.Printf("%.2f (%.6f to %.6f)\n", in.Mean, in.Low, in.High)
	// Output:
	// 0.60 (0.190253 to 0.917563)
	// 1.00 (0.478176 to 1.000000)
}

func ExampleDifference() {
	// Twenty questions on which two variants agree.
	in := stats.Difference(make([]float64, 20), nil)
	fmt.Printf("%.6f to %.6f\n", in.Low, in.High)
	// Output: -0.168433 to 0.168433
}

func ExampleOneSided() {
	for _, questions := range []int{58, 59} {
		in := stats.OneSided(make([]float64, questions), nil)
		fmt.Println(questions, "identical results pass a margin of 0.05:", in.Low > -0.05)
	}
	// Output:
	// 58 identical results pass a margin of 0.05: false
	// 59 identical results pass a margin of 0.05: true
}

func ExampleP() {
	// Nine questions fixed, one broken and two unchanged.
	differences := []float64{1, 1, 1, 1, 1, 1, 1, 1, 1, -1, 0, 0}
	fmt.Printf("%.4f\n", stats.P(differences, nil))
	// Output: 0.0215
}

func ExampleHolm() {
	fmt.Printf("%.2f\n", stats.Holm([]float64{0.04, 0.01, 0.03}))
	// Output: [0.06 0.03 0.06]
}

func ExampleRatio() {
	after := []float64{0.7, 1.3, 2.2, 0.5, 3.1, 1.0, 1.6, 0.9}
	before := []float64{1.0, 2.1, 3.0, 0.8, 4.9, 1.4, 2.5, 1.3}
	in := stats.Ratio(after, before, nil)
	fmt.Printf("%.2f, cheaper: %v\n", in.Mean, in.High < 1)
	// Output: 0.66, cheaper: true
}

func ExampleFront() {
	quality := []float64{0.9, 0.8, 0.7}
	cost := []float64{10, 2, 3}
	fmt.Println(stats.Front(quality, cost))
	// Output: [true true false]
}

func ExamplePassHatK() {
	fmt.Printf("%.2f\n", stats.PassHatK(3, 4, 4))
	// Output: [0.75 0.50 0.25 0.00]
}

func ExampleDetectable() {
	fmt.Printf("%.2f\n", stats.Detectable(200, 0.1, 1))
	// Output: 0.07
}
