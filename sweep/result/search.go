package result

// A Search says how far design = "search" got. The trials of a search were picked by earlier ones' results,
// so its report has means only: no intervals, verdicts, effects or front. Those come from a [Holdout].
type Search struct {
	// Variants counts the whole matrix. The report lists only those that were Tried.
	Variants int `json:"variants"`
	Tried    int `json:"tried"`
	// Finished is false if it was cut short. It then has no finalists and no leader.
	Finished bool `json:"finished"`
}

// A PlannedSearch says what a search will do. Which variants it tries is not known in advance,
// so each [PlannedVariant] gives the most that it could run, and the experiment's figures are not their sum.
type PlannedSearch struct {
	// Trials is how many the budget buys at the average price. A search that favours expensive variants runs fewer.
	Trials Estimate `json:"trials"`
	// GridUSD is what all the trials that are not stored would cost.
	GridUSD Number `json:"grid_usd"`
}
