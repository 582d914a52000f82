package html

import (
	"slices"

	"github.com/sweep/sweep/sweep/result"
)

// featured names the variant that the headline, the cards and the main button are about: the one that a holdout
// tested, or else the goal's winner, or else one with the gravest verdict of a gate, or else the best. A counterpart is only there to be compared with.
func featured(report *result.Experiment) string {
	if h := report.Holdout; h != nil && report.Variant(string(h.Chosen)) != nil {
		return string(h.Chosen)
	}
	if report.Winner != "" {
		return string(report.Winner)
	}
	gravity := map[string]int{}
	for _, g := range report.Gates {
		level := slices.Index([]result.GateVerdict{result.GateInconclusive, result.GateFail}, g.Verdict) + 1
		gravity[string(g.Variant)] = max(gravity[string(g.Variant)], level)
	}
	rank := func(v result.Variant) []float64 {
		quality := v.Metrics[report.Quality].Mean
		if v.Reference || v.Dropped != nil {
			return []float64{-1}
		}
		level, gated := gravity[v.Name]
		if gated && len(gravity) == 1 {
			level++ // the one change that is being tested
		}
		return []float64{float64(level), quality.Float()} // NaN is the least
	}
	if len(report.Variants) == 0 {
		return ""
	}
	return slices.MaxFunc(report.Variants, func(a, b result.Variant) int { return slices.Compare(rank(a), rank(b)) }).Name
}
