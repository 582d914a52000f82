package result

// A Replay says what racing, or a search, would have spent and chosen, over many orders
// of the questions and repetitions.
type Replay struct {
	Format   int `json:"format"`
	Shuffles int `json:"shuffles"`
	// Agreement is the share of shuffles that reached the full grid's answer.
	Agreement float64 `json:"agreement"`
	// TrialShare and CostShare are means of all that a run would pay for, over the full grid's.
	TrialShare float64 `json:"trial_share"`
	CostShare  float64 `json:"cost_share"`
	Rounds     float64 `json:"rounds"` // on average

	// The full grid's answer. Winner is empty if none meets the goal, or the front was asked for.
	Winner Name     `json:"winner"`
	Front  []string `json:"front,omitempty"`
	Chosen []Choice `json:"chosen"` // the most frequent first

	Simulated bool `json:"simulated"`

	// Regret is how far the chosen variant's quality is below the best's on the full grid, on average:
	// 0.02 is 2 points. It and Search are there only for a search.
	Regret Number          `json:"regret,omitzero"`
	Search *ReplayedSearch `json:"search,omitempty"`
}

// A ReplayedSearch says what searches spent, and how their choices stand on the full grid.
type ReplayedSearch struct {
	BudgetUSD float64 `json:"budget_usd"`
	SpentUSD  float64 `json:"spent_usd"` // on average
	// MetGoal is the share of shuffles whose choice has the quality that the goal asks for.
	MetGoal float64 `json:"met_goal"`
	// CostRatio is the choices' mean of what the goal minimizes, over that of the full grid's winner.
	CostRatio Number `json:"cost_ratio"`
}

// A Choice is an answer that racing reached.
type Choice struct {
	Variants []string `json:"variants"` // the winner, if there was one, or the front
	Shuffles int      `json:"shuffles"`
}
