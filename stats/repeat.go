package stats

import "math"

// PassHatK returns, for k from 1 to most, the chance that k of these trials,
// drawn without replacement, all pass: an unbiased estimate of pass^k. It is
// NaN where k is more than trials. The chance that at least one of k passes,
// pass@k, is one less PassHatK of the failures.
func PassHatK(passed, trials, most int) []float64 {
	chances := make([]float64, max(most, 0))
	chance := 1.0
	for k := range chances {
		if k >= trials {
			chance = math.NaN()
		}
		chance *= float64(max(passed-k, 0)) / float64(trials-k)
		chances[k] = chance
	}
	return chances
}
