package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// Detectable returns the smallest mean difference that [P] finds four times in
// five, among n paired differences of this variance, when [Holm] adjusts it as
// one of so many comparisons. Above 1, no difference in pass rate would be found.
func Detectable(n int, variance float64, comparisons int) float64 {
	z := mathext.NormalQuantile(1-twoSided/float64(max(comparisons, 1))) + mathext.NormalQuantile(0.8)
	pad := 1 / float64(n)
	return pad + z*math.Sqrt((variance+pad)*pad)
}
