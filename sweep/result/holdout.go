package result

// A HoldoutVerdict is what the held questions show of the variant that was chosen on the others.
type HoldoutVerdict string

// The verdicts of a holdout.
const (
	HoldoutBetter   HoldoutVerdict = "better"
	HoldoutCheaper  HoldoutVerdict = "cheaper" // and as good, within the margin
	HoldoutWorse    HoldoutVerdict = "worse"
	HoldoutNoGain   HoldoutVerdict = "no_gain"
	HoldoutUntested HoldoutVerdict = "untested" // nothing is chosen yet, or the test lacks trials
)

// A Holdout is the test of a choice on the questions that played no part in it.
// The rest of an [Experiment] is about the other questions only.
type Holdout struct {
	Questions int            `json:"questions"`
	Chosen    Name           `json:"chosen"`
	Verdict   HoldoutVerdict `json:"verdict"`
	Summary   string         `json:"summary"`
	// Uses counts the different tests that these questions have served, this one included.
	Uses int `json:"uses"`
	// PAdjusted is the p-value of the difference in quality, allowing for Uses. The verdict follows from it.
	PAdjusted Number `json:"p_adjusted"`
	// Margin is the most quality that a cheaper variant may lose, and still be called as good.
	Margin float64 `json:"margin"`
	// Quality and CostUSD are the chosen variant's, on the held questions.
	Quality Estimate `json:"quality"`
	CostUSD Estimate `json:"cost_usd"`
	// AgainstQuality is that of the variant that it is compared with, likewise.
	AgainstQuality Estimate `json:"against_quality"`
	// Comparison does not allow for Uses. It is nil if the baseline was chosen, or the test lacks trials.
	Comparison *Comparison `json:"comparison"`
}
