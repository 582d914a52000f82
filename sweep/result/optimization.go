package result

// An Optimization is what came of a search for better wording. Its evidence is the experiment's [Holdout].
type Optimization struct {
	// Verdict is [HoldoutBetter], [HoldoutCheaper] or else [HoldoutNoGain].
	Verdict    HoldoutVerdict `json:"verdict"`
	Candidates int            `json:"candidates"`
	// Proposal maps each field that the chosen variant rewrites to its text. It is nil unless a gain is shown.
	Proposal map[string]string `json:"proposal"`
	// Diff makes that change, in the folder of the experiment files.
	Diff string `json:"diff,omitempty"`
	// From is the experiment's own variant that the chosen one is, or is a rewriting of.
	From Name `json:"from"`
	// Summary says how far the search went, and why no further.
	Summary string `json:"summary"`
	// Ended is "budget", "max_candidates" or "no_progress". It is empty while the search has more to do.
	Ended string `json:"ended"`
	// SearchUSD is what the proposer and the trials on the choosing questions cost.
	SearchUSD Number `json:"search_usd"`
	// TestUSD is what the trials on the held questions cost.
	TestUSD Number `json:"test_usd"`
	// Rewrites has each reply of the proposer, in order.
	Rewrites []Rewrite `json:"rewrites"`
	// Leaders has each change of the variant that would have been chosen.
	Leaders []Leader `json:"leaders"`
}

// A Rewrite is one reply of the proposer.
type Rewrite struct {
	// Variant is its candidate. It is empty if Refused says why there is none.
	Variant Name   `json:"variant"`
	Refused string `json:"refused,omitempty"`
	Parent  string `json:"parent"` // the variant that it rewrites
	Field   string `json:"field"`
	Aim     string `json:"aim"`    // "fix" or "shorten"
	Reason  string `json:"reason"` // in the proposer's words
	Text    string `json:"text"`
	// SpentUSD is what the search had spent once it had this reply.
	SpentUSD Number `json:"spent_usd"`
	// Trials counts its candidate's. Quality is the search's estimate from them, which proves nothing.
	Trials  int    `json:"trials"`
	Quality Number `json:"quality"`
	// Kept says that it led to the chosen variant.
	Kept bool `json:"kept"`
}

// A Leader is the variant that led a search once so much had been spent.
type Leader struct {
	Variant  string `json:"variant"`
	SpentUSD Number `json:"spent_usd"`
	// Quality is the search's last estimate. A leader was picked for its results, which flatter it.
	Quality Number `json:"quality"`
}

// A PlannedOptimization says how a search expects to divide what is left of its budget.
type PlannedOptimization struct {
	// Fields are those of the baseline that can be rewritten.
	Fields []string `json:"fields"`
	// Candidates counts those so far. MoreCandidates is a guess.
	Candidates     int `json:"candidates"`
	MoreCandidates int `json:"more_candidates"`
	// Ended is as in [Optimization]. Once it is set, only the final test can be left, and the amounts are unknown.
	Ended string `json:"ended"`
	// TestUSD is set aside first, for the trials on the held questions. The other two share the rest.
	TestUSD     Number `json:"test_usd"`
	TrialsUSD   Number `json:"trials_usd"`
	ProposerUSD Number `json:"proposer_usd"`
}
