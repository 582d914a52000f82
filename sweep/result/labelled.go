package result

// Labelled sets a variant's checks against the verdicts that people gave on some of its trials.
type Labelled struct {
	Labels int `json:"labels"` // the sum of the four counts
	// The checks passed a trial that people pass, or that people fail.
	TruePasses  int `json:"true_passes"`
	FalsePasses int `json:"false_passes"`
	// The checks failed a trial that people fail, or that people pass.
	TrueFailures  int `json:"true_failures"`
	FalseFailures int `json:"false_failures"`
	// PassRate is the one that people would give, had they judged every trial.
	PassRate Estimate `json:"pass_rate"`
}

// A LabelledDifference is one pass rate less another, as people would give them.
type LabelledDifference struct {
	Difference Estimate `json:"difference"` // its interval is not adjusted
	Claim
}
